"""`nasion evaluate` must describe the very product that is served."""

import json
from collections import defaultdict

import numpy as np
import psutil
import pytest

import nasion
from harness.servers import Server
from nasion.core.calibration.evidence import EVIDENCE_SUBJECTS
from tests.app.scans import A_AGAIN, A, Gallery
from tests.core.lab.evaluation.data_sets import surface, write_manifest, write_people, write_ply


def write_site(folder):
    """More look-alikes than count as evidence, some with two samples, and scans of every degree of fault."""
    rows = write_people(folder, range(4), scans=3) + write_people(folder, range(4, EVIDENCE_SUBJECTS + 20), scans=1)
    rows = [(path, who, "gallery" if "/1-" in path else role, group) for path, who, role, group in rows]
    x, y = surface(0, 0)[..., 0] - 12, surface(0, 0)[..., 1] + 30
    faulty = {"flat": surface(1, 5) * [1, 1, 0]}
    for edge in range(-20, 20, 4):
        faulty[f"cut{edge}"] = surface(2, 5)[(x > edge - 20) & (y < 70)][None]
    for name, grid in faulty.items():
        for role in ("gallery", "probe"):
            write_ply(folder / f"{name}-{role}.ply", grid)
            rows.append((f"{name}-{role}.ply", name if role == "gallery" else "p02", role, ""))
    (folder / "broken.ply").write_bytes(b"ply\n")
    return [*rows, ("broken.ply", "p03", "probe", "")]


def test_evaluate_and_the_service_give_the_same_scores_thresholds_and_refusals(sqlite_server, tmp_path):
    rows = write_site(tmp_path)
    manifest = write_manifest(tmp_path / "manifest.csv", rows)
    done = sqlite_server.command("evaluate", manifest, "--export", tmp_path, "--no-cache", "--jobs", 1, "--json")
    assert done.returncode == 0, done.stderr
    (report,) = json.loads(done.stdout)["methods"]

    gallery, refusals, scores = Gallery(sqlite_server), {}, {}
    # Subjects come in another order than the manifest's, and so under other row ids.
    for path, subject, role, _ in sorted(rows, key=lambda row: (row[2], row[1][::-1])):
        scan = (tmp_path / path).read_bytes()
        if role == "gallery":
            reply = gallery.send("enroll", scan, subject_id=subject, force=True).json()
        else:
            gallery.settle()
            reply = gallery.send("identify", scan, top_k=1000).json()
        if "code" in reply:
            refusals[str(tmp_path / path)] = reply["detail"]
        elif role == "probe":
            scores[str(tmp_path / path)] = {each["subject_id"]: each["score"] for each in reply["candidates"]}

    assert {failure["path"]: failure["detail"] for failure in report["failures"]} == refusals
    assert any(path.replace("-gallery", "-probe") in scores for path in refusals), "no scan lies between the limits"

    with np.load(tmp_path / "fusion.scores.npz") as exported:
        assert set(exported["probe_paths"]) == scores.keys()
        for path, row in zip(exported["probe_paths"], exported["scores"], strict=True):
            assert scores[path] == pytest.approx(dict(zip(exported["reference_subjects"], row, strict=True)), abs=1e-3)

    served, evaluated = gallery.get("/calibration"), report["measures"]["at_thresholds"]
    assert gallery.get()["site"]["in_use"], "the site did not count"
    assert served["evidence_subjects"], "there was no evidence"
    assert served["threshold"] == pytest.approx(evaluated["verify"]["value"])
    assert served["identify_threshold"] == pytest.approx(evaluated["identify"]["value"])


@pytest.fixture(scope="module")
def hard_site(tmp_path_factory):
    """Ten enrolled look-alikes and two strangers, in bursts and single scans that vary enough to cause errors."""
    folder, rows = tmp_path_factory.mktemp("hard"), []
    for person in range(12):
        for scan in range(4):
            write_ply(folder / f"{person}-{scan}.ply", surface(person, scan, 0.15 if scan < 3 else person / 4))
        rows += [(f"{person}-0.ply", f"p{person}", "gallery" if person < 10 else "probe", "")]
        rows += [(path, f"p{person}", "probe", "") for path in (f"{person}-1.ply|{person}-2.ply", f"{person}-3.ply")]
    write_ply(folder / "wall.ply", surface(0, 0) * [1, 1, 0])
    write_ply(folder / "other.ply", surface(40, 0))
    write_ply(folder / "again.ply", surface(0, 9))
    write_ply(folder / "mixed.ply", surface(1, 9))
    rows += [("wall.ply|again.ply", "p0", "probe", ""), ("mixed.ply|other.ply", "p1", "probe", "")]
    return write_manifest(folder / "manifest.csv", rows), rows


@pytest.mark.parametrize(
    "limits",
    [
        {"max_fmr": None, "max_fpir": None},
        {"max_fmr": 1e-7, "max_fpir": 0.2},
        {"max_fmr": 0.05, "max_fpir": 1e-5, "learn_site": False},
    ],
)
def test_evaluate_counts_the_decisions_of_a_gallery_with_the_same_limits(sqlite_server, hard_site, limits):
    manifest, rows = hard_site
    result = nasion.evaluate(manifest, cache_dir=manifest.parent / "cache", **limits)["fusion"]
    gallery, wrong, refused = Gallery(sqlite_server, **limits), defaultdict(list), []
    frames = {path: [(manifest.parent / name).read_bytes() for name in path.split("|")] for path, *_ in rows}
    enrolled = {subject: path for path, subject, role, _ in rows if role == "gallery"}
    for subject, path in enrolled.items():
        gallery.enrol(subject, *frames[path], force=True)
    gallery.settle()
    threshold = gallery.verify("p0", *frames[enrolled["p0"]])["threshold"]
    for path, subject, *_ in (row for row in rows if row[2] == "probe"):
        found = gallery.send("identify", *frames[path], top_k=len(enrolled)).json()
        if "code" in found:
            refused.append(found["detail"])
            continue
        # So many false claims would lock a subject out, so they go by the scores and verify's threshold.
        wrong["fmr"] += [each["score"] >= threshold for each in found["candidates"] if each["subject_id"] != subject]
        if subject in enrolled:
            wrong["fnmr"].append(not gallery.verify(subject, *frames[path])["match"])
            wrong["fnir"].append(found["subject_id"] != subject)
        else:
            wrong["fpir"].append(found["match"])
        identified = found["threshold"], found["threshold_rule"], found["extrapolated"]

    at = result.measures.at_thresholds
    assert at.verify.value == pytest.approx(threshold)
    assert (pytest.approx(at.identify.value), at.identify.rule, at.identify.extrapolated) == identified
    counted = {rate: (getattr(at, rate).errors, getattr(at, rate).trials) for rate in ("fmr", "fnmr", "fpir", "fnir")}
    assert counted == {rate: (sum(each), len(each)) for rate, each in wrong.items()}
    assert any(errors for errors, _ in counted.values()), "nothing went wrong, so little was compared"
    assert [failure.detail for failure in result.failures] == refused
    assert "mixed_burst" in {failure.code for failure in result.failures}


def test_only_workers_load_opencv(tmp_path):
    def has_opencv(process):
        return any("cv2" in mapping.path for mapping in process.memory_maps())

    with Server(tmp_path, workers=1) as server:
        gallery, process = Gallery(server), psutil.Process(server.process.pid)
        gallery.enrol("a", A)
        assert gallery.verify("a", A_AGAIN)["match"]
        server.admin.post("/v1/inspect", data={"surface": True}, files={"scan": A}).raise_for_status()
        assert [has_opencv(each) for each in (process, *process.children())] == [False, True]
