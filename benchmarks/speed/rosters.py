"""Staff lists, synced while a door goes on verifying."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, product, takewhile

from benchmarks.speed.report import Cell
from benchmarks.speed.run import Run
from benchmarks.speed.service import Service, serving
from benchmarks.speed.timing import each_ms, milliseconds
from harness.workbooks import workbook

SIZES = (100, 10_000)
HEADER = ("subject", "display_name", "credentials", "valid_from", "valid_until", "active", "groups")
MOST_SECONDS = 10


def rosters(run: Run) -> None:
    for database in run.plan.databases:
        with serving(database, run.people[:2]) as service:
            for size, kind in product(SIZES, ("CSV", "XLSX")):
                _weeks(run, service, {"Rows": size, "Format": kind, "Database": database})


def _weeks(run: Run, service: Service, about: dict[str, Cell]) -> None:
    size, kind = int(about["Rows"]), str(about["Format"])
    service.server.admin.post("/v1/galleries", json={"name": (gallery := f"{kind}-{size}")}).raise_for_status()
    first, passed_on = (_sheet(size, kind, shift) for shift in (0, 1))
    steps = {"All new": (first, "created"), "Same": (first, "unchanged"), "All cards move": (passed_on, "updated")}
    row, slowest = dict(about), 0.0
    for step, (sheet, outcome) in steps.items():
        ms, door_ms = _beside_a_door(service, partial(_sync, service, gallery, sheet, outcome, size))
        row[f"{step}, s"], slowest = ms / 1000, max(slowest, door_ms)
    run.report.row("Rosters", row | {"Slowest verify meanwhile, ms": slowest})
    if size == max(SIZES):
        work = f"Sync {size:,} new rows of {kind} ({about['Database']}), s"
        run.report.target(work, float(row["All new, s"]), "at most", MOST_SECONDS)


def _sheet(size: int, kind: str, shift: int) -> bytes:
    rows = [
        (f"s{at:06}", f"Person {at}", f"{(at + shift) % size:08}", "2020-01-15", "31.12.2099", "yes", f"floor {at % 9}")
        for at in range(size)
    ]
    return workbook(Staff=[HEADER, *rows]) if kind == "XLSX" else "\n".join(map(",".join, [HEADER, *rows])).encode()


def _sync(service: Service, gallery: str, sheet: bytes, outcome: str, size: int) -> None:
    reply = service.server.admin.post(f"/v1/galleries/{gallery}/roster", files={"sheet": sheet})
    assert reply.raise_for_status().json()[outcome] == size


def _beside_a_door(service: Service, call: partial[None]) -> tuple[float, float]:
    """The call's milliseconds, and those of the slowest verification meanwhile."""
    service.connect()
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(milliseconds, call)
        meanwhile = each_ms(takewhile(lambda _: not working.done(), cycle(service.verifications)))
        return working.result(), float(meanwhile.max(initial=0))
