"""Where an evaluation gets the GA's choice from. It is never made on the people who are tested."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import cast

import numpy as np

from nasion.core.base.arrays import Mask
from nasion.core.base.errors import InputError
from nasion.core.lab.evaluation.cache import digest
from nasion.core.lab.evaluation.faces import Failure, Loader
from nasion.core.lab.evaluation.methods import nasal_descriptor
from nasion.core.lab.evaluation.parameters import Parameters
from nasion.core.lab.evaluation.protocols import is_neutral, with_roles
from nasion.core.matching.encoded import Encoded
from nasion.core.matching.model import load_model
from nasion.core.matching.selection import SelectionParameters, select
from nasion.core.sheets.manifest import Entry


@dataclass(frozen=True)
class Selector:
    entries: Sequence[Entry]  # none: the shipped model's choice
    parameters: Parameters
    loader: Loader
    seed: int
    faces_seen: set[str] = field(default_factory=set)

    @property
    def source(self) -> str:
        people = len({entry.subject for entry in self.entries})
        return f"chosen on {people} other people" if people else "the shipped model's choice, made on simulated people"

    def require_other_people(self, tested: Sequence[Entry], face_digests: Sequence[str] = ()) -> None:
        if shared := sorted({entry.subject for entry in tested} & {entry.subject for entry in self.entries}):
            raise InputError(
                f"Selection and test people must differ, but {len(shared)} subjects, such as {shared[0]!r}, are in "
                "both. Leave them out of one set, or rename them if they are different people."
            )
        if self.faces_seen.intersection(face_digests):
            raise InputError("Selection and test people must differ, but both sets hold the same scan.")

    def __call__(self, kind: str) -> Mask:
        return self._selected(kind) if self.entries else self._shipped(kind)

    def _shipped(self, kind: str) -> Mask:
        shipped = cast(Encoded, load_model(kind).recogniser)
        other_grid = kind == "patches" and shipped.parameters.paper["divisions"] != self.parameters.nasal.divisions
        if other_grid or self.parameters.selection != SelectionParameters():
            raise InputError("With these parameters the GA must run again. Give --select-on or --select-people.")
        return shipped.weights["kept"]

    def _selected(self, kind: str) -> Mask:
        descriptor = nasal_descriptor(kind, self.parameters)
        described = self.loader.describe(self.entries, [descriptor], "Describing the GA's scans")
        self.faces_seen.update(face for scan in described for face in scan.face_digests)
        features = {
            entry.paths: scan.features[descriptor.key] for entry, scan in zip(self.entries, described, strict=True)
        }
        usable = with_roles([entry for entry in self.entries if not isinstance(features[entry.paths], Failure)])
        gallery, probes = ([entry for entry in usable if entry.role == role] for role in ("gallery", "probe"))
        probes = [entry for entry in probes if not is_neutral(entry)] or probes
        if not gallery or not probes:
            raise InputError("Feature selection needs people with a gallery scan and at least one more usable scan.")
        enrolled, probed = (np.array([features[entry.paths] for entry in part]) for part in (gallery, probes))
        known, claimed = ([entry.subject for entry in part] for part in (gallery, probes))
        selection, kfa, generations = self.parameters.selection, self.parameters.kfa, count(1)

        def report(done: int = 0) -> None:
            self.loader.workers.progress(f"Selecting {kind}", done or next(generations), selection.generations)

        def run() -> Mask:
            kept = select(
                enrolled, known, probed, claimed, np.random.default_rng(self.seed), selection, kfa, report
            ).kept
            report(selection.generations)
            return kept

        return self.loader.cache.array(digest(enrolled, known, probed, claimed, selection, kfa, self.seed), run)
