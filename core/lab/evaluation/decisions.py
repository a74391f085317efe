"""An operating point, and which trials go wrong at it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nasion.core.base.arrays import Floats, Integers, Mask
from nasion.core.calibration import rates
from nasion.core.calibration.calibration import Record
from nasion.core.lab.evaluation.counting import Clusters, Counted
from nasion.core.lab.evaluation.trial import Trial


class Level(Record):
    value: float
    rule: str  # "eer", "max_fmr" or "max_fpir" as in a gallery, or "given"
    extrapolated: bool = False


class OperatingPoint(Record):
    source: Literal["gallery", "given", "these_trials"]
    verify: Level
    identify: Level

    @classmethod
    def given(cls, threshold: float) -> "OperatingPoint":
        level = Level(value=threshold, rule="given")
        return cls(source="given", verify=level, identify=level)

    @classmethod
    def chosen_on(cls, trial: Trial, max_fmr: float | None, max_fpir: float | None, pairwise: bool) -> "OperatingPoint":
        """With no calibration: the EER's threshold, raised until these very trials hold the limits."""

        def raised(level: Level, impostor: Floats, rate: float | None, rule: str) -> Level:
            if rate is None or not len(impostor) or (value := rates.threshold_at_fmr(impostor, rate)) <= level.value:
                return level
            return Level(value=value, rule=rule)

        verify = raised(Level(value=trial.equal_error[1], rule="eer"), trial.pairs.impostor.scores, max_fmr, "max_fmr")
        alarms = each.best_of_others[each.unmated(pairwise)] if (each := trial.searches) else np.empty(0)
        return cls(source="these_trials", verify=verify, identify=raised(verify, alarms, max_fpir, "max_fpir"))


class AtThresholds(OperatingPoint):
    fmr: Counted
    fnmr: Counted
    fpir: Counted | None = None
    fnir: Counted | None = None


@dataclass(frozen=True)
class Attempts:
    """The trials behind one error rate."""

    wrong: Mask
    people: tuple[Integers, ...]  # the probe's person, and for a false match the reference's too
    probes: Integers
    references: Integers | None = None  # of pairs, as are the scores
    scores: Floats | None = None

    def __len__(self) -> int:
        return len(self.wrong)

    def __getitem__(self, chosen: Mask | Integers) -> "Attempts":
        return Attempts(
            self.wrong[chosen],
            tuple(who[chosen] for who in self.people),
            self.probes[chosen],
            None if self.references is None else self.references[chosen],
            None if self.scores is None else self.scores[chosen],
        )

    def rate(self) -> Counted | None:
        return Clusters(*self.people).rate(self.wrong) if len(self) else None


def decide(trial: Trial, point: OperatingPoint, pairwise: bool) -> dict[str, Attempts]:
    """By the name of each rate. Probes and references are known by their row and column."""
    pairs, verify, identify = trial.pairs, np.float64(point.verify.value), np.float64(point.identify.value)
    same = pairs.first == pairs.second
    attempts = {
        "fmr": Attempts(pairs.scores >= verify, (pairs.first, pairs.second), *trial.cells, pairs.scores)[~same],
        "fnmr": Attempts(pairs.scores < verify, (pairs.first,), *trial.cells, pairs.scores)[same],
    }
    if searches := trial.searches:
        people, rows, mated = searches.people, searches.rows, searches.mated
        attempts["fpir"] = Attempts(searches.best_of_others >= identify, (people,), rows)[searches.unmated(pairwise)]
        attempts["fnir"] = Attempts(searches.found < identify, (people[mated],), rows[mated])
    return attempts


def rates_at(point: OperatingPoint, attempts: dict[str, Attempts]) -> AtThresholds:
    return AtThresholds.model_validate(dict(point) | {name: each.rate() for name, each in attempts.items()})
