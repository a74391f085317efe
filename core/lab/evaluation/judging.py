"""From a method's trial to its result, with a warning for whatever flatters it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nasion.core.calibration.comparisons import numbered
from nasion.core.lab.evaluation.breakdown import break_down
from nasion.core.lab.evaluation.counting import Clusters
from nasion.core.lab.evaluation.decisions import Attempts, AtThresholds, OperatingPoint, decide, rates_at
from nasion.core.lab.evaluation.measures import Measures, measure
from nasion.core.lab.evaluation.methods import Method
from nasion.core.lab.evaluation.plan import Plan
from nasion.core.lab.evaluation.protocols import protocol_named
from nasion.core.lab.evaluation.provenance import overlap
from nasion.core.lab.evaluation.results import FailedScan, MethodResult, PublishedFigure, Selected, WithSamples
from nasion.core.lab.evaluation.scoring import Scored
from nasion.core.matching.sources import UNKNOWN


@dataclass(frozen=True)
class Judged:
    result: MethodResult
    attempts: dict[str, Attempts]  # scans are known by their place among the entries, so methods can be paired
    warnings: list[str]

    @property
    def fair_test(self) -> AtThresholds | None:
        """None if these trials have shaped the method or its thresholds."""
        at = self.result.measures.at_thresholds
        return None if not at or at.source == "these_trials" or self.result.overlap.status == "some" else at


@dataclass(frozen=True)
class Judge:
    plan: Plan
    labels: Mapping[str, Sequence[str]]  # by column, for each entry
    hashes: Mapping[str, str]
    selection_source: str

    def __call__(self, name: str, method: Method | None, scored: Scored) -> Judged:
        """Imported scores have no `method`."""
        plan, split, trial = self.plan, scored.split, scored.trial
        kind, pairwise = (method.kind, method.pairwise) if method else ("scores", True)
        point = scored.point or OperatingPoint.chosen_on(trial, plan.max_fmr, plan.max_fpir, pairwise)
        attempts = decide(trial, point, pairwise)
        at_thresholds = rates_at(point, attempts)
        measures = measure(trial, np.random.default_rng(plan.seed), pairwise=pairwise, at_thresholds=at_thresholds)

        scans, people = np.arange(len(split.entries)), numbered([entry.subject for entry in split.entries])
        probes, references = np.array(split.probes, np.int32), np.array(list(split.references), np.int32)
        for rate, each in attempts.items():
            columns = None if each.references is None else references[each.references]
            attempts[rate] = replace(each, probes=probes[each.probes], references=columns)
        attempts["fta"] = Attempts(np.isin(scans, list(split.failures)), (people,), scans)

        kept = method.kept if method else None
        result = MethodResult(
            name=name,
            kind=kind,
            fingerprint=method.model.fingerprint if method and method.model else None,
            overlap=overlap(method.sources if method else UNKNOWN, split.entries, self.hashes),
            fta=Clusters(people).rate(attempts["fta"].wrong),
            failures=[FailedScan(path=str(split.entries[i].path), **vars(each)) for i, each in split.failures.items()],
            measures=measures,
            breakdowns=[break_down(*each, attempts, split.meant_references) for each in self.labels.items()],
            samples_per_subject=scored.by_samples,
            published=_beside(protocol_named(plan.protocol_name).published.get(kind, {}), measures, scored.by_samples),
            selected=None if kept is None else Selected(kept=kept.tolist(), source=self.selection_source),
        )
        return Judged(result, attempts, [*_warnings(result, point), *scored.warnings])


def _warnings(result: MethodResult, point: OperatingPoint) -> Iterator[str]:
    seen = result.overlap
    if seen.status == "some":
        yield (
            f"It was trained on {seen.trained} and calibrated on {seen.calibrated} of the scans under test, which "
            "flatters its rates. Test it on other people."
        )
    elif seen.status == "unknown" and result.fingerprint:
        yield "Whether it was trained or calibrated on these scans is unknown. Older model files keep no record."
    if point.source == "these_trials":
        yield (
            "With no calibration, the thresholds were chosen on the very trials that are reported, so FMR and FPIR "
            "hold by construction. To test a threshold, give one that was fixed beforehand."
        )
    if result.measures.eer.low > 0.5:
        yield "Impostors score higher than genuine pairs. Are distances and similarities mixed up?"


def _beside(published: Mapping[str, float], measures: Measures, by_samples: list[WithSamples]) -> list[PublishedFigure]:
    ours = {
        "rank1": measures.rank1_with_failures,
        "eer": measures.eer.value,
        "verified_at_fmr_1e3": measures.verified_at_fmr_1e3.value,
        **{f"group:{name}": group.rank1_with_failures for name, group in measures.groups.items()},
        **{f"samples:{point.samples}": point.rank1.value for point in by_samples},
    }
    return [
        PublishedFigure(measure=name, published=value / 100, ours=ours.get(name)) for name, value in published.items()
    ]
