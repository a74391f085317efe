"""Learns each gallery's site from its samples: slowly and without a lock, and then applied in one transaction."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, exists, func, select

from nasion.app.base.caller import SYSTEM
from nasion.app.galleries.calibrating import CALIBRATED, measure, set_calibration, summary
from nasion.app.galleries.catalogue import Catalogue, ServedModel
from nasion.app.galleries.lessons import replace_lesson
from nasion.app.galleries.store import Gallery, advance, find_gallery
from nasion.app.galleries.tables import sample_templates, samples, subjects
from nasion.app.galleries.templates import templates_of_samples
from nasion.app.runtime.runtime import Runtime
from nasion.app.workers import tasks
from nasion.app.workers.pool import Pool
from nasion.app.workers.replies import WorkerFault
from nasion.core.base.arrays import Floats
from nasion.core.base.errors import InputError
from nasion.core.calibration.calibration import Calibration
from nasion.core.matching.index import site_subjects
from nasion.core.matching.recogniser import Templates
from nasion.core.matching.site_learning import LEAST_SUBJECTS, Fold, Lesson, learn_site, learns_sites

log = logging.getLogger(__name__)
# Learning waits for a pause in the enrolments, but no longer than its patience.
PAUSE_SECONDS = 0.3
PATIENCE_SECONDS, PATIENCE_WITHOUT_LESSON_SECONDS = 30, 2


@dataclass(frozen=True)
class Study:
    """What a gallery's samples showed under one model."""

    gallery: Gallery  # as it was then
    lesson: Lesson | None = None
    subject_keys: Sequence[int] = ()
    sample_ids: Sequence[str] = ()
    calibration: Calibration | InputError | None = None  # measured again if the gallery had one, or why it was not

    def fits(self, connection: Connection, locked: Gallery) -> bool:
        """False if a setting has changed since, or if a sample that it came from has been erased."""
        left = connection.scalar(select(func.count()).where(samples.c.id.in_(self.sample_ids)))
        same = (locked.learn_site, locked.calibrated_at) == (self.gallery.learn_site, self.gallery.calibrated_at)
        return same and left == len(self.sample_ids)


def chosen_subjects(connection: Connection, gallery: Gallery, among: ColumnElement[bool]) -> list[int]:
    """Of the subjects with a sample that meets `among`, those to learn from."""
    sampled = exists().where(samples.c.subject_key == subjects.c.id, among)
    query = select(subjects.c.id, subjects.c.name).where(subjects.c.gallery_id == gallery.id, sampled)
    rows = connection.execute(query).all()
    return [rows[each].id for each in site_subjects([row.name for row in rows])]


def study(runtime: Runtime, pool: Pool, gallery: Gallery, served: ServedModel) -> Study:
    model, fingerprint = served.model, served.file.fingerprint
    lesson, keys, sample_ids = None, [], []
    if gallery.learn_site and learns_sites(model.recogniser):
        built = exists().where(
            sample_templates.c.sample_id == samples.c.id, sample_templates.c.fingerprint == fingerprint
        )
        with runtime.database.snapshot() as connection:
            keys = chosen_subjects(connection, gallery, built)
            own = samples.c.subject_key.in_(keys)
            sample_ids = list(connection.scalars(select(samples.c.id).where(own)))
            by_subject: dict[int, list[Templates]] = {key: [] for key in keys}
            for key, template in templates_of_samples(connection, runtime.vault, fingerprint, own):
                by_subject[key].append(template)
        if len(keys) >= LEAST_SUBJECTS:
            lesson = _learn(pool, gallery, served, [np.array(each) for each in by_subject.values() if each])
    calibration: Calibration | InputError | None = None
    if gallery.calibrated_at:
        recogniser = model.at(lesson.site if lesson else None).recogniser
        try:
            with runtime.database.read() as connection:
                calibration = measure(connection, runtime.vault, gallery, fingerprint, recogniser)
        except InputError as too_few:
            calibration = too_few
    return Study(gallery, lesson, keys, sample_ids, calibration)


def _learn(pool: Pool, gallery: Gallery, served: ServedModel, by_subject: Sequence[Templates]) -> Lesson:
    """The folds of its check go to the workers, where doors come first."""

    def run_fold(fold: Fold) -> list[Floats]:
        return pool.run(partial(tasks.run_fold, served.file, fold), served.file)

    try:
        with ThreadPoolExecutor(pool.size, "learn") as threads:
            return learn_site(served.model, by_subject, partial(threads.map, run_fold))
    except InputError:  # a worker was lost, so the next attempt may succeed
        raise
    except (ValueError, WorkerFault) as error:  # it would recur and hold up a rebuild, so it counts as a failed check
        log.exception("Gallery %s could not learn its site", gallery.name)
        return Lesson(site=None, findings={"outcome": "error", "error": type(error).__name__})


def apply_study(runtime: Runtime, connection: Connection, locked: Gallery, done: Study) -> None:
    """`locked` has the model that was studied."""
    replace_lesson(runtime, connection, locked, done.lesson, done.subject_keys)
    new_model = locked.fingerprint != done.gallery.fingerprint
    if isinstance(done.calibration, Calibration):
        set_calibration(connection, locked, done.calibration)
        outcome, details = "renewed", summary(done.calibration)
    elif done.calibration and new_model:  # under the same model, scores keep their scale and the old one can stay
        set_calibration(connection, locked, None)
        outcome, details = "dropped", {"cause": str(done.calibration)}
        log.warning("Gallery %s goes back to its model's calibration. %s", locked.name, done.calibration)
    else:
        return
    runtime.audit.record(
        connection,
        SYSTEM,
        CALIBRATED,
        outcome,
        gallery=locked.name,
        model=locked.model,
        details=details,
        announce=new_model,
    )


class Wait(NamedTuple):
    due: str | None
    since: float
    last_change: float


class Learner:
    def __init__(self, runtime: Runtime, catalogue: Catalogue, pool: Pool) -> None:
        self._runtime, self._catalogue, self._pool = runtime, catalogue, pool
        self._waits: dict[str, Wait] = {}

    def ripe(self, due: Sequence[Gallery]) -> list[Gallery]:
        """Those that have waited long enough, of all the galleries in which learning is due."""
        at, earlier, ripe = monotonic(), self._waits, []
        self._waits = {}
        for gallery in due:
            wait = earlier.get(gallery.id, Wait(gallery.lesson_due, at, at))
            if wait.due != gallery.lesson_due:
                wait = Wait(gallery.lesson_due, wait.since, at)
            patience = PATIENCE_SECONDS if gallery.lesson_id else PATIENCE_WITHOUT_LESSON_SECONDS
            if at - wait.last_change >= PAUSE_SECONDS or at - wait.since >= patience:
                ripe.append(gallery)
            else:
                self._waits[gallery.id] = wait
        return ripe

    def learn(self, name: str) -> None:
        """One attempt, if learning is due. It stays due if the samples have changed meanwhile."""
        with self._runtime.database.read() as connection:
            gallery = find_gallery(connection, name)
        if not gallery.lesson_due or not (served := self._catalogue.find(gallery.model, gallery.fingerprint)):
            return
        done = study(self._runtime, self._pool, gallery, served)
        with self._runtime.database.write() as connection:
            locked = find_gallery(connection, name, lock=True)
            # Another replica may have been first, and with later samples.
            same = all(getattr(locked, each) == getattr(gallery, each) for each in ("id", "fingerprint", "lesson_id"))
            if same and locked.lesson_due and done.fits(connection, locked):
                apply_study(self._runtime, connection, locked, done)
                if locked.lesson_due == gallery.lesson_due:
                    advance(connection, locked, lesson_due=None)
