"""A plan, as the API tells it."""

from collections import Counter
from datetime import datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from nasion.app.galleries.store import Gallery
from nasion.app.roster.plan import Action, Change, Plan
from nasion.app.roster.reading import ListedScan, Person, Reading, Roster
from nasion.core.sheets.days import day_ending, day_starting

NAMED = 10
DAY_OF = {"valid_from": day_starting, "valid_until": day_ending}


class Difference(BaseModel):
    """As a sheet would have it, with dates in the gallery's time zone. Empty for none."""

    before: str
    after: str


class PlannedChange(BaseModel):
    action: Action
    line: int | None = Field(description="Null for somebody who is not on the sheet.")
    subject_id: str
    display_name: str | None
    fields: dict[str, Difference]


class ErasedSubject(BaseModel):
    line: int
    subject_id: str


class RosterReport(Reading):
    gallery: str
    time_zone: str
    applied: bool
    plan_id: str = Field(description="Send it as `confirm`, to apply these changes and no others.")
    created: int
    updated: int
    deactivated: int
    unchanged: int
    changes: list[PlannedChange]
    erased: list[ErasedSubject] = Field(description="These rows are left out, unless `restore_erased` is sent.")
    scans: list[ListedScan] = Field(description="The rows that name scans. The caller enrols those afterwards.")
    probes_left_out: int = Field(description="Rows of a manifest that have the role `probe`.")


def report(gallery: Gallery, roster: Roster, plan: Plan, *, applied: bool) -> RosterReport:
    counts, erased = Counter(change.action for change in plan.changes), {each.subject for each in plan.erased}
    warnings = [
        *roster.reading.warnings,
        *_naming("Erased earlier, and now made again", plan.restored),
        *_naming("Inactive, and so they stay unless the sheet says yes under active", plan.stay_inactive),
    ]
    return RosterReport(
        **roster.reading.model_dump() | {"warnings": warnings},
        gallery=gallery.name,
        time_zone=gallery.time_zone,
        applied=applied,
        plan_id=plan.id,
        created=counts["create"],
        updated=counts["update"],
        deactivated=counts["deactivate"],
        unchanged=plan.unchanged,
        changes=[_told(change, gallery.time_zone) for change in plan.changes],
        erased=[ErasedSubject(line=each.line, subject_id=each.subject) for each in plan.erased],
        scans=[scan for scan in roster.scans if scan.subject_id not in erased],
        probes_left_out=roster.probes_left_out,
    )


def _naming(what: str, people: list[Person]) -> list[str]:
    more = f" and {len(people) - NAMED} more" if len(people) > NAMED else ""
    return [f"{what}: {', '.join(each.subject for each in people[:NAMED])}{more}."] if people else []


def _told(change: Change, time_zone: str) -> PlannedChange:
    fields = {
        name: Difference(before=_written(name, change.before[name], time_zone), after=_written(name, value, time_zone))
        for name, value in change.details.items()
    }
    name = change.after["display_name"]
    return PlannedChange(
        action=change.action, line=change.line, subject_id=change.name, display_name=name, fields=fields
    )


def _written(column: str, value: Any, time_zone: str) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case list():
            return "; ".join(value)
        case datetime():
            return _date(column, value, time_zone)
        case _:
            return str(value or "")


@lru_cache(maxsize=4096)
def _date(column: str, moment: datetime, time_zone: str) -> str:
    # At the calendar's ends, another zone's time may lie beyond it.
    local = moment.astimezone(ZoneInfo(time_zone)) if 1 < moment.year < 9999 else moment
    return str(DAY_OF[column](moment, time_zone) or local)
