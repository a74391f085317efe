"""From one method's features, or from imported scores, to a trial."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nasion.core.base.errors import InputError
from nasion.core.lab.evaluation.decisions import OperatingPoint
from nasion.core.lab.evaluation.deployed import Features, Gallery, deployed_point, mismatched_samples
from nasion.core.lab.evaluation.faces import Failure, Loader, why_unusable
from nasion.core.lab.evaluation.imported import laid_over
from nasion.core.lab.evaluation.intervals import Resampler
from nasion.core.lab.evaluation.methods import Method
from nasion.core.lab.evaluation.plan import Plan
from nasion.core.lab.evaluation.results import WithSamples
from nasion.core.lab.evaluation.score_files import ScoreList
from nasion.core.lab.evaluation.split import Split
from nasion.core.lab.evaluation.trial import Trial
from nasion.core.sheets.manifest import Entry

MOST_SAMPLES = 7


@dataclass(frozen=True)
class Scored:
    split: Split
    trial: Trial
    point: OperatingPoint | None  # None where nothing has set one
    warnings: list[str]
    by_samples: list[WithSamples] = field(default_factory=list)


def scored_elsewhere(scores: ScoreList, meant: Split, every_entry: Sequence[Entry], threshold: float | None) -> Scored:
    split, trial, warnings = laid_over(scores, meant, every_entry)
    if scores.distances:
        warnings.append("Its distances are negated, and so are its thresholds.")
    point = None if threshold is None else OperatingPoint.given(-threshold if scores.distances else threshold)
    return Scored(split, trial, point, warnings)


@dataclass(frozen=True)
class Scoring:
    method: Method
    features: Sequence[Features | Failure]  # of each entry
    plan: Plan
    loader: Loader

    def scored(self, meant: Split, threshold: float | None) -> Scored:
        failures = {scan: failure for scan, failure in enumerate(self.features) if isinstance(failure, Failure)}
        split = replace(meant, failures=failures)
        split.require_comparable(why_unusable(split.entries, self.features))
        if len(shapes := {row.shape for row in self.features if not isinstance(row, Failure)}) > 1:
            raise InputError(f"{self.method.name} gave features of {len(shapes)} different shapes. Give them one.")

        method, gallery, trial = self._trial(split)
        point, warnings = None if threshold is None else OperatingPoint.given(threshold), []
        if method.model:
            point = deployed_point(method.model, gallery, self.plan.max_fmr, self.plan.max_fpir)
            if split.every_pair:
                warnings.append("This protocol scores each gallery scan alone, where the service merges a subject's.")
            elif count := mismatched_samples(method.model, gallery, point.verify.value):
                warnings.append(
                    f"{count} gallery scans do not match their subject's earlier ones. They are merged here, where "
                    "the service would refuse them, or if forced might keep them apart. Check their labels."
                )
        by_samples = list(self._by_samples(split)) if method.quick and not split.every_pair else []
        return Scored(split, trial, point, warnings, by_samples)

    def rows(self, scans: Sequence[int]) -> Features:
        return np.array([self.features[scan] for scan in scans])

    def _trial(self, split: Split) -> tuple[Method, Gallery, Trial]:
        scans = sorted(scan for own in split.references.values() for scan in own)
        sample = {scan: number for number, scan in enumerate(scans)}
        references = [[sample[scan] for scan in own] for own in split.references.values()]
        gallery = Gallery(self.rows(scans), [split.entries[scan].subject for scan in scans], references)
        method = self.method.at_its_site(gallery) if self.plan.learn_site else self.method
        return method, gallery, split.trial(method.scores(gallery, self.rows(split.probes), self.loader))

    def _by_samples(self, split: Split) -> Iterator[WithSamples]:
        """As table III: those who have that many scans enrol them, gallery scans first, and the rest are probes."""
        rng, entries = np.random.default_rng(self.plan.seed), split.entries
        scans: Mapping[str, list[int]] = {entries[key].subject: [*own] for key, own in split.references.items()}
        for scan in rng.permutation(split.probes).tolist():
            scans.get(entries[scan].subject, []).append(scan)
        for samples in range(1, MOST_SAMPLES + 1):
            enough = [own for own in scans.values() if len(own) >= samples]
            roles = {scan: "gallery" if nth < samples else "probe" for own in enough for nth, scan in enumerate(own)}
            if len(enough) < 2 or "probe" not in roles.values():
                return
            again = Split([replace(entry, role=roles.get(scan, "")) for scan, entry in enumerate(entries)])
            searches = self._trial(again)[2].searches
            assert searches
            rank1 = Resampler(searches.people.max() + 1, rng).share(searches.ranks == 1, searches.people)
            yield WithSamples(samples=samples, subjects=len(enough), probes=len(again.probes), rank1=rank1)
