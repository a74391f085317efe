"""A table of plain text, for the terminal and the report alike, and how rates are written in it."""

from dataclasses import dataclass

from nasion.core.lab.evaluation.counting import Counted
from nasion.core.lab.evaluation.intervals import Estimate

NONE = "–"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]  # a cell's second line is its interval
    note: str = ""


def percent(rate: float | None) -> str:
    """Neither a rare error nor a rare success is rounded away."""
    if rate is None:
        return NONE
    rarer = 100 * min(abs(rate), 1 - abs(rate))
    return (
        f"{100 * rate:.{0 if rarer == 0 else 1 if rarer >= 1 else 2 if rarer >= 0.1 else 3 if rarer >= 0.001 else 5}f}"
    )


def interval(estimate: Estimate) -> str:
    """A bound that is next to nothing beside the rate is rounded outwards, in place of a row of zeros."""
    low = 0 if estimate.low < estimate.value / 100 else estimate.low
    high = 1 if 1 - estimate.high < (1 - estimate.value) / 100 else estimate.high
    return f"{percent(low)}–{percent(high)}"


def ranged(estimate: Estimate | None, mark: str = "") -> str:
    if estimate is None:
        return NONE
    counts = f" ({estimate.errors:,}/{estimate.trials:,})" if isinstance(estimate, Counted) else ""
    mark = mark if estimate.resolved else "*"
    return f"{percent(estimate.value)}{mark}\n{interval(estimate)}{counts}"
