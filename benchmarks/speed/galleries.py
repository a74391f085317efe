"""Large galleries, filled with templates drawn from the model's own distribution. They have no surfaces."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, takewhile

import numpy as np

from benchmarks.speed.inputs import upload_of
from benchmarks.speed.report import Cell
from benchmarks.speed.run import Run
from benchmarks.speed.service import Service, serving
from benchmarks.speed.timing import each_ms, in_turn, milliseconds, resident_megabytes
from harness.bulk import fill_gallery
from nasion.app.galleries.catalogue import Catalogue
from nasion.app.galleries.index import View, Views
from nasion.app.runtime.runtime import Runtime, open_runtime
from nasion.app.settings import Settings
from nasion.core.base.arrays import Floats
from nasion.core.lab.parallel import Workers
from nasion.core.matching.encoded import Encoded
from nasion.core.matching.recogniser import Templates

MILLION = 1_000_000
DRAWN_AT_ONCE, SCORED_AT_ONCE = 50_000, 512
NEWCOMERS, REQUESTS = 20, 150


def galleries(run: Run) -> None:
    """Every size on every database. A search does not depend on the database, so only the first one's is checked."""
    for database in run.plan.databases:
        with serving(database, run.people[:-1]) as service, open_runtime(Settings(**service.server.settings)) as own:
            verify_ms, crowd = service.verification_ms(), Crowd(own, run.plan.searches)
            for size in sorted(run.plan.subjects):
                service.server.stop()
                crowd.grow_to(size)
                _served(run, service, database, size, verify_ms)
                if database == run.plan.databases[0]:
                    _searched(run, crowd)


class Crowd:
    """The drawn subjects of the default gallery, and the search matrix that a server has of it."""

    def __init__(self, runtime: Runtime, searches: int) -> None:
        self._runtime, self._rng = runtime, np.random.default_rng(0)
        self._views = Views(runtime.vault, Catalogue(runtime.settings.data_dir))
        self._model = self.view().model
        assert isinstance(self._model.recogniser, Encoded)
        self.recogniser, self.size = self._model.recogniser, 0
        self.mates, self.probes = self.recogniser.draw(searches, 2, self._rng).transpose(1, 0, 2)
        self.strangers = self.recogniser.draw(searches, 1, self._rng)[:, 0]
        self._add(self.mates)

    def view(self) -> View:
        with self._runtime.database.read() as connection:
            return self._views.current(connection, "default")

    def grow_to(self, size: int) -> None:
        while self.size < size:
            self._add(self.recogniser.draw(min(DRAWN_AT_ONCE, size - self.size), 1, self._rng)[:, 0])

    def _add(self, templates: Templates) -> None:
        ids = [f"drawn-{number:07d}" for number in range(self.size, self.size + len(templates))]
        fill_gallery(self._runtime, "default", self._model.fingerprint, ids, templates)
        self.size += len(templates)


def _served(run: Run, service: Service, database: str, size: int, small_verify_ms: float) -> None:
    ready = milliseconds(service.server.start) / 1000
    service.connect()
    verify = service.verification_ms()
    identify = float(np.median(each_ms(in_turn(service.identifications(), REQUESTS))))
    newcomer = run.people[-1]
    changes = [
        service.scan("enroll", upload_of(newcomer.gallery), subject_id=newcomer.subject),
        service.call("DELETE", f"galleries/default/subjects/{newcomer.subject}"),
    ] * NEWCOMERS
    enrol, delete = np.median(each_ms(changes).reshape(-1, 2), axis=0)
    finished = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        changing = thread.submit(each_ms, changes)
        changing.add_done_callback(lambda _: finished.set())
        meanwhile = each_ms(takewhile(lambda _: not finished.is_set(), cycle(service.verifications)))
        changing.result()
    megabytes = resident_megabytes(service.server)

    row: dict[str, Cell] = {"Subjects": size, "Database": database, "Verify, ms": verify, "Identify, ms": identify}
    row |= {"Enrol, ms": enrol, "Delete, ms": delete, "Slowest verify meanwhile, ms": meanwhile.max()}
    run.report.row("Large galleries", row | {"Memory, MB": megabytes, "Ready, s": ready})
    among, target = f"among {size:,} ({database})", run.report.target
    unit = min(verify, small_verify_ms)
    target(f"Identify {among}, in verifications", identify / unit, "at most", 2 if size > MILLION / 10 else 1.5)
    if size >= MILLION:
        target(f"Enrol {among}, over a search plus a verification", enrol / (identify + unit), "at most", 1)
        target(f"Delete {among}, over a search plus a verification", delete / (identify + unit), "at most", 1)
        target(f"Memory of all processes {among}, GB", megabytes / 1000, "at most", 2)
        target(f"Ready after a restart {among}, s", ready, "at most", 60)


def _searched(run: Run, crowd: Crowd) -> None:
    """With the service's own matrix and threshold, but in Python: a drawn probe has no scan to upload."""
    view = crowd.view()
    matrix, threshold, workers = view.index.matrix, view.thresholds.identify, Workers()
    genuine, strangers = (
        np.array(workers.map_in_threads("", lambda probe: view.index.search(probe, 1)[0].score, list(probes)))
        for probes in (crowd.probes, crowd.strangers)
    )
    everyone = matrix.sample(len(matrix))
    best = np.max(
        workers.map_in_threads(
            "",
            partial(_best_scores, crowd),
            np.array_split(everyone, len(everyone) // (64 * SCORED_AT_ONCE) + 1),
        ),
        axis=0,
    )
    own = crowd.recogniser.score(crowd.probes, crowd.mates).diagonal()
    # No two rows score alike, so an equal score is the same candidate, and exactly scored.
    agreement = 100 * float(np.mean(genuine == best))
    run.report.row(
        "Searches with drawn probes",
        {
            "Subjects": crowd.size,
            "Searches of each kind": len(genuine),
            "Threshold": threshold.value,
            "FPIR, %": 100 * float(np.mean(strangers >= threshold.value)),
            "FNIR, %": 100 * float(np.mean((genuine != own) | (genuine < threshold.value))),
            "FNIR of exact search, %": 100 * float(np.mean((best != own) | (best < threshold.value))),
            "Same best as exact search, %": agreement,
        },
    )
    run.report.target(
        f"Same best candidate and score as exact search among {crowd.size:,}, %", agreement, "at least", 99.9
    )


def _best_scores(crowd: Crowd, references: Templates) -> Floats:
    parts = np.array_split(references, len(references) // SCORED_AT_ONCE + 1)
    return np.asarray(np.max([crowd.recogniser.score(crowd.probes, part).max(axis=1) for part in parts], axis=0))
