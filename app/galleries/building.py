"""Makes subjects' templates under a model from their stored surfaces, on all workers at once."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from math import inf
from time import monotonic
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, exists, func, select, true

from nasion.app.base.problem import unavailable
from nasion.app.db.pacing import write_in_steps
from nasion.app.galleries.catalogue import ServedModel
from nasion.app.galleries.remaking import (
    Job,
    Remade,
    failures,
    in_jobs,
    record_rebuilt,
    remake_stored,
    run_ahead,
    store_templates,
)
from nasion.app.galleries.store import Gallery, locked_in_same_pass
from nasion.app.galleries.tables import samples, subjects
from nasion.app.galleries.templates import of_subject
from nasion.app.runtime.runtime import Runtime
from nasion.app.workers.pool import Pool

SUBJECTS_PER_WORKER = 24
STORED_AT_ONCE = 16


class Unbuilt(NamedTuple):
    id: int
    version: int
    name: str


Batch = dict[Unbuilt, dict[str, int]]  # the sizes of each subject's surfaces, by sample


class Builder:
    """One process's share in one pass of a gallery. Any other may do the same work, and the first to store it wins."""

    def __init__(self, runtime: Runtime, pool: Pool, gallery: Gallery, served: ServedModel) -> None:
        self._runtime, self._pool, self._gallery, self._served = runtime, pool, gallery, served
        # Subjects go by their versions here, so one that changes is taken up again.
        self._reached = 0
        self._failed: frozenset[int] = frozenset()

    def any_unbuilt(self, connection: Connection) -> bool:
        return bool(self._next(connection, self._reached, true()))

    def build(self, which: ColumnElement[bool]) -> None:
        """Until none of these subjects is left, or the pass is over."""
        while self._build(self._batches(which, inf)):
            continue

    def carry_on(self, deadline: float) -> bool:
        """With one batch at least. False if no subject was left, or if the pass is over."""
        if (reached := self._build(self._batches(true(), deadline))) is None:
            return False
        self._reached = reached
        self._failed = frozenset(version for version in self._failed if version > reached)
        return True

    def _unbuilt(self) -> Select[int, int, str]:
        """Subjects with samples but no template under this model."""
        return select(subjects.c.id, subjects.c.version, subjects.c.name).where(
            subjects.c.version.not_in(self._failed),
            exists().where(samples.c.subject_key == subjects.c.id),
            ~exists().where(of_subject(self._served.file.fingerprint)),
        )

    def _next(self, connection: Connection, after: int, which: ColumnElement[bool]) -> list[Unbuilt]:
        query = self._unbuilt().where(subjects.c.gallery_id == self._gallery.id, subjects.c.version > after, which)
        query = query.order_by(subjects.c.version).limit(SUBJECTS_PER_WORKER * self._pool.size)
        return [Unbuilt(*row) for row in connection.execute(query)]

    def _batches(self, which: ColumnElement[bool], deadline: float) -> Iterator[Batch]:
        after = self._reached
        while True:
            with self._runtime.database.read() as connection:
                if not (found := self._next(connection, after, which)):
                    return
                sizes: dict[int, dict[str, int]] = {subject.id: {} for subject in found}
                query = select(samples.c.subject_key, samples.c.id, func.length(samples.c.surface))
                for key, sample_id, size in connection.execute(query.where(samples.c.subject_key.in_(sizes))):
                    sizes[key][sample_id] = size
            yield {subject: sizes[subject.id] for subject in found}
            if monotonic() > deadline:
                return
            after = found[-1].version

    def _jobs(self, batch: Batch) -> list[Job]:
        jobs = in_jobs({sample_id: size for sizes in batch.values() for sample_id, size in sizes.items()})
        return [partial(remake_stored, self._runtime, self._pool, self._served, job) for job in jobs]

    def _build(self, batches: Iterator[Batch]) -> int | None:
        """The last version in these batches. None if there were none, or if the pass is over."""
        reached = None
        with closing(run_ahead(self._pool, batches, self._jobs)) as finished:
            for batch, remade in finished:
                if not self._store_in_steps(batch, remade):
                    return None
                reached = max(subject.version for subject in batch)
        return reached

    def _store_in_steps(self, batch: Batch, remade: Remade) -> bool:
        """False if the pass is over."""
        left, failed = list(batch), set[int]()

        def store_a_few(connection: Connection) -> bool:
            if not locked_in_same_pass(connection, self._gallery):
                return False
            few, left[:] = left[:STORED_AT_ONCE], left[STORED_AT_ONCE:]
            rows = connection.execute(self._unbuilt().where(subjects.c.id.in_([subject.id for subject in few])))
            unchanged = {Unbuilt(*row) for row in rows}.intersection(few)
            own = {subject: {sample_id: remade[sample_id] for sample_id in batch[subject]} for subject in unchanged}
            failed.update(self._store(connection, own))
            return bool(left)

        if not write_in_steps(self._runtime.database, self._runtime.scheduler.stopping, store_a_few):
            raise unavailable("This replica is shutting down. Try again.")  # or these would pass for built
        self._failed |= failed
        return not left

    def _store(self, connection: Connection, remade: dict[Unbuilt, Remade]) -> set[int]:
        """Returns the versions of the subjects that got no template."""
        runtime, served = self._runtime, self._served
        together = {sample_id: outcome for own in remade.values() for sample_id, outcome in own.items()}
        built = store_templates(runtime, connection, served, [subject.id for subject in remade], together)
        for subject, own in remade.items():
            if failures(own):
                record_rebuilt(runtime, connection, self._gallery.name, subject.name, served, own, subject.id in built)
        return {subject.version for subject in remade if subject.id not in built}
