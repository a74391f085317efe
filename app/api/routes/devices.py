"""Registering doors and desks."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from fastapi import Response
from pydantic import ConfigDict, Field
from sqlalchemy import Connection, select

from nasion.app.api.dependencies import Opened
from nasion.app.api.etags import IfMatch, Tagged
from nasion.app.api.guard import Admin, Door, Reader, api_router
from nasion.app.api.paging import Page, Paging
from nasion.app.api.problem_replies import problems
from nasion.app.audit.changes import what_changed
from nasion.app.base.caller import forbidden
from nasion.app.base.cards import CardFormat
from nasion.app.base.clock import now
from nasion.app.base.input_types import Label, without_defaults
from nasion.app.base.problem import Problem
from nasion.app.devices.activity import Activity, activity_of
from nasion.app.devices.camera import Camera
from nasion.app.devices.store import Device, delete_devices, find_device
from nasion.app.devices.tables import devices
from nasion.app.devices.zones import ZoneSettings, whole_zone
from nasion.app.galleries.names import GalleryName, Groups
from nasion.app.galleries.store import DEFAULT_GALLERY, find_gallery
from nasion.app.keys.store import revoke_keys
from nasion.app.keys.tables import api_keys

router = api_router("Devices", prefix="/v1/devices")
CAMERA = set(Camera.model_fields)


class DeviceSettings(Camera):
    """What a request says of the camera wins over these."""

    model_config = ConfigDict(extra="forbid")

    zone: ZoneSettings | None = Field(
        default_factory=ZoneSettings, description="It holds for bound keys. Null: anywhere in view."
    )
    card_format: CardFormat | None = Field(None, description="With one, a bound key gets the matched person's card.")
    groups: Groups | None = Field(None, description="A bound key admits only their members. Null: everybody.")


class NewDevice(DeviceSettings):
    name: GalleryName = Field(description="Its `device_id`.")
    gallery: Label = DEFAULT_GALLERY


class DeviceChange(DeviceSettings):
    """Members that are left out stay as they are, also within `zone`."""

    model_config = ConfigDict(json_schema_extra=without_defaults)


class DeviceDetails(NewDevice, Tagged):
    model_config = ConfigDict(extra="ignore")
    editable = DeviceSettings.model_fields.keys()

    created_at: datetime
    activity: Activity | None = Field(description="Only for admin keys.")


def describe(connection: Connection | None, device: Device) -> DeviceDetails:
    activity = activity_of(connection, device) if connection else None
    return DeviceDetails.model_validate({**asdict(device), **device.camera, "activity": activity})


@router.get("")
def list_devices(caller: Reader, runtime: Opened, paging: Paging) -> Page[DeviceDetails]:
    """Also for enroll and match keys, which need a camera's figures to send its depth images."""
    query = (
        select(devices) if caller.galleries is None else select(devices).where(devices.c.gallery.in_(caller.galleries))
    )
    with runtime.database.read() as connection:
        log = connection if caller.role == "admin" else None
        return paging.fetch(connection, query, devices.c.name, lambda row: describe(log, Device(*row)))


@router.post("", status_code=201, responses=problems(409))
def create_device(caller: Admin, runtime: Opened, new: NewDevice) -> DeviceDetails:
    """Then bind a key to it: only a bound key is held to its zone and groups."""
    caller.require_gallery(new.gallery)
    row = new.model_dump(exclude=CAMERA) | dict.fromkeys(["created_at", "camera_set_at"], now())
    row["camera"] = new.model_dump(include=CAMERA, exclude_none=True)
    row["zone"] = new.zone and whole_zone(new.zone.model_dump())
    with runtime.database.write() as connection:
        find_gallery(connection, new.gallery, lock=True)
        added = runtime.database.insert(devices).values(row).on_conflict_do_nothing().returning(devices.c.name)
        if connection.scalar(added) is None:
            raise Problem(409, "device_exists", f"There is a device {new.name!r} already. Choose another name.")
        details = new.model_dump(exclude={"name", "gallery"}, exclude_none=True)
        runtime.audit.record(
            connection, caller, "device.created", gallery=new.gallery, device_id=new.name, details=details
        )
        return describe(connection, find_device(connection, caller, new.name))


@router.get("/{device}")
def get_device(caller: Door, runtime: Opened, device: str, response: Response) -> DeviceDetails:
    """For admins, and for the keys that are bound to it."""
    if caller.role != "admin" and caller.device != device:
        raise forbidden("This key is not bound to that device.")
    with runtime.database.read() as connection:
        found = find_device(connection, caller, device)
        return describe(connection if caller.sees_scores else None, found).tagging(response)


@router.patch("/{device}", responses=problems(412))
def update_device(
    caller: Admin, runtime: Opened, device: str, change: DeviceChange, response: Response, if_match: IfMatch = None
) -> DeviceDetails:
    """Sending any member of the camera starts the measure of drift afresh. A device keeps its gallery."""
    sent = change.model_dump(exclude_unset=True)
    values: dict[str, Any] = {name: value for name, value in sent.items() if name not in CAMERA}
    with runtime.database.write() as connection:
        found = find_device(connection, caller, device, lock=True)
        (before := describe(None, found)).require_match(if_match)
        if sent.get("zone") is not None:
            values["zone"] = whole_zone((found.zone or {}) | sent["zone"])
        if CAMERA & sent.keys():
            camera = {
                name: value for name, value in (found.camera | sent).items() if name in CAMERA and value is not None
            }
            values |= {"camera": camera, "camera_set_at": now()}
        if values:
            connection.execute(devices.update().filter_by(name=device).values(values))
        after = describe(connection, find_device(connection, caller, device))
        details = what_changed(before.model_dump(), after.model_dump(include=set(sent)))
        runtime.audit.record(
            connection, caller, "device.updated", gallery=found.gallery, device_id=device, details=details
        )
        return after.tagging(response)


@router.delete("/{device}", status_code=204, responses=problems(412))
def delete_device(caller: Admin, runtime: Opened, device: str, if_match: IfMatch = None) -> None:
    """Revokes the keys that are bound to it."""
    with runtime.database.write() as connection:
        describe(None, find_device(connection, caller, device, lock=True)).require_match(if_match)
        delete_devices(connection, runtime.audit, caller, devices.c.name == device)
        revoke_keys(connection, runtime.audit, caller, api_keys.c.device == device)
