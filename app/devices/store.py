"""Device rows."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, select

from nasion.app.audit.log import AuditLog
from nasion.app.base.caller import Caller
from nasion.app.base.cards import CardFormat
from nasion.app.base.problem import Problem
from nasion.app.devices.tables import devices

NAMED = select(devices).where(devices.c.name == bindparam("name"))


@dataclass(frozen=True)
class Device:
    name: str
    gallery: str
    camera: dict[str, Any]  # the members of `Camera` that are set
    zone: dict[str, float] | None
    card_format: CardFormat | None
    groups: list[str] | None  # None admits everybody
    created_at: datetime
    camera_set_at: datetime


def device_or_none(connection: Connection, name: str, *, lock: bool = False) -> Device | None:
    row = connection.execute(NAMED.with_for_update() if lock else NAMED, {"name": name}).first()
    return Device(*row) if row else None


def find_device(connection: Connection, caller: Caller, name: str, *, lock: bool = False) -> Device:
    if (device := device_or_none(connection, name, lock=lock)) is None:
        raise Problem(404, "unknown_device", f"There is no device {name!r}. POST /v1/devices makes one.")
    caller.require_gallery(device.gallery)
    return device


def delete_devices(connection: Connection, audit: AuditLog, caller: Caller, which: ColumnElement[bool]) -> None:
    for name, gallery in connection.execute(
        devices.delete().where(which).returning(*devices.c["name", "gallery"])
    ).all():
        audit.record(connection, caller, "device.deleted", gallery=gallery, device_id=name)
