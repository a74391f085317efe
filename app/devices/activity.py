"""What a device has seen, read from the audit log, so that a decision writes nothing more for it."""

from collections import Counter
from datetime import datetime

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from nasion.app.audit.attempts import IS_ATTEMPT, causes_of
from nasion.app.audit.tables import audit_log
from nasion.app.devices.store import Device
from nasion.app.events.event import DECISIONS
from nasion.app.galleries.tables import galleries

ATTEMPTS = 200
USUAL_SCORES, RECENT_SCORES = 100, 50


class Drift(BaseModel):
    drifting: bool = Field(description="`recent_score` is below three quarters of the usual ones. Check the camera.")
    usual_score: float = Field(description=f"The median of the first {USUAL_SCORES} since its camera was set.")
    recent_score: float = Field(description=f"The median of the last {RECENT_SCORES}.")


class Activity(BaseModel):
    last_seen_at: datetime | None = Field(description="Its last attempt or enrolment.")
    attempts: int = Field(description=f"To verify or identify: the last {ATTEMPTS} at most.")
    refused: int = Field(description="Of those attempts.")
    refusals: dict[str, int] = Field(description="Of those attempts, by cause. One can have several.")
    drift: Drift | None = Field(description=f"Null until it has {USUAL_SCORES + RECENT_SCORES} scores.")


def activity_of(connection: Connection, device: Device) -> Activity:
    own = audit_log.c.device_id == device.name, audit_log.c.at >= device.created_at
    newest = select(*audit_log.c["at", "outcome", "details"]).where(*own).order_by(audit_log.c.at.desc())
    attempts = connection.execute(newest.where(IS_ATTEMPT).limit(ATTEMPTS)).all()
    causes = Counter(cause for _, outcome, details in attempts for cause in causes_of(outcome, details))
    return Activity(
        last_seen_at=connection.scalar(newest.where(~audit_log.c.action.startswith("device.")).limit(1)),
        attempts=len(attempts),
        refused=sum(each.outcome != "match" for each in attempts),
        refusals=dict(causes.most_common()),
        drift=_drift(connection, device),
    )


def _drift(connection: Connection, device: Device) -> Drift | None:
    """A sign test against a fixed start, which a slow drift cannot drag along as it would a moving one."""
    model = select(galleries.c.model).where(galleries.c.name == device.gallery).scalar_subquery()
    scored = select(audit_log.c.at, audit_log.c.score).where(
        audit_log.c.device_id == device.name,
        audit_log.c.at >= device.camera_set_at,
        audit_log.c.action.in_(DECISIONS),
        audit_log.c.model == model,
        audit_log.c.score.is_not(None),
    )
    usual = connection.execute(scored.order_by(audit_log.c.at).limit(USUAL_SCORES)).all()
    recent = connection.execute(scored.order_by(audit_log.c.at.desc()).limit(RECENT_SCORES)).all()
    if len(usual) < USUAL_SCORES or recent[-1].at <= usual[-1].at:
        return None
    low, middle = np.quantile([row.score for row in usual], [0.25, 0.5]).tolist()
    now = float(np.median([row.score for row in recent]))
    return Drift(drifting=now < low, usual_score=middle, recent_score=now)
