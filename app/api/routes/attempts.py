"""Why was I refused?"""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from fastapi import Depends, Query
from pydantic import BaseModel, Field
from sqlalchemy import Row, and_, exists, func, select

from nasion.app.api.audit_filters import ENTRIES, AttemptFilters
from nasion.app.api.audit_scope import OF_DELETED_GALLERY, OF_ITS_SUBJECT, of_subject
from nasion.app.api.dependencies import Opened
from nasion.app.api.guard import Enroller, api_router
from nasion.app.api.paging import Page, Paging
from nasion.app.audit.attempts import IS_ATTEMPT, causes_of
from nasion.app.audit.tables import audit_log
from nasion.app.base.clock import now
from nasion.app.galleries.store import find_gallery
from nasion.app.galleries.subjects import find_subject
from nasion.app.galleries.tables import samples, subjects
from nasion.app.galleries.validity import in_state
from nasion.app.recognition.verdict import NEAR

router = api_router("Attempts", prefix="/v1/galleries/{gallery}")
LEAST_TROUBLES, TROUBLED_ONE_IN = 3, 4
ADVICE = {
    True: "Often refused. Enrol again, as they come to the door.",
    False: "Often only just recognised. Add a sample, as they come to the door.",
}


class Attempt(BaseModel):
    id: str = Field(description="Of its audit entry.")
    at: datetime
    route: Literal["verify", "identify"]
    match: bool
    subject_id: str | None = Field(description="Who was claimed or named. In a refused identify, whom it likely saw.")
    display_name: str | None
    device_id: str | None
    causes: list[str] = Field(description="Of a refusal: a decision's, a scan's quality reasons, or an error's code.")
    score: float | None = Field(description="Null for an enroll key, as is `threshold`.")
    threshold: float | None
    quality: dict[str, float | None] | None


class Struggler(BaseModel):
    subject_id: str
    display_name: str | None
    attempts: int = Field(description="That were scored.")
    refused: int = Field(description="Below the threshold.")
    near_threshold: int = Field(description=f"Less than {NEAR:g} above it.")
    advice: str


@router.get("/attempts")
def list_attempts(
    caller: Enroller, runtime: Opened, gallery: str, filters: Annotated[AttemptFilters, Depends()], paging: Paging
) -> Page[Attempt]:
    """Verifications and identifications, newest first. An enroll key sees only the refusals."""

    def attempt(entry: Row[*tuple[Any, ...]]) -> Attempt:
        details = entry.details or {}
        shown = entry._asdict() | ({} if caller.sees_scores else {"score": None, "threshold": None})
        shown |= {"route": details.get("route", entry.action), "quality": details.get("quality")}
        return Attempt(**shown, match=entry.outcome == "match", causes=causes_of(entry.outcome, details))

    with runtime.database.read() as connection:
        found = find_gallery(connection, gallery)
        query = ENTRIES.where(IS_ATTEMPT, audit_log.c.gallery == gallery, ~OF_DELETED_GALLERY)
        query = query.where(*filters.conditions(found.time_zone))
        if filters.subject_id:
            query = query.where(of_subject(found, find_subject(connection, found, filters.subject_id)))
        if caller.role != "admin":
            query = query.where(audit_log.c.outcome != "match")
        return paging.fetch(connection, query, audit_log.c.id, attempt, descending=True)


@router.get("/struggling")
def list_struggling(
    caller: Enroller, runtime: Opened, gallery: str, paging: Paging, days: Annotated[int, Query(ge=1, le=366)] = 30
) -> Page[Struggler]:
    """Active subjects to enrol again: since their last sample, 3 attempts and a quarter of all failed, or nearly."""
    score, threshold = audit_log.c.score, audit_log.c.threshold
    refused = func.count().filter(score < threshold)
    near = func.count().filter(score >= threshold, score < threshold + NEAR)
    enrolled_since = exists().where(samples.c.subject_key == subjects.c.id, samples.c.created_at > audit_log.c.at)
    recent = IS_ATTEMPT, audit_log.c.at >= now() - timedelta(days=days), score.is_not(None), ~enrolled_since

    def struggler(row: Row[*tuple[Any, ...]]) -> Struggler:
        return Struggler(**row._asdict(), subject_id=row.name, advice=ADVICE[row.refused >= row.near_threshold])

    with runtime.database.read() as connection:
        own = subjects.c.gallery_id == find_gallery(connection, gallery).id, audit_log.c.gallery == gallery
        query = (
            select(subjects.c.name, subjects.c.display_name, func.count().label("attempts"))
            .add_columns(refused.label("refused"), near.label("near_threshold"))
            .join_from(subjects, audit_log, and_(OF_ITS_SUBJECT, *own))
            .where(*recent, in_state("active", now()))
            .group_by(subjects.c.name, subjects.c.display_name)
            .having(refused + near >= LEAST_TROUBLES, (refused + near) * TROUBLED_ONE_IN >= func.count())
        )
        return paging.fetch(connection, query, subjects.c.name, struggler)
