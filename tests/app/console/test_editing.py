"""Nobody's change is lost, and an action leaves the user where they were."""

import re

from playwright.sync_api import expect

from harness.servers import unique
from tests.app.console.steps import MARKUP, add_people, box, enter, fill_in, finish, press, shows
from tests.app.scans import A_AGAIN, A, B


def test_two_people_who_edit_one_subject_lose_nothing(new_page, gallery):
    add_people(gallery, {"subject_id": "a", "display_name": "Old", "valid_until": "2099-01-01T12:34:00Z"})
    first, second = pages = new_page(), new_page()
    for page in pages:
        enter(page, gallery, "enroll", "subjects")

    def both_edit(ones, others):
        for page, values in zip(pages, (ones, others), strict=True):
            press(page, "Details of a")
            fill_in(page, values)
        finish(first, "Save")

    def stored():
        return [gallery.subject("a")[name] for name in ("display_name", "credentials", "groups", "valid_until")]

    both_edit({"Name": "First's"}, {"Cards": "007\n008"})
    finish(second, "Save")
    assert stored() == ["First's", ["007", "008"], [], "2099-01-01T12:34:00Z"]

    both_edit({"Name": MARKUP, "Cards": "007", "Groups": "lab"}, {"Name": "Second's", "Cards": "009"})
    for _ in range(2):
        press(second, "Save")
        expect(second.get_by_role("alert")).to_have_count(2)
    shows(second, "[role=alert] >> nth=0", f"Theirs: {MARKUP}. Yours: Second's.")
    expect(box(second, "Groups")).to_have_value("lab")
    assert stored()[:3] == [MARKUP, ["007"], ["lab"]]
    press(second.get_by_role("alert").first, "Keep mine")
    press(second, "Use theirs")
    finish(second, "Save")
    assert stored()[:3] == ["Second's", ["007"], ["lab"]]


def test_details_are_saved_as_they_were_meant(page, gallery):
    add_people(gallery, {"subject_id": "a", "credentials": ["1,2"], "last_day": "9999-12-31"})
    enter(page, gallery, "enroll", "subjects")
    press(page, "Details of a")
    fill_in(page, {"First day": "0030-06-15", "Cards": "1,2\n3, 4"})
    press(page, "Save")
    expect(page.locator("input:invalid")).to_have_value("0030-06-15")
    fill_in(page, {"First day": "2030-06-15"})
    finish(page, "Save")
    saved = [gallery.subject("a")[name] for name in ("first_day", "last_day", "credentials")]
    assert saved == ["2030-06-15", "9999-12-31", ["1,2", "3", "4"]]


def test_settings_keep_a_colleagues_change(page, gallery):
    admin, door = gallery.server.admin, unique("door")
    admin.post("/v1/devices", json={"name": door, "gallery": gallery.name, "groups": []}).raise_for_status()
    enter(page, gallery, at="galleries")
    press(page, f"Settings of {gallery.name}")
    page.get_by_label("consent").check()
    gallery.patch(max_fmr=1e-5)
    finish(page, "Save")
    assert (gallery.get()["max_fmr"], gallery.get()["require_consent"]) == (1e-5, True)

    page.goto(f"{gallery.server.url}/#devices")
    press(page, f"Settings of {door}")
    box(page, "Farthest, mm").fill("800")
    admin.patch(f"/v1/devices/{door}", json={"zone": {"nearest_mm": 300}, "fx": 500}).raise_for_status()
    finish(page, "Save")
    saved = admin.get(f"/v1/devices/{door}").json()
    assert (saved["zone"]["nearest_mm"], saved["zone"]["farthest_mm"], saved["fx"]) == (300, 800, 500)
    assert saved["groups"] == []
    shows(page, "tbody", "Nobody")


def test_unlocking_and_deleting_a_sample_keep_what_was_typed(page, gallery):
    first = gallery.enrol("a", A)["sample_id"]
    gallery.enrol("a", A_AGAIN)
    enter(page, gallery, at="subjects")
    for _ in range(5):
        gallery.verify("a", B)
    press(page, "Details of a")
    shows(page, "dialog .notice", re.compile(r"Locked out until .*\d:\d\d:\d\d"))
    box(page, "Name").fill("Typed")
    press(page, "Unlock")
    expect(page.locator("dialog .notice")).to_have_count(0)
    press(page.get_by_role("dialog").get_by_role("row").last, "Delete")
    press(page.get_by_role("dialog", name="Delete this sample?"), "Delete")
    expect(page.locator("dialog tbody tr")).to_have_count(1)
    finish(page, "Save")
    saved = gallery.subject("a")
    assert (saved["display_name"], saved["failed_verifications"]) == ("Typed", 0)
    assert [sample["sample_id"] for sample in saved["samples"]] == [first]


def test_a_deletion_counts_again_before_it_deletes(page, gallery):
    enter(page, gallery, at="galleries")
    shows(page, "tbody", gallery.name)
    add_people(gallery, {"subject_id": "a"})
    press(page, f"Delete {gallery.name}")
    shows(page, "dialog", "with 1 subject,")
    add_people(gallery, {"subject_id": "b"})
    press(page.get_by_role("dialog"), "Delete")
    shows(page, "dialog", re.compile("Nothing is deleted yet.*with 2 subjects"))
    assert gallery.get()["subjects"] == 2
    with page.expect_navigation():  # the key has no other gallery, and goes with this one
        press(page.get_by_role("dialog"), "Delete")
    assert gallery.server.admin.get(gallery.path).status_code == 404


def test_focus_rows_and_scroll_position_outlast_an_action(page, gallery):
    add_people(gallery, *({"subject_id": f"p{number:02}"} for number in range(70)))
    enter(page, gallery, "enroll", "subjects")
    press(page, "Show more")
    press(page, "Details of p55")
    scrolled = page.evaluate("scrollY")
    page.get_by_label("Active").uncheck()
    finish(page, "Save")
    shows(page, "tbody tr:nth-child(56)", "Inactive")
    expect(box(page, "Details of p55")).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 1000
    press(page, "Delete p55")
    finish(page, "Delete")
    expect(box(page, "Delete p56")).to_be_focused()
    assert page.evaluate("scrollY") == scrolled


def test_a_person_is_added_with_whole_days_and_faults_are_told_in_plain_words(new_page, gallery):
    page = new_page(timezone_id="America/Los_Angeles")
    gallery.patch(time_zone="Europe/Berlin")
    enter(page, gallery, "enroll", "subjects")
    press(page, "Add a person")
    person = {"Subject id": "a/1?#%", "Name": "Ann\u202enimda", "First day": "2099-04-01", "Last day": "2099-03-30"}
    fill_in(page, person | {"Groups": '"lab"'})
    press(page, "Add")
    shows(page, "[role=alert]", "Groups: Give one short name on each line")
    box(page, "Groups").fill("lab\nlobby")
    press(page, "Add")
    shows(page, "[role=alert]", re.compile("Last day.*First day"))
    fill_in(page, {"First day": "2099-03-01", "Last day": "2099-03-31"})
    finish(page, "Add")
    made = gallery.subject("a/1?#%")
    assert (made["valid_from"], made["valid_until"]) == ("2099-02-28T23:00:00Z", "2099-03-31T22:00:00Z")
    shows(page, "tbody", r"Ann\u202enimda (a/1?#%)Not yet validNo scan yetlab, lobbyFrom 1 Mar 2099Until 31 Mar 2099")
    box(page, "Ends by").fill("2099-03-30")
    shows(page, ".empty", "Nobody found")
