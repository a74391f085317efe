"""XLSX files, for tests and benchmarks."""

import io
from collections.abc import Iterable, Sequence

import openpyxl


def workbook(merged: Sequence[str] = (), **worksheets: Iterable[Sequence[object]]) -> bytes:
    """A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in worksheets.items():
        sheet = book.create_sheet(title)
        for line, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                written = sheet.cell(line, column, cell[0] if isinstance(cell, tuple) else cell)
                if isinstance(cell, tuple):
                    written.number_format = cell[1]
        for cells in merged:
            sheet.merge_cells(cells)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()
