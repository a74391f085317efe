"""Fit and calibrate a model on labelled scans. The people who calibrate it are never those that it was fitted to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, cast

import numpy as np

from nasion.core.base.errors import InputError
from nasion.core.calibration.calibration import LEAST_SUBJECTS, require_enough
from nasion.core.calibration.comparisons import numbered
from nasion.core.lab.evaluation.faces import Failure, Loader, ModelDescriptor, failures_of, why_unusable
from nasion.core.lab.evaluation.parameters import Parameters, with_settings
from nasion.core.lab.evaluation.protocols import NEUTRAL, is_neutral
from nasion.core.lab.evaluation.provenance import hashes_of
from nasion.core.lab.training.calibrating import Scans, calibrate_model
from nasion.core.matching.encoded import Encoded
from nasion.core.matching.model import Model, load_model
from nasion.core.matching.nasal import Curves, NasalModelParameters, Patches
from nasion.core.matching.recogniser import Recogniser, Templates
from nasion.core.matching.site_learning import fit_site
from nasion.core.matching.sources import NO_FILES, Sources
from nasion.core.matching.thd import Thd
from nasion.core.sheets.manifest import Entry
from nasion.core.surface.face import Face

LEAST_FITTED_SUBJECTS = 10
NASAL_SECTIONS = ("nasal", "kfa", "selection")
SECTIONS = {"fusion": (), "patches": NASAL_SECTIONS, "curves": NASAL_SECTIONS, "thd": ("thd",)}
Made = TypeVar("Made")
Labelled = list[tuple[Entry, Templates]]
Failures = list[tuple[Entry, Failure]]


@dataclass(frozen=True)
class Trained:
    model: Model
    fitted_subjects: list[str]
    calibrated_subjects: list[str]
    failures: Failures


def training_parameters(kind: str, settings: Sequence[str]) -> Parameters:
    """A served model must score people that it never saw, so its defaults are not all the paper's."""
    served = NasalModelParameters()
    return with_settings(settings, SECTIONS[kind], Parameters(served.features, served.kfa, served.selection))


def train(
    name: str,
    kind: str,
    entries: Sequence[Entry],
    parameters: Parameters,
    loader: Loader,
    rng: np.random.Generator,
    calibration_share: float = 1 / 3,
) -> Trained:
    _people_to_fit(kind, entries, calibration_share, rng)  # refuses before the scans are read

    def divided(outcomes: Sequence[Made | Failure]) -> tuple[list[tuple[Entry, Made]], list[tuple[Entry, Made]]]:
        usable = _usable(entries, outcomes)
        because = why_unusable(entries, outcomes)
        people = _people_to_fit(kind, [entry for entry, _ in usable], calibration_share, rng, because)
        to_fit = [pair for pair in usable if pair[0].subject in people]
        return to_fit, [pair for pair in usable if pair[0].subject not in people]

    if kind == "fusion":  # a site changes no template
        shipped = load_model("fusion")
        templates = _templates(shipped, entries, loader)
        (fitted, others), failures = divided(templates), failures_of(entries, templates)
        model = _calibrated(name, _at_site(cast(Encoded, shipped.recogniser), fitted), others)
        return _trained(model, shipped.sources, [entry for entry, _ in fitted], others, failures, loader)

    outcomes = loader.faces(entries, texture=kind == "thd" and parameters.thd.texture)
    (faces, other_faces), failures = divided(outcomes), failures_of(entries, outcomes)
    loader.workers.progress(f"Fitting {kind}", 0, 1)
    recogniser = _fit(kind, faces, parameters, rng)
    loader.workers.progress(f"Fitting {kind}", 1, 1)

    held_out = [entry for entry, _ in other_faces]
    singles = loader.workers.map("Making templates", recogniser.template, [face for _, face in other_faces])
    others = list(zip(held_out, singles, strict=True))
    model = _calibrated(name, recogniser, others)
    if any(entry.later_frames for entry in held_out):
        # Only a calibrated model can tell which frames of a burst agree, so whole bursts take a second round.
        others, refused = _calibratable(model, held_out, loader)
        model, failures = _calibrated(name, recogniser, others), failures + refused
    return _trained(model, NO_FILES, [entry for entry, _ in faces], others, failures, loader)


def recalibrate(name: str, model: Model, entries: Sequence[Entry], loader: Loader) -> Trained:
    """The same recogniser, so the same fingerprint and templates, with the calibration of these scans."""
    _require_calibratable(entries)
    usable, failures = _calibratable(model, entries, loader)
    calibrated = replace(_calibrated(name, model.recogniser, usable), kept_fingerprint=model.kept_fingerprint)
    return _trained(calibrated, model.sources, [], usable, failures, loader)


def _templates(model: Model, entries: Sequence[Entry], loader: Loader) -> list[Templates | Failure]:
    descriptor = ModelDescriptor(model)
    return [scan.features[descriptor.key] for scan in loader.describe(entries, [descriptor])]


def _usable(entries: Sequence[Entry], outcomes: Sequence[Made | Failure]) -> list[tuple[Entry, Made]]:
    return [(entry, made) for entry, made in zip(entries, outcomes, strict=True) if not isinstance(made, Failure)]


def _calibratable(model: Model, entries: Sequence[Entry], loader: Loader) -> tuple[Labelled, Failures]:
    outcomes = _templates(model, entries, loader)
    usable = _usable(entries, outcomes)
    _require_calibratable([entry for entry, _ in usable], why_unusable(entries, outcomes))
    return usable, failures_of(entries, outcomes)


def _calibrated(name: str, recogniser: Recogniser, labelled: Labelled) -> Model:
    scans = Scans(np.array([template for _, template in labelled]), [entry.subject for entry, _ in labelled])
    return Model(name, recogniser, calibrate_model(recogniser, {"all": scans}))


def _trained(
    model: Model, inherited: Sources, fitted: Sequence[Entry], labelled: Labelled, failures: Failures, loader: Loader
) -> Trained:
    used = fitted, [entry for entry, _ in labelled]
    sources = inherited.and_also(*(hashes_of(entries, loader.workers).values() for entries in used))
    fitted_subjects, calibrated_subjects = (sorted({entry.subject for entry in entries}) for entries in used)
    return Trained(replace(model, sources=sources), fitted_subjects, calibrated_subjects, failures)


def _require_calibratable(entries: Sequence[Entry], because: str = "") -> None:
    samples = Counter(entry.subject for entry in entries)
    require_enough(len(samples), sum(count > 1 for count in samples.values()), because)


def _people_to_fit(
    kind: str, entries: Sequence[Entry], share: float, rng: np.random.Generator, because: str = ""
) -> set[str]:
    """People with one scan teach little, so they calibrate."""
    samples = Counter(entry.subject for entry in entries)
    repeated = sorted(subject for subject, count in samples.items() if count > 1)
    if len(repeated) < LEAST_SUBJECTS + LEAST_FITTED_SUBJECTS:
        if kind == "thd":  # works unfitted too, as in its paper
            _require_calibratable(entries, because)
            return set()
        raise InputError(
            f"Training {kind} needs at least {LEAST_SUBJECTS + LEAST_FITTED_SUBJECTS} subjects with two or more usable "
            f"scans: {LEAST_FITTED_SUBJECTS} to fit and {LEAST_SUBJECTS} others to calibrate. "
            f"There are {len(repeated)}.{because}"
        )
    calibrating = int(np.clip(round(share * len(repeated)), LEAST_SUBJECTS, len(repeated) - LEAST_FITTED_SUBJECTS))
    return set(rng.permutation(repeated)[calibrating:].tolist())


def _at_site(shipped: Encoded, labelled: Labelled) -> Encoded:
    templates, people = np.array([row for _, row in labelled]), numbered([entry.subject for entry, _ in labelled])
    return shipped.at(fit_site(shipped, [templates[people == person] for person in np.unique(people)]))


def _fit(
    kind: str, usable: Sequence[tuple[Entry, Face]], parameters: Parameters, rng: np.random.Generator
) -> Recogniser:
    faces, subjects = [face for _, face in usable], [entry.subject for entry, _ in usable]
    groups = [NEUTRAL if is_neutral(entry) else entry.group for entry, _ in usable]
    if kind == "thd":
        return Thd.fit(faces, subjects, groups, rng, parameters.thd) if faces else Thd(parameters.thd)
    nasal = NasalModelParameters(features=parameters.nasal, kfa=parameters.kfa, selection=parameters.selection)
    return (Patches if kind == "patches" else Curves).fit(faces, subjects, groups, rng, nasal)
