"""Reading the audit log, and forgetting it in time."""

import csv
import io
import json
import re
import threading
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import select

from nasion.app.audit.tables import audit_log
from nasion.app.audit.trusted_time import trusted_now
from nasion.app.db.database import Database
from nasion.app.db.pacing import write_in_steps

PRUNE_ROWS = 200
# Also after a semicolon or a line break, where a spreadsheet set to another separator starts a cell.
FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@＝＋－＠])")


class AuditEntry(BaseModel):
    id: str = Field(description="For a decision, its `decision_id`.")
    at: datetime
    action: str = Field(examples=["verify", "key.created"])
    outcome: str = Field(examples=["match", "below_threshold", "ok"])
    key_id: str | None
    key_name: str
    gallery: str | None
    subject_id: str | None
    device_id: str | None
    score: float | None
    threshold: float | None
    threshold_rule: str | None
    model: str | None
    request_id: str | None
    details: dict[str, Any] | None
    display_name: str | None = Field(description="The subject's, as it is now.")


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    return FORMULA_START.sub(r"\1'", value) if isinstance(value, str) else value


def prune_audit_log(database: Database, days: int, stopping: threading.Event) -> None:
    """In small transactions, so that decisions get their turn. With 0 days nothing is forgotten."""
    if not days:
        return
    with database.read() as connection:
        oldest_kept = trusted_now(connection) - timedelta(days=days)
    old = select(audit_log.c.id).where(audit_log.c.at < oldest_kept).limit(PRUNE_ROWS)
    prune = audit_log.delete().where(audit_log.c.id.in_(old))
    write_in_steps(database, stopping, lambda connection: connection.execute(prune).rowcount, erases=True)
