"""Deletes a gallery in two stages, because erasing a large one in one transaction would hold up every door.

First its row becomes a tombstone, which no request finds. Then its rows are erased in short steps, by any replica.
"""

from functools import partial

from sqlalchemy import Connection, select

from nasion.app.db.pacing import write_in_steps
from nasion.app.galleries.store import HIDDEN_PREFIX, IS_TOMBSTONE, Gallery, advance
from nasion.app.galleries.tables import galleries, lessons, removals, samples, subjects
from nasion.app.runtime.runtime import Runtime

ROWS = 16  # with surfaces, at once
REMOVALS = 500


def leave_tombstone(connection: Connection, locked: Gallery) -> None:
    """Frees the gallery's name. The new version makes decisions that are under way look for it again."""
    connection.execute(lessons.delete().where(lessons.c.gallery_id == locked.id))
    advance(connection, locked, name=HIDDEN_PREFIX + locked.id)


def erase_remains(runtime: Runtime, gallery_id: str) -> bool:
    """False if the service stopped before they were gone."""
    return write_in_steps(runtime.database, runtime.scheduler.stopping, partial(_erase_some, gallery_id), erases=True)


def finish_deletions(runtime: Runtime) -> None:
    """Those that a crash or an outage cut short."""
    with runtime.database.read() as connection:
        left = connection.scalars(select(galleries.c.id).where(IS_TOMBSTONE)).all()
    for gallery_id in left:
        erase_remains(runtime, gallery_id)


def _erase_some(gallery_id: str, connection: Connection) -> bool:
    """False if nothing was left."""
    tombstone = galleries.c.id == gallery_id, IS_TOMBSTONE
    if not connection.scalar(select(galleries.c.id).where(*tombstone).with_for_update()):  # replicas take turns
        return False
    first = select(subjects.c.id).where(subjects.c.gallery_id == gallery_id).order_by(subjects.c.version).limit(ROWS)
    if keys := connection.scalars(first).all():
        # Samples go first: a few subjects can have hundreds.
        some = select(samples.c.id).where(samples.c.subject_key.in_(keys)).limit(ROWS)
        if connection.execute(samples.delete().where(samples.c.id.in_(some))).rowcount < ROWS:
            connection.execute(subjects.delete().where(subjects.c.id.in_(keys)))
        return True
    own = removals.c.gallery_id == gallery_id
    oldest = select(removals.c.version).where(own).order_by(removals.c.version).limit(REMOVALS)
    if connection.execute(removals.delete().where(own, removals.c.version.in_(oldest))).rowcount:
        return True
    connection.execute(galleries.delete().where(*tombstone))
    return True
