"""Gallery rows, and the version that orders all changes within a gallery."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, select

from nasion.app.base.clock import new_id, now
from nasion.app.base.problem import Problem
from nasion.app.db.database import Database
from nasion.app.galleries.tables import galleries, stamps

DEFAULT_GALLERY = "default"
# No gallery can be given a name that starts so, and no request finds one.
HIDDEN_PREFIX = "#"
IS_HIDDEN = galleries.c.name.startswith(HIDDEN_PREFIX)
# A deleted gallery keeps its row until its subjects are erased.
IS_TOMBSTONE = galleries.c.name == HIDDEN_PREFIX + galleries.c.id


@dataclass(frozen=True, slots=True)
class Gallery:
    id: str
    name: str
    model: str
    fingerprint: str
    next_model: str | None
    next_fingerprint: str | None
    pass_id: str | None
    generation: int
    incomplete: bool
    learn_site: bool
    lesson_id: str | None
    lesson_due: str | None
    max_fmr: float | None
    max_fpir: float | None
    require_consent: bool
    retention_days: int | None
    time_zone: str
    calibrated_at: datetime | None
    subjects: int
    version: int
    stamp: str | None
    horizon: int
    created_at: datetime


EVEN_HIDDEN = select(*(galleries.c[field.name] for field in fields(Gallery)))
ALL = EVEN_HIDDEN.where(~IS_HIDDEN)
NAMED = ALL.where(galleries.c.name == bindparam("name"))
LOCKED = NAMED.with_for_update(key_share=True)


class UnknownGallery(Problem):
    def __init__(self, name: str) -> None:
        super().__init__(404, "unknown_gallery", f"There is no gallery {name!r}. POST /v1/galleries makes one.")


def find_gallery(connection: Connection, name: str, *, lock: bool = False) -> Gallery:
    """Whatever changes a gallery or its subjects takes its lock first."""
    row = connection.execute(LOCKED if lock else NAMED, {"name": name}).first()
    if row is None:
        raise UnknownGallery(name)
    return Gallery(*row)


def locked_in_same_pass(connection: Connection, gallery: Gallery) -> Gallery | None:
    locked = find_gallery(connection, gallery.name, lock=True)
    return locked if locked.pass_id == gallery.pass_id else None


def all_galleries(database: Database, *which: ColumnElement[bool]) -> list[Gallery]:
    with database.read() as connection:
        return [Gallery(*row) for row in connection.execute(ALL.where(*which))]


def add_gallery(database: Database, connection: Connection, **settings: Any) -> bool:
    """False if the name is taken."""
    row = {"id": new_id(), "subjects": 0, "version": 0, "horizon": 0, "created_at": now(), **settings}
    added = database.insert(galleries).values(row).on_conflict_do_nothing().returning(galleries.c.id)
    return connection.scalar(added) is not None


def advance(connection: Connection, gallery: Gallery, changes: int = 1, added: int = 0, **values: Any) -> range:
    """Takes a version for each change to a locked gallery, counts `added` subjects, and sets `values`."""
    connection.execute(stamps.insert(), {"id": (stamp := new_id()), "at": now()})
    last = connection.execute(
        galleries.update()
        .where(galleries.c.id == gallery.id)
        .values(version=galleries.c.version + changes, subjects=galleries.c.subjects + added, stamp=stamp, **values)
        .returning(galleries.c.version)
    ).scalar_one()
    return range(last - changes + 1, last + 1)
