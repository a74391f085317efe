"""Makes a scan's template with a gallery's model, although that model may change while the scan is in a worker."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from nasion.app.base.problem import unavailable
from nasion.app.galleries.index import View
from nasion.app.galleries.store import find_gallery
from nasion.app.recognition.engine import Engine
from nasion.app.recognition.forms import DecisionForm, GalleryForm
from nasion.app.workers.spreading import run_on_burst
from nasion.app.workers.tasks import Burst, ModelFile

Made = TypeVar("Made")
Reply = TypeVar("Reply")
ATTEMPTS = 3


class Outdated(Exception):
    """The gallery has another model by now, or was replaced."""


def with_template(
    engine: Engine,
    form: GalleryForm,
    task: Callable[[ModelFile, Burst], Made],
    use: Callable[[View, Made], Reply],
    *,
    whole: bool,
) -> Reply:
    """`whole` says that `use` searches the gallery. It must ask for the view `refreshed` before it acts."""
    guess = _guess(engine, form.gallery) if isinstance(form, DecisionForm) else None
    for _ in range(ATTEMPTS):
        view, guess = guess or engine.view(form.gallery, whole=whole), None
        made = run_on_burst(engine.pool, task, view.served.file, form.burst())
        try:
            return use(view, made)
        except Outdated:
            continue
    raise unavailable("The gallery's model keeps changing. Try again shortly.")


def _guess(engine: Engine, name: str) -> View | None:
    """The worker needs only the model, which is nearly always the last one. That spares a door one query."""
    view = engine.views.last_seen(name)
    settled = view and not view.gallery.next_model
    return view if view and settled and engine.catalogue.aim_of(view.gallery) is view.served else None


def refreshed(engine: Engine, connection: Connection, view: View, *, lock: bool = False) -> View:
    """The same gallery under the same model, with every change since."""
    gallery = find_gallery(connection, view.gallery.name, lock=lock)
    if (gallery.id, gallery.fingerprint) == (view.gallery.id, view.gallery.fingerprint):
        fresh = engine.views.follow(connection, gallery)
        if fresh.gallery.fingerprint == gallery.fingerprint and fresh.gallery.incomplete <= view.gallery.incomplete:
            return fresh
    raise Outdated
