"""What a refusal says, at the door and afterwards."""

from datetime import datetime, timedelta
from functools import partial

import pytest

from nasion.app.audit.tables import audit_log
from nasion.app.base.clock import new_id, now
from tests.app.scans import A_AGAIN, STRANGER, WALL, A, B, Door, Gallery, beside, refusal

PAST, FUTURE = "2020-01-01", "2099-01-01"


@pytest.fixture
def gallery(server):
    made = Gallery(server)
    made.enrol("a", A, display_name="Subject A")
    return made


def attempts(gallery, via=None, **filters):
    return (via or gallery.server.admin).get(f"{gallery.path}/attempts", params=filters).json()["items"]


def test_a_door_admits_only_its_groups_and_says_so(gallery):
    lobby, lab = (
        Door(gallery, zone=None, card_format="raw", groups=groups) for groups in (None, [" The  LAB", "guards"])
    )
    gallery.change("a", groups=["Staff"], credentials=["0A1F"])
    assert lobby.ask("identify", A).json()["card"]["credential"] == "0A1F"
    named, checked = lab.ask("identify", A).json(), lab.ask("verify", A, credential="0A1F").json()
    assert named == {
        "decision_id": named["decision_id"],
        "match": False,
        "causes": ["not_in_group"],
        "subject_id": None,
    }
    assert (checked["match"], checked["reason"], checked["causes"]) == (False, "inactive", ["not_in_group"])
    assert "card" not in checked
    assert gallery.subject("a")["failed_verifications"] == 0
    assert lab.details()["activity"]["refusals"] == {"not_in_group": 2}
    assert gallery.verify("a", A, device_id=lab.name)["match"]  # only a bound key is held to them

    gallery.change("a", groups=["staff", "the Lab"])
    assert lab.ask("identify", A).json()["subject_id"] == "a"
    lab.patch(groups=[])
    assert not lab.ask("verify", A, subject_id="a").json()["match"]


@pytest.mark.parametrize(
    ("change", "reason", "cause"),
    [
        ({"active": False}, "inactive", "inactive"),
        ({"first_day": FUTURE}, "inactive", "not_yet_valid"),
        ({"last_day": PAST}, "expired", "expired"),
    ],
)
def test_a_barred_person_is_told_from_a_stranger(gallery, change, reason, cause):
    assert gallery.change("a", **change).json()["state"] == cause
    assert [each["subject_id"] for each in gallery.get("/subjects", state=cause)["items"]] == ["a"]
    own, stolen = gallery.verify("a", A), gallery.verify("a", STRANGER)
    assert (own["reason"], own["causes"]) == (reason, [cause])
    assert (stolen["reason"], stolen["causes"]) == (reason, ["below_threshold", cause])

    seen, stranger = gallery.identify(A), gallery.identify(STRANGER)
    assert (seen["match"], seen["subject_id"], seen["candidates"], seen["causes"]) == (False, None, [], [cause])
    assert (seen["refused_subject_id"], seen["display_name"]) == ("a", "Subject A")
    assert (stranger["refused_subject_id"], stranger["causes"]) == (None, ["below_threshold"])
    assert [(each["id"], each["causes"]) for each in attempts(gallery, subject_id="a")] == [
        (each["decision_id"], each["causes"]) for each in (seen, stolen, own)
    ]


def test_a_barred_double_stands_in_nobodys_way(gallery):
    gallery.enrol("a-now", A_AGAIN, force=True)
    gallery.change("a", active=False)
    gallery.patch(max_fpir=None)
    assert gallery.identify(A, top_k=1)["subject_id"] == "a-now"


def test_a_narrow_miss_at_an_identifying_door_is_filed_under_the_person(gallery):
    gallery.patch(max_fpir=1e-12)
    strict = gallery.identify(A_AGAIN)
    for exponent in range(24, 4, -1):  # until the threshold is only just out of reach
        gallery.patch(max_fpir=10 ** (-exponent / 2))
        missed = gallery.identify(A_AGAIN)
        if missed["threshold"] - missed["candidates"][0]["score"] < 1:
            break
    assert (strict["match"], missed["match"]) == (False, False)
    assert [each["id"] for each in attempts(gallery, subject_id="a")] == [missed["decision_id"]]


def test_only_an_admin_key_is_told_names(gallery):
    assert gallery.identify(A)["candidates"][0]["display_name"] == "Subject A"
    for role in ("match", "door"):
        client = gallery.server.client_as(role)
        assert "Subject A" not in str([gallery.identify(A, via=client), gallery.verify("a", A, via=client)])


def test_attempts_tell_cause_score_and_quality_by_subject_device_and_day(gallery):
    gallery.patch(time_zone="Pacific/Kiritimati")
    gallery.verify("a", A, device_id="front")
    gallery.verify("a", STRANGER, device_id="back")
    gallery.send("verify", WALL, subject_id="a", device_id="back")
    gallery.send("verify", A, credential="lost", device_id="back")
    card, wall, stranger, own = attempts(gallery)
    assert [each["causes"] for each in (card, wall, stranger)] == [
        ["unknown_subject"],
        ["no_face"],
        ["below_threshold"],
    ]
    assert (own["match"], own["causes"], own["display_name"], own["route"]) == (True, [], "Subject A", "verify")
    assert stranger["score"] < stranger["threshold"] < own["score"]
    assert own["quality"]["coverage"] > 0.5
    assert attempts(gallery, device_id="back") == attempts(gallery, refused=True) == [card, wall, stranger]
    assert attempts(gallery, subject_id="a", refused=False) == [own]
    assert [each["id"] for each in gallery.audit(refused=True)] == [each["id"] for each in (card, wall, stranger)]

    at_reception = attempts(gallery, gallery.server.client_as("enroll"), subject_id="a")
    assert at_reception == [wall, stranger | {"score": None, "threshold": None}]

    day = (datetime.fromisoformat(own["at"]) + timedelta(hours=14)).date()
    assert own in attempts(gallery, first_day=day, last_day=day)
    assert own["id"] in str(gallery.audit(first_day=day, last_day=day))
    assert attempts(gallery, last_day=day - timedelta(1)) == []
    assert own not in attempts(gallery, first_day=day + timedelta(1))


def test_an_erased_persons_attempts_do_not_get_a_namesakes_name(gallery):
    gallery.verify("a", A)
    gallery.server.admin.delete(gallery.subject_path("a"))
    assert refusal(gallery.server.admin.get(f"{gallery.path}/attempts?subject_id=a")) == (404, "unknown_subject")
    gallery.enrol("a", B, display_name="Another")
    assert attempts(gallery, subject_id="a") == []
    assert [each["display_name"] for each in gallery.audit(action="verify")] == [None]


def test_those_who_struggle_are_listed_until_they_enrol_again(gallery):
    def scored(subject, *scores):
        about = {"action": "verify", "key_name": "", "gallery": gallery.name, "subject_id": subject, "threshold": 4}
        outcomes = {True: "match", False: "below_threshold"}
        return [about | {"id": new_id(), "at": now(), "score": each, "outcome": outcomes[each >= 4]} for each in scores]

    for name in ("near", "fine", "unlucky"):
        gallery.server.admin.post(f"{gallery.path}/subjects", json={"subject_id": name})
    rows = scored("a", 1, 2, 4.5, 9) + scored("near", 4, 4.2, 4.9) + scored("fine", 1, 1, 1, *[8] * 10)
    with beside(gallery.server) as runtime, runtime.database.write() as connection:
        connection.execute(audit_log.insert(), rows + scored("unlucky", 0, 0))
    listed = partial(gallery.get, "/struggling")
    counts = [[each[name] for name in ("subject_id", "refused", "near_threshold")] for each in listed()["items"]]
    assert counts == [["a", 2, 1], ["near", 0, 3]]
    assert listed(cursor=listed(limit=1)["next_cursor"])["items"] == listed()["items"][1:]
    gallery.enrol("a", A)
    assert [each["subject_id"] for each in listed()["items"]] == ["near"]
    gallery.change("near", last_day="2020-01-01")
    assert listed()["items"] == []


def test_a_lockout_says_until_when(gallery):
    for _ in range(5):
        gallery.verify("a", STRANGER)
    problem = gallery.send("verify", A, subject_id="a").json()
    assert problem["locked_until"] == gallery.subject("a")["locked_until"]
    assert timedelta() < datetime.fromisoformat(problem["locked_until"]) - now() <= timedelta(seconds=30)
