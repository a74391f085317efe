"""The pages of galleries, their accuracy, and devices."""

import re

import pytest
from playwright.sync_api import expect

from harness.browsers import sign_in
from harness.servers import unique, wait_for
from nasion.app.galleries.store import advance, find_gallery
from nasion.core.matching.site_learning import LEAST_SUBJECTS
from tests.app.console.steps import box, enter, fill_in, finish, press, shows
from tests.app.scans import A_AGAIN, WALL, A, beside, relative, send


def test_a_gallery_is_made_with_a_warning_of_the_papers_models(page, sqlite_server):
    name = unique("gallery")
    sign_in(page, f"{sqlite_server.url}/#galleries", sqlite_server.admin_key)
    press(page, "New gallery")
    for refused, words in (("default", "already"), ("a/b", "Name: Use letters, digits")):
        box(page, "Name").fill(refused)
        press(page, "Create")
        shows(page, "dialog [role=alert]", words)
    box(page, "Name").fill(name)
    box(page, "Model").select_option("patches")
    shows(page, "dialog .notice.warn", "refuses most tries of the right people")
    box(page, "Model").select_option("fusion")
    expect(page.locator("dialog .notice.warn")).to_have_count(0)
    page.get_by_label("(FMR)").select_option(label="0.01%, or 1 in 10,000")
    finish(page, "Create")
    made = sqlite_server.admin.get(f"/v1/galleries/{name}").json()
    assert (made["model"], made["max_fmr"], made["max_fpir"]) == ("fusion", 1e-4, 0.01)


def test_a_retention_that_would_erase_someone_says_how_many_and_asks(page, gallery):
    gallery.enrol("a", A)
    gallery.leave_unused(days=10)
    enter(page, gallery, at="galleries")
    press(page, f"Settings of {gallery.name}")
    page.get_by_label("unused for").fill("5")
    press(page, "Save")
    shows(page, "dialog:has(.danger)", "erases 1 subject of")
    assert gallery.get()["retention_days"] is None
    finish(page, "Save and erase")
    assert gallery.get()["retention_days"] == 5


def test_a_change_of_model_is_followed_and_can_be_called_off(page, gallery):
    def aim_at(model):
        """At a model that no replica has, so that the change stays under way."""
        with beside(gallery.server) as runtime, runtime.database.write() as connection:
            locked = find_gallery(connection, gallery.name, lock=True)
            advance(connection, locked, next_model=model, next_fingerprint=model, generation_of=model)

    gallery.enrol("a", A)
    aim_at("one")
    enter(page, gallery, at="galleries")
    shows(page, "tbody .badge", "Changing to one: 0 of 1")
    aim_at("another")
    shows(page, "tbody .badge", "Changing to another: 0 of 1")
    press(page, f"Cancel the change of model of {gallery.name}")
    expect(page.locator("tbody .badge")).to_have_count(0)

    press(page, f"Settings of {gallery.name}")
    box(page, "Model").select_option("curves")
    held = []
    page.route(f"**{gallery.path}?", lambda route: held.append(route), times=1)
    press(page, "Save")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        press(page, "Cancel")
    held[0].continue_()
    expect(page.locator("dialog")).to_have_count(0)

    def chosen():
        page.title()  # the page's requests wait while Playwright is not being asked anything
        return [model for entry in gallery.audit(action="gallery.updated") if (model := entry["details"].get("model"))]

    # The notice of the first cancelling is still shown, so only the log tells that the second is done.
    wait_for(lambda: chosen()[:2] == ["fusion", "curves"])
    assert gallery.settle()["model"] == "fusion"


def test_a_gallery_is_exported_and_imported(page, gallery):
    gallery.enrol("a", A)
    copy = unique("copy")
    sign_in(page, f"{gallery.server.url}/#galleries", gallery.server.admin_key)
    press(page, f"Export {gallery.name}")
    passphrase = box(page, "Passphrase").input_value()
    with page.expect_download() as download:
        press(page, "Export")
    shows(page, "dialog", "in your downloads")
    finish(page, "Close")
    press(page, "Import")
    box(page, "Exported file").set_input_files(download.value.path())
    fill_in(page, {"Passphrase": passphrase.upper(), "Name": copy})
    press(page.get_by_role("dialog"), "Import")
    shows(page, "dialog [role=alert]", "not the file's passphrase")
    box(page, "Passphrase").fill(passphrase)
    press(page.get_by_role("dialog"), "Import")
    expect(page.get_by_role("dialog", name=f"Imported {copy}")).to_be_visible()
    assert send(gallery.server.admin, "verify", A_AGAIN, gallery=copy, subject_id="a").json()["match"]


def test_accuracy_shows_what_each_limit_costs_and_sets_it(new_page, gallery):
    page, calibration = new_page(charts=True), gallery.get("/calibration")
    enter(page, gallery, at="accuracy")

    def figure(selector):
        return float(page.locator(selector).inner_text().rstrip("%*"))

    assert figure(".tile:first-child strong") == pytest.approx(100 * calibration["eer"], rel=5e-3)
    expect(page.locator("[data-drawn]")).to_have_count(2)
    in_use = "section:has-text('costs at Verify') tr:has-text('In use')"
    [cost] = [cost for cost in calibration["verify_costs"] if cost["threshold"] == calibration["threshold"]]
    assert figure(f"{in_use} td:nth-child(3)") == pytest.approx(100 * cost["fnmr"], rel=0.05)
    press(page, "Use 0.01% for the limit on false matches")
    finish(page, "Use it")
    shows(page, in_use, "0.01%")
    assert figure(f"{in_use} td:nth-child(2)") == pytest.approx(gallery.get("/calibration")["threshold"], rel=1e-3)
    press(page, "Measure on this gallery")
    press(page, "Measure")
    shows(page, "dialog [role=alert]", "needs at least")


def test_accuracy_says_what_the_gallery_has_learned_and_can_undo_it(page, gallery):
    for person in range(LEAST_SUBJECTS):
        gallery.enrol(str(person), relative(person), force=True)
    enter(page, gallery, at="accuracy")
    learned = "section:has-text('What this gallery has learned')"
    shows(page, learned, f"{LEAST_SUBJECTS} subjects")
    press(page, "Forget it and stop learning")
    shows(page, learned, "Learning is off")
    assert (gallery.get()["learn_site"], gallery.get()["site"]) == (False, None)
    press(page, "Learn the site")
    shows(page, learned, f"{LEAST_SUBJECTS} subjects")


def test_a_device_is_registered_and_watched(page, gallery):
    name, server = unique("door"), gallery.server
    enter(page, gallery, at="devices")
    press(page, "New device")
    page.get_by_text("Camera, if the door does not send it").click()
    fill_in(page, {"Name": name, "Farthest, mm": "800", "Distortion": "0.1, 0, 0, 0"})
    finish(page, "Create")
    assert send(server.admin, "identify", WALL, device_id=name).json()["code"] == "no_face"

    press(page, f"Settings of {name}")
    box(page, "Present cards").select_option("26-bit")
    finish(page, "Save")
    shows(page, "tbody", re.compile("Everybody.*1 of 1"))
    press(page, f"Why were people refused at {name}?")
    shows(page, "dialog", "No face")
    saved = server.admin.get(f"/v1/devices/{name}").json()
    assert (saved["gallery"], saved["zone"]["farthest_mm"], saved["card_format"]) == (gallery.name, 800, "26-bit")
    assert saved["distortion"][:2] == [0.1, 0]
    assert gallery.audit(action="device.updated")[0]["details"]["fields"] == ["card_format"]
