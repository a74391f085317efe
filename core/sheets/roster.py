"""The columns of a staff list, under the headings that personnel systems give them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice

from nasion.core.base.errors import InputError
from nasion.core.sheets.dates import is_date
from nasion.core.sheets.manifest import MANIFEST
from nasion.core.sheets.sheet import Columns, Row

MAX_ROSTER_BYTES = 16 * 2**20
DETAILS = ("display_name", "credentials", "valid_from", "valid_until", "active", "groups", "consent")
HEADINGS = {
    "subject": "id employee_id employee_number employee_no staff_id staff_number staff_no personnel_number person_id",
    "display_name": "name full_name employee_name",
    "credentials": "credential card cards card_number card_numbers card_no card_id badge badge_number badge_id",
    "valid_from": "start start_date first_day",
    "valid_until": "valid_to valid_till valid_through end end_date last_day expires expiry expiry_date "
    "expiration_date leaving_date termination_date",
    "active": "is_active enabled",
    "groups": "access_group access_groups",
}
SYNONYMS = {heading: name for name, headings in HEADINGS.items() for heading in headings.split()}
ROSTER = Columns(("subject",), (*DETAILS, "path", *MANIFEST.optional), MANIFEST.synonyms, SYNONYMS)
# What an ignored heading may have been meant as. Each of these can keep somebody out.
HINTS = {
    "valid_until": re.compile(r"(^|_)(ends?|to|until|till|exit|left)(_|$)|expir|leav|terminat"),
    "valid_from": re.compile(r"(^|_)from(_|$)|start|begin|hire|join"),
    "active": re.compile(r"status|active|blocked|disabled|suspended"),
    "credentials": re.compile(r"card|badge|fob"),
    "groups": re.compile(r"group|access"),
}
OTHER_DATES = re.compile(r"birth|born|dob")
BARS = ("valid_until", "active")  # a second column like one of these may be the one that marks the leavers
CELLS_SAMPLED = 20
MISSPELLING = 0.88  # difflib's ratio: a letter wrong in nine
NOTE = re.compile(r".*\s.*|\W+|totals?\W?\d*", re.IGNORECASE | re.DOTALL)


def sets_details(columns: Iterable[str]) -> bool:
    """If not, the sheet is a plain manifest."""
    return not set(columns).isdisjoint(DETAILS)


def ignored_columns(headings: Mapping[str, str]) -> dict[str, str]:
    """Of a sheet's names and headings. Without `path`, the columns that describe a scan describe nothing."""
    used = {"subject", *DETAILS, *(("path", *MANIFEST.optional) if "path" in headings else ())}
    return {name: heading for name, heading in headings.items() if name not in used}


def doubts(headings: Mapping[str, str], rows: Sequence[Row]) -> list[str]:
    """A warning for each ignored column that may be meant to keep somebody out. A misspelt one is refused."""
    missing = [name for name in DETAILS if name not in headings]
    warnings = []
    for name, heading in ignored_columns(headings).items():
        if name != "group" and (close := get_close_matches(name, missing, 1, MISSPELLING)):
            raise InputError(f"The column {heading!r} looks like a misspelt {close[0]}. Rename it.")
        hinted = [column for column in HINTS if HINTS[column].search(name)] or _suggested_by_cells(name, rows, missing)
        if meant := next((column for column in hinted if column in missing), None):
            warnings.append(f"The column {heading!r} is ignored. If it is meant as {meant}, give it that heading.")
        elif rival := next((column for column in hinted if column in BARS), None):
            warnings.append(f"The column {heading!r} is ignored, and keeps nobody out. {headings[rival]!r} does.")
    if {"group", "path"} <= headings.keys() and "groups" in missing and sets_details(headings):
        warnings.append(
            f"The column {headings['group']!r} is taken for an expression or pose. For doors, write groups."
        )
    if unheaded := next((row for row in rows if row.unheaded), None):
        warnings.append(f"Values under no heading are ignored, as on line {unheaded.line}.")
    return warnings


def _suggested_by_cells(name: str, rows: Sequence[Row], missing: Sequence[str]) -> list[str]:
    """Dates may be end dates, whatever the language of their heading."""
    cells = islice(filter(None, (row.cells[name] for row in rows)), CELLS_SAMPLED)
    return (
        ["valid_until"]
        if "valid_until" in missing and not OTHER_DATES.search(name) and any(map(is_date, cells))
        else []
    )


def is_footer(cells: Mapping[str, str]) -> bool:
    """A total or a note: a first cell that is unlike an id, and alone in a row of several columns."""
    first, *others = cells.values()
    return len(others) > 1 and not any(others) and bool(NOTE.fullmatch(first[:200]))
