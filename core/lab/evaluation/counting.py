"""95% intervals for a counted rate, and for the difference of two, where trials share people.

A rate has Korn and Graubard's interval: Clopper and Pearson's, for as many independent trials as these are worth.
A difference has Zou and Donner's MOVER interval, which is built from those of its two sides.
"""

import math

import numpy as np
from scipy.special import betaincinv, stdtrit

from nasion.core.base.arrays import Floats, Integers, Mask
from nasion.core.calibration.calibration import Record
from nasion.core.calibration.comparisons import Comparisons
from nasion.core.lab.evaluation.intervals import TAIL, Estimate, bound_of_unseen


class Counted(Estimate):
    errors: int
    trials: int
    people: int  # of pairs, on the side that has fewer


class Difference(Record):
    value: float
    low: float
    high: float


class Clusters:
    """Trials, gathered by who takes part: one person each, or a couple."""

    def __init__(self, *people: Integers) -> None:
        keys = Comparisons(np.empty(0), *people).couples() if len(people) == 2 else people[0]
        self._cluster = np.unique(keys, return_inverse=True)[1]
        self._sizes = np.bincount(self._cluster)
        one_trial = np.empty(len(self._sizes), np.int64)
        one_trial[self._cluster] = np.arange(len(keys))
        self._members = np.unique([who[one_trial] for who in people], return_inverse=True)[1].reshape(len(people), -1)
        self.people = min(len(np.unique(who)) for who in people)

    def rate(self, wrong: Mask) -> Counted:
        errors, trials = int(wrong.sum()), len(wrong)
        rate = errors / trials
        low, high = self._bounds(rate, self._covariance(wrong, wrong), trials) if self.people > 1 else (0, 1)
        return Counted(value=rate, low=low, high=high, errors=errors, trials=trials, people=self.people)

    def difference(self, one: Mask, other: Mask) -> Difference:
        """One's rate minus the other's. As in McNemar's test, only trials on which they disagree tell them apart."""
        one, other = one & ~other, other & ~one
        spread = math.sqrt(self._covariance(one, one) * self._covariance(other, other))
        return mover(self.rate(one), self.rate(other), self._covariance(one, other) / spread if spread else 0)

    def _bounds(self, rate: float, variance: float, trials: int) -> tuple[float, float]:
        # Whoever always fails may be missing from a few people, so no bound is tighter than that for no error at all.
        unseen = bound_of_unseen(len(self._sizes))
        if rate in (0, 1):
            return (1 - unseen, 1) if rate else (0, unseen)
        binomial = rate * (1 - rate)
        worth = binomial / max(variance, binomial / trials)
        worth *= (stdtrit(trials - 1, TAIL) / stdtrit(self.people - 1, TAIL)) ** 2
        wrong, right = rate * worth, (1 - rate) * worth
        return min(betaincinv(wrong, right + 1, TAIL), 1 - unseen), max(betaincinv(wrong + 1, right, 1 - TAIL), unseen)

    def _covariance(self, one: Mask, other: Mask) -> float:
        """Of two rates, by the linearised jackknife that leaves out one person at a time.

        It counts a couple's own noise twice. That errs on the safe side, as a few people cause most false matches.
        """
        total = float(self._excess(one) @ self._excess(other))
        return total / len(one) ** 2 * self.people / max(self.people - len(self._members), 1)

    def _excess(self, wrong: Mask) -> Floats:
        """Each person's errors beyond what the rate would give their trials."""
        residuals = np.bincount(self._cluster[wrong], minlength=len(self._sizes)) - wrong.mean() * self._sizes
        return np.asarray(np.bincount(self._members.ravel(), np.tile(residuals, len(self._members))), np.float64)


def mover(one: Estimate, other: Estimate, correlation: float) -> Difference:
    """One minus the other, by the method of variance estimates recovery."""

    def margin(a: float, b: float) -> float:
        return math.sqrt(max(a * a + b * b - 2 * np.clip(correlation, -1, 1) * a * b, 0))

    value = one.value - other.value
    low = value - margin(one.value - one.low, other.high - other.value)
    high = value + margin(one.high - one.value, other.value - other.low)
    return Difference(value=value, low=max(low, -1), high=min(high, 1))
