"""Reads a file into a new gallery, which nobody can use until one last transaction gives it its name."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from nasion.app.base.caller import Caller
from nasion.app.base.clock import new_id
from nasion.app.base.problem import Problem
from nasion.app.devices.tables import devices
from nasion.app.devices.zones import whole_zone
from nasion.app.galleries.catalogue import ServedModel
from nasion.app.galleries.learning import Study, apply_study, study
from nasion.app.galleries.names import GalleryName
from nasion.app.galleries.store import Gallery, advance
from nasion.app.galleries.tables import galleries
from nasion.app.recognition.engine import Engine
from nasion.app.transfer.contents import Contents
from nasion.app.transfer.filling import Filling
from nasion.app.transfer.records import DeviceRecord, malformed
from nasion.app.transfer.staging import Staging, lock_staged
from nasion.core.base.errors import InputError

NAME = TypeAdapter(GalleryName)
Calibrated = Literal["none", "kept", "renewed", "dropped"]


class Imported(BaseModel):
    gallery: str
    model: str
    same_model: bool = Field(description="False if the scores differ from the first installation's.")
    calibration: Calibrated = Field(
        description="The gallery's own. Under another model it is measured again, if the samples are enough."
    )
    subjects: int
    samples: int
    unusable_samples: int = Field(description="They are kept, but the model can make nothing of them.")
    damaged: int = Field(description="Samples and credentials that the export had to leave out.")
    devices: list[str] = Field(description="API keys do not travel: make one for each of these.")


class Import:
    def __init__(
        self,
        engine: Engine,
        caller: Caller,
        contents: Contents,
        name: str | None = None,
        model: str | None = None,
        device_prefix: str = "",
    ) -> None:
        self._runtime, self._pool, self._caller, self._contents = engine.runtime, engine.pool, caller, contents
        self._name = name or contents.gallery.name
        caller.require_gallery(self._name)
        self._served = _model(engine, model or contents.gallery.model)
        self._same_model = self._served.file.fingerprint == contents.gallery.fingerprint
        self._devices = [_device_row(device, self._name, device_prefix) for device in contents.devices]

    def run(self, staging: Staging) -> Imported:
        self._require_free_names()
        with staging.hidden_gallery(**self._settings()) as gallery_id:
            filling = Filling(self._runtime, self._pool, self._served, gallery_id)
            filling.fill(self._contents.people())
            totals = self._contents.totals()
            with self._runtime.database.write() as connection:
                filled = replace(lock_staged(connection, gallery_id), name=self._name)
            if (totals.subjects, totals.samples) != (filled.subjects, filling.samples):
                raise malformed("its totals are wrong")
            # Before anybody can use it: without its site and calibration, it would decide otherwise at first.
            to_renew = None if self._same_model else self._contents.gallery.calibrated_at
            done = study(self._runtime, self._pool, replace(filled, calibrated_at=to_renew), self._served)
            imported = Imported(
                **totals.model_dump(include={"subjects", "samples", "damaged"}),
                gallery=self._name,
                model=self._served.name,
                same_model=self._same_model,
                calibration=_calibrated(filled, done),
                unusable_samples=filling.unusable_samples,
                devices=sorted(device["name"] for device in self._devices),
            )
            try:
                self._reveal(filled, done, imported, filling.has_grey)
            except IntegrityError:
                self._require_free_names()
                raise
        return imported

    def _settings(self) -> dict[str, Any]:
        served = self._served
        settings = self._contents.gallery.model_dump(exclude={"name"})
        if not self._same_model:
            settings |= {"calibration": None, "calibrated_at": None}
        return settings | {"model": served.name, "fingerprint": served.file.fingerprint} | served.rank

    def _require_free_names(self) -> None:
        names = {device["name"] for device in self._devices}
        if len(names) < len(self._devices):
            raise malformed("two devices have the same name")
        with self._runtime.database.read() as connection:
            if connection.scalar(select(galleries.c.name).filter_by(name=self._name)):
                detail = f"There is a gallery {self._name!r} already. Import this one under another name."
                raise Problem(409, "gallery_exists", detail)
            if taken := sorted(connection.scalars(select(devices.c.name).where(devices.c.name.in_(names)))):
                detail = f"There is a device {taken[0]!r} already. Delete it, or give the imported ones a prefix."
                raise Problem(409, "device_exists", detail, devices=taken)

    def _reveal(self, filled: Gallery, done: Study, imported: Imported, has_grey: bool) -> None:
        # A pass clears out the texture that this model does not need.
        pass_id = new_id() if has_grey and not self._served.model.recogniser.uses_texture else None
        details = imported.model_dump(exclude={"gallery", "model", "devices"}) | {"from": self._contents.gallery.name}
        with self._runtime.database.write() as connection:
            record = partial(self._runtime.audit.record, connection, self._caller, gallery=self._name)
            advance(connection, lock_staged(connection, filled.id), name=self._name, pass_id=pass_id)
            record("gallery.imported", model=imported.model, details=details)
            for device in self._devices:
                connection.execute(devices.insert(), device)
                record("device.created", device_id=device["name"])
            apply_study(self._runtime, connection, filled, done)


def _calibrated(filled: Gallery, done: Study) -> Calibrated:
    if done.calibration is None:
        return "kept" if filled.calibrated_at else "none"
    return "dropped" if isinstance(done.calibration, InputError) else "renewed"


def _model(engine: Engine, name: str) -> ServedModel:
    if name not in (known := engine.catalogue.paths()):
        raise InputError(
            f"This installation lacks the model {name!r}. Copy its file into the models folder, "
            f"or import the gallery with another model: {', '.join(known)}."
        )
    return engine.catalogue.get(name)


def _device_row(device: DeviceRecord, gallery: str, prefix: str) -> dict[str, Any]:
    try:
        name = NAME.validate_python(prefix + device.name)
    except ValidationError:
        raise InputError(f"{prefix + device.name!r} cannot be a device's name. Choose another prefix.") from None
    camera, zone = device.camera.model_dump(exclude_none=True), device.zone and whole_zone(device.zone.model_dump())
    return device.model_dump() | {"name": name, "gallery": gallery, "camera": camera, "zone": zone}
