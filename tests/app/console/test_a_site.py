"""A site is set up from a sheet, run for two weeks and questioned, with the console alone."""

import re
import shutil

from playwright.sync_api import expect

from harness.browsers import sign_in
from harness.servers import unique
from tests.app.console.steps import add_people, box, choose, enter, fill_in, finish, pick, press, shows, visit
from tests.app.scans import A_AGAIN, B_AGAIN, send
from tests.needs import EXAMPLES

HEADER = "Staff list;;;;;\nSubject;Display Name;Credentials;Valid Until;Groups;Cost centre\n"
FIRST = "1001;Zoë O’Example;0071;31.12.2099;lobby, lab;7\n1002;Person B;0072;;lobby;7\n1003;Person C;0073;;lobby;8\n"
SWAPPED = "1001;Zoë O’Example;0072;31.12.2099;lobby, lab;7\n1002;Person B;0071;;lobby;7\n1004;Person D;0074;;lobby;8\n"
ENDED = SWAPPED.replace("31.12.2099", "31.03.2020") + "1005;Person E;0073;;lab;9\n"


def load(page, text, encoding="cp1252"):
    pick(page, "Choose a sheet", {"name": "staff.csv", "mimeType": "text/csv", "buffer": text.encode(encoding)})


def figures(page, heading):
    return page.locator(f"section:has(h2:has-text('{heading}')) dd")


def new_key(page):
    press(page, "Create")
    key = box(page, "New key").input_value()
    finish(page, "Close")
    return key


def test_a_site_is_run_from_weekly_sheets_and_questioned_about_a_refusal(new_page, sqlite_server):
    admin, desk, site, lab = new_page(), new_page(), unique("a-site"), unique("a-lab")
    sign_in(admin, f"{sqlite_server.url}/#galleries", sqlite_server.admin_key)
    press(admin, "New gallery")
    box(admin, "Name").fill(site)
    box(admin, "Time zone").select_option("Pacific/Auckland")
    finish(admin, "Create")
    visit(admin, "Devices")
    press(admin, "New device")
    fill_in(admin, {"Name": lab, "Admits these groups": "Lab"})
    box(admin, "In gallery").select_option(site)
    admin.get_by_label("Only a face in its zone").uncheck()
    finish(admin, "Create")
    press(admin, f"New key for {lab}")
    door = sqlite_server.client(new_key(admin))
    visit(admin, "Keys")
    press(admin, "New key")
    box(admin, "Name").fill("Front desk")
    box(admin, "Role").select_option("enroll")
    box(admin, site).check()
    sign_in(desk, f"{sqlite_server.url}/#roster", new_key(admin))

    def causes(scan, card):
        return send(door, "verify", scan, credential=card).raise_for_status().json()["causes"]

    load(desk, HEADER + FIRST)
    shows(desk, "section:has-text('was read')", re.compile("Windows-1252.*1 column ignored.*Cost centre"))
    expect(figures(desk, "The plan")).to_have_text(["3", "0", "0", "0"])
    press(desk, "Apply")
    shows(desk, ".notice.good", "The sheet is applied")
    visit(desk, "Scan")
    for scan, typed, found in (("a", "o'ex", "Zoë O’Example (1001)"), ("b", "person b", "Person B (1002)")):
        choose(desk, f"{scan}-neutral.ply")
        box(desk, "Subject id").fill(typed)
        press(desk, "Enrol")
        shows(desk, "dialog", f"If you mean {found}")
        finish(desk, "Cancel")
        press(desk, found)
        press(desk, "Enrol")
        shows(desk, ".verdict", f"a sample of {found}")
    assert [causes(A_AGAIN, "0071"), causes(B_AGAIN, "0072")] == [[], ["not_in_group"]]

    visit(desk, "Roster")
    desk.get_by_label("Deactivate whoever").check()
    load(desk, HEADER + SWAPPED)
    expect(figures(desk, "The plan")).to_have_text(["1", "2", "1", "0"])
    shows(desk, "tbody", re.compile("^DeactivatePerson C.*Cards: 0071 → 0072"))
    press(desk, "Apply")
    shows(desk, "dialog", "1 person is not on the sheet")
    finish(desk, "Apply and deactivate")
    expect(figures(desk, "Applied")).to_have_text(["1", "2", "1", "0"])
    assert [causes(A_AGAIN, "0072"), causes(B_AGAIN, "0072")] == [[], ["below_threshold"]]

    load(desk, HEADER + ENDED)
    expect(figures(desk, "The plan")).to_have_text(["1", "2", "0", "2"])
    press(desk, "Apply")
    shows(desk, ".notice.good", "The sheet is applied")
    load(desk, HEADER + ENDED)
    shows(desk, "main", "There is nothing to change")
    assert causes(A_AGAIN, "0072") == ["expired"]

    visit(desk, "Subjects")
    expect(desk.locator("tbody .badge:first-child")).to_have_text(["Expired", "Active", "Inactive", "Active", "Active"])
    box(desk, "Search").fill("0072")
    shows(desk, "tbody", re.compile("^Zoë O’Example.*0072lab, lobbyUntil 31 Mar 2020.*Delete$"))
    press(desk, "Why was 1001 refused?")
    expect(desk.locator("dialog .badge")).to_have_text(["Expired", "Face not alike enough"])

    visit(admin, "Devices")
    press(admin, f"Why were people refused at {lab}?")
    seen = ["Expired", "Face not alike enough", "Match", "Not in an admitted group", "Match"]
    expect(admin.locator("dialog .badge")).to_have_text(seen)
    shows(admin, "dialog tbody tr:nth-child(4)", re.compile(r"Person B \(1002\).*[\d.]+ / [\d.]+.*of the face seen"))
    finish(admin, "Close")
    visit(admin, "Activity")
    box(admin, "In gallery").select_option(site)
    box(admin, "Action").select_option("subject.updated")
    shows(admin, "tbody", "Last day: 31 Dec 2099 → 31 Mar 2020")
    press(admin, "Refused today")
    expect(admin.locator("tbody .badge")).to_have_text([cause for cause in seen if cause != "Match"])
    box(admin, "Outcome").select_option(label="Inactive, not yet valid or in no admitted group")
    expect(admin.locator("tbody .badge")).to_have_text(["Not in an admitted group"])
    fill_in(admin, {"From": "2020-01-01", "To": "2020-01-02"})
    shows(admin, ".empty", "No entries")


def test_a_sheet_is_corrected_before_it_is_applied_and_brings_its_scans(page, gallery, tmp_path):
    add_people(gallery, {"subject_id": "erased"})
    gallery.server.admin.delete(gallery.subject_path("erased")).raise_for_status()
    shutil.copy(EXAMPLES / "a-neutral.ply", tmp_path)
    enter(page, gallery, "enroll", "roster")
    rows = "a,Łódź desk,01/02/2099,a-neutral.ply\nb,,,absent.ply\nerased,,,\n"
    load(page, f"subject,display name,valid until,path\n{rows}", "cp1250")
    shows(page, "[role=alert]", "1 row is wrong")
    box(page, "Date order").select_option("dmy")
    shows(page, "main", "1 person is left out")
    box(page, "Encoding").select_option("cp1250")
    shows(page, "tbody", re.compile("Łódź desk.*1 Feb 2099"))

    add_people(gallery, {"subject_id": "b"})
    press(page, "Apply")
    shows(page, "main", "The gallery has changed meanwhile")
    assert gallery.get()["subjects"] == 1
    press(page, "Apply")
    pick(page, "Choose the folder", tmp_path)
    shows(page, "section:has(h2:text-is('Scans'))", re.compile('Enrolled 1 of 2 scans.*no "absent.ply"'))
    assert [gallery.subject("a")[name] for name in ("display_name", "enrolled")] == ["Łódź desk", True]
