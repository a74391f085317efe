"""Templates from stored surfaces, as a change of model, the mending of damage and an import all need them."""

import logging
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from typing import TypeVar

from sqlalchemy import Connection, select

from nasion.app.base.caller import SYSTEM
from nasion.app.crypto.vault import Damaged
from nasion.app.galleries.catalogue import ServedModel
from nasion.app.galleries.tables import sample_templates, samples
from nasion.app.galleries.templates import merge_samples, template_row
from nasion.app.runtime.runtime import Runtime
from nasion.app.workers import tasks
from nasion.app.workers.lanes import Lane, current_lane
from nasion.app.workers.pool import Pool
from nasion.core.base.errors import InputError
from nasion.core.matching.recogniser import Templates

log = logging.getLogger(__name__)
JOB_BYTES = 100_000  # of surfaces, about three frames: a door's scan may have to wait for one job
Batch = TypeVar("Batch")
Outcome = Templates | InputError  # a sample's template, or why it has none
Remade = dict[str, Outcome]  # by sample
Job = Callable[[], Remade]
Task = Callable[[tasks.ModelFile, Sequence[bytes]], list[Outcome]]


def remake(pool: Pool, served: ServedModel, surfaces: Mapping[str, bytes], task: Task = tasks.remake) -> Remade:
    """One job, for one worker."""
    current_lane.set(Lane.BULK if sum(map(len, surfaces.values())) > 3 * JOB_BYTES else Lane.BRIEF)
    outcomes = pool.run(partial(task, served.file, list(surfaces.values())), served.file)
    return dict(zip(surfaces, outcomes, strict=True))


def remake_stored(runtime: Runtime, pool: Pool, served: ServedModel, sample_ids: Sequence[str]) -> Remade:
    """Leaves out a sample that has been erased meanwhile."""
    with runtime.database.read() as connection:
        query = select(*samples.c["id", "subject_key", "surface"]).where(samples.c.id.in_(sample_ids))
        rows = connection.execute(query).all()
    surfaces = {}
    for sample_id, key, sealed in rows:
        with suppress(Damaged):
            surfaces[sample_id] = runtime.vault.open(samples.c.surface, sealed, sample_id, key)
    damaged = InputError("The stored surface is damaged: it does not decrypt.")
    return {row.id: damaged for row in rows} | remake(pool, served, surfaces)


def in_jobs(sizes: Mapping[str, int]) -> list[list[str]]:
    """Splits samples by the sizes of their surfaces."""
    jobs, total = defaultdict(list), 0
    for sample_id, size in sizes.items():
        jobs[total // JOB_BYTES].append(sample_id)
        total += size
    return list(jobs.values())


def run_ahead(
    pool: Pool, batches: Iterable[Batch], jobs_of: Callable[[Batch], Iterable[Job]]
) -> Generator[tuple[Batch, Remade]]:
    """Runs each batch's jobs on all workers. They are at the next batch while the caller stores this one."""
    threads = ThreadPoolExecutor(pool.size, "remake")
    try:
        started = ((batch, [threads.submit(job) for job in jobs_of(batch)]) for batch in batches)
        for due, _ in pairwise(chain(started, [None])):
            assert due
            batch, jobs = due
            yield batch, {sample_id: outcome for job in jobs for sample_id, outcome in job.result().items()}
    finally:
        threads.shutdown(cancel_futures=True)


def store_templates(
    runtime: Runtime, connection: Connection, served: ServedModel, subject_keys: Sequence[int], remade: Remade
) -> set[int]:
    """Of these subjects' samples, and the subjects' own, which they must lack. Returns those who now have one."""
    seal, fingerprint = runtime.vault.sealer(connection), served.file.fingerprint
    if rows := [
        template_row(seal, sample_templates, sample_id, fingerprint, outcome)
        for sample_id, outcome in remade.items()
        if not isinstance(outcome, InputError)
    ]:
        connection.execute(runtime.database.insert(sample_templates).on_conflict_do_nothing(), rows)
    return merge_samples(connection, runtime.vault, seal, subject_keys, served.model)


def record_rebuilt(
    runtime: Runtime,
    connection: Connection,
    gallery: str,
    subject_id: str,
    served: ServedModel,
    remade: Remade,
    enrolled: bool,
    **details: str,
) -> None:
    """Logs and audits why some of a subject's samples, if any, got no template."""
    causes = failures(remade)
    for sample_id, cause in causes.items():
        log.warning("Gallery %s: sample %s cannot be rebuilt. %s", gallery, sample_id, cause)
    runtime.audit.record(
        connection,
        SYSTEM,
        "subject.rebuilt",
        "failed" if not enrolled else "partly_failed" if causes else "ok",
        gallery=gallery,
        subject_id=subject_id,
        model=served.name,
        details={**details, "causes": causes},
    )


def failures(remade: Remade) -> dict[str, str]:
    return {sample_id: str(outcome) for sample_id, outcome in remade.items() if isinstance(outcome, InputError)}
