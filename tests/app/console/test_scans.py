"""The Scan page, and what it says of each decision."""

import csv
import re

import pytest
from playwright.sync_api import expect

from harness.browsers import sign_in
from harness.servers import unique
from tests.app.console.steps import MARKUP, box, choose, enter, finish, pick, press, shows, skip_charts, visit
from tests.app.scans import A, B
from tests.needs import EXAMPLES


def test_a_subject_named_in_markup_is_enrolled_verified_identified_and_deleted(page, gallery):
    enter(page, gallery)
    choose(page, "a-neutral.ply")
    box(page, "Subject id").fill(MARKUP)
    press(page, "Enrol")
    shows(page, ".verdict", f"a sample of {MARKUP}")
    assert len(gallery.subject(MARKUP)["samples"]) == 1
    box(page, "Subject id").fill("someone-else")
    press(page, "Enrol")
    shows(page, "[role=alert]", f"already enrolled as '{MARKUP}'")

    choose(page, "a-smile.ply")
    box(page, "Subject id").fill(MARKUP)
    page.keyboard.press("Enter")
    shows(page, ".verdict.good", f"This is {MARKUP}.")
    [decision] = gallery.audit(action="verify")
    shown = [float(number.replace(",", "")) for number in page.locator(".result > p strong").all_inner_texts()]
    assert shown == pytest.approx([decision["score"], decision["threshold"]], rel=1e-3)
    press(page, "Identify")
    shows(page, ".result tbody", MARKUP)
    shows(page, ".verdict.good", f"This is {MARKUP}.")

    choose(page, "stranger.ply")
    press(page, "Identify")
    shows(page, ".verdict.bad", "Nobody in this gallery is alike enough")
    box(page, "Subject id").fill(MARKUP)
    press(page, "Verify")
    shows(page, ".verdict.bad", f"not alike enough to {MARKUP}")

    visit(page, "Subjects")
    press(page, f"Delete {MARKUP}")
    shows(page, "dialog", MARKUP)
    finish(page, "Cancel")
    assert gallery.get()["subjects"] == 1
    press(page, f"Delete {MARKUP}")
    finish(page, "Delete")
    shows(page, ".empty", "Nobody is here yet")
    assert gallery.get()["subjects"] == 0

    visit(page, "Activity")
    shows(page, "tbody tr:first-child", re.compile(f"Subject deleted.*{MARKUP}"))
    box(page, "Action").select_option("verify")
    expect(page.locator("tbody .badge")).to_have_text(["Face not alike enough", "Match"])
    with page.expect_download() as download:
        press(page, "Export CSV")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["subject_id"], row["device_id"]) for row in rows] == [(MARKUP, "console")] * 2


def test_a_refusal_names_the_person_and_every_cause(page, gallery):
    gallery.enrol("a", A, display_name="Person A")
    enter(page, gallery)
    choose(page, "a-smile.ply")
    box(page, "Or card number").fill("007")
    for change, words in (
        ({"credentials": ["007"], "active": False}, "has been made inactive"),
        ({"active": True, "first_day": "2099-01-01"}, "is not valid yet"),
        ({"first_day": None, "last_day": "2020-01-01"}, "has expired"),
    ):
        gallery.change("a", **change).raise_for_status()
        for decide in ("Verify", "Identify"):
            press(page, decide)
            shows(page, ".verdict.bad", f"This is Person A (a), who {words}")

    choose(page, "stranger.ply")
    box(page, "Or card number").fill("007")
    press(page, "Verify")
    shows(page, ".verdict.bad", "not alike enough to Person A (a). Besides, that person has expired")
    for _ in range(4):
        gallery.verify("a", B)
    press(page, "Verify")
    shows(page, "[role=alert]", re.compile(r"Try again after .*\d:\d\d:\d\d"))

    gallery.change("a", last_day=None)  # a leaver need not enrol again
    visit(page, "Refusals")
    shows(page, "section:has-text('enrol again') tbody", "Person A (a)5 of 11")


def test_a_retry_after_a_lost_reply_enrols_once_and_an_override_does_what_it_says(page, gallery):
    enter(page, gallery)
    choose(page, "a-neutral.ply")
    box(page, "Subject id").fill("a")

    def lose_the_reply(route):
        gallery.enrol("a", A)  # Playwright cannot pass on a request's files
        route.abort()

    page.route("**/v1/enroll?", lose_the_reply, times=1)
    press(page, "Enrol")
    shows(page, "[role=alert]", "may have been made all the same")
    press(page, "Try again")
    shows(page, ".verdict", "It is stored once")

    choose(page, "b-neutral.ply")
    box(page, "Subject id").fill("a")
    press(page, "Enrol")
    press(page, "Override…")
    shows(page, "dialog", "either face is accepted as them")
    assert len(gallery.subject("a")["samples"]) == 1
    finish(page, "Enrol anyway")
    shows(page, ".verdict", "Enrolled")
    assert gallery.audit(action="sample.enrolled")[0]["details"]["force"]
    assert [gallery.verify("a", scan)["match"] for scan in (A, B)] == [True, True]

    gallery.server.admin.delete(gallery.subject_path("a")).raise_for_status()
    press(page, "Enrol")
    shows(page, "[role=alert]", "was deleted earlier")
    press(page, "Enrol them again")
    shows(page, ".verdict", "The scan is now a sample")


def test_one_click_shows_a_match_and_examples_and_real_people_never_share_a_gallery(new_page, gallery):
    page, server = new_page(charts=True), gallery.server
    key = server.new_key("admin")

    def done():
        entries = server.admin.get("/v1/audit", params={"key_id": key["id"]}).json()["items"]
        return {(entry["action"], entry["gallery"]) for entry in entries}

    sign_in(page, server.url, key["key"])
    box(page, "Gallery").select_option(gallery.name)
    press(page, "Try it with an example")
    shows(page, ".verdict.good", "Match")
    expect(page.locator(".face .annotation-text")).to_have_count(7)
    legend = ["Different people", "Same person", "Threshold", "This scan"]
    expect(page.locator(".chart .legendtext")).to_have_text(legend)
    assert done() == {("compare", None)}
    assert page.get_by_role("button", name=re.compile("^(Enrol|Verify|Identify)$")).count() == 0

    press(page, "Create the examples gallery")
    press(page, "Identify")
    shows(page, ".verdict.good", "This is example-a")
    assert {name for _, name in done()} == {None, "nasion-examples"}

    skip_charts(page)
    page.reload()
    expect(box(page, "Gallery")).to_have_value(gallery.name)
    choose(page, "b-smile.ply")
    shows(page, "section:has(.result)", f"In the gallery {gallery.name}")
    box(page, "Gallery").select_option("nasion-examples")
    shows(page, "section:has(.result)", "Your own scans are not used in the examples' gallery")
    assert page.get_by_role("button", name="Enrol").count() == 0


def test_a_refused_file_says_what_would_do_and_a_depth_image_takes_a_devices_figures(page, gallery):
    desk = {"name": unique("desk"), "gallery": gallery.name, "depth_unit_mm": 0.1}
    gallery.server.admin.post("/v1/devices", json=desk | {"fx": 400, "fy": 400, "cx": 94.5, "cy": 109.5})
    enter(page, gallery, "enroll")
    dropped = page.evaluate_handle(
        "() => { const data = new DataTransfer(); data.items.add(new File(['Dear all'], '<b>.txt')); return data }"
    )
    page.locator(".welcome").dispatch_event("drop", {"dataTransfer": dropped})
    shows(page, "[role=alert]", "PLY, OBJ, STL")
    pick(page, "Choose a scan", EXAMPLES / "a-depth.png")
    shows(page, "[role=alert]", "intrinsics")
    expect(page.get_by_text("1000 for metres")).to_be_visible()
    box(page, "Take the figures of a device").select_option(desk["name"])
    shows(page, "figcaption", "a-depth.png")
    expect(page.locator(".workspace form button")).to_have_text(["Enrol"])

    page.reload()
    choose(page, "a-depth.png")
    page.get_by_text("Depth image or unusual unit").click()
    box(page, "Depth unit, mm").fill("1")
    page.keyboard.press("Enter")
    shows(page, "[role=alert]", "“Depth unit, mm”")


def test_the_plot_of_nasion_inspect_opens_from_a_file(page, sqlite_server, tmp_path):
    scan = tmp_path / "<b>&amp;.ply"
    scan.write_bytes(A)
    assert sqlite_server.command("inspect", scan, "--plot", tmp_path / "face.html").returncode == 0
    page.goto((tmp_path / "face.html").as_uri())
    expect(page.locator(".annotation-text")).to_have_count(7)
    assert page.title() == scan.name
