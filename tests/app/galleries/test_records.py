"""Editing and finding subjects, galleries and devices, also by two people at once."""

import pytest

from tests.app.scans import STRANGER, A, Door, Gallery, refusal


@pytest.fixture
def gallery(server):
    return Gallery(server, time_zone="europe/berlin")


def add(gallery, subject, **members):
    return gallery.server.admin.post(f"{gallery.path}/subjects", json={"subject_id": subject, **members})


def found(gallery, **search):
    return [each["subject_id"] for each in gallery.get("/subjects", **search)["items"]]


def test_a_subject_exists_before_its_first_scan(gallery):
    made = add(gallery, "a", credentials=["007"], groups=["Lab"]).json()
    assert (made["enrolled"], made["groups"], gallery.get()["subjects"]) == (False, ["lab"], 1)
    assert refusal(add(gallery, "a")) == (409, "subject_exists")
    assert refusal(add(gallery, "b", credentials=["007"])) == (409, "credential_taken")
    assert found(gallery, enrolled=False) == ["a"]
    assert refusal(gallery.send("verify", A, credential="007")) == (404, "unknown_subject")
    gallery.enrol("a", A)
    assert gallery.send("verify", A, credential="007").json()["match"]
    assert found(gallery, enrolled=True) == ["a"]


def test_a_day_is_whole_in_the_gallerys_zone_and_a_time_keeps_its_meaning(gallery):
    assert gallery.get()["time_zone"] == "Europe/Berlin"
    days = add(gallery, "a", first_day="2099-01-01", last_day="2099-03-31").json()
    assert (days["valid_from"], days["valid_until"]) == ("2098-12-31T23:00:00Z", "2099-03-31T22:00:00Z")
    assert (days["first_day"], days["last_day"]) == ("2099-01-01", "2099-03-31")
    assert (found(gallery, ends_by="2099-03-30"), found(gallery, ends_by="2099-03-31")) == ([], ["a"])
    time = gallery.change("a", valid_until="2099-03-31", first_day=None).json()
    assert (time["valid_until"], time["last_day"], time["valid_from"]) == ("2099-03-31T00:00:00Z", None, None)
    ever = gallery.change("a", first_day="0001-01-01", last_day="9999-12-31").json()
    assert (ever["state"], ever["first_day"], ever["last_day"]) == ("active", "0001-01-01", "9999-12-31")
    for wrong in ({"last_day": 20990331}, {"last_day": None, "valid_until": None}, {"groups": ["a,b"]}):
        assert refusal(gallery.change("a", **wrong)) == (422, "invalid_request")
    for zone in ("Berlin", "../../etc/passwd", "localtime", None):
        assert gallery.server.admin.patch(gallery.path, json={"time_zone": zone}).status_code == 422


def test_subjects_are_found_by_name_card_and_group(gallery):
    add(gallery, "a", display_name="Visitor’s Café – North", credentials=["0042"], groups=["lab", "Küche"])
    add(gallery, "b", display_name="Visitor's desk", credentials=["42"], groups=["lab 2", "100%"])
    for typed in ("visitor's", "Visitor’s", "visitor´s", "LAB"):
        assert found(gallery, q=typed) == ["a", "b"]
    assert found(gallery, q="cafe - north") == found(gallery, q="0042") == ["a"]
    assert found(gallery, group="LAB") == found(gallery, group="küche") == ["a"]
    assert (found(gallery, group="100%"), found(gallery, group="%")) == (["b"], [])


def test_the_log_says_what_changed_but_keeps_nothing_personal(gallery):
    add(gallery, "a", groups=["lab"], credentials=["1"])
    gallery.change("a", groups=["lobby"], display_name="Secret", credentials=["1"], active=True)
    gallery.patch(max_fmr=1e-4, learn_site=True)
    door = Door(gallery)
    door.patch(groups=["lab"], fx=None)
    assert [gallery.audit(action=f"{kind}.updated")[0]["details"] for kind in ("subject", "gallery", "device")] == [
        {"fields": ["display_name", "groups"], "groups": ["lobby"], "before": {"groups": ["lab"]}},
        {"fields": ["max_fmr"], "max_fmr": 1e-4, "before": {"max_fmr": 1e-3}},
        {"fields": ["groups"], "groups": ["lab"], "before": {"groups": None}},
    ]
    gallery.server.admin.delete(gallery.subject_path("a"))
    assert "Secret" not in str(gallery.audit())


@pytest.mark.parametrize("kind", ["subject", "gallery", "device"])
def test_of_writes_based_on_one_reading_only_one_is_taken(gallery, in_parallel, kind):
    admin = gallery.server.admin
    gallery.enrol("a", A)
    path, change = {
        "subject": (gallery.subject_path("a"), lambda number: {"credentials": [str(number)]}),
        "gallery": (gallery.path, lambda number: {"retention_days": 100 + number}),
        "device": (Door(gallery).path, lambda number: {"fx": 100 + number}),
    }[kind]
    read = admin.get(path)
    based_on = {"If-Match": read.headers["etag"]}
    assert read.json()["etag"] == read.headers["etag"]
    gallery.verify("a", STRANGER)  # use is no change
    gallery.enrol("a", A)

    replies = in_parallel(lambda server, number: server.admin.patch(path, json=change(number), headers=based_on), 6)
    assert sorted(reply.status_code for reply in replies) == [200, *[412] * 5]
    (taken,) = (reply for reply in replies if reply.is_success)
    assert admin.get(path).headers["etag"] == taken.headers["etag"]
    for stale in (based_on, {"If-Match": ""}):
        assert refusal(admin.delete(path, headers=stale)) == (412, "stale_write")
    assert admin.delete(path, headers={"If-Match": f'"other", W/{taken.headers["etag"]}'}).status_code == 204


def test_subjects_without_a_scan_make_identify_no_stricter(gallery):
    gallery.enrol("a", A)
    alone = gallery.identify(A)["threshold"]
    sheet = "subject\n" + "".join(f"joiner-{number}\n" for number in range(500))
    gallery.server.admin.post(f"{gallery.path}/roster", files={"sheet": sheet}).raise_for_status()
    assert (gallery.get()["subjects"], gallery.identify(A)["threshold"]) == (501, alone)
