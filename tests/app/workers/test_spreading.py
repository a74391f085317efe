"""A burst that workers share must end as it does in one worker."""

from contextlib import closing
from contextvars import copy_context

import pytest

from harness.scenes import OPTICS, Place, Walk, film
from harness.writers import encoded
from nasion.app.workers import tasks
from nasion.app.workers.lanes import Lane, current_lane
from nasion.app.workers.pool import Pool
from nasion.app.workers.spreading import run_on_burst
from nasion.app.workers.tasks import Burst, ModelFile, Upload
from nasion.core.base.errors import InputError
from nasion.core.matching.model import SHIPPED_FOLDER, load_model
from nasion.core.scans.scan import ScanOptions
from nasion.core.scans.zone import Zone

FILE = ModelFile(SHIPPED_FOLDER / "fusion.npz", load_model("fusion").fingerprint)
OPTIONS = ScanOptions(fx=OPTICS.fx, fy=OPTICS.fy, cx=OPTICS.cx, cy=OPTICS.cy, depth_unit_mm=OPTICS.depth_unit_mm)
# What each letter's frame shows: who, how far to the right, and how far away.
SCENES = {
    "a": [("a-neutral", 0, 450)],
    "A": [("a-neutral", 30, 480)],
    "b": [("b-neutral", 0, 450)],
    "f": [("b-neutral", 0, 750)],
    "2": [("a-neutral", -110, 500), ("b-neutral", 110, 500)],
    "-": [],
}


@pytest.fixture(scope="module")
def frames():
    def frame(people):
        walks = [Walk(scan, [Place(0, *place), Place(1, *place)]) for scan, *place in people]
        return Upload(encoded(next(film(walks, 1)).depth), "frame.png")

    return {letter: frame(people) for letter, people in SCENES.items()} | {"?": Upload(b"ply\n", "cut.ply")}


@pytest.fixture(scope="module")
def pool():
    with closing(Pool(2, 2 << 30, deadline_seconds=60)) as opened:
        opened.start([FILE])
        yield opened


def outcome(pool, lane, burst):
    def run():
        current_lane.set(lane)
        try:
            probe = run_on_burst(pool, tasks.probe, FILE, burst)
        except InputError as refusal:
            return getattr(refusal, "reasons", [refusal.code])[0], str(refusal)
        return "template", probe.template.tolist(), probe.quality

    before = [worker._jobs_begun for worker in pool.workers]
    result = copy_context().run(run)
    return result, sum(worker._jobs_begun > jobs for worker, jobs in zip(pool.workers, before, strict=True))


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("aAa", "template"),
        ("aA-f", "template"),
        ("-fAa", "template"),
        ("aAbb", "mixed_burst"),
        ("aAa2", "several_faces"),
        ("a2a?", "several_faces"),
        ("aAa?", "unreadable_scan"),
        ("-f", "beyond_zone"),
        ("f-", "no_face"),
    ],
)
def test_two_workers_make_of_a_burst_what_one_does(pool, frames, letters, expected):
    burst = Burst([frames[letter] for letter in letters], OPTIONS, Zone(nearest_mm=300, farthest_mm=600))
    shared, workers = outcome(pool, Lane.DOOR, burst)
    assert (shared[0], workers) == (expected, 2)
    assert outcome(pool, Lane.BULK, burst) == (shared, 1)
