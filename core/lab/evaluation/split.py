"""Who is enrolled and who probes, once some scans have failed. Scans are known by their place in `entries`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from nasion.core.base.arrays import Floats, Integers
from nasion.core.base.errors import InputError
from nasion.core.lab.evaluation.faces import Failure
from nasion.core.lab.evaluation.trial import Trial
from nasion.core.sheets.manifest import Entry


@dataclass(frozen=True)
class Split:
    entries: Sequence[Entry]
    every_pair: bool = False  # each gallery scan is a reference of its own
    failures: Mapping[int, Failure] = field(default_factory=dict)

    @cached_property
    def meant_references(self) -> dict[int, list[int]]:
        """The scans of each reference, under the first of them. Failures count, so all methods agree on these."""
        scans: dict[object, list[int]] = defaultdict(list)
        for scan in self._with_role("gallery"):
            scans[scan if self.every_pair else self.entries[scan].subject].append(scan)
        return {own[0]: own for own in scans.values()}

    @cached_property
    def references(self) -> dict[int, list[int]]:
        acquired = {key: self._acquired(scans) for key, scans in self.meant_references.items()}
        return {key: scans for key, scans in acquired.items() if scans}

    @cached_property
    def probes(self) -> list[int]:
        """Someone whose enrolment failed is no stranger: their probes are lost, like those that failed themselves."""
        unenrolled = self._subjects(self.meant_references) - self._subjects(self.references)
        return [
            scan for scan in self._acquired(self._with_role("probe")) if self.entries[scan].subject not in unenrolled
        ]

    def trial(self, scores: Floats, listed: tuple[Integers, Integers] | None = None) -> Trial:
        meant, probes = self._subjects(self.meant_references), [self.entries[scan] for scan in self.probes]
        lost = (self.entries[scan] for scan in sorted(set(self._with_role("probe")) - set(self.probes)))
        return Trial(
            scores,
            [probe.subject for probe in probes],
            [self.entries[key].subject for key in self.references],
            [probe.group for probe in probes],
            [probe.group for probe in lost if probe.subject in meant],
            listed,
        )

    def require_comparable(self, because: str = "") -> None:
        enrolled = self._subjects(self.references)
        probes = sum(self.entries[scan].subject in enrolled for scan in self.probes)
        if len(enrolled) < 2 or not probes:
            raise InputError(
                "An evaluation needs at least 2 enrolled people, and another scan of at least one of them. "
                f"There are {len(enrolled)} people with {probes} other scans.{because}"
            )

    def _with_role(self, role: str) -> list[int]:
        return [scan for scan, entry in enumerate(self.entries) if entry.role == role]

    def _acquired(self, scans: Iterable[int]) -> list[int]:
        return [scan for scan in scans if scan not in self.failures]

    def _subjects(self, scans: Iterable[int]) -> set[str]:
        return {self.entries[scan].subject for scan in scans}
