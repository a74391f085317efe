"""XLSX. A cell becomes the text that keeps its meaning: a date in ISO form, a number with its format's zeros."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell as Cell
from openpyxl.utils import range_boundaries
from openpyxl.worksheet.worksheet import Worksheet

from nasion.core.base.errors import InputError, TooLarge
from nasion.core.sheets.cells import EXACT_DIGITS, STRUCK_OUT, UNCALCULATED
from nasion.core.sheets.grid import MAX_COLUMNS, MAX_TITLE_ROWS, Fit, Grid, Line

MAX_UNPACKED_BYTES = 64 * 2**20
MAX_PARTS = 1000
MAX_VALUES = 1_000_000
MAX_ROWS = 2**20  # as in Excel
FORMULA = re.compile(rb"[<:]f[ >/]")
MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
# A number format of zeros and fixed text, such as 00000, 000\-0000 or "E"0000.
LAYOUT_PART = r'0|[- ]|\\.|"[^"]*"'
LAYOUT = re.compile(rf"(?=.*00)((?:{LAYOUT_PART})+)(?:_.)?(?:;.*)?")
SMALLER = "Save the one worksheet as CSV."

# Its warnings are of what it would lose in saving the file, and some quote a cell.
warnings.filterwarnings("ignore", module="openpyxl")


def read_workbook(data: bytes, name: str, fit: Fit, worksheet: str | None) -> Grid | None:
    """The one visible worksheet that has the header, or the one named. None if there is no header."""
    with _reading(name):
        _check_size(data, name)
        sheets = _opened(data, results=False).worksheets
        if worksheet is None:
            wanted = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        elif not (wanted := [sheet for sheet in sheets if sheet.title.casefold() == worksheet.casefold()]):
            raise InputError(f"{name} has no worksheet {worksheet!r}. It has {_titles(sheets)}.")
        headers = {sheet: found for sheet in wanted if (found := _header(sheet, fit))}
    if len(headers) > 1:
        raise InputError(f"{name} has a table on the worksheets {_titles(list(headers))}. Name the one to read.")
    if not headers:
        return None
    ((sheet, (above, header)),) = headers.items()
    return Grid(header, _lines(data, name, sheet, above, len(header)), worksheet=sheet.title)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file shows as any exception, whose text may quote a cell
        raise InputError(f"{name} is damaged, or no Excel workbook. Save it as XLSX, or save it as CSV.") from error


def _check_size(data: bytes, name: str) -> None:
    # Listing a zip file's parts takes time too, so their signatures are counted first.
    if data.count(b"PK\x01\x02") > MAX_PARTS:
        raise TooLarge(f"{name} has more than {MAX_PARTS:,} parts. {SMALLER}")
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise TooLarge(f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB. {SMALLER}")
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise zipfile.BadZipFile  # zipfile bounds what it unpacks at a time for deflate alone


def _opened(data: bytes, *, results: bool) -> Any:
    """openpyxl gives either the formulas or their saved results."""
    return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=results, keep_links=False)


def _titles(sheets: list[Worksheet]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _rows(sheet: Worksheet, most: int = MAX_ROWS) -> Iterator[tuple[Cell, ...]]:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would go unread
    return islice(sheet.iter_rows(), most)


def _header(sheet: Worksheet, fit: Fit) -> Line | None:
    lines = enumerate((list(map(_text, row[:MAX_COLUMNS])) for row in _rows(sheet, MAX_TITLE_ROWS)), 1)
    return max((line for line in lines if fit(line[1])), key=lambda line: fit(line[1]), default=None)


def _lines(data: bytes, name: str, sheet: Worksheet, above: int, width: int) -> Iterator[Line]:
    with _reading(name):
        # Its own XML tells quickly how much it holds, and of merged cells, which openpyxl passes over when it streams.
        with sheet._get_source() as source:
            xml = source.read(MAX_UNPACKED_BYTES)
        if xml.count(b"v>") + xml.count(b"is>") > 2 * MAX_VALUES:
            raise TooLarge(f"{name} has more than {MAX_VALUES:,} cells. {SMALLER}")
        results = _rows(_opened(data, results=True)[sheet.title]) if FORMULA.search(xml) else None
        rows = ((row, next(results) if results else row) for row in _rows(sheet))
        lines = (
            (number, _cells(row, saved, width)) for number, (row, saved) in enumerate(rows, 1) if number > above and row
        )
        yield from _unmerged(lines, MERGED_RANGE.findall(xml), width)


def _unmerged(lines: Iterator[Line], ranges: list[bytes], width: int) -> Iterator[Line]:
    """A cell that is merged over several rows speaks for each of them."""
    starting = defaultdict(list)
    for left, top, _, bottom in (range_boundaries(cells.decode()) for cells in ranges):
        if left <= width:
            starting[top].append((left - 1, bottom))
    merged: dict[int, tuple[int, str]] = {}
    for number, cells in lines:
        cells += [""] * (width - len(cells))
        merged |= {column: (bottom, cells[column]) for column, bottom in starting.get(number, ())}
        if any(cells):
            for column, (bottom, text) in merged.items():
                if number <= bottom:
                    cells[column] = text
            yield number, cells


def _cells(row: tuple[Cell, ...], saved: tuple[Cell, ...], width: int) -> list[str]:
    """Those under the header, and the first value beside them, so that it is not dropped unnoticed."""
    cells = list(map(_result, row[:width], saved))
    beside = (_text(cell) for cell in row[width:] if cell.value is not None)
    return [*cells, *islice(beside, 1)] if any(cells) else cells


def _result(cell: Cell, saved: Cell) -> str:
    """A formula that a program wrote has no saved result. That must not pass for an empty one, whose type is text."""
    if cell.data_type == "f" and saved.value is None and saved.data_type != "str":
        return UNCALCULATED
    return STRUCK_OUT if (text := _text(saved)) and cell.font.strike else text


def _text(cell: Cell) -> str:
    match cell.value:
        case None:
            return ""
        case bool(truth):
            return str(truth).upper()
        case int(number) | float(number):
            return _number(number, cell.number_format)
        case datetime() as moment:
            return str(moment.date() if moment.time() == time() else moment)
        case timedelta() as length:
            minutes, seconds = divmod(round(length.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case other:
            return str(other)


def _number(number: float, number_format: str) -> str:
    if abs(number) >= 10**EXACT_DIGITS or "E+" in number_format:
        return f"{number:.{EXACT_DIGITS - 1}E}"  # so that nobody takes it for a card's digits
    if number != int(number):
        return repr(number)
    layout = LAYOUT.fullmatch(number_format)
    return _laid_out(int(number), layout[1]) if layout else str(int(number))


def _laid_out(number: int, layout: str) -> str:
    """Each zero takes a digit, from the right, and the first takes all that are left."""
    parts = re.findall(LAYOUT_PART, layout)
    digits = f"{number:0{parts.count('0')}}"
    spare = len(digits) - parts.count("0")
    places = iter([digits[: spare + 1], *digits[spare + 1 :]])
    return "".join(next(places) if part == "0" else part.removeprefix("\\").strip('"') for part in parts)
