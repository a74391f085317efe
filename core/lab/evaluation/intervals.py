"""95% confidence intervals, by resampling subjects rather than scans."""

import numpy as np

from nasion.core.base.arrays import Floats, Integers, Mask
from nasion.core.calibration.calibration import Record

RESAMPLES = 1000
MOST_LEVELS = 2000
MOST_UNITS = 2000  # more subjects are resampled in so many groups, which bounds the time and memory
TAIL = 0.025  # on each side


class Estimate(Record):
    value: float
    low: float
    high: float
    resolved: bool = True  # false where there are too few impostors to show the rate that it is measured at


class Resampler:
    def __init__(self, subjects: int, rng: np.random.Generator) -> None:
        self.units = units = min(subjects, MOST_UNITS)
        self.surplus = rng.multinomial(units, np.full(units, 1 / units), RESAMPLES) - 1.0

    def shares(self, scores: Floats, levels: Floats, *people: Integers) -> Floats:
        """(RESAMPLES, levels): the share of scores at or above each rising level.

        `people` gives each score's one subject, or its two. A pair whose people are drawn a and b times should count
        ab times. It counts a + b - 1 times, the same to first order, so the work is linear in the subjects.
        """
        reached, width = np.searchsorted(levels, scores, side="right"), len(levels) + 1
        counts = sum(np.bincount(who % self.units * width + reached, minlength=self.units * width) for who in people)
        by_subject = np.cumsum(np.reshape(counts, (self.units, width))[:, ::-1], axis=1)[:, ::-1]
        drawn = by_subject.sum(axis=0) / len(people) + self.surplus @ by_subject
        drawn = drawn[drawn[:, 0] > 0]
        shares = np.clip(drawn[:, 1:] / drawn[:, :1], 0, 1)
        # Resamples that drew none of these people are replaced by the first ones that did.
        return np.resize(np.minimum.accumulate(shares, axis=1), (RESAMPLES, len(levels)))

    def share(self, happened: Mask, people: Integers) -> Estimate:
        resampled = self.shares(happened.astype(np.float32), np.ones(1), people)[:, 0]
        return estimate(float(np.mean(happened)), resampled, len(np.unique(people)))


def levels_of(genuine: Floats) -> Floats:
    """Error rates that depend on a threshold change only at genuine scores. Very many are thinned, the high most."""
    distinct = np.unique(genuine).astype(np.float64)
    if len(distinct) > MOST_LEVELS:
        distinct = distinct[np.unique(np.geomspace(1, len(distinct), MOST_LEVELS).astype(int) - 1)]
    return np.append(distinct, np.inf)


def estimate(value: float, resampled: Floats, independent: int, *, resolved: bool = True) -> Estimate:
    """Resampling cannot show an outcome that was never seen, so at 0 and 1 the exact binomial bound applies."""
    low, high = np.quantile(resampled, [TAIL, 1 - TAIL])
    unseen = bound_of_unseen(independent)
    if value == 1:
        low = min(low, 1 - unseen)
    if value == 0:
        high = max(high, unseen)
    return Estimate(value=value, low=min(low, value), high=max(high, value), resolved=resolved)


def bound_of_unseen(independent: int) -> float:
    """The highest rate that so many independent trials may have and yet show no error."""
    return float(1 - TAIL ** (1 / independent))
