"""Galleries, and the models that they can use."""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, select

from nasion.app.api.dependencies import Running
from nasion.app.api.etags import IfMatch, Tagged
from nasion.app.api.guard import Admin, Reader, api_router
from nasion.app.api.paging import Page, Paging
from nasion.app.api.problem_replies import problems
from nasion.app.audit.changes import what_changed
from nasion.app.base.input_types import Label, without_defaults
from nasion.app.base.problem import Problem, unavailable
from nasion.app.devices.store import delete_devices
from nasion.app.devices.tables import devices
from nasion.app.events.outbox import unsubscribe_from
from nasion.app.galleries.catalogue import DEFAULT_MODEL
from nasion.app.galleries.deletion import erase_remains, leave_tombstone
from nasion.app.galleries.lessons import forget_lesson, make_due
from nasion.app.galleries.names import GalleryName, Rate, RetentionDays, TimeZone
from nasion.app.galleries.rebuild import subjects_done
from nasion.app.galleries.retention import confirm_retention
from nasion.app.galleries.store import ALL, DEFAULT_GALLERY, Gallery, add_gallery, advance, find_gallery
from nasion.app.galleries.tables import galleries, lessons
from nasion.app.keys.store import withdraw_gallery
from nasion.core.base.errors import InputError
from nasion.core.calibration.thresholds import DEFAULT_MAX_FMR, DEFAULT_MAX_FPIR
from nasion.core.matching.model import SHIPPED

router = api_router("Galleries")
REBUILD_WAIT_SECONDS = 5


class GallerySettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: Label = Field(DEFAULT_MODEL, description="One of GET /v1/models.")
    max_fmr: Rate | None = Field(DEFAULT_MAX_FMR, description="A fraction: 0.001 is 0.1%. Null: the EER threshold.")
    max_fpir: Rate | None = Field(DEFAULT_MAX_FPIR, description="A fraction. Null: identify uses verify's threshold.")
    learn_site: bool = Field(True, description="Learn from the samples how scans vary here. False forgets it.")
    require_consent: bool = Field(False, description="Enrolment needs a consent reference.")
    retention_days: RetentionDays | None = Field(None, description="Erase subjects unused for this long.")
    time_zone: TimeZone = Field("UTC", description="Such as Europe/Berlin: where a date means that whole day.")


class NewGallery(GallerySettings):
    name: GalleryName


class GalleryChange(GallerySettings):
    """Members that are left out stay as they are."""

    model_config = ConfigDict(json_schema_extra=without_defaults)


class Rebuild(BaseModel):
    model: str
    subjects_done: int
    stage: Literal["templates", "site"] = Field(description="Making templates for `model`, or learning the site.")


class SiteDetails(BaseModel):
    learned_at: datetime
    subjects: int = Field(description="How many it was learned from.")
    in_use: bool = Field(description="False if it failed its check on held-out subjects.")
    findings: dict[str, int | float | str] = Field(description="What that check measured, for people to read.")


class GalleryDetails(Tagged):
    editable = GallerySettings.model_fields.keys() - {"model"} | {"chosen_model"}

    name: str
    model: str = Field(description="The model that decides now.")
    chosen_model: str = Field(description="The same, or the one that it is changing to.")
    fingerprint: str
    rebuild: Rebuild | None = Field(description="A change of model, or learning, that is due or under way.")
    learn_site: bool
    site: SiteDetails | None = Field(description="What the gallery has learned.")
    max_fmr: float | None
    max_fpir: float | None
    require_consent: bool
    retention_days: int | None
    time_zone: str
    subjects: int
    calibrated_at: datetime | None
    created_at: datetime


class ModelDetails(BaseModel):
    name: str
    kind: str
    fingerprint: str
    shipped: bool
    uses_texture: bool
    eer: float = Field(description="On the scans that it was calibrated on: simulated ones, for a shipped model.")


def describe(connection: Connection, gallery: Gallery) -> GalleryDetails:
    rebuild = None
    if gallery.next_model:
        rebuild = Rebuild(model=gallery.next_model, subjects_done=subjects_done(connection, gallery), stage="templates")
    elif gallery.lesson_due:
        rebuild = Rebuild(model=gallery.model, subjects_done=gallery.subjects, stage="site")
    learned = select(*lessons.c["learned_at", "subjects", "findings"], lessons.c.site.is_not(None).label("in_use"))
    site = (
        connection.execute(learned.filter_by(gallery_id=gallery.id, fingerprint=gallery.fingerprint)).mappings().first()
    )
    chosen = gallery.next_model or gallery.model
    return GalleryDetails.model_validate({**asdict(gallery), "chosen_model": chosen, "rebuild": rebuild, "site": site})


@router.get("/models")
def list_models(caller: Reader, engine: Running, paging: Paging) -> Page[ModelDetails]:
    """The shipped models, and the readable `.npz` files in this replica's models folder."""
    items = []
    for name in engine.catalogue.paths():
        with suppress(InputError):  # naming it for a gallery tells what is wrong with the file
            model = engine.catalogue.get(name).model
            items.append(
                ModelDetails(
                    name=name,
                    kind=model.recogniser.kind,
                    fingerprint=model.fingerprint,
                    shipped=name in SHIPPED,
                    uses_texture=model.recogniser.uses_texture,
                    eer=model.calibration.eer,
                )
            )
    return paging.cut(items, lambda each: each.name)


@router.get("/galleries")
def list_galleries(caller: Reader, engine: Running, paging: Paging) -> Page[GalleryDetails]:
    query = ALL if caller.galleries is None else ALL.where(galleries.c.name.in_(caller.galleries))
    with engine.runtime.database.read() as connection:
        return paging.fetch(connection, query, galleries.c.name, lambda row: describe(connection, Gallery(*row)))


@router.post("/galleries", status_code=201, responses=problems(409))
def create_gallery(caller: Admin, engine: Running, new: NewGallery) -> GalleryDetails:
    caller.require_gallery(new.name)
    runtime, served = engine.runtime, engine.catalogue.get(new.model)
    row = {"fingerprint": served.file.fingerprint, **served.rank, **new.model_dump()}
    with runtime.database.write() as connection:
        if not add_gallery(runtime.database, connection, **row):
            raise Problem(409, "gallery_exists", f"There is a gallery {new.name!r} already. Choose another name.")
        details = new.model_dump(exclude={"name"})
        runtime.audit.record(connection, caller, "gallery.created", gallery=new.name, details=details)
        return describe(connection, find_gallery(connection, new.name))


@router.get("/galleries/{gallery}")
def get_gallery(caller: Reader, engine: Running, gallery: str, response: Response) -> GalleryDetails:
    with engine.runtime.database.read() as connection:
        return describe(connection, find_gallery(connection, gallery)).tagging(response)


@router.patch("/galleries/{gallery}", responses=problems(409, 412))
def update_gallery(
    caller: Admin,
    engine: Running,
    gallery: str,
    change: GalleryChange,
    response: Response,
    if_match: IfMatch = None,
    confirm_erasure: Annotated[
        int, Query(ge=0, description="How many subjects a shorter `retention_days` may erase. A 409 tells the number.")
    ] = 0,
) -> GalleryDetails:
    """A new `model` rebuilds the templates from the stored surfaces, while the old model goes on deciding.

    The reply waits a few seconds for that. If `rebuild` is not null by then, it continues in the background.
    """
    runtime, changes = engine.runtime, change.model_dump(exclude_unset=True)
    served = engine.catalogue.get(change.model) if "model" in changes else None
    with runtime.database.write(erases="learn_site" in changes) as connection:
        locked = find_gallery(connection, gallery, lock=True)
        (before := describe(connection, locked)).require_match(if_match)
        details = what_changed(dict(before) | {"model": before.chosen_model}, changes)
        if erased := confirm_retention(connection, locked, change.retention_days, confirm_erasure):
            details["subjects_to_erase"] = erased
        advance(connection, locked, **change.model_dump(exclude_unset=True, exclude={"model"}))
        runtime.audit.record(connection, caller, "gallery.updated", gallery=gallery, details=details)
        if changes.get("learn_site") is False and locked.lesson_id:
            forget_lesson(runtime, connection, caller, locked, "undone")
        elif changes.get("learn_site") and not locked.learn_site:
            make_due(connection, locked)
        if served:
            engine.rebuilder.begin(connection, locked, served)
    with suppress(Problem, InputError):  # the change is recorded, and the background work reports its troubles
        if served:
            engine.rebuilder.work(gallery, REBUILD_WAIT_SECONDS)
        if "learn_site" in changes:
            engine.learner.learn(gallery)
    return get_gallery(caller, engine, gallery, response)


@router.delete("/galleries/{gallery}", status_code=204, responses=problems(412))
def delete_gallery(caller: Admin, engine: Running, gallery: str, if_match: IfMatch = None) -> None:
    """The gallery is gone at once, and its name is free. The reply comes when all its subjects are erased.

    Its devices go too, and its webhooks get no later events. Keys lose it, and one that has no other is revoked.
    Erasing can take minutes in a large gallery, and is finished even if the caller leaves or the service restarts.
    """
    if gallery == DEFAULT_GALLERY:
        raise InputError("The default gallery always exists. Delete its subjects instead.")
    with engine.runtime.database.write() as connection:
        locked = find_gallery(connection, gallery, lock=True)
        describe(connection, locked).require_match(if_match)
        leave_tombstone(connection, locked)
        delete_devices(connection, engine.runtime.audit, caller, devices.c.gallery == gallery)
        details = {"subjects": locked.subjects}
        engine.runtime.audit.record(connection, caller, "gallery.deleted", gallery=gallery, details=details)
        # They go by its name, and must not attach to the next gallery that has it.
        unsubscribe_from(connection, gallery)
        withdraw_gallery(engine.runtime.database, connection, engine.runtime.audit, caller, gallery)
    engine.views.forget(locked.id)
    if not erase_remains(engine.runtime, locked.id):
        raise unavailable("The gallery is deleted. Erasing its subjects goes on when the service runs again.")
