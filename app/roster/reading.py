"""A sheet's rows as people. A worker does this, since the file may be hostile, and reading it takes the processor."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from nasion.app.galleries.names import Consent, Credentials, Groups, SubjectId, Text
from nasion.core.base.errors import InputError, TooLarge
from nasion.core.sheets.cells import TRUTHS, calculated, listed, truth
from nasion.core.sheets.dates import DateOrder, parse_moment
from nasion.core.sheets.identifiers import AS_TEXT, cards, identifier, rounded_off
from nasion.core.sheets.manifest import frames, scan_options, scan_role
from nasion.core.sheets.roster import DETAILS, ROSTER, doubts, ignored_columns, is_footer, sets_details
from nasion.core.sheets.sheet import Row, parse_sheet

MAX_ROWS, MAX_CELLS = 50_000, 2_000_000
KEPT_IF_EMPTY = ("active", "consent")  # a blank must neither let a leaver back in nor lose the proof of a consent
NO_CONSENT = {word for word, meaning in TRUTHS.items() if not meaning} | {
    "none",
    "withdrawn",
    "revoked",
    "refused",
    "declined",
    "not given",
    "n/a",
    "pending",
    "-",
}


class Person(BaseModel):
    """Only the details that the sheet gives are set."""

    line: int
    subject: SubjectId
    display_name: Text | None = None
    credentials: Credentials = []
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    active: bool = True
    groups: Groups = []
    consent: Consent | None = None

    def details(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DETAILS if name in self.model_fields_set}


class ListedScan(BaseModel):
    line: int
    subject_id: str
    paths: list[str] = Field(description="Relative to the sheet. Several are the frames of a burst.")
    fields: dict[str, Any] = Field(description="To send with it to `/v1/enroll`.")


class WrongRow(BaseModel):
    line: int
    detail: str


class Reading(BaseModel):
    """How the sheet was understood."""

    encoding: str | None = Field(description="Of a CSV file.")
    worksheet: str | None = Field(description="Of a workbook.")
    columns: dict[str, str] = Field(description="Each heading that is used, and what it is taken for.")
    ignored_columns: list[str]
    warnings: list[str] = Field(description="To be shown before anybody confirms.")


class Roster(BaseModel):
    reading: Reading
    people: list[Person]
    scans: list[ListedScan]
    probes_left_out: int
    wrong_rows: list[WrongRow]


@dataclass(frozen=True)
class SheetFile:
    data: bytes
    time_zone: str
    encoding: str | None
    worksheet: str | None
    date_order: DateOrder | None


def roster_as_json(file: SheetFile) -> str | InputError:
    """The worker's task. It returns a refusal, so that what the pool raises is the pool's own."""
    try:
        return read_roster(file).model_dump_json(exclude_unset=True)
    except InputError as refusal:
        return refusal


def read_roster(file: SheetFile) -> Roster:
    sheet = parse_sheet(file.data, "The sheet", ROSTER, encoding=file.encoding, worksheet=file.worksheet)
    most_rows = min(MAX_ROWS, MAX_CELLS // len(sheet.headings))
    if len(every_row := list(islice(sheet.rows, most_rows + 1))) > most_rows:
        raise TooLarge(f"The sheet has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it, or drop columns.")
    ignored, warnings = ignored_columns(sheet.headings), doubts(sheet.headings, every_row)
    while every_row and is_footer(every_row[-1].cells):
        warnings.append(f"Line {every_row.pop().line} is taken for a note under the table, and is ignored.")
    rows = [row for row in every_row if "role" in ignored or row.cells.get("role", "").lower() != "probe"]
    if not rows:
        raise InputError("The sheet lists only probes." if every_row else "The sheet has no rows under its header.")
    if blank := sum(row.cells.get("active") == "" for row in rows):
        warnings.append(f"Rows with nothing under active: {blank}. Those people stay as they are, or start as active.")
    if blank := sum(row.cells.get("path") == "" for row in rows):
        warnings.append(f"Rows with nothing under path: {blank}. No scan is enrolled for them.")

    reader, wrong_rows = RowReader(file, rows), []
    for row in rows:
        try:
            reader.add(row)
        except InputError as fault:
            wrong_rows.append(WrongRow(line=row.line, detail=str(fault)))
    reading = Reading(
        encoding=sheet.encoding,
        worksheet=sheet.worksheet,
        columns={heading: name for name, heading in sheet.headings.items() if name not in ignored},
        ignored_columns=list(ignored.values()),
        warnings=warnings,
    )
    return Roster(
        reading=reading,
        people=list(reader.people.values()),
        scans=reader.scans,
        probes_left_out=len(every_row) - len(rows),
        wrong_rows=wrong_rows,
    )


class RowReader:
    """Gathers people and their scans. A person may have several rows, one for each scan, if those agree."""

    def __init__(self, file: SheetFile, rows: list[Row]) -> None:
        self.people: dict[str, Person] = {}
        self.scans: list[ListedScan] = []
        self._owners: dict[str, Person] = {}  # of each scan
        self._rounded = {
            column: rounded_off(row.cells.get(column, "") for row in rows) for column in ("subject", "credentials")
        }
        # In a plain manifest, ids such as 1.1 are a data set's own, and no end date depends on them.
        plain = all(row.cells.get("path") and not sets_details(row.cells) for row in rows)
        moment = partial(_moment, file.time_zone, file.date_order)
        self._readers: Mapping[str, Callable[[str], object]] = {
            "subject": str if plain else partial(identifier, "subject"),
            "display_name": lambda cell: " ".join(cell.split()) or None,
            "credentials": cards,
            "valid_from": partial(moment, "valid_from"),
            "valid_until": partial(moment, "valid_until"),
            "active": partial(truth, "active"),
            "groups": listed,
            "consent": _consent,
        }

    def add(self, row: Row) -> None:
        row.check()
        # A hand-written manifest often leaves off its last empty cells, and that clears nothing.
        if row.cut_off and (sets_details(row.cells) or not row.cells.get("path")):
            raise InputError("the file ends in the middle of this row. If nothing is missing, add a line break.")
        person = self._person(row)
        if (first := self.people.setdefault(person.subject, person)) is not person:
            _merge(first, person, blanks_defer=bool(row.cells.get("path")))
        if row.cells.get("path"):
            self._add_scan(row, first)

    def _person(self, row: Row) -> Person:
        if not row.cells["subject"]:
            raise InputError("the subject is empty.")
        values = {}
        for column, read in self._readers.items():
            if (cell := row.cells.get(column)) is None or (not cell and column in KEPT_IF_EMPTY):
                continue
            if cell in self._rounded.get(column, ()):
                raise InputError(f"{column} is {cell!r}, whose last digits a spreadsheet seems to have lost. {AS_TEXT}")
            values[column] = read(calculated(column, cell))
        try:
            return Person.model_validate({"line": row.line, **values})
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ").replace("String should", "it should")
            raise InputError(f"{fault['loc'][0]} cannot be used: {cause}.") from None

    def _add_scan(self, row: Row, person: Person) -> None:
        if not sets_details(row.cells):  # in a staff list, a role may be anything
            scan_role(row.cells)
        paths = frames(row.cells["path"])
        for path in paths:
            if (owner := self._owners.setdefault(path, person)) is not person:
                raise InputError(f"line {owner.line} gives the same scan to another subject.")
        given = {**vars(scan_options(row.cells)), "consent": person.consent}
        fields = {name: value for name, value in given.items() if value is not None}
        self.scans.append(ListedScan(line=row.line, subject_id=person.subject, paths=paths, fields=fields))


def _moment(time_zone: str, order: DateOrder | None, column: str, cell: str) -> datetime | None:
    try:
        return parse_moment(cell, time_zone, end=column == "valid_until", order=order) if cell else None
    except InputError as fault:
        raise InputError(f"{column} is {fault}") from None


def _consent(cell: str) -> str:
    if cell.lower() in NO_CONSENT:
        raise InputError(f"consent is {cell!r}, which would be kept as proof of consent. Leave it empty.")
    return cell


def _merge(first: Person, later: Person, *, blanks_defer: bool) -> None:
    """On a row that adds a scan, a blank says nothing. Elsewhere it could be a second contract, with no end."""
    for column, value in later.details().items():
        earlier = first.details().get(column, value)
        if value == earlier or (blanks_defer and earlier in (None, [])):
            setattr(first, column, value)
        elif not (blanks_defer and value in (None, [])):
            raise InputError(f"line {first.line} has the same subject, and differs in {column}. Make them one row.")
