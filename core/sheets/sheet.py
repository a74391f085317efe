"""A table as people save it, in CSV or XLSX, as rows of named cells."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from nasion.core.base.errors import InputError, TooLarge
from nasion.core.sheets.delimited import read_delimited
from nasion.core.sheets.grid import MAX_COLUMNS, Grid

MAX_BYTES = 64 * 2**20
ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
BLANKS = " \t\r\n\u00a0\u202f\u200b\u200e\u200f\u3000\ufeff"  # what pasting leaves round a value
Made = TypeVar("Made")


def column_name(heading: str) -> str:
    """`Valid until:`, `VALID-UNTIL` and `ValidUntil` are all `valid_until`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))


@dataclass(frozen=True)
class Columns:
    """What a kind of sheet holds."""

    required: Collection[str]
    optional: Collection[str] = ()
    synonyms: Mapping[str, str] = field(default_factory=dict)  # to a column's own name
    guesses: Mapping[str, str] = field(default_factory=dict)  # looser synonyms, which give way to those

    def names(self, header: list[str]) -> list[str]:
        """Spacing does not count. A synonym stands for a column only where no heading has the column's own name."""
        own = {name.replace("_", ""): name for name in (*self.required, *self.optional)}
        names = [own.get(name.replace("_", ""), name) for name in map(column_name, header)]
        for words in (self.synonyms, self.guesses):
            other = {word.replace("_", ""): name for word, name in words.items() if name not in names}
            names = [other.get(name.replace("_", ""), name) for name in names]
        return names

    def fit(self, cells: list[str]) -> int:
        """How many of the columns they name, provided that the required ones are among them."""
        names = set(self.names(cells[:MAX_COLUMNS]))
        return len(names & {*self.required, *self.optional}) if names >= set(self.required) else 0


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # under every column that has a heading
    overflows: bool = False  # it has more cells than the header
    cut_off: bool = False  # the file ends before its last cells
    unheaded: bool = False  # it has a value under no heading

    def check(self) -> None:
        if self.overflows:
            raise InputError("more cells than the header has. Put quotes round any value with the separator in it.")


@dataclass(frozen=True)
class Sheet:
    name: str
    headings: dict[str, str]  # each column's name, and its heading as written
    rows: Iterator[Row]  # read as they are taken, and so only once
    encoding: str | None
    worksheet: str | None

    def each(self, make: Callable[[Row], Made]) -> Iterator[Made]:
        """What `make` returns for each row. The first refusal ends it, and names the line."""
        for row in self.rows:
            try:
                row.check()
                yield make(row)
            except InputError as error:
                raise InputError(f"{self.name}, line {row.line}: {error}") from None


def read_sheet(
    path: Path, columns: Columns, *, encoding: str | None = None, worksheet: str | None = None, limit: int = MAX_BYTES
) -> Sheet:
    return parse_sheet(sheet_bytes(path, limit), str(path), columns, encoding=encoding, worksheet=worksheet)


def sheet_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if len(data) > limit:
        raise TooLarge(f"{path} is larger than {limit // 2**20} MB. Split it, or leave out columns.")
    return data


def parse_sheet(
    data: bytes, name: str, columns: Columns, *, encoding: str | None = None, worksheet: str | None = None
) -> Sheet:
    if data.startswith(OLD_EXCEL):
        raise InputError(f"{name} is an old XLS file, or has a password. Save it as XLSX without one, or as CSV.")
    if data.startswith(ZIP):
        from nasion.core.sheets.workbook import read_workbook  # openpyxl is slow to import

        grid = read_workbook(data, name, columns.fit, worksheet)
    else:
        grid = read_delimited(data, name, columns.fit, encoding)
    if grid is None:
        wanted = " and ".join(columns.required)
        raise InputError(f"{name} has no header that names {wanted}. Add one, and save it as CSV or XLSX.")
    if len(grid.header) > MAX_COLUMNS:
        raise TooLarge(f"{name} has more than {MAX_COLUMNS:,} columns. Leave out those that are not needed.")
    names, header = columns.names(grid.header), _trimmed(grid.header)
    for known in (*columns.required, *columns.optional):
        if len(twins := [repr(heading) for heading, name in zip(header, names, strict=True) if name == known]) > 1:
            raise InputError(f"{name} has two columns for {known}: {' and '.join(twins)}. Remove or rename one.")
    headings = {name: heading for name, heading in zip(names, header, strict=True) if name}
    return Sheet(name, headings, _rows(grid, names), grid.encoding, grid.worksheet)


def _trimmed(cells: list[str]) -> list[str]:
    return [cell.strip(BLANKS) for cell in cells]


def _rows(grid: Grid, names: list[str]) -> Iterator[Row]:
    header = _trimmed(grid.header)
    for line, written in grid.lines:
        cells = _trimmed(written)
        if not any(cells) or cells == header or (len(names) > 1 and cells[0].startswith("#") and not any(cells[1:])):
            continue
        overflows = grid.worksheet is None and any(cells[len(names) :])
        cut_off = line == grid.open_line and any(names[len(cells) :])
        cells += [""] * (len(names) - len(cells))
        named = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        unheaded = any(cell for name, cell in zip_longest(names, cells) if not name)
        yield Row(line, named, overflows, cut_off, unheaded)
