"""The columns of a staff list, under the headings that personnel systems give them."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from nasion.core.base.errors import InputError
from nasion.core.sheets.manifest import MANIFEST
from nasion.core.sheets.sheet import Columns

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
ROSTER = Columns(("subject",), (*DETAILS, "path", *MANIFEST.optional), {**MANIFEST.synonyms, **SYNONYMS})
# What an ignored heading may have been meant as. Each of these can keep somebody out.
HINTS = {
    "valid_until": re.compile(r"(^|_)(ends?|to|until|till|exit|left)(_|$)|expir|leav|terminat"),
    "valid_from": re.compile(r"(^|_)from(_|$)|start|begin|hire|join"),
    "active": re.compile(r"status|active|blocked|disabled|suspended"),
    "credentials": re.compile(r"card|badge|fob"),
    "groups": re.compile(r"group|access"),
}
MISSPELLING = 0.88  # difflib's ratio: a letter wrong in nine
NOTE = re.compile(r".*\s.*|\W+|totals?\W?\d*", re.IGNORECASE | re.DOTALL)


def sets_details(columns: Iterable[str]) -> bool:
    """If not, the sheet is a plain manifest."""
    return not set(columns).isdisjoint(DETAILS)


def ignored_columns(headings: Mapping[str, str]) -> dict[str, str]:
    """Of a sheet's names and headings. Without `path`, the columns that describe a scan describe nothing."""
    used = {"subject", *DETAILS, *(("path", *MANIFEST.optional) if "path" in headings else ())}
    return {name: heading for name, heading in headings.items() if name not in used}


def doubts(headings: Mapping[str, str]) -> list[str]:
    """A warning for each ignored column that may be meant as one that is missing. A misspelt one is refused."""
    missing = [name for name in DETAILS if name not in headings]
    warnings = []
    for name, heading in ignored_columns(headings).items():
        if name != "group" and (close := get_close_matches(name, missing, 1, MISSPELLING)):
            raise InputError(f"The column {heading!r} looks like a misspelt {close[0]}. Rename it.")
        if meant := next((column for column in HINTS if column in missing and HINTS[column].search(name)), None):
            warnings.append(f"The column {heading!r} is ignored. If it is meant as {meant}, give it that heading.")
    return warnings


def is_footer(cells: Mapping[str, str]) -> bool:
    """A total or a note: a first cell that is unlike an id, and alone in a row of several columns."""
    first, *others = cells.values()
    return len(others) > 1 and not any(others) and bool(NOTE.fullmatch(first[:200]))
