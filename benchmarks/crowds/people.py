"""Crowds of fully simulated people: a face, a sensor, and the service's own templates. Only the templates are kept."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.few_subjects import template_or_none
from nasion.core.base.arrays import Integers, Mask
from nasion.core.base.atomic_write import replacing
from nasion.core.base.errors import InputError
from nasion.core.calibration.comparisons import numbered
from nasion.core.lab.parallel import Workers
from nasion.core.lab.simulation.cohort import Cohort, Person
from nasion.core.lab.simulation.face_model import FaceModel
from nasion.core.lab.simulation.store import face_in
from nasion.core.lab.training.plan import SHIPPED_PLAN
from nasion.core.matching.model import Model
from nasion.core.matching.recogniser import Searchable, Templates
from nasion.core.pipeline import template_of
from nasion.core.sheets.manifest import read_manifest
from nasion.core.surface.quality import AT_ENROLMENT, AT_THE_DOOR

_KINDS = SHIPPED_PLAN.calibration
# The calibration's kinds of site, under seeds that no model has met.
SITES = {
    "scanner": replace(_KINDS["scanner"], people=20_000, seed=501, sensors=("scanner",)),
    "camera": replace(_KINDS["camera"], people=2000, seed=502),
    "kin-scanner": replace(_KINDS["kin-scanner"], people=4000, seed=505),
    "kin-time-of-flight": replace(_KINDS["kin-time-of-flight"], people=2000, seed=506),
    "children": replace(_KINDS["children"], people=3000, seed=507),
}
PEOPLE_PER_FILE = 250
PEOPLE_PER_PROBE = 4


class Scans(NamedTuple):
    """Those that were not refused, in the order of their people."""

    people: Integers
    plain: Mask  # with no expression, and nothing worn
    templates: Templates

    def chosen(self, which: Mask | slice) -> "Scans":
        return Scans(self.people[which], self.plain[which], self.templates[which])


class Crowd(NamedTuple):
    enrolled: Scans
    probes: Scans  # as at a door: with any expression, and at times turned or wearing something


def simulated(folder: Path, face_model: FaceModel, model: Model, site: str, people: int, workers: Workers) -> Crowd:
    """Those whom `folder` has already are read from there, so a run can be stopped and taken up again."""
    parts = (range(start, start + PEOPLE_PER_FILE) for start in range(0, people, PEOPLE_PER_FILE))
    files = {folder / model.fingerprint / f"{site}-{part.start:06d}.npz": part for part in parts}
    missing = {path: part for path, part in files.items() if not path.exists()}
    scan = partial(_scans_of, face_model, model, SITES[site])
    done = workers.map(f"Simulating {site}", scan, list(chain.from_iterable(missing.values())))
    for path, part in missing.items():
        columns = zip(*chain.from_iterable(islice(done, len(part))), strict=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            np.savez(file, *columns)
    return _crowd(*map(np.concatenate, zip(*(list(np.load(path).values()) for path in files), strict=True)))


def scanned(manifest: Path, model: Model, workers: Workers) -> Crowd:
    """A manifest with at most one `gallery` scan of each person. Probes of the group `neutral` count as plain."""
    entries = read_manifest(manifest)
    templates = workers.map("Making templates", template_or_none, [(entry, model.name) for entry in entries])
    rows = [
        (entry.role != "gallery", person, entry.group == "neutral", template)
        for entry, person, template in zip(
            entries, numbered([each.subject for each in entries]), templates, strict=True
        )
        if template is not None
    ]
    return _crowd(*map(np.array, zip(*sorted(rows, key=itemgetter(1)), strict=True)))


def drawn(recogniser: Searchable, people: int) -> Crowd:
    """With no face and no sensor, as the speed benchmark's are."""
    templates, numbers = recogniser.draw(people, 2, np.random.default_rng(0)), np.arange(people)
    enrolled, probes = (Scans(numbers, np.full(people, True), templates[:, shot]) for shot in (0, 1))
    return Crowd(enrolled, probes.chosen(slice(None, None, PEOPLE_PER_PROBE)))


def _crowd(is_probe: Integers | Mask, people: Integers, plain: Mask, templates: Templates) -> Crowd:
    scans = Scans(people, plain, templates)
    return Crowd(scans.chosen(is_probe == 0), scans.chosen(is_probe == 1))


def _scans_of(
    face_model: FaceModel, model: Model, cohort: Cohort, number: int
) -> list[tuple[int, int, bool, Templates]]:
    """Each as its shot's number, then the fields of Scans."""
    found, limits = [], [AT_ENROLMENT] if number % PEOPLE_PER_PROBE else [AT_ENROLMENT, AT_THE_DOOR]
    for index, (limit, shot) in enumerate(zip(limits, Person(face_model, cohort, number).shots(), strict=False)):
        with suppress(InputError):
            template = template_of([face_in(shot)], model, limit).template
            found.append((index, number, shot.expression == "neutral" and not shot.worn, template))
    return found
