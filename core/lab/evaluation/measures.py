"""What is measured on one method's scores across all thresholds."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from nasion.core.base.arrays import Floats
from nasion.core.calibration import rates
from nasion.core.calibration.calibration import DetPoint, Histogram, Record, det_points, histogram
from nasion.core.calibration.comparisons import Comparisons
from nasion.core.lab.evaluation.decisions import AtThresholds
from nasion.core.lab.evaluation.intervals import Estimate, Resampler, estimate, levels_of
from nasion.core.lab.evaluation.trial import Searches, Trial, places_of

MOST_RANKS = 50


class Group(Record):
    probes: int  # of enrolled subjects, failures included
    failures: int
    rank1: Estimate | None
    rank1_with_failures: float
    eer: float | None


class Measures(Record):
    """Rates are fractions of the scans that were acquired, unless a name says otherwise."""

    subjects: int
    probes: int
    stranger_probes: int
    genuine_pairs: int
    impostor_pairs: int
    eer: Estimate
    eer_threshold: float
    stranger_fmr_at_eer: float | None
    verified_at_fmr_1e3: Estimate
    verified_at_fmr_1e4: Estimate
    at_thresholds: AtThresholds | None
    det: list[DetPoint]
    histogram: Histogram
    # Of identification, which a mere list of pairs cannot show.
    rank1: Estimate | None = None
    rank1_with_failures: float | None = None
    cmc: list[float] = Field(default_factory=list)
    fpir_at_eer: Estimate | None = None
    fnir_at_fpir_1e2: Estimate | None = None
    open_set: list[DetPoint] = Field(default_factory=list)  # FPIR and FNIR in place of FMR and FNMR
    groups: dict[str, Group] = Field(default_factory=dict)


class Curves(NamedTuple):
    """(resamples, levels): the shares of genuine and of impostor pairs that match."""

    verified: Floats
    admitted: Floats

    @classmethod
    def of(cls, genuine: Comparisons, impostor: Comparisons, resampler: Resampler) -> "Curves":
        levels = levels_of(genuine.scores)
        verified = resampler.shares(genuine.scores, levels, genuine.first)
        return cls(verified, resampler.shares(impostor.scores, levels, impostor.first, impostor.second))

    def equal_errors(self) -> Floats:
        return np.asarray(np.maximum(self.admitted, 1 - self.verified).min(axis=1))

    def verified_at(self, target: float) -> Floats:
        return np.asarray(np.where(self.admitted <= target, self.verified, 0).max(axis=1))


def measure(
    trial: Trial, rng: np.random.Generator, *, pairwise: bool, at_thresholds: AtThresholds | None = None
) -> Measures:
    """`pairwise` says that a score depends on its pair alone, so a probe without its mate is as good as a stranger."""
    resampler = Resampler(len({*trial.probes, *trial.references}), rng)
    genuine, impostor = trial.pairs.genuine, trial.pairs.impostor
    curves, independent = Curves.of(genuine, impostor, resampler), len(np.unique(genuine.first))
    eer, eer_threshold = trial.equal_error
    of_strangers = trial.pairs.scores[~trial.enrolled[trial.cells[0]]]

    def verified_at(target: float) -> Estimate:
        value = 1 - rates.fnmr(genuine.scores, rates.threshold_at_fmr(impostor.scores, target))
        return estimate(value, curves.verified_at(target), independent, resolved=len(impostor) * target >= 1)

    return Measures(
        subjects=len(set(trial.references)),
        probes=int(trial.enrolled.sum()),
        stranger_probes=int(np.sum(~trial.enrolled)),
        genuine_pairs=len(genuine),
        impostor_pairs=len(impostor),
        eer=estimate(eer, curves.equal_errors(), independent),
        eer_threshold=eer_threshold,
        stranger_fmr_at_eer=rates.fmr(of_strangers, eer_threshold) if len(of_strangers) else None,
        verified_at_fmr_1e3=verified_at(1e-3),
        verified_at_fmr_1e4=verified_at(1e-4),
        at_thresholds=at_thresholds,
        det=det_points(impostor.scores, genuine.scores),
        histogram=histogram(impostor.scores, genuine.scores),
        **(_closed_set(trial, trial.searches, resampler) if trial.searches else {}),
        **(_open_set(trial, trial.searches, resampler, pairwise) if trial.searches else {}),
    )


def _closed_set(trial: Trial, searches: Searches, resampler: Resampler) -> dict[str, Any]:
    first, ranks = searches.ranks == 1, range(1, min(searches.scores.shape[1], MOST_RANKS) + 1)
    return {
        "rank1": resampler.share(first, searches.people[searches.mated]),
        "rank1_with_failures": first.sum() / (trial.enrolled.sum() + len(trial.lost_groups)),
        "cmc": [float(np.mean(searches.ranks <= rank)) for rank in ranks],
        "groups": _groups(trial, searches, resampler),
    }


def _open_set(trial: Trial, searches: Searches, resampler: Resampler, pairwise: bool) -> dict[str, Any]:
    if not (unmated := searches.unmated(pairwise)).any():
        return {}
    alarms, searchers, mated = (
        searches.best_of_others[unmated],
        searches.people[unmated],
        searches.people[searches.mated],
    )
    levels, target = levels_of(trial.pairs.genuine.scores), 1e-2
    curves = Curves(resampler.shares(searches.found, levels, mated), resampler.shares(alarms, levels, searchers))
    missed = rates.fnmr(searches.found, rates.threshold_at_fmr(alarms, target))
    return {
        "fpir_at_eer": resampler.share(alarms >= np.float64(trial.equal_error[1]), searchers),
        "fnir_at_fpir_1e2": estimate(
            missed, 1 - curves.verified_at(target), len(np.unique(mated)), resolved=len(alarms) * target >= 1
        ),
        "open_set": det_points(alarms, searches.found),
    }


def _groups(trial: Trial, searches: Searches, resampler: Resampler) -> dict[str, Group]:
    names, codes = np.unique([*trial.groups, *trial.lost_groups], return_inverse=True)
    meant = np.bincount(codes[np.append(trial.enrolled, np.ones(len(trial.lost_groups), bool))], minlength=len(names))
    mated, lost = places_of(codes[searches.rows[searches.mated]], len(names)), Counter(trial.lost_groups)
    people, compared, groups = searches.people[searches.mated], places_of(codes[trial.cells[0]], len(names)), {}
    for name, probes, own, cells in zip(names.tolist(), meant, mated, compared, strict=True):
        if name and probes:
            first, pairs = searches.ranks[own] == 1, trial.pairs[cells]
            groups[name] = Group(
                probes=probes,
                failures=lost[name],
                rank1=resampler.share(first, people[own]) if len(own) else None,
                rank1_with_failures=first.sum() / probes,
                eer=rates.equal_error(pairs.impostor.scores, pairs.genuine.scores)[0] if len(own) else None,
            )
    return groups
