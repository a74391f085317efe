"""A researcher's own descriptor, scorer and sweep, from Python."""

import json
import os

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import nasion
from nasion import InputError, Matcher, Scores, sweep
from nasion.core.lab.evaluation import faces
from nasion.core.lab.evaluation.experiment import run
from nasion.core.lab.evaluation.plan import Plan
from nasion.core.surface.reference import MEAN_DEPTH
from tests.core.lab.evaluation.data_sets import write_manifest, write_people


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    write_people(folder, range(5))
    return folder


@pytest.fixture(scope="module")
def evaluate(people, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return lambda *methods, **options: nasion.evaluate(people, *methods, cache_dir=cache, **options)


def relief(face, step=4):
    return (face.depth - MEAN_DEPTH)[40:150:step, 30:130:step]


def nearness(probes, references, metric="euclidean"):
    return -cdist(probes.reshape(len(probes), -1), references.reshape(len(references), -1), metric)


def test_a_sweep_finds_each_face_once(people, monkeypatch):
    found, face_in = [], faces.face_in
    monkeypatch.setattr(faces, "face_in", lambda scan: found.append(scan) or face_in(scan))
    mine = Matcher("mine", relief, nearness)
    result = nasion.evaluate(people, *sweep(mine, "step", [4, 200]), *sweep(mine, "metric", ["cityblock"]), "fusion")
    assert len(found) == 10
    assert [each.name for each in result.methods] == ["mine step=4", "mine step=200", "mine metric=cityblock", "fusion"]
    assert result["mine step=4"].measures.eer.value == 0 < result["mine step=200"].measures.eer.value
    assert result["mine metric=cityblock"].measures.eer_threshold < result["mine step=4"].measures.eer_threshold
    assert [each.baseline for each in result.comparisons] == ["mine step=4"] * 3
    assert "best value of a sweep" in result.warnings[0]


def test_an_edited_descriptor_is_not_answered_from_the_cache(evaluate):
    eers = [evaluate(Matcher("mine", each)).methods[0].measures.eer.value for each in (relief, lambda _: [1.0])]
    assert eers == [0, 0.5]


def test_a_scorer_may_borrow_features_and_a_descriptor_cannot_spoil_the_face(evaluate):
    def careless(face):
        face.depth[:] = 0
        return [1.0]

    result = evaluate(Matcher("careless", careless), Matcher("mine", "paper-patches", nearness))
    assert result["mine"].measures.rank1.value == 1


@pytest.mark.parametrize("protocol", ["roles", "every-pair"])
def test_exported_scores_come_back_with_the_same_measures(people, tmp_path, protocol):
    own = run(Plan(people, ["paper-thd"], protocol), faces.Loader(), tmp_path).methods[0].measures
    for data in people, None:
        imported = nasion.evaluate(data, Scores(tmp_path / "paper-thd.scores.npz"), protocol=protocol)
        assert imported.methods[0].measures == own


def test_a_burst_is_fused_and_one_that_holds_a_gallery_frame_is_warned_of(people, tmp_path):
    first, second, other = people / "p00/0-neutral.ply", people / "p00/1-smile.ply", people / "p01/0-neutral.ply"
    rows = [(first, "a", "", ""), (other, "b", "", ""), (second, "a", "", ""), (f"{first}|{second}", "a", "", "")]
    seen = []
    matcher = Matcher("mine", lambda face: seen.append(face.depth[104, 80]) or relief(face))
    result = nasion.evaluate(write_manifest(tmp_path / "bursts.csv", rows), matcher)
    assert seen[3] == pytest.approx((seen[0] + seen[2]) / 2, abs=1e-3) != seen[0]
    assert (result.scans, result.repeated_scans) == (4, 1)
    assert "copies of gallery scans" in result.warnings[0]


def test_features_that_are_not_finite_are_a_failure_to_acquire(evaluate):
    calls = iter(range(10))
    (result,) = evaluate(Matcher("mine", lambda face: relief(face) * (np.nan if next(calls) == 1 else 1))).methods
    assert (result.fta.errors, result.measures.probes) == (1, 4)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ([Matcher("mine", lambda face: face.depth[face.depth > -20])], "different shapes"),
        ([Matcher("mine", relief, lambda probes, _: np.zeros(len(probes)))], r"shape \(5,\), and not \(5, 5\)"),
        ([Matcher("mine", relief, lambda *sides: nearness(*sides) * np.nan)], "not finite"),
        ([Matcher("fusion", relief), "fusion"], "Two methods are called fusion"),
        (sweep(Matcher("mine", relief), "size", [1]), "parameter called size"),
        ([Matcher("mine", lambda face: face.grey, texture=True)], "colours or an image"),
        ([relief], "A function is no method"),
    ],
)
def test_mistakes_are_named(evaluate, methods, message):
    with pytest.raises(InputError, match=message):
        evaluate(*methods)


def test_reports_are_written_although_a_file_name_is_not_unicode(tmp_path):
    write_people(tmp_path / "people", range(2))
    (tmp_path / "people/p00/1-smile.ply").rename(tmp_path / "people/p00" / os.fsdecode(b"caf\xe9.ply"))
    result = nasion.evaluate(tmp_path / "people", Matcher("mine", relief))
    for name in "report.json", "report.html":
        nasion.write_report(result, tmp_path / name)
    assert len(json.loads((tmp_path / "report.json").read_text())["provenance"]["scans"]) == 4
    assert "caf\\udce9.ply" in (tmp_path / "report.html").read_text()
