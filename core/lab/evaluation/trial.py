"""One method's scores, with whose they are: as pairs for verification, and as searches for identification."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nasion.core.base.arrays import Floats, Integers, Mask
from nasion.core.calibration import rates
from nasion.core.calibration.comparisons import Comparisons, numbered


@dataclass(frozen=True)
class Searches:
    """The probes that were compared with every reference."""

    rows: Integers
    people: Integers
    scores: Floats  # (searches, subjects): each subject's best
    own: Mask  # (searches, subjects)

    @cached_property
    def mated(self) -> Mask:
        return np.asarray(self.own.any(axis=1))

    @cached_property
    def ranks(self) -> Integers:
        """Of the mated searches. A tie counts against the mate."""
        return np.asarray(np.sum(self.scores[self.mated] >= self.scores[self.own][:, None], axis=1))

    @cached_property
    def found(self) -> Floats:
        """The mates' scores. One that is not first is missed at any threshold."""
        return np.where(self.ranks == 1, self.scores[self.own], -np.inf)

    @cached_property
    def best_of_others(self) -> Floats:
        return np.asarray(np.where(self.own, -np.inf, self.scores).max(axis=1))

    def unmated(self, pairwise: bool) -> Mask:
        """The strangers. With none, and where a score depends on its pair alone, a probe without its mate will do."""
        return self.mated if pairwise and self.mated.all() else ~self.mated


@dataclass(frozen=True)
class Trial:
    scores: Floats  # (probes, references), or one for each of `listed`
    probes: Sequence[str]  # subjects
    references: Sequence[str]
    groups: Sequence[str]  # of the probes
    lost_groups: Sequence[str] = ()  # of probes that failed, or whose subject failed to enrol
    listed: tuple[Integers, Integers] | None = None  # rows and columns, where not every pair need have a score

    @cached_property
    def cells(self) -> tuple[Integers, Integers]:
        """The row and column of each of `pairs`."""
        return self.listed or np.divmod(np.arange(self.scores.size, dtype=np.int32), len(self.references))

    @cached_property
    def people(self) -> tuple[Integers, Integers]:
        """The numbered subjects of the probes, and of the references."""
        numbers = numbered([*self.probes, *self.references])
        return numbers[: len(self.probes)], numbers[len(self.probes) :]

    @cached_property
    def enrolled(self) -> Mask:
        """Of the probes."""
        return np.isin(*self.people)

    @cached_property
    def pairs(self) -> Comparisons:
        return Comparisons(self.scores.ravel(), *(who[at] for who, at in zip(self.people, self.cells, strict=True)))

    @cached_property
    def equal_error(self) -> tuple[float, float]:
        """The EER and its threshold."""
        return rates.equal_error(self.pairs.impostor.scores, self.pairs.genuine.scores)

    @cached_property
    def searches(self) -> Searches | None:
        """None where most probes lack a score, as in a list of pairs. A missing rival would flatter the mate."""
        (rows, columns), (probes, references) = self.cells, self.people
        whole = np.bincount(rows, minlength=len(probes)) == len(references)
        if whole[self.enrolled].mean() < 0.5:
            return None
        scores, kept = np.empty((whole.sum(), len(references)), self.scores.dtype), whole[rows]
        scores[(np.cumsum(whole) - 1)[rows[kept]], columns[kept]] = self.pairs.scores[kept]
        order = np.argsort(references, kind="stable")
        subjects, starts = np.unique(references[order], return_index=True)
        best = np.maximum.reduceat(scores[:, order], starts, axis=1)
        return Searches(np.flatnonzero(whole), probes[whole], best, probes[whole, None] == subjects)


def places_of(codes: Integers, count: int) -> list[Integers]:
    """For each code below `count`, where it stands. One sort serves any number of them."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes, minlength=count))[:-1])
