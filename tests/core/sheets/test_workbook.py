import io
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.styles import Font

from harness.workbooks import workbook
from nasion.core.base.errors import InputError, TooLarge
from nasion.core.sheets.cells import STRUCK_OUT, UNCALCULATED
from nasion.core.sheets.sheet import Columns, parse_sheet

HEADER = ["subject", "value"]


def values(data, **options):
    return [row.cells["value"] for row in parse_sheet(data, "It", Columns(HEADER), **options).rows]


def rewritten(data, old, new):
    """With its first worksheet as another program would have written it."""
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(saved := io.BytesIO(), "w") as target:
        assert old in source.read("xl/worksheets/sheet1.xml")
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return saved.getvalue()


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("0042", "0042"),
        ((42, "000000"), "000042"),
        ((43, r"0000\-0000"), "0000-0043"),
        ((123456, '"E"0000'), "E123456"),
        ((1234567, "#,##0.00"), "1234567"),
        (123456789012345, "123456789012345"),
        (1234567890123456, "1.23456789012346E+15"),
        (date(2099, 3, 1), "2099-03-01"),
        (datetime(2099, 3, 1, 17, 30), "2099-03-01 17:30:00"),
        (time(12, 34), "12:34:00"),
        (timedelta(hours=123, minutes=45), "123:45:00"),
        (False, "FALSE"),
        ("=1+1", UNCALCULATED),
    ],
)
def test_a_cell_keeps_its_meaning(cell, text):
    assert values(workbook(Staff=[HEADER, ["a", cell]])) == [text]


def test_a_line_through_a_value_and_a_value_beside_the_table_are_noticed():
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(Staff=[HEADER, ["a", 1], ["b", 2, None, "left"], [None] * 3 + [1]]))
    )
    book.active["B2"].font = Font(strike=True)
    book.save(saved := io.BytesIO())
    rows = parse_sheet(saved.getvalue(), "It", Columns(HEADER)).rows
    assert [(row.cells["value"], row.unheaded) for row in rows] == [(STRUCK_OUT, False), ("2", True)]


@pytest.mark.parametrize(
    ("saved", "text"), [(b'"B3"><f>1+1</f><v>2</v>', "2"), (b'"B3" t="str"><f>1+1</f><v></v>', "")]
)
def test_a_formula_is_its_saved_result(saved, text):
    data = workbook(Staff=[HEADER, [], ["a", "=1+1"]])
    assert values(rewritten(data, b'"B3"><f>1+1</f><v />', saved)) == [text]


def test_a_merged_cell_speaks_for_each_of_its_rows():
    data = workbook(["B2:B3"], Staff=[HEADER, ["a", date(2020, 3, 31)], ["b"], ["c"]])
    assert values(data) == ["2020-03-31", "2020-03-31", ""]


def test_rows_past_the_stated_size_are_read():
    assert values(rewritten(workbook(Staff=[HEADER, ["a", 1], ["b", 2]]), b"A1:B3", b"A1:A1")) == ["1", "2"]


def test_of_several_worksheets_with_a_table_one_must_be_named():
    sheets = {"Notes": [["Read me"]], "Staff": [HEADER, ["a", 1]]}
    assert values(workbook(**sheets)) == ["1"]
    both = workbook(**sheets, Leavers=[HEADER, ["b", 2]])
    assert values(both, worksheet="leavers") == ["2"]
    with pytest.raises(InputError, match="'Staff', 'Leavers'"):
        values(both)


def test_a_damaged_or_huge_workbook_is_refused():
    data = workbook(Staff=[HEADER, ["a", 1]])
    for damaged in (data[:-100], rewritten(data, b"</sheetData>", b"")):
        with pytest.raises(InputError, match="damaged"):
            values(damaged)
    with pytest.raises(TooLarge, match="1,000,000 cells"):
        values(rewritten(data, b"</sheetData>", b"<row><c><v>1</v></c></row>" * 1_000_001 + b"</sheetData>"))
