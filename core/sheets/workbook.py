"""XLSX. A cell becomes the text that keeps its meaning: a date in ISO form, a number with its format's zeros."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from nasion.core.base.errors import InputError, TooLarge
from nasion.core.sheets.cells import UNCALCULATED
from nasion.core.sheets.grid import MAX_COLUMNS, MAX_TITLE_ROWS, Grid, IsHeader, Line

MAX_UNPACKED_BYTES = 64 * 2**20
MAX_PARTS = 1000
MAX_ROWS = 2**20  # as in Excel
EXACT_DIGITS = 15  # a spreadsheet keeps no more of a number
MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def read_workbook(data: bytes, name: str, is_header: IsHeader, worksheet: str | None) -> Grid | None:
    """The one visible worksheet that has the header, or the one named. None if there is no header."""
    try:
        _check_size(data, name)
        with warnings.catch_warnings(action="ignore"):  # of what openpyxl would lose if it saved the file
            return _grid(data, name, is_header, worksheet)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file shows as any exception, whose text may quote a cell
        raise InputError(f"{name} is damaged, or no Excel workbook. Save it as XLSX, or save it as CSV.") from error


def _check_size(data: bytes, name: str) -> None:
    # Listing a zip file's parts takes time too, so their signatures are counted first.
    if data.count(b"PK\x01\x02") > MAX_PARTS:
        raise TooLarge(f"{name} has more than {MAX_PARTS:,} parts. Save the one worksheet as CSV.")
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise TooLarge(f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB. Save the one worksheet as CSV.")
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise zipfile.BadZipFile  # zipfile bounds what it unpacks at a time for deflate alone


def _grid(data: bytes, name: str, is_header: IsHeader, worksheet: str | None) -> Grid | None:
    def opened(results: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=results, keep_links=False)

    sheets = opened(results=False).worksheets
    if worksheet is None:
        wanted = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    elif not (wanted := [sheet for sheet in sheets if sheet.title.casefold() == worksheet.casefold()]):
        raise InputError(f"{name} has no worksheet {worksheet!r}. It has {_titles(sheets)}.")
    headers = {sheet: found for sheet in wanted if (found := _header(sheet, is_header))}
    if len(headers) > 1:
        raise InputError(
            f"{name} has a table on each of the worksheets {_titles(list(headers))}. Name the one to read."
        )
    if not headers:
        return None
    ((sheet, (above, header)),) = headers.items()
    lines = dict(_lines(sheet, above + 1, MAX_ROWS))
    if any(UNCALCULATED in cells for cells in lines.values()):
        _fill_in_results(lines, opened(results=True)[sheet.title])
    _fill_in_merged(lines, sheet)
    return Grid(header, iter(lines.items()), worksheet=sheet.title)


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _header(sheet: Any, is_header: IsHeader) -> Line | None:
    return next((line for line in _lines(sheet, 1, MAX_TITLE_ROWS) if is_header(line[1])), None)


def _rows(sheet: Any, first: int, last: int) -> Iterator[tuple[int, tuple[Any, ...]]]:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would go unread
    return islice(enumerate(sheet.iter_rows(), 1), first - 1, last)


def _lines(sheet: Any, first: int, last: int) -> Iterator[Line]:
    for number, row in _rows(sheet, first, last):
        if any(cells := [_text(cell) for cell in row[:MAX_COLUMNS]]):
            yield number, cells


def _fill_in_results(lines: dict[int, list[str]], results: Any) -> None:
    """A formula's result is what the spreadsheet last saved. One that a program wrote has none, which is not empty."""
    for number, row in _rows(results, 1, max(lines)):
        for column, text in enumerate(lines.get(number, ())):
            if text == UNCALCULATED and (row[column].value is not None or row[column].data_type == "str"):
                lines[number][column] = _text(row[column])


def _fill_in_merged(lines: dict[int, list[str]], sheet: Any) -> None:
    """A cell merged over several rows speaks for each. When streaming, openpyxl does not tell of those."""
    with sheet._get_source() as source:
        ranges = [range_boundaries(cells.decode()) for cells in MERGED_RANGE.findall(source.read())]
    end = max(lines, default=0)
    for left, top, _, bottom in ranges:
        if left <= len(lines.get(top, ())):
            for cells in filter(None, map(lines.get, range(top + 1, min(bottom, end) + 1))):
                cells += [""] * (left - len(cells))
                cells[left - 1] = lines[top][left - 1]


def _text(cell: Any) -> str:
    match cell.value:
        case None:
            return ""
        case _ if cell.data_type == "f":
            return UNCALCULATED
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
    if abs(number) >= 10**EXACT_DIGITS:
        return f"{number:.{EXACT_DIGITS - 1}E}"  # so that nobody takes it for exact
    if number != int(number):
        return repr(number)
    padded = re.fullmatch(r"(0+)(?:_.)?(?:;.*)?", number_format)
    return f"{int(number):0{len(padded[1]) if padded else 1}}"
