"""Decisions over HTTP: against the peer, in the tail, with depth frames, under load, and on each database."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.speed.inputs import people_of
from benchmarks.speed.run import Run
from benchmarks.speed.service import Service, serving
from benchmarks.speed.timing import each_ms, in_turn, milliseconds, per_second, resident_megabytes

CLIENTS, ROUNDS = (1, 2, 4, 16), 3
TIMES_THE_PEER = {"sqlite": 20, "postgres": 15}


def door(run: Run) -> None:
    peer_ms = _peer_ms(run.plan.peer, run.plan.manifest) if run.plan.peer else None
    if peer_ms:
        run.report.row("Decisions", {"Work": "the peer's verification", "Database": "", "Median, ms": peer_ms})
    for database in run.plan.databases:
        with serving(database, run.people) as service:
            _latency(run, service, database, peer_ms)
            _throughput(run, service, database)
            megabytes = resident_megabytes(service.server)
            service.server.stop()
            seconds = milliseconds(service.server.start) / 1000
            run.report.row("A small service", {"Database": database, "Ready, s": seconds, "Memory, MB": megabytes})
            run.report.target(f"Ready after a restart, s ({database})", seconds, "at most", 5)


def _peer_ms(script: Path, manifest: Path) -> float:
    printed = subprocess.run([sys.executable, script, manifest], capture_output=True, text=True, check=True).stdout
    return float(printed.splitlines()[-1].split()[0])


def _latency(run: Run, service: Service, database: str, peer_ms: float | None) -> None:
    report, works = run.report, {"verify": service.verifications, "identify": service.identifications()}
    if run.plan.depth:
        works["verify a depth frame"] = service.enrolled(people_of(run.plan.depth, run.plan.people), "depth")
    medians, tails = {}, {}
    for work, calls in works.items():
        matched = 100 * float(np.mean([call()["match"] for call in calls]))
        times = each_ms(in_turn(calls, run.plan.requests if work == "verify" else len(calls)))
        medians[work], tails[work] = np.percentile(times, [50, 99])
        figures = {"Median, ms": medians[work], "99th percentile, ms": tails[work], "Requests": len(times)}
        report.row("Decisions", {"Work": work, "Database": database, **figures, "Matched, %": matched})
    verify = medians["verify"]
    if peer_ms:
        ratio = peer_ms / verify
        report.target(f"Verify: times as fast as the peer ({database})", ratio, "at least", TIMES_THE_PEER[database])
    report.target(f"Verify: 99th percentile over median ({database})", tails["verify"] / verify, "at most", 3)
    if run.plan.depth:
        ratio = medians["verify a depth frame"] / verify
        report.target(f"A depth frame, in verifications ({database})", ratio, "at most", 1.3)


def _throughput(run: Run, service: Service, database: str) -> None:
    calls = in_turn(service.verifications, run.plan.requests // 3)
    rounds = [[per_second(calls, clients) for clients in CLIENTS] for _ in range(ROUNDS)]
    rates = dict(zip(CLIENTS, np.median(rounds, axis=0), strict=True))
    run.report.row("Verifications a second", {"Database": database} | {f"{n} at once": rates[n] for n in CLIENTS})
    gain = rates[CLIENTS[-1]] / rates[1]
    run.report.target(f"{CLIENTS[-1]} clients: times the throughput of one ({database})", gain, "at least", 1.6)
