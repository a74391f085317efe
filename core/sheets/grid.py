"""What a CSV file and a workbook have in common: numbered lines of cells, as text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

Line = tuple[int, list[str]]
Fit = Callable[[list[str]], int]  # how well a line serves as the header; 0 if not at all
MAX_TITLE_ROWS = 50
MAX_COLUMNS = 1000


@dataclass(frozen=True)
class Grid:
    header: list[str]
    lines: Iterator[Line]  # those under the header
    encoding: str | None = None  # of a text file
    worksheet: str | None = None  # of a workbook
    open_line: int | None = None  # a text file's last line, if no line break ends it
