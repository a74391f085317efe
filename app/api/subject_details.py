"""Subjects and samples as the API shows them."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from nasion.app.api.etags import Tagged
from nasion.app.base.clock import now
from nasion.app.crypto.vault import Vault
from nasion.app.galleries.records import DAYS, Cards, SubjectChange, cards_of
from nasion.app.galleries.store import Gallery
from nasion.app.galleries.subjects import Subject
from nasion.app.galleries.tables import samples, subject_templates, subjects
from nasion.app.galleries.templates import of_subject
from nasion.app.galleries.validity import State, state_of
from nasion.app.recognition.lockout import subject_lockout
from nasion.app.recognition.replies import ScanQuality
from nasion.core.sheets.days import day_ending, day_starting
from nasion.core.surface.face import Quality


class SampleDetails(BaseModel):
    sample_id: str
    quality: ScanQuality
    appearance: int = Field(
        description="Samples of one appearance are merged. A forced one that disagrees has another."
    )
    created_at: datetime


class SubjectDetails(Tagged):
    editable = SubjectChange.model_fields.keys() - DAYS.keys()

    subject_id: str
    gallery: str
    display_name: str | None
    metadata: dict[str, Any]
    active: bool
    state: State = Field(description="Now, by `active` and the two times. Only an `active` subject can match.")
    valid_from: datetime | None
    valid_until: datetime | None
    first_day: date | None = Field(description="The day that starts at `valid_from` in the gallery's zone, if any.")
    last_day: date | None = Field(description="The day that ends at `valid_until` there, if any.")
    groups: list[str]
    credentials: list[str]
    damaged_credentials: int = Field(description="They still work but cannot be shown. Set `credentials` again.")
    consent: str | None
    enrolled: bool = Field(description="It has a template under the gallery's model, so it can be recognised.")
    failed_verifications: int = Field(description="In a row.")
    locked_out: bool
    locked_until: datetime | None = Field(description="Null also if only an admin can lift the lockout.")
    samples: list[SampleDetails]
    created_at: datetime
    last_used_at: datetime = Field(description="Its last enrolment or match, to within ten minutes.")


def describe_subjects(
    connection: Connection, vault: Vault, gallery: Gallery, rows: Sequence[Subject]
) -> list[SubjectDetails]:
    keys = [row.id for row in rows]
    cards = cards_of(connection, vault, keys)
    described = {row.id: _without_samples(gallery, row, cards[row.id]) for row in rows}
    enrolled = select(subjects.c.id).join(subject_templates, of_subject(gallery.fingerprint))
    for key in connection.scalars(enrolled.where(subjects.c.id.in_(keys))):
        described[key].enrolled = True
    listed = select(*samples.c["subject_key", "id", "quality", "appearance", "created_at"]).order_by(samples.c.id)
    for key, sample_id, figures, appearance, at in connection.execute(listed.where(samples.c.subject_key.in_(keys))):
        quality = ScanQuality.of(Quality(**figures))
        sample = SampleDetails(sample_id=sample_id, quality=quality, appearance=appearance, created_at=at)
        described[key].samples.append(sample)
        described[key].enrolled |= gallery.incomplete  # its template is made when it is needed
    return list(described.values())


def _without_samples(gallery: Gallery, row: Subject, cards: Cards) -> SubjectDetails:
    lockout = subject_lockout(row.failed_verifications, row.last_failed_at, at := now())
    return SubjectDetails.model_validate(
        {
            **row._asdict(),
            "subject_id": row.name,
            "gallery": gallery.name,
            "metadata": row.metadata or {},
            "state": state_of(row, at),
            "first_day": row.valid_from and day_starting(row.valid_from, gallery.time_zone),
            "last_day": row.valid_until and day_ending(row.valid_until, gallery.time_zone),
            "credentials": cards,
            "damaged_credentials": cards.damaged,
            "locked_out": lockout is not None,
            "locked_until": lockout and lockout.until,
            "enrolled": False,
            "samples": [],
        }
    )
