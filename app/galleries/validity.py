"""When a subject may match."""

from datetime import datetime
from math import inf
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, case

from nasion.app.galleries.tables import subjects

VALIDITY = subjects.c.active, subjects.c.valid_from, subjects.c.valid_until
Period = tuple[float, float]
State = Literal["active", "inactive", "not_yet_valid", "expired"]


def period(active: bool, valid_from: datetime | None, valid_until: datetime | None) -> Period:
    """In Unix seconds, from its start up to but without its end. An inactive subject's never starts."""
    start = valid_from.timestamp() if valid_from else -inf
    return start if active else inf, valid_until.timestamp() if valid_until else inf


def state_of(subject: Row[*tuple[Any, ...]], at: datetime) -> State:
    """Only an `active` subject can match."""
    if not subject.active:
        return "inactive"
    if subject.valid_from and at < subject.valid_from:
        return "not_yet_valid"
    return "expired" if subject.valid_until and at >= subject.valid_until else "active"


def in_state(state: State, at: datetime) -> ColumnElement[bool]:
    """`state_of` as a filter."""
    active, start, end = VALIDITY
    return case((~active, "inactive"), (start > at, "not_yet_valid"), (end <= at, "expired"), else_="active") == state
