import numpy as np
import pytest

from benchmarks.speed.inputs import capture_of, frames_of, frontal_depth, people_of, turned_heads
from benchmarks.speed.report import Report
from nasion.core import library
from nasion.core.scans.read import read_file
from tests.needs import EXAMPLES


@pytest.mark.parametrize(
    ("measured", "bound", "holds"),
    [(3, "at most", True), (3.1, "at most", False), (2.9, "at least", False), (np.nan, "at most", False)],
)
def test_a_missed_target_is_marked(measured, bound, holds):
    report = Report("a machine")
    report.target("work", measured, bound, 3)
    assert report.targets[0].holds is holds
    assert ("**no**" in report.markdown()) is not holds


def test_rows_with_different_cells_share_one_table():
    report = Report("a machine")
    report.row("Times", {"Points": 75_000, "ms": 1.2345})
    report.row("Times", {"ms": 1234.5, "Note": "large"})
    assert report.markdown().endswith("| 75,000 | 1.23 |  |\n|  | 1,234 | large |")


@pytest.mark.parametrize("points", [20_000, 200_000])
def test_a_capture_has_the_points_asked_for_and_the_same_face(points):
    gallery = people_of(EXAMPLES / "manifest.csv", 1)[0].gallery
    cloud = capture_of(frontal_depth(gallery), points).points
    assert len(cloud) == pytest.approx(points, rel=0.02)
    assert library.compare(cloud, gallery.path)


def test_the_frames_of_a_burst_differ_but_show_the_same_face():
    gallery = people_of(EXAMPLES / "manifest.csv", 1)[0].gallery
    first, second = frames_of(frontal_depth(gallery), 2)
    assert first.depth.shape == (480, 640)
    assert not np.allclose(first.depth, second.depth, atol=1)
    assert library.compare(second.points, gallery.path)


def test_heads_are_turned_but_not_changed():
    path = EXAMPLES / "a-neutral.ply"
    for upload in turned_heads(path, 2):
        points = upload.read().points
        assert not np.allclose(np.ptp(points, axis=0), np.ptp(read_file(path).points, axis=0), rtol=0.05)
        assert library.compare(points, path)
