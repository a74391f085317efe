"""Work on every sample of a gallery, at two sizes: import, export, a change of model, and learning the site."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from time import sleep

import numpy as np
import psutil

from benchmarks.speed.inputs import people_of
from benchmarks.speed.run import Run
from benchmarks.speed.service import Service, serving
from benchmarks.speed.timing import Call, milliseconds
from nasion.app.crypto.envelope import decrypted, encrypted, new_passphrase, split_lines
from nasion.core.matching.site_learning import MOST_SUBJECTS

SIZES = 1000, 4000  # subjects, with one sample each
DOOR_PAUSE_SECONDS = 0.1
GALLERY = "/v1/galleries/crowd"


def whole_galleries(run: Run) -> None:
    for database in run.plan.databases:
        with serving(database, run.people) as service:
            crowd = Crowd(service, run.plan.manifest)
            work: dict[str, list[dict[str, float]]] = {}
            for size in SIZES:
                crowd.write_file(size)
                for name, cells in crowd.timed(size).items():
                    run.report.row("Whole galleries", {"Work": name, "Database": database, "Samples": size, **cells})
                    work.setdefault(name, []).append(cells)
            for name, (small, large) in work.items():
                growth = large["Seconds"] / small["Seconds"] / (SIZES[1] / SIZES[0])
                run.report.target(f"{name} ({database}): time a sample, large over small", growth, "at most", 1.2)
            for name in ("Change of model", "Learning the site"):
                run.report.target(f"{name} ({database}): cores busy", work[name][1]["Cores busy"], "at least", 1.6)


class Crowd:
    """As many different people as a site is learned from, repeated under other ids."""

    def __init__(self, service: Service, manifest: Path) -> None:
        self._service, self._admin = service, service.server.admin
        self._passphrase, self._file = new_passphrase(), service.server.folder / "crowd.gallery"
        self._headers = {"Passphrase": self._passphrase}
        service.enrolled(people_of(manifest, MOST_SUBJECTS), "seed", learn_site=False)
        file = self._admin.post("/v1/galleries/seed/export", headers=self._headers).raise_for_status().content
        self._gallery, *records, _ = map(json.loads, split_lines(decrypted([file], self._passphrase)))
        self._people = list(zip(records[::2], records[1::2], strict=True))

    def write_file(self, size: int) -> None:
        records = [self._gallery | {"name": "crowd", "learn_site": True}]
        for number, (subject, sample) in enumerate(islice(cycle(self._people), size)):
            records += [subject | {"name": f"subject-{number}"}, sample]
        records.append({"kind": "totals", "subjects": size, "samples": size})
        with self._file.open("wb") as file:
            file.writelines(encrypted((json.dumps(each).encode() + b"\n" for each in records), self._passphrase))

    def timed(self, size: int) -> dict[str, dict[str, float]]:
        """Once alone, and once while a door is used."""
        found: dict[str, dict[str, float]] = {}
        for measure in (partial(_alone, self._service, size), partial(_beside_a_door, self._service)):
            for name, work in self._steps():
                found[name] = found.get(name, {}) | measure(work)
        return found

    def _steps(self) -> Iterator[tuple[str, Call]]:
        yield "Import", self._import
        yield "Export", self._export
        self._change(learn_site=False)
        yield "Learning the site", partial(self._change, learn_site=True)
        self._admin.delete(GALLERY).raise_for_status()
        self._import(model="patches")
        yield "Change of model", partial(self._change, model="fusion")
        self._admin.delete(GALLERY).raise_for_status()

    def _import(self, **choices: str) -> None:
        with self._file.open("rb") as file:
            reply = self._admin.post("/v1/galleries/import", content=file, headers=self._headers, params=choices)
        reply.raise_for_status()

    def _export(self) -> None:
        with self._admin.stream("POST", f"{GALLERY}/export", headers=self._headers) as reply:
            for _ in reply.raise_for_status().iter_raw():
                continue

    def _change(self, **settings: object) -> None:
        gallery = self._admin.patch(GALLERY, json=settings).raise_for_status().json()
        while gallery["rebuild"]:
            sleep(0.1)
            gallery = self._admin.get(GALLERY).raise_for_status().json()


def _alone(service: Service, size: int, work: Call) -> dict[str, float]:
    """The CPU time is the server's and its workers', without PostgreSQL's."""
    server = psutil.Process(service.server.process.pid)

    def cpu_seconds() -> float:
        return float(sum(sum(each.cpu_times()[:2]) for each in (server, *server.children())))

    before = cpu_seconds()
    seconds = milliseconds(work) / 1000
    used = cpu_seconds() - before
    cells = {"Seconds": seconds, "CPU a sample, ms": 1000 * used / size, "Cores busy": used / seconds}
    return cells | {"Server's memory, MB": server.memory_info().rss / 1e6}


def _beside_a_door(service: Service, work: Call) -> dict[str, float]:
    service.connect()
    doors, times = cycle(service.verifications), list[float]()
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        while not times or not working.done():
            sleep(DOOR_PAUSE_SECONDS)
            times.append(milliseconds(next(doors)))
        working.result()
    return {"Verify meanwhile, ms": float(np.median(times)), "The slowest, ms": max(times)}
