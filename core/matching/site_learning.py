"""A gallery learns its site from its samples' templates: their mean, and the directions in which they vary most."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeGuard

import numpy as np

from nasion.core.base.arrays import Floats, Mask
from nasion.core.calibration.evidence import ordinary_pairs
from nasion.core.calibration.thresholds import DEFAULT_MAX_FMR, verify_threshold
from nasion.core.matching.encoded import Encoded
from nasion.core.matching.model import Model
from nasion.core.matching.recogniser import Recogniser, Templates
from nasion.core.matching.similarity import Similarity
from nasion.core.matching.site import Site

LEAST_SUBJECTS, MOST_SUBJECTS = 5, 300
PRIOR_SUBJECTS = 128  # the weight of "no direction is special" against the site's own scatter
LARGEST_ENERGY = 2.5  # times the median subject's: a rare kind of face at a site must not match all of its kind
FOLDS = 8
STRANGER_Z = 3.3  # deviations above their median that held-out strangers must stay below: a little over 0.1%
# Strangers' scores have about this deviation at the calibration's sites, which counts as so many subjects.
USUAL_DEVIATION, DEVIATION_PRIOR_SUBJECTS = 0.95, 10
# Few pairs are held out, so the check only catches a site that has gone wrong: more than these pass, and more than
# with no site.
MOST_MATCHES, MOST_MATCHING_SHARE = 4, 0.01
MOST_FURTHER_REFUSALS = 0.05
Fold = Callable[[Encoded], list[Floats]]
RunFolds = Callable[[Sequence[Fold]], Iterable[list[Floats]]]


@dataclass(frozen=True)
class Lesson:
    site: Site | None  # None if it did not pass the check on held-out subjects
    findings: dict[str, float | str]  # rates are fractions


def learns_sites(recogniser: Recogniser) -> TypeGuard[Encoded]:
    return isinstance(recogniser, Encoded) and isinstance(recogniser.parameters.scorer, Similarity)


def learn_site(model: Model, samples: Sequence[Templates], run_folds: RunFolds | None = None) -> Lesson:
    """From one (n, D) array of sample templates for each subject. `run_folds` may spread the check over processes."""
    if not learns_sites(recogniser := model.recogniser):
        raise TypeError(f"The model {model.name} cannot learn a site.")
    threshold = verify_threshold(model.calibration, None, DEFAULT_MAX_FMR).value
    merged = np.array([recogniser.merge(own) for own in samples])
    distinct = np.sort(np.unique(merged, axis=0, return_index=True)[1])
    if len(distinct) < LEAST_SUBJECTS:
        return Lesson(None, {"subjects": len(distinct), "outcome": "too_few_different_subjects"})
    # Odd subjects are learned from, which turns their oddness down. But their pairs must not set everyone's allowance.
    samples, counted = (
        [samples[each] for each in distinct],
        ordinary_pairs(recogniser.score(merged[distinct], merged[distinct])),
    )

    check = partial(_held_out, samples, merged[distinct], counted)
    folds = [partial(check, fold) for fold in range(min(FOLDS, len(samples)))]
    scores = run_folds(folds) if run_folds else [fold(recogniser) for fold in folds]
    strangers, own, strangers_before, own_before = map(np.concatenate, zip(*scores, strict=True))
    allowance = max(_high_score(strangers, len(samples)) - threshold, 0)
    matches, matches_before = (int(np.sum(each >= threshold)) for each in (strangers - allowance, strangers_before))
    findings: dict[str, float | str] = {
        "subjects": len(samples),
        "held_out_pairs": len(strangers),
        "fmr": matches / len(strangers),
        "fmr_before": matches_before / len(strangers),
        "allowance": round(allowance, 3),
        "outcome": "learned",
    }
    if len(own):
        fnmr, fnmr_before = (float(np.mean(each < threshold)) for each in (own - allowance, own_before))
        findings |= {"held_out_samples": len(own), "fnmr": fnmr, "fnmr_before": fnmr_before}
        if fnmr > fnmr_before + MOST_FURTHER_REFUSALS + 1 / len(own):
            findings["outcome"] = "refused_more_subjects"
    if matches > max(MOST_MATCHES, MOST_MATCHING_SHARE * len(strangers), matches_before):
        findings["outcome"] = "let_strangers_in"
    if findings["outcome"] != "learned":
        return Lesson(None, findings)
    return Lesson(replace(fit_site(recogniser, samples, merged[distinct]), allowance=allowance), findings)


def _high_score(strangers: Floats, subjects: int) -> float:
    """By the semideviation above the median, because odd faces give a long tail of harmless low scores."""
    middle = np.median(strangers)
    variance = np.mean((strangers[strangers >= middle] - middle) ** 2)
    shrunk = np.average([variance, USUAL_DEVIATION**2], weights=[subjects, DEVIATION_PRIOR_SUBJECTS])
    return float(middle + STRANGER_Z * np.sqrt(shrunk))


def _held_out(
    samples: Sequence[Templates], merged: Templates, counted: Mask, fold: int, recogniser: Encoded
) -> list[Floats]:
    """One fold of a cross-validation: strangers' scores and subjects' own with a site, and both with none.

    What is fitted to a gallery flatters its members. So each subject is a stranger to a site learned without them, and
    the last of their samples is scored against the others at that site.
    """
    in_fold = np.arange(len(samples)) % FOLDS == fold
    held, members = np.flatnonzero(in_fold), np.flatnonzero(~in_fold)
    site = fit_site(recogniser, [samples[each] for each in members.tolist()], merged[members])
    repeated = [samples[each] for each in held.tolist() if len(samples[each]) > 1]
    pairs = [(each[-1:], recogniser.merge(each[:-1])[None]) for each in repeated]
    found = []
    for scoring in (recogniser.at(site), recogniser):
        found.append(scoring.score(merged[held], merged[members])[counted[np.ix_(held, members)]].astype(float))
        found.append(np.array([scoring.score(*pair).item() for pair in pairs]))
    return found


def fit_site(recogniser: Encoded, samples: Sequence[Templates], merged: Templates | None = None) -> Site:
    """With no check."""
    codes, scorer = recogniser.parameters.codes, recogniser.parameters.scorer
    assert isinstance(scorer, Similarity)
    merged = np.array([recogniser.merge(own) for own in samples]) if merged is None else merged
    estimates, reliabilities, outlines = codes.unpack(merged)
    changes = np.vstack([own.astype(np.float32) - own.mean(axis=0, dtype=np.float32) for own in samples])
    code_changes, _, outline_changes = codes.unpack(changes)
    scale, code_mean, outline_mean = np.sqrt(reliabilities.mean(0)), estimates.mean(0), outlines.mean(0)
    code_whitening = _whitening((estimates - code_mean) / scale, code_changes / scale) / scale[:, None] * scale
    outline_whitening = _whitening(outlines - outline_mean, outline_changes)
    site = Site(len(samples), code_mean, code_whitening, outline_mean, outline_whitening, np.ones(2), 0.0)
    members = scorer.standardised(codes, merged, site)
    energies = [np.average(members.values**2, axis=1, weights=members.weights**2), _mean_squares(members.outlines)]
    return replace(site, largest_energies=LARGEST_ENERGY * np.median(energies, axis=1) + 1e-6)


def _whitening(subjects: Floats, changes: Floats) -> Floats:
    """ZCA whitening by a shrunk scatter of the subjects and of the changes between their samples.

    It only turns directions down. Samples from one sitting vary too little, and must not make the score surer.
    """
    size = subjects.shape[1]
    rows = np.vstack([subjects, changes]) / np.sqrt(_mean_squares(subjects).mean() + 1e-12)
    scatter = (rows.T @ rows + PRIOR_SUBJECTS * np.eye(size)) / (len(subjects) + PRIOR_SUBJECTS)
    variances, directions = np.linalg.eigh(scatter)
    return np.asarray(directions / np.sqrt(np.maximum(variances, 1)) @ directions.T, np.float32)


def _mean_squares(rows: Floats) -> Floats:
    return np.asarray((rows**2).sum(axis=1) / max(rows.shape[1], 1))
