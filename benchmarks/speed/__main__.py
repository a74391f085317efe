"""Times Nasion and prints Markdown tables. The exit code is 1 if a target is missed. Use an idle machine."""

import argparse
import json
import platform
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

from benchmarks.resilience.rig import DATABASES
from benchmarks.speed import door, galleries, interfaces, rosters, scans, whole_galleries
from benchmarks.speed.report import Report
from benchmarks.speed.run import Plan, Run
from benchmarks.speed.timing import milliseconds
from nasion.core.lab.parallel import available_cores

SECTIONS = {
    section.__name__: section
    for section in (
        door.door,
        scans.stages,
        scans.same_face,
        scans.formats,
        scans.sizes,
        scans.heads,
        interfaces.routes,
        interfaces.commands,
        interfaces.functions,
        interfaces.workbench,
        rosters.rosters,
        galleries.galleries,
        whole_galleries.whole_galleries,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("manifest", type=Path, help="of point clouds, with gallery and probe roles")
    parser.add_argument("--depth", type=Path, help="a manifest of depth frames")
    parser.add_argument("--peer", type=Path, help="a script that takes the manifest and prints its milliseconds first")
    parser.add_argument("--heads", type=Path, nargs="+", default=[], help="scans of whole heads")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--people", type=int, default=30, help="of the manifest, to enrol")
    parser.add_argument("--requests", type=int, default=600, help="verifications for the median and the tail")
    parser.add_argument("--subjects", type=int, nargs="+", default=[100_000, 1_000_000], help="sizes of galleries")
    parser.add_argument("--searches", type=int, default=1000, help="genuine ones, and as many by strangers")
    parser.add_argument("--json", type=Path, help="write the figures here too")
    options = vars(parser.parse_args())
    sections, output = options.pop("only"), options.pop("json")

    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    load = f"load {psutil.getloadavg()[0]:.1f} at the start"
    report = Report(
        f"{available_cores()} {platform.machine()} cores, {memory}, Python {platform.python_version()}, {load}"
    )
    run = Run(Plan(**options), report)
    try:
        with run.stack, threadpool_limits(1):  # as in the service's workers
            for name in filter(sections.__contains__, SECTIONS):
                report.section_seconds[name] = milliseconds(partial(SECTIONS[name], run)) / 1000
                print(f"{name}: {report.section_seconds[name]:.0f} s", file=sys.stderr)
    finally:
        print(report.markdown())
        if output:
            output.write_text(json.dumps(asdict(report), indent=2))
    return int(not all(target.holds for target in report.targets))


if __name__ == "__main__":
    sys.exit(main())
