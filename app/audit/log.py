"""Records a decision or a change in the transaction that makes it, and announces it once that commits."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection

from nasion.app.audit.attempts import causes_of
from nasion.app.audit.tables import audit_log
from nasion.app.base.caller import Caller
from nasion.app.base.clock import new_id, now
from nasion.app.base.metrics import Metrics
from nasion.app.db.database import after_commit
from nasion.app.events.event import DECISIONS, REFUSED_ATTEMPT, Event
from nasion.app.events.outbox import Outbox

INSERT = audit_log.insert()
CHANGE_EVENT_LIFE = timedelta(days=1)


class AuditLog:
    def __init__(self, outbox: Outbox, metrics: Metrics, decision_event_seconds: float) -> None:
        self._outbox = outbox
        self._metrics = metrics
        self._decision_event_life = timedelta(seconds=decision_event_seconds)

    def record(
        self,
        connection: Connection,
        caller: Caller,
        action: str,
        outcome: str = "ok",
        *,
        gallery: str | None = None,
        subject_id: str | None = None,
        device_id: str | None = None,
        score: float | None = None,
        threshold: float | None = None,
        threshold_rule: str | None = None,
        model: str | None = None,
        details: Mapping[str, Any] | None = None,
        announce: bool = True,
    ) -> str:
        """Returns the entry's id, which is also the decision's and the event's. Nothing biometric goes in `details`."""
        entry_id, at = new_id(), now()
        about = {"outcome": outcome, "gallery": gallery, "subject_id": subject_id, "device_id": device_id}
        who = _who(caller)
        how = {"score": score, "threshold": threshold, "threshold_rule": threshold_rule, "model": model}
        connection.execute(INSERT, {"id": entry_id, "at": at, "action": action, "details": details} | about | who | how)

        data: dict[str, Any] = about | {"key_id": caller.key_id}
        life = self._decision_event_life if action in (*DECISIONS, REFUSED_ATTEMPT) else CHANGE_EVENT_LIFE
        if action in DECISIONS:
            data |= {"decision_id": entry_id, "match": outcome == "match", "causes": causes_of(outcome, details)}
            if action == "identify" and outcome != "match":
                data["subject_id"] = None  # a listener may take a name for a match
            after_commit(connection, self._metrics.decisions.labels(action, outcome).inc)
        if announce:
            self._outbox.add(connection, [Event(entry_id, action, at, at + life, data)])
        return entry_id

    def record_many(
        self, connection: Connection, caller: Caller, action: str, gallery: str, by_subject: Mapping[str, Any]
    ) -> None:
        """As `record` would one change after another, each with its subject's details, in a few statements."""
        at, who, entries, events = now(), _who(caller), [], []
        for subject_id, details in by_subject.items():
            entry_id = new_id()
            about = {"outcome": "ok", "gallery": gallery, "subject_id": subject_id, "device_id": None}
            entries.append({"id": entry_id, "at": at, "action": action, "details": details, **about, **who})
            events.append(Event(entry_id, action, at, at + CHANGE_EVENT_LIFE, about | {"key_id": caller.key_id}))
        if entries:
            connection.execute(INSERT, entries)
            self._outbox.add(connection, events)


def _who(caller: Caller) -> dict[str, str | None]:
    return {"key_id": caller.key_id, "key_name": caller.name, "request_id": caller.request_id}
