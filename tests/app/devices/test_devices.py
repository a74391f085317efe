from datetime import timedelta

import numpy as np
import pytest
from PIL import Image

from nasion.app.audit.tables import audit_log
from nasion.app.base.clock import new_id, now
from tests.app.scans import A_AGAIN, STRANGER, WALL, A, Door, Gallery, beside, face, ply, refusal, send
from tests.needs import EXAMPLES

FRAME = (EXAMPLES / "a-depth.png").read_bytes()
CAMERA = {"fx": 400, "fy": 400, "cx": 94.5, "cy": 109.5, "depth_unit_mm": 0.1}


def standing(scan, distance=600, x=0):
    """As a camera's own points."""
    return ply(face(scan).points() * [1, -1, -1] + [x, 0, distance])


@pytest.fixture
def gallery(server):
    made = Gallery(server)
    made.enrol("a", A)
    return made


def test_a_bound_key_sends_only_the_frame_and_cannot_pose_as_another_door(gallery):
    door, other = Door(gallery, **CAMERA), Door(Gallery(gallery.server))
    reply = door.ask("identify", FRAME).json()
    assert (reply.keys(), reply["subject_id"]) == ({"decision_id", "match", "causes", "subject_id"}, "a")
    assert gallery.audit(id=reply["decision_id"])[0]["device_id"] == door.name
    for posing in ({"device_id": other.name}, {"device_id": "unregistered"}, {"gallery": "default"}):
        assert refusal(door.ask("identify", FRAME, **posing)) == (403, "forbidden")
    assert door.client.get("/v1/whoami").json()["device"] == door.name
    own = door.client.get(door.path).json()
    assert (own["zone"]["farthest_mm"], own["activity"]) == (1000, None)
    assert refusal(door.client.get(other.path)) == (403, "forbidden")


def test_only_a_bound_key_is_held_to_the_zone(gallery):
    door, far = Door(gallery), standing(A_AGAIN, 1570)
    assert door.ask("verify", far, subject_id="a").json()["reasons"] == ["beyond_zone"]
    assert door.ask("identify", standing(A_AGAIN, x=400)).json()["reasons"] == ["beside_zone"]
    assert door.ask("identify", far, standing(A_AGAIN)).json()["subject_id"] == "a"
    assert send(door.admin, "identify", far, device_id=door.name).json()["subject_id"] == "a"
    for zone in ({"farthest_mm": 2000}, None):
        door.patch(zone=zone).raise_for_status()
        assert door.ask("identify", far).json()["subject_id"] == "a"


def test_every_scan_route_takes_a_devices_camera_and_gallery(sqlite_server, tmp_path):
    gallery = Gallery(sqlite_server)
    Image.open(EXAMPLES / "a-depth.png").transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(tmp_path / "mirrored.png")
    mirrored = (tmp_path / "mirrored.png").read_bytes()
    desk = Door(gallery, **CAMERA, mirrored=True, distortion=[0, 0, 0, 0])
    at_desk = {"device_id": desk.name}
    assert send(desk.admin, "enroll", mirrored, subject_id="a", **at_desk).json()["gallery"] == gallery.name
    true_score = gallery.verify("a", FRAME, **CAMERA, device_id="unregistered")["score"]
    assert send(desk.admin, "verify", mirrored, subject_id="a", **at_desk).json()["score"] > true_score - 2
    assert send(desk.admin, "verify", FRAME, subject_id="a", mirrored=False, **at_desk).json()[
        "score"
    ] == pytest.approx(true_score, abs=0.5)
    assert send(desk.admin, "inspect", mirrored, **at_desk).json()["quality"]["usable"]
    assert desk.admin.post("/v1/compare", data=at_desk, files={"scan": mirrored, "other": mirrored}).json()["match"]
    assert refusal(send(desk.admin, "identify", mirrored, gallery="default", **at_desk)) == (422, "invalid_request")
    elsewhere = sqlite_server.client_as("match", ["default"])
    assert refusal(send(elsewhere, "identify", mirrored, **at_desk)) == (403, "forbidden")


def test_a_card_goes_only_to_a_presenting_doors_own_key_on_a_match(gallery):
    door, plain, near = Door(gallery, card_format="26-bit"), Door(gallery), standing(A_AGAIN)
    assert door.ask("identify", near).json()["card"] is None
    gallery.change("a", credentials=["7:9", "04B2", "1:1"]).raise_for_status()
    card = {"credential": "1:1", "format": "26-bit", "bits": "10000000100000000000000010"}
    assert door.ask("identify", near).json()["card"] == card
    assert door.ask("verify", near, subject_id="a").json()["card"] == card
    assert door.ask("verify", near, credential="7:9").json()["card"]["credential"] == "7:9"
    assert door.ask("verify", near, credential="04B2").json()["card"] is None
    cardless = [
        door.ask("identify", standing(STRANGER)),
        door.ask("verify", standing(STRANGER), credential="7:9"),
        plain.ask("identify", near),
        send(door.admin, "identify", near, device_id=door.name),
    ]
    gallery.change("a", active=False).raise_for_status()
    cardless.append(door.ask("verify", near, credential="7:9"))
    assert not any("card" in reply.raise_for_status().json() for reply in cardless)


def test_a_device_shows_when_it_was_seen_and_why_it_refused(gallery):
    door = Door(gallery)
    assert door.details()["activity"] == {
        "last_seen_at": None,
        "attempts": 0,
        "refused": 0,
        "refusals": {},
        "drift": None,
    }
    for scan in (standing(A_AGAIN), standing(STRANGER), WALL, standing(A, 1500), standing(A, 1600)):
        door.ask("identify", scan)
    seen = door.details()["activity"]
    assert seen["refused"] == 4
    assert (seen["attempts"], seen["refusals"]) == (5, {"beyond_zone": 2, "below_threshold": 1, "no_face": 1})
    assert seen["last_seen_at"] == gallery.audit()[0]["at"]


def test_scores_that_sink_are_drift_until_the_camera_is_set_again(gallery):
    def score(mean, count):
        entry = {
            "action": "identify",
            "outcome": "match",
            "key_name": "door",
            "model": "fusion",
            "device_id": door.name,
        }
        start = now()
        rows = [
            entry | {"id": new_id(), "at": start + timedelta(microseconds=number), "score": value}
            for number, value in enumerate(rng.normal(mean, 2, count).tolist())
        ]
        with runtime.database.write() as connection:
            connection.execute(audit_log.insert(), rows)
        return door.details()["activity"]["drift"]

    door, rng = Door(gallery), np.random.default_rng(0)
    with beside(gallery.server) as runtime:
        assert score(9, 149) is None
        assert [score(mean, 50)["drifting"] for mean in (9, 8.5, 6.5)] == [False, False, True]
    assert door.patch(card_format="raw").json()["activity"]["drift"]["usual_score"] == pytest.approx(9, abs=0.5)
    assert door.patch(fx=410).json()["activity"]["drift"] is None


def test_a_change_keeps_what_it_does_not_name(gallery):
    door = Door(gallery, **CAMERA, zone={"farthest_mm": 800})
    changed = door.patch(zone={"nearest_mm": 300}, fx=410, depth_unit_mm=None).json()
    assert changed["zone"] == {"nearest_mm": 300, "farthest_mm": 800, "max_angle_degrees": 25}
    assert (changed["fx"], changed["fy"], changed["depth_unit_mm"]) == (410, 400, None)
    for wrong in (
        {"zone": {"nearest_mm": 900}},
        {"zone": {"farthest_mm": 1.2}},
        {"gallery": "default"},
        {"distortion": [1]},
    ):
        assert refusal(door.patch(**wrong)) == (422, "invalid_request")


def test_keys_die_with_their_device_and_devices_with_their_gallery(gallery):
    first, second, admin = Door(gallery), Door(gallery, role="verify"), gallery.server.admin
    assert refusal(second.ask("identify", A)) == (403, "forbidden")
    assert refusal(admin.post("/v1/devices", json={"name": first.name})) == (409, "device_exists")
    assert refusal(admin.post("/v1/keys", json={"role": "admin", "device": first.name})) == (422, "invalid_request")
    assert gallery.server.client_as("admin", ["another"]).get("/v1/devices").json()["items"] == []
    admin.delete(first.path).raise_for_status()
    admin.post("/v1/devices", json={"name": first.name, "gallery": gallery.name}).raise_for_status()
    assert refusal(first.ask("identify", A)) == (401, "unauthenticated")
    admin.delete(gallery.path).raise_for_status()
    assert refusal(admin.get(second.path)) == (404, "unknown_device")
    assert refusal(second.ask("verify", A, subject_id="a")) == (401, "unauthenticated")
