"""A gallery is hidden while it is imported, and erased if the import fails.

A replica that is killed cannot do that itself. So a live one keeps changing its hidden galleries' stamps, and any
replica erases one whose stamp has stood still. No clocks are compared.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from sqlalchemy import ColumnElement, Connection

from nasion.app.base.clock import new_id
from nasion.app.base.problem import unavailable
from nasion.app.db.database import OUTAGES
from nasion.app.galleries.deletion import erase_remains, leave_tombstone
from nasion.app.galleries.store import EVEN_HIDDEN, HIDDEN_PREFIX, Gallery, add_gallery, advance
from nasion.app.galleries.tables import galleries
from nasion.app.runtime.runtime import Runtime

PREFIX = f"{HIDDEN_PREFIX}importing "
STAGED = EVEN_HIDDEN.where(galleries.c.name.startswith(PREFIX))
TENDING_SECONDS, ABANDONED_SECONDS = 5, 30


def lock_staged(connection: Connection, gallery_id: str) -> Gallery:
    if (locked := _locked(connection, galleries.c.id == gallery_id)) is None:
        raise unavailable("The import stood still for too long, and was undone. Try again.")
    return locked


def _locked(connection: Connection, *which: ColumnElement[bool]) -> Gallery | None:
    row = connection.execute(STAGED.where(*which).with_for_update(key_share=True)).first()
    return Gallery(*row) if row else None


class Staging:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._own: set[str] = set()
        self._first_seen: dict[tuple[str, str | None], float] = {}  # by gallery and stamp

    @contextmanager
    def hidden_gallery(self, **settings: Any) -> Iterator[str]:
        """Its id. It is erased afterwards, unless it has been given a name."""
        database, gallery_id = self._runtime.database, new_id()
        self._own.add(gallery_id)
        try:
            with database.write() as connection:
                add_gallery(database, connection, id=gallery_id, name=PREFIX + gallery_id, **settings)
            yield gallery_id
        finally:
            self._own.remove(gallery_id)
            with suppress(*OUTAGES):  # `tend` finds it later
                self._abandon(galleries.c.id == gallery_id)

    def tend(self) -> None:
        with self._runtime.database.read() as connection:
            staged = [(row.id, row.stamp) for row in connection.execute(STAGED)]
        self._first_seen = {each: self._first_seen.get(each, monotonic()) for each in staged}
        for (gallery_id, stamp), since in self._first_seen.items():
            if gallery_id in self._own:
                with self._runtime.database.write(flush=False) as connection:
                    if locked := _locked(connection, galleries.c.id == gallery_id):
                        advance(connection, locked)
            elif monotonic() - since >= ABANDONED_SECONDS:
                self._abandon(galleries.c.id == gallery_id, galleries.c.stamp == stamp)

    def _abandon(self, *which: ColumnElement[bool]) -> None:
        with self._runtime.database.write() as connection:
            if locked := _locked(connection, *which):
                leave_tombstone(connection, locked)
        if locked:
            erase_remains(self._runtime, locked.id)
