"""The other routes, the commands, and the Python functions."""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.speed.inputs import upload_of
from benchmarks.speed.run import Run
from benchmarks.speed.service import Refused, serving
from benchmarks.speed.timing import Call, each_ms, median_ms, milliseconds
from harness.servers import Server
from nasion.core import library
from nasion.core.lab.parallel import available_cores
from nasion.core.lab.simulation.scan_files import write_manifest
from nasion.core.matching.model import load_model
from nasion.core.scans.read import read_file
from nasion.core.sheets.manifest import Entry, read_manifest

COMMAND_REPEATS, PAIRS = 3, 7
SHARES_OF_PEOPLE = (0.5, 1.0)


def routes(run: Run) -> None:
    person, rows = run.people[0], dict[str, dict[str, float]]()
    upload, gallery = upload_of(person.gallery), "galleries/default"
    subject = f"{gallery}/subjects/{person.subject}"
    for database in run.plan.databases:
        with serving(database, run.people) as service:
            for each in run.people:  # calibration needs second samples
                service.enrol(upload_of(each.probes[0]), each.subject)
            names = [f"newcomer-{number}" for number in range(20)]
            calls: dict[str, list[Call]] = {
                "enrol": [service.scan("enroll", upload, subject_id=name, force="true") for name in names],
                "delete a subject": [service.call("DELETE", f"{gallery}/subjects/{name}") for name in names],
                "compare": [service.scan("compare", upload)] * 20,
                "inspect": [service.scan("inspect", upload)] * 20,
                "list subjects": [service.call("GET", f"{gallery}/subjects")] * 20,
                "show a subject": [service.call("GET", subject)] * 20,
                "change a subject": [service.call("PATCH", subject, display_name=name) for name in names],
                "export a subject": [partial(_download, service.server, f"{subject}/export")] * 5,
                "calibrate a gallery": [service.call("POST", f"{gallery}/calibration")] * 3,
                "make a gallery": [service.call("POST", "galleries", name=name) for name in names],
                "make a key": [service.call("POST", "keys", name=name, role="door") for name in names],
                "list attempts": [service.call("GET", f"{gallery}/attempts")] * 20,
                "list who struggles": [service.call("GET", f"{gallery}/struggling")] * 20,
                "list the audit log": [service.call("GET", "audit")] * 20,
                "export the audit log": [partial(_download, service.server, "audit/export")] * 5,
            }
            for work, repeats in calls.items():
                rows.setdefault(work, {})[f"{database}, ms"] = float(np.median(each_ms(repeats)))
    for work, times in rows.items():
        run.report.row("Other routes", {"Work": work, **times})


def commands(run: Run) -> None:
    person, server = run.people[0], run.service.server
    one, other, numbers = person.gallery.path, person.probes[0].path, count()
    command = partial(_command, server)
    calls: dict[str, Call] = {
        "--help": partial(command, "--help"),
        "verify": partial(command, "verify", one, "--subject", person.subject),
        "identify": partial(command, "identify", one),
        "enroll": partial(command, "enroll", other, "--subject", person.subject, "--force"),
        "subjects list": partial(command, "subjects", "list"),
        "backup": lambda: command("backup", server.folder / f"{next(numbers)}.backup"),
        "compare": partial(command, "compare", one, one),
        "inspect": partial(command, "inspect", one),
    }
    for name, call in calls.items():
        median = float(np.median(each_ms([call] * COMMAND_REPEATS)))
        run.report.row("Commands and functions", {"Call": f"`nasion {name}`", "Median, ms": median})
    form = f"data=dict(subject_id={person.subject!r}), files=dict(scan=open({str(one)!r}, 'rb'))"
    requests = {
        "verify": f"post('/v1/verify', {form})",
        "subjects list": "get('/v1/galleries/default/subjects')",
    }
    for name, request in requests.items():
        bare = partial(_bare_request, server, request)
        times = each_ms([calls[name], bare] * PAIRS).reshape(PAIRS, 2)
        ratio = float(np.median(times[:, 0] / times[:, 1]))
        run.report.target(f"`nasion {name}`, in processes that only make the request", ratio, "at most", 1.5)


def _bare_request(server: Server, request: str) -> None:
    headers = "dict(Authorization='Bearer ' + os.environ['NASION_ADMIN_KEY'])"
    client = f"httpx2.Client(base_url=sys.argv[1], headers={headers})"
    program = f"import os, sys, httpx2; {client}.{request}.raise_for_status().json()"
    subprocess.run([sys.executable, "-c", program, server.url], env=server.environment(), check=True)


def functions(run: Run) -> None:
    model, person = load_model("fusion"), run.people[0]
    one, other = person.gallery.path, person.probes[0].path
    template = library.template(one, model=model)
    calls: dict[str, Call] = {
        "template(path)": partial(library.template, one),
        "template(path, model=loaded)": partial(library.template, one, model=model),
        "template(array, model=loaded)": partial(library.template, read_file(one).points, model=model),
        "compare(path, path)": partial(library.compare, one, other),
        "compare(template, template, model=loaded)": partial(library.compare, template, template, model=model),
        "landmarks(path)": partial(library.landmarks, one),
    }
    for name, call in calls.items():
        run.report.row("Commands and functions", {"Call": f"`{name}`", "Median, ms": median_ms(call)})


def workbench(run: Run) -> None:
    """Half of the manifest's people and all of them, with no cache."""
    entries = read_manifest(run.plan.manifest)
    subjects = list(dict.fromkeys(entry.subject for entry in entries))
    with tempfile.TemporaryDirectory(prefix="nasion-speed-") as name:
        folder = Path(name)
        for command in ("evaluate", "train"):
            per_scan = []
            for share in SHARES_OF_PEOPLE:
                kept = set(subjects[: round(share * len(subjects))])
                rows = [_manifest_row(entry) for entry in entries if entry.subject in kept]
                output = ["--output", folder / f"model-{len(rows)}.npz"] if command == "train" else []
                call = partial(_command, Server(folder), command, write_manifest(rows, folder), "--no-cache", *output)
                before = _children_seconds()
                seconds = milliseconds(call) / 1000
                busy = (_children_seconds() - before) / seconds
                per_scan.append(seconds / len(rows))
                run.report.row("Workbench", {"Command": command, "Scans": len(rows), "s": seconds, "Cores busy": busy})
            run.report.target(f"`{command}`: share of the cores busy", busy / available_cores(), "at least", 0.75)
            growth = per_scan[-1] / per_scan[0]
            run.report.target(f"`{command}`: time per scan when the scans double", growth, "at most", 1.1)


def _manifest_row(entry: Entry) -> dict[str, object]:
    return {"path": entry.path.absolute(), "subject": entry.subject, "role": entry.role, "group": entry.group}


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _download(server: Server, path: str) -> None:
    server.admin.get(f"/v1/{path}").raise_for_status()


def _command(server: Server, *arguments: object) -> None:
    if (ended := server.command(*arguments)).returncode:
        raise Refused(f"nasion {arguments[0]} ended with {ended.returncode}: {ended.stderr or ended.stdout}")
