import csv
from datetime import timedelta

import numpy as np
import pytest

from harness.servers import Server
from nasion.app.base.clock import now
from tests.app.scans import A_AGAIN, B_AGAIN, STRANGER, WALL, A, B, Gallery, face, ply, refusal, send
from tests.needs import EXAMPLES


@pytest.fixture
def gallery(server):
    made = Gallery(server)
    made.enrol("a", A)
    made.enrol("b", B)
    return made


def test_verify_and_identify_agree_and_keep_a_stranger_out(gallery):
    found = gallery.identify(A_AGAIN)
    assert found["subject_id"] == "a"
    assert [(each["rank"], each["subject_id"]) for each in found["candidates"]] == [(1, "a"), (2, "b")]
    for candidate, reason in zip(found["candidates"], [None, "below_threshold"], strict=True):
        verdict = gallery.verify(candidate["subject_id"], A_AGAIN)
        assert verdict["score"] == pytest.approx(candidate["score"], rel=1e-4, abs=1e-4)
        assert (verdict["match"], verdict["reason"]) == (reason is None, reason)
        assert verdict["match"] == (verdict["score"] >= verdict["threshold"])
        assert verdict["quality"]["usable"]
    stranger = gallery.identify(STRANGER, top_k=1)
    assert (stranger["subject_id"], stranger["match"], len(stranger["candidates"])) == (None, False, 1)


def test_the_default_gallery_is_there_from_the_start(server):
    reply = send(server.admin, "identify", STRANGER).raise_for_status().json()
    assert (reply["subject_id"], reply["model"]) == (None, "fusion")
    assert refusal(server.admin.delete("/v1/galleries/default")) == (422, "invalid_request")


def test_each_decision_is_in_the_audit_log(gallery):
    verdict, found = gallery.verify("a", A_AGAIN, device_id="front"), gallery.identify(STRANGER, device_id="back")
    (entry,) = gallery.audit(action="verify")
    assert (entry["id"], entry["outcome"], entry["device_id"]) == (verdict["decision_id"], "match", "front")
    assert (entry["score"], entry["threshold"]) == (verdict["score"], verdict["threshold"])
    (entry,) = gallery.audit(action="identify")
    assert (entry["id"], entry["outcome"], entry["subject_id"]) == (found["decision_id"], "below_threshold", None)


def test_a_door_gets_the_decision_alone_and_only_in_its_gallery(gallery):
    door = gallery.server.client_as("door", [gallery.name])
    verdict, found = gallery.verify("b", B_AGAIN, via=door), gallery.identify(B_AGAIN, via=door)
    to_all = {"match": True, "causes": [], "subject_id": "b"}
    assert verdict == {"decision_id": verdict["decision_id"], "reason": None, **to_all}
    assert found == {"decision_id": found["decision_id"], **to_all}
    assert refusal(send(door, "identify", B_AGAIN)) == (403, "forbidden")


def test_inactive_and_expired_subjects_never_match(gallery):
    hour = timedelta(hours=1)
    for change, reason in [
        ({"active": False}, "inactive"),
        ({"active": True, "valid_until": (now() - hour).isoformat()}, "expired"),
        ({"valid_until": None, "valid_from": (now() + hour).isoformat()}, "inactive"),
        ({"valid_from": (now() - hour).isoformat(), "valid_until": (now() + hour).isoformat()}, None),
    ]:
        gallery.change("a", **change).raise_for_status()
        verdict, found = gallery.verify("a", A), gallery.identify(A)
        assert (verdict["match"], verdict["reason"]) == (reason is None, reason)
        assert [each["subject_id"] for each in found["candidates"]] == (["b"] if reason else ["a", "b"])
        assert found["subject_id"] == (None if reason else "a")


def test_a_credential_stands_for_its_subject(gallery):
    gallery.change("a", credentials=["04A1", "04B2"]).raise_for_status()
    assert refusal(gallery.change("b", credentials=["04B2"], active=False)) == (409, "credential_taken")
    assert gallery.subject("b")["active"]
    verdict = gallery.send("verify", A_AGAIN, credential="04B2").json()
    assert (verdict["subject_id"], verdict["match"]) == ("a", True)
    assert gallery.change("a", credentials=["04A1"]).json()["credentials"] == ["04A1"]
    assert refusal(gallery.send("verify", A, credential="04B2")) == (404, "unknown_subject")
    assert refusal(gallery.send("verify", A, credential="04A1", subject_id="b")) == (422, "invalid_request")


def test_what_cannot_be_decided_is_refused_with_its_code(gallery):
    assert refusal(send(gallery.server.admin, "identify", A, gallery="nowhere")) == (404, "unknown_gallery")
    assert refusal(gallery.send("verify", A, subject_id="c")) == (404, "unknown_subject")
    assert refusal(gallery.send("verify", A[: len(A) // 2], subject_id="a")) == (422, "unreadable_scan")
    assert refusal(gallery.send("enroll", WALL, subject_id="c")) == (422, "no_face")
    assert gallery.get()["subjects"] == 2
    assert gallery.subject("a")["failed_verifications"] == 0


def test_a_late_decision_is_neither_given_nor_recorded(tmp_path):
    with Server(tmp_path, workers=1, decision_deadline_seconds=1e-6) as server:
        gallery = Gallery(server)
        gallery.enrol("a", A)
        for scan in (A, STRANGER):
            assert refusal(gallery.send("verify", scan, subject_id="a")) == (503, "unavailable")
            assert refusal(gallery.send("identify", scan)) == (503, "unavailable")
        assert [entry["action"] for entry in gallery.audit()] == ["sample.enrolled", "gallery.created"]
        assert gallery.subject("a")["failed_verifications"] == 0


@pytest.mark.parametrize("route", ["enroll", "verify", "identify"])
def test_a_gallery_in_the_query_string_does_not_fall_back_to_the_default(sqlite_server, route):
    reply = send(sqlite_server.admin, f"{route}?gallery=visitors", A, subject_id="a")
    assert refusal(reply) == (422, "invalid_request")
    assert "gallery" in reply.json()["detail"]


def test_a_burst_passes_over_empty_frames_and_takes_one_person_only(gallery):
    assert gallery.identify(WALL, A_AGAIN, A, WALL)["subject_id"] == "a"
    assert refusal(gallery.send("identify", WALL, WALL)) == (422, "no_face")
    assert gallery.send("identify", A, B).json()["reasons"] == ["mixed_burst"]


def test_a_depth_image_needs_its_intrinsics(gallery):
    with (EXAMPLES / "manifest.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["path"] == "a-depth.png")
    options = {name: row.get(name, "") for name in ("fx", "fy", "cx", "cy", "depth_unit_mm")}
    request = {"url": "/v1/verify", "files": {"scan": (row["path"], (EXAMPLES / row["path"]).read_bytes())}}
    claim = {"gallery": gallery.name, "subject_id": "a"}
    assert gallery.server.admin.post(**request, data=claim | options).json()["match"]
    assert "fx" in gallery.server.admin.post(**request, data=claim).json()["detail"]


def test_compare_needs_no_gallery(server):
    def compare(other, **fields):
        return server.admin.post("/v1/compare", files={"scan": ("a.ply", A), "other": ("b.ply", other)}, data=fields)

    assert (compare(A_AGAIN).json()["match"], compare(B).json()["match"]) == (True, False)
    assert refusal(compare(B, model="../fusion")) == (422, "invalid_request")


def test_inspect_places_landmarks_in_the_files_own_frame(sqlite_server):
    def inspect(points, **fields):
        return send(sqlite_server.admin, "inspect", ply(points), **fields).raise_for_status().json()

    turn, shift = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]), np.array([0.1, 0.2, 0.7])
    upright, moved = inspect(face(A).points()), inspect(face(A).points() @ turn.T / 1000 + shift, surface=True)
    assert (upright["unit_mm"], moved["unit_mm"], upright["surface"]) == (1, 1000, None)
    assert upright["landmarks"]["left_eye"][0] > 0 > upright["landmarks"]["right_eye"][0]
    surface = moved["surface"]
    for name, point in upright["landmarks"].items():
        assert moved["landmarks"][name] == pytest.approx(turn @ point / 1000 + shift, abs=0.003)
        assert moved["landmarks"][name] == pytest.approx(
            np.dot(surface["to_scan"], [*surface["landmarks"][name], 1])[:3]
        )
    x, y, z = surface["landmarks"]["tip"]
    row, column = surface["y_mm"].index(round(y)), surface["x_mm"].index(round(x))
    assert surface["z_mm"][row][column] == pytest.approx(z, abs=1)


def test_inspect_describes_a_face_that_is_too_poor_to_use(sqlite_server):
    points = face(A).points()
    sparse = ply(points[(points[:, :2] % 7 == 0).all(axis=1)])
    report = send(sqlite_server.admin, "inspect", sparse).raise_for_status().json()
    assert not report["quality"]["usable"]
    assert "too_far" in report["quality"]["reasons"]
    assert send(sqlite_server.admin, "identify", sparse).json()["reasons"] == report["quality"]["reasons"]
    assert send(sqlite_server.admin, "inspect", sparse, A).json()["frame"] == 1


def test_each_replica_decides_on_what_the_other_has_just_changed(replicas):
    gallery, other = Gallery(replicas[0]), replicas[1].admin
    for _ in range(2):
        assert gallery.identify(A_AGAIN, via=other)["candidates"] == []
        gallery.enrol("a", A)
        assert gallery.identify(A_AGAIN, via=other)["subject_id"] == "a"
        replicas[0].admin.delete(gallery.subject_path("a")).raise_for_status()
        assert refusal(gallery.send("verify", A, subject_id="a", via=other)) == (404, "unknown_subject")
    gallery.enrol("a", A, via=other)
    replicas[0].admin.delete(gallery.path).raise_for_status()
    replicas[0].admin.post("/v1/galleries", json={"name": gallery.name}).raise_for_status()
    assert gallery.identify(A, via=other)["candidates"] == []


@pytest.mark.parametrize("route", ["verify", "identify"])
def test_a_replica_decides_in_the_gallery_that_has_the_name_now(replicas, route):
    gallery, other = Gallery(replicas[0]), replicas[1].admin
    gallery.enrol("a", A)
    assert gallery.verify("a", A, via=other)["match"]
    gallery.server.admin.delete(gallery.path).raise_for_status()
    claim = {"subject_id": "b"} if route == "verify" else {}
    for scan in (A, WALL):
        assert refusal(gallery.send(route, scan, via=other, **claim)) == (404, "unknown_gallery")
    gallery.server.admin.post("/v1/galleries", json={"name": gallery.name}).raise_for_status()
    gallery.enrol("b", A)
    assert gallery.send(route, A, via=other, **claim).json()["subject_id"] == "b"
