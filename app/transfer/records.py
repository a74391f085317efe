"""What the file holds under its encryption: a line of JSON for each record.

First the gallery, then its devices, then each subject followed by its samples, and last the totals. Templates and the
learned site are not in it: they follow from the surfaces, under whatever model the other installation has.

A record is its table's row without the columns in `STAYING`. So a new column is exported at once, and no import
succeeds until it has a member here, with a default for the files that lack it.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import to_json
from sqlalchemy import Column, Table

from nasion.app.base.cards import CardFormat
from nasion.app.base.input_types import Label, Moment
from nasion.app.base.plain_json import require_plain_json
from nasion.app.crypto.envelope import UnreadableExport, split_lines
from nasion.app.devices.camera import Camera
from nasion.app.devices.tables import devices
from nasion.app.devices.zones import ZoneSettings
from nasion.app.galleries.names import (
    Consent,
    Credentials,
    GalleryName,
    Groups,
    Rate,
    RetentionDays,
    SubjectId,
    Text,
    TimeZone,
)
from nasion.app.galleries.records import Metadata
from nasion.app.galleries.tables import galleries, samples, subjects
from nasion.app.galleries.templates import MOST_APPEARANCES
from nasion.core.base.errors import InputError
from nasion.core.calibration.calibration import Calibration
from nasion.core.surface.face import Quality

Count = Annotated[int, Field(ge=0, lt=2**31)]

# Keys of rows, what is derived from other columns, and the state of work in the background.
STAYING = {
    galleries: {
        *("id", "subjects", "version", "stamp", "horizon", "created_at", "lesson_id", "lesson_due"),
        *("next_model", "next_fingerprint", "pass_id", "generation", "generation_of", "incomplete"),
    },
    devices: {"gallery"},
    subjects: {"id", "gallery_id", "version", "search_text"},
    samples: {"id", "subject_key"},
}


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, val_json_bytes="base64", hide_input_in_errors=True)


class GalleryRecord(Record):
    kind: Literal["gallery"] = Field(exclude=True)
    exported_at: Moment = Field(exclude=True)
    name: GalleryName
    model: Label
    fingerprint: Label  # of the model that the calibration was measured with
    learn_site: bool
    max_fmr: Rate | None
    max_fpir: Rate | None
    require_consent: bool
    retention_days: RetentionDays | None
    time_zone: TimeZone
    calibration: Calibration | None
    calibrated_at: Moment | None


class DeviceRecord(Record):
    kind: Literal["device"] = Field(exclude=True)
    name: GalleryName
    camera: Camera
    zone: ZoneSettings | None
    card_format: CardFormat | None
    groups: Groups | None
    created_at: Moment
    camera_set_at: Moment


class SubjectRecord(Record):
    kind: Literal["subject"] = Field(exclude=True)
    credentials: Credentials = Field(exclude=True)
    name: SubjectId
    display_name: Text | None
    metadata: Metadata | None
    active: bool
    valid_from: Moment | None
    valid_until: Moment | None
    consent: Consent | None
    groups: Groups
    failed_verifications: Count
    last_failed_at: Moment | None
    created_at: Moment
    last_used_at: Moment


class SampleRecord(Record):
    kind: Literal["sample"] = Field(exclude=True)
    surface: bytes = Field(repr=False)
    quality: Quality
    has_grey: bool
    appearance: int = Field(ge=0, lt=MOST_APPEARANCES)
    created_at: Moment


class Totals(Record):
    kind: Literal["totals"] = "totals"
    subjects: Count = 0
    samples: Count = 0
    devices: Count = 0
    damaged: Count = 0  # samples and credentials that did not decrypt, and were left out


AnyRecord = GalleryRecord | DeviceRecord | SubjectRecord | SampleRecord | Totals
ANY_RECORD: TypeAdapter[AnyRecord] = TypeAdapter(Annotated[AnyRecord, Field(discriminator="kind")])


def travelling(table: Table) -> list[Column[Any]]:
    return [column for column in table.c if column.name not in STAYING[table]]


def line_of(kind: str, table: Table, row: Mapping[Any, Any], **members: object) -> bytes:
    columns = {column.name: row[column] for column in travelling(table)}
    return to_json({"kind": kind, **columns, **members}, bytes_mode="base64") + b"\n"


def records_in(parts: Iterable[bytes]) -> Iterator[AnyRecord]:
    """Whoever knows the passphrase can write anything, so each is checked as a request would be."""
    for number, line in enumerate(split_lines(parts), 1):
        try:
            require_plain_json(line)
            yield ANY_RECORD.validate_json(line)
        except ValidationError as error:
            fault = error.errors()[0]
            raise malformed(f"record {number}, {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
        except InputError:
            raise malformed(f"record {number} is not plain JSON") from None


def malformed(fault: str) -> UnreadableExport:
    return UnreadableExport(f"The file cannot be imported ({fault}). If a later release wrote it, upgrade this one.")
