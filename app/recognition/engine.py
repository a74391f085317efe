"""What scan and gallery routes share in one process: workers, models, search matrices and the queue before them."""

import asyncio
import contextvars
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar, TypeVarTuple

import joblib
from sqlalchemy import ColumnElement, Connection

from nasion.app.base.caller import SYSTEM
from nasion.app.base.problem import Problem
from nasion.app.db.database import OUTAGES
from nasion.app.galleries.catalogue import Catalogue
from nasion.app.galleries.index import View, Views
from nasion.app.galleries.learning import Learner
from nasion.app.galleries.lessons import forget_lesson
from nasion.app.galleries.rebuild import Rebuilder, being_rebuilt
from nasion.app.galleries.store import Gallery, all_galleries, find_gallery
from nasion.app.galleries.tables import galleries
from nasion.app.recognition.admission import Admission
from nasion.app.recognition.uploads import Uploads
from nasion.app.runtime.runtime import Runtime
from nasion.app.workers.lanes import Lane, current_lane
from nasion.app.workers.pool import Pool
from nasion.core.base.errors import InputError

log = logging.getLogger(__name__)
Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
LEAST_DEFAULT_WORKERS, MOST_DEFAULT_WORKERS = 2, 4


def default_workers() -> int:
    """One for each core within the container's limit. Even one core gets two, or a large scan would hold up doors."""
    return min(max(int(joblib.cpu_count()), LEAST_DEFAULT_WORKERS), MOST_DEFAULT_WORKERS)


class Engine:
    def __init__(self, runtime: Runtime) -> None:
        settings = runtime.settings
        workers = settings.workers or default_workers()
        self.runtime = runtime
        self.pool = Pool(workers, settings.worker_memory_mb << 20, settings.scan_deadline_seconds)
        self.catalogue = Catalogue((settings.models_dir or settings.data_dir / "models").absolute())
        self.views = Views(runtime.vault, self.catalogue)
        self.rebuilder = Rebuilder(runtime, self.catalogue, self.pool)
        self.learner = Learner(runtime, self.catalogue, self.pool)
        self.superseded = False
        self.out_of_service, self.all_out_of_service = 0, False  # of the galleries
        self.uploads = Uploads(settings.upload_memory_mb << 20)
        self.admission = Admission(workers, settings.queue_size)
        self._threads = ThreadPoolExecutor(self.admission.most_at_work, "scans")
        self._troubles: dict[str, str] = {}

    async def run(self, lane: Lane, work: Callable[["Engine", *Arguments], Result], *arguments: *Arguments) -> Result:
        """All blocking work of one scan request, in a single hop off the event loop."""
        context = contextvars.copy_context()
        context.run(current_lane.set, lane)
        async with self.admission.place(lane):
            call = partial(context.run, partial(work, self, *arguments))
            try:
                return await asyncio.get_running_loop().run_in_executor(self._threads, call)
            except OUTAGES:
                self.runtime.write_check.doubt()
                raise

    def view(self, name: str, *, whole: bool) -> View:
        """A gallery to decide in, even just after an upgrade. A search needs the `whole` of it."""
        with self.runtime.database.read() as connection:
            gallery = find_gallery(connection, name)
            if self.catalogue.find(gallery.model, gallery.fingerprint):
                return self._view_of(connection, gallery, whole)
        self.rebuilder.take_over(gallery, whole=whole)
        with self.runtime.database.read() as connection:
            return self._view_of(connection, find_gallery(connection, name), whole)

    def _view_of(self, connection: Connection, gallery: Gallery, whole: bool) -> View:
        view = self.views.follow(connection, gallery)
        if whole and view.gallery.incomplete:
            raise being_rebuilt(connection, view.gallery)
        return view

    def follow_galleries(self) -> None:
        """Between decisions too, so that erased templates leave memory and no request waits for a load."""
        gone, superseded = self.views.loaded(), False
        unloaded = set()
        for gallery in all_galleries(self.runtime.database):
            unloaded.add(gallery.id)
            with self._troubles_logged(gallery, "follow"):
                superseded |= self.catalogue.superseded(gallery)
                self.rebuilder.adopt_new_model(gallery)
            with self._troubles_logged(gallery, "load"):
                with self.runtime.database.read() as connection:
                    view = self.views.current(connection, gallery.name)
                gone.discard(gallery.id)
                unloaded.discard(gallery.id)
                if view.site_damaged:
                    self._forget_damaged(view.gallery)
        self.superseded = superseded
        for gallery_id in gone:
            self.views.forget(gallery_id)
        self._count_out_of_service(unloaded)

    def _count_out_of_service(self, unloaded: set[str]) -> None:
        def can_decide(gallery: Gallery) -> bool:
            """A request would take it over, if this process has the model that it is going to."""
            return gallery.id not in unloaded or bool(gallery.next_model and self.catalogue.aim_of(gallery))

        current = all_galleries(self.runtime.database) if unloaded else []
        serving = list(filter(can_decide, current))
        enrolled, served = (sum(gallery.subjects for gallery in group) for group in (current, serving))
        self.out_of_service, self.all_out_of_service = len(current) - len(serving), enrolled > 0 and served == 0

    def _forget_damaged(self, gallery: Gallery) -> None:
        with self.runtime.database.write() as connection:
            locked = find_gallery(connection, gallery.name, lock=True)
            if locked.lesson_id == gallery.lesson_id:
                forget_lesson(self.runtime, connection, SYSTEM, locked, "damaged")

    def rebuild_galleries(self, seconds_each: float, *which: ColumnElement[bool]) -> bool:
        """True if more is left."""
        more = False
        for gallery in all_galleries(self.runtime.database, galleries.c.pass_id.is_not(None), *which):
            with self._troubles_logged(gallery, "rebuild"):
                more |= self.rebuilder.work(gallery.name, seconds_each)
        return more

    def learn_sites(self, *, at_once: bool = False) -> None:
        due = all_galleries(self.runtime.database, galleries.c.lesson_due.is_not(None))
        for gallery in due if at_once else self.learner.ripe(due):
            with self._troubles_logged(gallery, "learn"):
                self.learner.learn(gallery.name)

    def close(self) -> None:
        self.pool.close()
        self._threads.shutdown(cancel_futures=True)

    @contextmanager
    def _troubles_logged(self, gallery: Gallery, step: str) -> Iterator[None]:
        """One gallery's trouble must not hold up the others, nor fill the log."""
        key = f"{gallery.id} {step}"
        try:
            yield
        except OUTAGES:
            raise
        except Exception as error:
            if self._troubles.get(key) != repr(error):
                expected = isinstance(error, Problem | InputError)
                log.warning("Gallery %s: %s", gallery.name, error, exc_info=not expected)
            self._troubles[key] = repr(error)
        else:
            self._troubles.pop(key, None)
