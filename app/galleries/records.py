"""A subject's record: the members that people and sheets edit."""

from bisect import insort
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_core import to_json
from sqlalchemy import Connection, Select, select

from nasion.app.audit.changes import what_changed
from nasion.app.base.caller import Caller
from nasion.app.base.input_types import Day, Moment, without_defaults
from nasion.app.crypto.vault import Damaged, Vault
from nasion.app.galleries.names import Consent, Credentials, Groups, Text
from nasion.app.galleries.store import Gallery
from nasion.app.galleries.subjects import Subject, change_subject, require_consent, set_credentials
from nasion.app.galleries.tables import credentials
from nasion.app.runtime.runtime import Runtime
from nasion.core.sheets.days import end_of, start_of

MAX_METADATA_BYTES = 16 * 1024
# The audit log outlives an erasure, so of these it learns only that they changed.
PERSONAL = ("display_name", "metadata", "credentials", "consent")
DAYS = {"first_day": ("valid_from", start_of), "last_day": ("valid_until", end_of)}


def _small(metadata: dict[str, Any]) -> dict[str, Any]:
    if len(to_json(metadata)) > MAX_METADATA_BYTES:
        raise ValueError(f"it may have at most {MAX_METADATA_BYTES // 1024} KiB")
    return metadata


Metadata = Annotated[dict[str, Any], AfterValidator(_small)]


class SubjectChange(BaseModel):
    """Members that are left out stay as they are. `metadata`, `credentials` and `groups` are replaced whole."""

    model_config = ConfigDict(extra="forbid", json_schema_extra=without_defaults)

    display_name: Text | None = None
    metadata: Metadata | None = None
    active: bool = True
    valid_from: Moment | None = None
    valid_until: Moment | None = None
    first_day: Day | None = Field(None, description="Sets `valid_from` to its start in the gallery's time zone.")
    last_day: Day | None = Field(None, description="Sets `valid_until` to its end in the gallery's time zone.")
    credentials: Credentials = Field([], description="Card numbers and the like.")
    groups: Groups = Field([], description="A device can admit only certain groups.")
    consent: Consent | None = None

    @model_validator(mode="after")
    def each_edge_once(self) -> Self:
        for day, (moment, _) in DAYS.items():
            if {day, moment} <= self.model_fields_set:
                raise ValueError(f"send either {day} or {moment}")
        return self

    def members(self, time_zone: str) -> dict[str, Any]:
        """Those that were sent, as they are stored."""
        sent = self.model_dump(include=self.model_fields_set & SubjectChange.model_fields.keys())
        for name, (moment, edge_of) in DAYS.items():
            if name in sent:
                sent[moment] = (day := sent.pop(name)) and edge_of(day, time_zone)
        return sent


class Cards(list[str]):
    """A subject's credentials, sorted. Damaged ones still work, but cannot be read."""

    damaged = 0


def cards_of(connection: Connection, vault: Vault, keys: Sequence[int] | Select[int]) -> dict[int, Cards]:
    cards: dict[int, Cards] = defaultdict(Cards)
    for digest, key, sealed in connection.execute(select(credentials).where(credentials.c.subject_key.in_(keys))).all():
        try:
            insort(cards[key], vault.open(credentials.c.value, sealed, digest).decode())
        except Damaged:
            cards[key].damaged += 1
    return cards


def edit_subject(
    runtime: Runtime,
    connection: Connection,
    caller: Caller,
    locked: Gallery,
    subject: Subject,
    change: SubjectChange,
    action: str = "subject.updated",
) -> None:
    sent = change.members(locked.time_zone)
    before = subject._asdict() | {"credentials": cards_of(connection, runtime.vault, [subject.id])[subject.id]}
    details = what_changed(before, sent, unsaid=PERSONAL)
    if "consent" in sent:
        require_consent(locked, change.consent)
    if (cards := sent.pop("credentials", None)) is not None:
        set_credentials(runtime, connection, locked, subject, cards)
    change_subject(connection, locked, subject, sent)
    runtime.audit.record(connection, caller, action, gallery=locked.name, subject_id=subject.name, details=details)
