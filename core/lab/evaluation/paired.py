"""Two methods on the trials that both took part in. Pairing shows differences that separate intervals hide."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from nasion.core.base.arrays import Floats, Integers
from nasion.core.calibration import rates
from nasion.core.calibration.calibration import Record
from nasion.core.calibration.comparisons import Comparisons
from nasion.core.lab.evaluation.counting import Clusters, Difference, mover
from nasion.core.lab.evaluation.decisions import Attempts
from nasion.core.lab.evaluation.intervals import Estimate, Resampler, estimate
from nasion.core.lab.evaluation.measures import Curves

Both = tuple[Attempts, Attempts]


class Contrast(Difference):
    """The method's error rate minus the baseline's."""

    verdict: Literal["better", "worse", "not_shown"]
    trials: int
    only_method: int | None = None  # trials that it alone got wrong
    only_baseline: int | None = None

    @classmethod
    def of(cls, difference: Difference, **counts: int) -> "Contrast":
        verdict = "better" if difference.high < 0 else "worse" if difference.low > 0 else "not_shown"
        return cls.model_validate({**dict(difference), "verdict": verdict, **counts})


class Paired(Record):
    method: str
    baseline: str
    rates: dict[str, Contrast]  # the EER, and the others at each method's own thresholds


def contrasts(
    method: Mapping[str, Attempts], baseline: Mapping[str, Attempts], rng: np.random.Generator
) -> dict[str, Contrast]:
    both = {rate: _in_common(method[rate], baseline[rate]) for rate in method if rate in baseline}
    found = {rate: _of_counts(*sides) for rate, sides in both.items() if len(sides[0])}
    if {"fmr", "fnmr"} <= found.keys():
        return {"eer": _of_equal_errors(both["fnmr"], both["fmr"], rng), **found}
    return found


def _in_common(one: Attempts, other: Attempts) -> Both:
    def keys(attempts: Attempts) -> Integers:
        return (attempts.probes.astype(np.int64) << 32) + (0 if attempts.references is None else attempts.references)

    _, ours, theirs = np.intersect1d(keys(one), keys(other), assume_unique=True, return_indices=True)
    return one[ours], other[theirs]


def _of_counts(one: Attempts, other: Attempts) -> Contrast:
    return Contrast.of(
        Clusters(*one.people).difference(one.wrong, other.wrong),
        trials=len(one),
        only_method=int(np.sum(one.wrong & ~other.wrong)),
        only_baseline=int(np.sum(other.wrong & ~one.wrong)),
    )


def _of_equal_errors(genuine: Both, impostor: Both, rng: np.random.Generator) -> Contrast:
    """A paired bootstrap: both methods meet the same resamples of the people."""
    (own,), others = genuine[0].people, impostor[0].people
    resampler = Resampler(max(int(who.max()) for who in (own, *others)) + 1, rng)

    def resampled(side: int) -> tuple[Estimate, Floats]:
        mates, rivals = np.asarray(genuine[side].scores), np.asarray(impostor[side].scores)
        drawn = Curves.of(Comparisons(mates, own, own), Comparisons(rivals, *others), resampler).equal_errors()
        return estimate(rates.equal_error(rivals, mates)[0], drawn, len(np.unique(own))), drawn

    (one, ours), (other, theirs) = resampled(0), resampled(1)
    correlation = np.corrcoef(ours, theirs)[0, 1] if np.ptp(ours) and np.ptp(theirs) else 0
    return Contrast.of(mover(one, other, correlation), trials=len(genuine[0]) + len(impostor[0]))
