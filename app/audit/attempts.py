"""The entries that tell of an attempt at a door."""

from collections.abc import Mapping
from typing import Any

from nasion.app.audit.tables import audit_log
from nasion.app.events.event import DECISIONS, REFUSED_ATTEMPT

IS_ATTEMPT = audit_log.c.action.in_([*DECISIONS, REFUSED_ATTEMPT])


def causes_of(outcome: str, details: Mapping[str, Any] | None) -> list[str]:
    """Why an attempt was refused, as finely as its entry tells."""
    details = details or {}
    return [] if outcome == "match" else details.get("causes") or details.get("reasons") or [outcome]
