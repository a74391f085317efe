"""How many people it takes to claim that a rate is below a limit, and whether this test shows it."""

import math
from collections.abc import Mapping
from typing import Literal

from nasion.core.calibration.calibration import Record
from nasion.core.calibration.thresholds import DEFAULT_MAX_FMR, DEFAULT_MAX_FPIR
from nasion.core.lab.evaluation.decisions import AtThresholds

CLAIMED_FNMR = 0.01  # a gallery sets no limit on it
Verdict = Literal["shown", "refuted", "open", "not_tested"]


class Size(Record):
    trials: int  # independent ones
    people: int


class Claim(Record):
    rate: str
    limit: float
    rule_of_3: Size  # with no error in so many trials, the rate is below the limit at 95% confidence
    rule_of_30: Size  # 30 errors put a rate within 30% of its true value at 90% confidence
    verdicts: dict[str, Verdict]  # by method


def claims(measured: Mapping[str, AtThresholds | None], max_fmr: float | None, max_fpir: float | None) -> list[Claim]:
    """`measured` is by method, and None for one that has no fair test."""
    limits = {"fmr": max_fmr or DEFAULT_MAX_FMR, "fpir": max_fpir or DEFAULT_MAX_FPIR, "fnmr": CLAIMED_FNMR}
    return [
        Claim(
            rate=rate,
            limit=limit,
            rule_of_3=_size(rate, 3 / limit),
            rule_of_30=_size(rate, 30 / limit),
            verdicts={name: _verdict(at, rate, limit) for name, at in measured.items()},
        )
        for rate, limit in limits.items()
    ]


def _size(rate: str, needed: float) -> Size:
    """Repeats of one person count once. For the FMR, n people make n(n - 1) / 2 couples."""
    trials = math.ceil(round(needed, 6))
    return Size(trials=trials, people=math.ceil((1 + math.sqrt(1 + 8 * trials)) / 2) if rate == "fmr" else trials)


def _verdict(at: AtThresholds | None, rate: str, limit: float) -> Verdict:
    if at is None or (counted := getattr(at, rate)) is None:
        return "not_tested"
    return "shown" if counted.high <= limit else "refuted" if counted.low > limit else "open"
