import csv
import io
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nasion.app.roster.reading import SheetFile, read_roster
from nasion.core.base.errors import InputError
from nasion.core.sheets.cells import STRUCK_OUT


def read(text, zone="UTC"):
    return read_roster(SheetFile(text.encode(), zone, None, None, None))


def row_of(column, cell, zone="UTC"):
    csv.writer(text := io.StringIO()).writerows(zip(*{"subject": "a", column: cell}.items(), strict=True))
    return read(text.getvalue(), zone)


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("subject", '="00123"', "00123"),
        ("credentials", "0042, 12:345\n04A2E5;0042", ["0042", "04A2E5", "12:345"]),
        ("credentials", "1001,1002", ["1001", "1002"]),
        ("credentials", "12E45|12:34", ["12:34", "12E45"]),
        ("credentials", "'1234567890123450", ["1234567890123450"]),
        ("credentials", "1234567890123450;1234567890123456", ["1234567890123450", "1234567890123456"]),
        ("display_name", "=1+1", "=1+1"),
        ("active", "No", False),
        ("active", "Inactive", False),
        ("valid_from", "29.03.2026", datetime(2026, 3, 28, 23, tzinfo=UTC)),
        ("valid_until", "29.03.2026", datetime(2026, 3, 29, 22, tzinfo=UTC)),  # a day of 23 hours
        ("valid_until", "29.03.2026 17:00", datetime(2026, 3, 29, 15, tzinfo=UTC)),
        ("valid_until", "31.12.9999", datetime.max.replace(tzinfo=UTC)),
    ],
)
def test_what_a_cell_means(column, cell, value):
    (person,) = row_of(column, cell, "Europe/Berlin").people
    assert getattr(person, column) == value


@pytest.mark.parametrize("column", ["subject", "credentials"])
@pytest.mark.parametrize(
    "cell",
    [
        *("1.23E+15", "1,23E+15", "1E+15", "1234567890123450", "1,234,567", "1 234 567", "12345.0", "0,7395833"),
        *("17:45:00", "5:45 PM", "1:05", "2027-03-12", "12/3/2027", "12-Mar", "#REF!", "#N/A"),
    ],
)
def test_what_a_spreadsheet_has_mangled_is_refused(column, cell):
    (wrong,) = read(f'{column},{"name" if column == "subject" else "subject"}\n"{cell}",a\n').wrong_rows
    assert (wrong.line, f"{column} is {cell!r}" in wrong.detail, "spreadsheet" in wrong.detail) == (2, True, True)


@given(st.lists(st.from_regex(r"\A([0-9]{1,15}|[1-9][0-9]{0,2}:[1-9][0-9]{0,4}|[0-9A-F]{8})\Z"), max_size=4))
def test_cards_come_through_as_they_are_written(cards):
    assert row_of("credentials", "; ".join(cards)).people[0].credentials == sorted(set(cards))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("subject,consent\na,no\n", "proof of consent"),
        ("subject,consent\na,Revoked\n", "proof of consent"),
        (f"subject\n{STRUCK_OUT}\n", "subject is struck through"),
        ("subject,active\na,maybe\n", "active is 'maybe'"),
        ("subject,name,valid_until\na,Pers", "ends in the middle"),
        ("subject,name\na,A, Person\n", "more cells"),
        ("subject,valid_until\na,2020-03-31\na,\n", "line 2 has the same subject, and differs in valid_until"),
        ("subject,path\na,1.ply\nb,1.ply\n", "line 2 gives the same scan"),
        ("subject,path,role\na,1.ply,prob\n", "the role is 'prob'"),
    ],
)
def test_a_wrong_row_names_its_cause(text, cause):
    (wrong,) = read(text).wrong_rows
    assert cause in wrong.detail


def test_only_what_a_sheet_says_is_set():
    (person,) = read("subject,name,card,active,consent,valid to\na,,,,,\n").people
    assert person.details() == {"display_name": None, "credentials": [], "valid_until": None}


def test_a_manifest_need_give_a_persons_details_only_once():
    roster = read("subject,path,role,card\na,1.ply,,\na,2.ply,,7\na,3.ply,,\nb,4.ply,probe,\n")
    assert ([each.details() for each in roster.people], len(roster.scans)) == ([{"credentials": ["7"]}], 3)


def test_titles_and_totals_are_not_people():
    roster = read("Subject:,Staff list\n\nSUBJECT , Display-Name:,ValidUntil\na,A,\n\nTotal: 1,,\n")
    assert [each.subject for each in roster.people] == ["a"]
    assert roster.reading.warnings == ["Line 6 is taken for a note under the table, and is ignored."]


def test_no_column_that_may_keep_somebody_out_is_dropped_unnoticed():
    reading = read("subject,Group,Status,Left on,Floor\na,lab,left,2020-03-31,2\n").reading
    assert reading.ignored_columns == ["Group", "Status", "Left on", "Floor"]
    assert [each.split("meant as ")[1].split(",")[0] for each in reading.warnings] == [
        "groups",
        "active",
        "valid_until",
    ]
    with pytest.raises(InputError, match="misspelt valid_until"):
        read("subject,valid_untill\na,2020-03-31\n")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (
            "subject,Austritt,Date of birth\na,,01.02.1990\nb,01.02.2020,\n",
            "'Austritt' is ignored. If it is meant as valid_",
        ),
        ("subject,Valid until,Termination date\na,,\n", "'Termination date' is ignored, and keeps nobody out"),
        ("subject,active,Blocked\na,yes,yes\n", "'Blocked' is ignored, and keeps nobody out"),
        ("subject,name,\na,A,31.12.2020\n", "under no heading are ignored, as on line 2"),
        ("subject,name,Group,path\na,A,lab,1.ply\n", "'Group' is taken for an expression"),
        ("subject,path\na,1.ply\nb,\n", "nothing under path: 1"),
    ],
)
def test_what_is_passed_over_is_warned_of(text, warning):
    (given,) = read(text).reading.warnings
    assert warning in given


def test_a_manifests_row_number_gives_way_to_its_subject_id():
    roster = read("id,subject_id,path\n1,a,1.ply\n")
    assert (roster.scans[0].subject_id, roster.reading.ignored_columns) == ("a", ["id"])


def test_a_plain_manifest_may_end_in_a_short_row():
    roster = read("path,subject,role,group\n1.ply,a")
    assert (len(roster.scans), roster.wrong_rows) == (1, [])
