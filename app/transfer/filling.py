"""Stores a file's subjects and samples in a hidden gallery, while the workers make their templates."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from nasion.app.base.clock import new_id
from nasion.app.base.problem import unavailable
from nasion.app.db.pacing import write_in_steps
from nasion.app.galleries.catalogue import ServedModel
from nasion.app.galleries.remaking import Job, Remade, failures, in_jobs, remake, run_ahead, store_templates
from nasion.app.galleries.store import Gallery, advance
from nasion.app.galleries.subjects import replace_credentials, search_text
from nasion.app.galleries.tables import samples, subject_templates, subjects
from nasion.app.recognition.enrolment import MAX_SAMPLES
from nasion.app.runtime.runtime import Runtime
from nasion.app.transfer.records import SampleRecord, SubjectRecord, malformed
from nasion.app.transfer.staging import lock_staged
from nasion.app.transfer.surfaces import check_and_remake
from nasion.app.workers.pool import Pool
from nasion.core.base.errors import InputError

STEP_RECORDS, STEP_BYTES = 32, 500_000
STEPS_PER_BATCH = 4


@dataclass
class Step:
    """What is stored at once. Its first samples may be those of the last subject of the step before."""

    subjects: list[SubjectRecord] = field(default_factory=list)
    samples: dict[str, tuple[str, SampleRecord]] = field(default_factory=dict)  # by new id, with their subjects' names

    def surfaces(self) -> dict[str, bytes]:
        return {sample_id: sample.surface for sample_id, (_, sample) in self.samples.items()}

    def is_full(self) -> bool:
        size = sum(map(len, self.surfaces().values()))
        return size >= STEP_BYTES or len(self.subjects) + len(self.samples) >= STEP_RECORDS


class Filling:
    def __init__(self, runtime: Runtime, pool: Pool, served: ServedModel, gallery_id: str) -> None:
        self._runtime, self._pool, self._served, self._gallery_id = runtime, pool, served, gallery_id
        self._last_subject: dict[str, int] = {}  # its key, by its name
        self.samples = self.unusable_samples = 0
        self.has_grey = False

    def fill(self, records: Iterable[SubjectRecord | SampleRecord]) -> None:
        steps = self._steps(records)
        batches = iter(lambda: list(islice(steps, STEPS_PER_BATCH)), [])
        with closing(run_ahead(self._pool, batches, self._jobs)) as finished:
            for batch, remade in finished:
                self.samples += len(remade)
                self.unusable_samples += len(failures(remade))
                store = partial(self._store_next, batch, remade)
                if not write_in_steps(self._runtime.database, self._runtime.scheduler.stopping, store):
                    raise unavailable("This replica is shutting down. Try again.")

    def _steps(self, records: Iterable[SubjectRecord | SampleRecord]) -> Iterator[Step]:
        step, owner, held, sample_id = Step(), None, 0, None
        for record in records:
            if isinstance(record, SubjectRecord):
                owner, held = record.name, 0
                step.subjects.append(record)
            elif owner is None or (held := held + 1) > MAX_SAMPLES:
                raise malformed(f"a sample has no subject, or a subject has more than {MAX_SAMPLES}")
            else:
                self._note_texture(record)
                step.samples[sample_id := new_id(after=sample_id)] = owner, record
            if step.is_full():
                yield step
                step = Step()
        yield step

    def _note_texture(self, sample: SampleRecord) -> None:
        self.has_grey |= sample.has_grey
        if self._served.model.recogniser.uses_texture and not sample.has_grey:
            raise InputError(f"The model {self._served.name} uses texture, which these samples lack. Choose another.")

    def _jobs(self, batch: Sequence[Step]) -> Iterator[Job]:
        surfaces = {sample_id: surface for step in batch for sample_id, surface in step.surfaces().items()}
        for job in in_jobs({sample_id: len(surface) for sample_id, surface in surfaces.items()}):
            own = {sample_id: surfaces[sample_id] for sample_id in job}
            yield partial(remake, self._pool, self._served, own, check_and_remake)

    def _store_next(self, left: list[Step], remade: Remade, connection: Connection) -> bool:
        step, locked, keys = left.pop(0), lock_staged(connection, self._gallery_id), self._last_subject
        if step.subjects:
            keys = keys | self._add_subjects(connection, locked, step.subjects)
            self._last_subject = {step.subjects[-1].name: keys[step.subjects[-1].name]}
        if step.samples:
            self._add_samples(connection, step, keys, remade)
        return bool(left)

    def _add_subjects(self, connection: Connection, locked: Gallery, new: Sequence[SubjectRecord]) -> dict[str, int]:
        """Returns their keys by their names."""
        rows = [subject.model_dump() for subject in new]
        for row, version in zip(rows, advance(connection, locked, len(new), len(new)), strict=True):
            row |= {"gallery_id": locked.id, "version": version, "search_text": search_text(row)}
        try:
            added = connection.execute(subjects.insert().returning(subjects.c.name, subjects.c.id), rows)
            keys = {row.name: row.id for row in added}
            replace_credentials(self._runtime, connection, locked, {keys[each.name]: each.credentials for each in new})
        except IntegrityError:
            raise malformed("two subjects have the same id or the same credential") from None
        return keys

    def _add_samples(self, connection: Connection, step: Step, keys: dict[str, int], remade: Remade) -> None:
        seal, rows = self._runtime.vault.sealer(connection), []
        for sample_id, (owner, sample) in step.samples.items():
            sealed = seal(samples.c.surface, sample.surface, sample_id, keys[owner])
            rows.append(sample.model_dump() | {"id": sample_id, "subject_key": keys[owner], "surface": sealed})
        connection.execute(samples.insert(), rows)
        owners = list({keys[owner] for owner, _ in step.samples.values()})
        # A subject whose samples began in the step before is merged again.
        connection.execute(subject_templates.delete().where(subject_templates.c.subject_key.in_(owners)))
        own = {sample_id: remade[sample_id] for sample_id in step.samples}
        store_templates(self._runtime, connection, self._served, owners, own)
