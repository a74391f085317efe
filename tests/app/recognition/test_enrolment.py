import numpy as np
import pytest

from nasion.core.matching.model import load_model
from tests.app.scans import A_AGAIN, B_AGAIN, STRANGER, A, B, Gallery, face, refusal


@pytest.fixture
def gallery(server):
    return Gallery(server)


def test_a_subject_is_scored_as_the_merge_of_its_samples(gallery):
    recogniser = load_model("fusion").recogniser

    def expected(*scans):
        merged = recogniser.merge(np.stack([recogniser.template(face(scan)) for scan in scans]))
        return pytest.approx(recogniser.score(recogniser.template(face(A))[None], merged[None])[0, 0], rel=1e-3)

    first, second = gallery.enrol("a", A)["sample_id"], gallery.enrol("a", A_AGAIN)["sample_id"]
    assert [sample["sample_id"] for sample in gallery.subject("a", "/samples")["items"]] == [first, second]
    assert [each["score"] for each in gallery.identify(A)["candidates"]] == [expected(A, A_AGAIN)]

    gallery.server.admin.delete(f"{gallery.subject_path('a')}/samples/{first}").raise_for_status()
    assert gallery.verify("a", A)["score"] == expected(A_AGAIN)
    assert gallery.identify(A)["candidates"][0]["score"] == expected(A_AGAIN)

    gallery.server.admin.delete(f"{gallery.subject_path('a')}/samples/{second}").raise_for_status()
    assert not gallery.subject("a")["enrolled"]
    assert refusal(gallery.send("verify", A, subject_id="a")) == (404, "unknown_subject")
    assert gallery.identify(A)["candidates"] == []


def test_conflicts_store_nothing_and_only_an_admin_overrides_them(gallery):
    clerk = gallery.server.client_as("enroll")
    gallery.enrol("a", A, via=clerk)
    gallery.change("a", active=False).raise_for_status()
    duplicate = gallery.send("enroll", A_AGAIN, subject_id="alias", via=clerk)
    assert (*refusal(duplicate), duplicate.json()["subject_id"]) == (409, "duplicate_face", "a")
    assert refusal(gallery.send("enroll", B, subject_id="a", via=clerk)) == (409, "sample_mismatch")
    assert refusal(gallery.send("enroll", B, subject_id="a", force=True, via=clerk)) == (403, "forbidden")
    assert [len(each["samples"]) for each in gallery.get("/subjects")["items"]] == [1]
    assert {entry["outcome"] for entry in gallery.audit(action="sample.refused")} == {
        "duplicate_face",
        "sample_mismatch",
    }

    gallery.enrol("twin", A_AGAIN, force=True)
    assert gallery.audit(subject_id="twin")[0]["details"]["force"]
    assert refusal(gallery.send("enroll", A[:500], subject_id="c", force=True)) == (422, "unreadable_scan")


def test_parallel_enrolments_of_one_face_make_one_subject(gallery, in_parallel):
    replies = in_parallel(lambda server, n: gallery.send("enroll", A, subject_id=f"id-{n}", via=server.admin), 6)
    assert sorted(reply.status_code for reply in replies) == [201] + [409] * 5
    assert gallery.get()["subjects"] == 1


def test_parallel_enrolments_of_one_id_keep_one_face(gallery, in_parallel):
    faces = [A, B, STRANGER]
    replies = in_parallel(lambda server, n: gallery.send("enroll", faces[n], subject_id="a", via=server.admin), 3)
    assert sorted(reply.json().get("code", "") for reply in replies) == ["", "sample_mismatch", "sample_mismatch"]


def test_an_idempotency_key_enrols_once_and_brings_nobody_back(gallery, in_parallel):
    once = {"subject_id": "a", "headers": {"Idempotency-Key": "visit-1"}}
    replies = in_parallel(lambda server, _: gallery.enrol("a", A, headers=once["headers"], via=server.admin), 4)
    assert replies == [replies[0]] * 4
    assert len(gallery.subject("a")["samples"]) == 1
    assert refusal(gallery.send("enroll", A_AGAIN, **once)) == (422, "invalid_request")
    gallery.server.admin.delete(gallery.subject_path("a")).raise_for_status()
    assert refusal(gallery.send("enroll", A, **once)) == (409, "sample_deleted")
    assert gallery.get()["subjects"] == 0


def test_a_gallery_can_require_consent(server):
    gallery = Gallery(server, require_consent=True)
    assert refusal(gallery.send("enroll", B, subject_id="b", force=True)) == (422, "invalid_request")
    gallery.enrol("b", B, consent="form 17", display_name="Visitor", valid_until="2999-01-01T00:00:00+01:00")
    gallery.enrol("b", B_AGAIN)
    assert refusal(gallery.change("b", consent=None)) == (422, "invalid_request")
    subject = gallery.subject("b")
    assert (subject["consent"], subject["display_name"]) == ("form 17", "Visitor")
    assert subject["valid_until"] == "2998-12-31T23:00:00Z"


def test_once_stores_a_scan_only_once_and_still_takes_its_end_date(server, in_parallel):
    gallery = Gallery(server)
    replies = in_parallel(lambda each, _: gallery.enrol("a", A, once=True, via=each.admin), 3)
    assert sorted(reply["already_held"] for reply in replies) == [False, True, True]
    assert len({reply["sample_id"] for reply in replies}) == 1
    assert not gallery.enrol("a", A_AGAIN, once=True)["already_held"]
    assert gallery.enrol("a", A, once=True, valid_until="2020-01-01")["already_held"]
    assert (len(gallery.subject("a")["samples"]), gallery.subject("a")["state"]) == (2, "expired")
    assert "already_held" not in gallery.enrol("a", A)
