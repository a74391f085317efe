"""Ways to narrow the audit log. None may be blank: a script's unset variable must not get it everybody's entries."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query
from sqlalchemy import ColumnElement, select

from nasion.app.api.audit_scope import OF_ITS_SUBJECT
from nasion.app.audit.attempts import IS_ATTEMPT
from nasion.app.audit.tables import audit_log
from nasion.app.base.clock import SKEW, first_id_at
from nasion.app.base.input_types import Day, Label, Moment
from nasion.app.galleries.tables import galleries, subjects
from nasion.core.sheets.days import end_of, start_of

# The log holds no names, so that they go with an erasure.
NAME = select(subjects.c.display_name).join(galleries).where(galleries.c.name == audit_log.c.gallery, OF_ITS_SUBJECT)
ENTRIES = select(audit_log, NAME.scalar_subquery().label("display_name"))
EPOCH = datetime(2000, 1, 1, tzinfo=UTC)  # before any entry
IN_ZONE = "In the gallery's time zone, or else in UTC."


@dataclass
class AttemptFilters:
    subject_id: Label | None = None
    device_id: Label | None = None
    refused: Annotated[bool | None, Query(description="Only attempts that were refused, or that matched.")] = None
    since: Annotated[Moment | None, Query(description="From this time on. Without a zone it is UTC.")] = None
    until: Annotated[Moment | None, Query(description="Before this time.")] = None
    first_day: Annotated[Day | None, Query(description=IN_ZONE)] = None
    last_day: Annotated[Day | None, Query(description=IN_ZONE)] = None

    def conditions(self, time_zone: str) -> list[ColumnElement[bool]]:
        starts = self.since, start_of(self.first_day, time_zone) if self.first_day else None
        ends = self.until, end_of(self.last_day, time_zone) if self.last_day else None
        found = [audit_log.c[name] == value for name, value in vars(self).items() if value and name in audit_log.c]
        found += [audit_log.c.at >= start for start in starts if start] + [audit_log.c.at < end for end in ends if end]
        if start := max(filter(None, starts), default=None):
            # Pages go by id, so without this a day with few entries would have the whole log read.
            found.append(audit_log.c.id >= first_id_at(max(start, EPOCH) - SKEW))
        if self.refused is not None:
            found += [IS_ATTEMPT, audit_log.c.outcome != "match" if self.refused else audit_log.c.outcome == "match"]
        return found


@dataclass
class EntryFilters(AttemptFilters):
    id: Label | None = None
    action: Label | None = None
    outcome: Label | None = None
    gallery: Label | None = None
    key_id: Label | None = None
    namesakes: Annotated[bool, Query(description="With `gallery`: also deleted ones that had its name.")] = False
