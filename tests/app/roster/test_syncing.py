import io
import zipfile
from datetime import date

import pytest

from harness.workbooks import workbook
from nasion.app.galleries.store import find_gallery
from nasion.app.galleries.tables import credentials
from tests.app.scans import A_AGAIN, A, Gallery, beside, refusal

WEEK_1 = """Staff, week 1;;;;;
Employee ID;Name;Card;End date;Groups;Department
001;Zoë A;0042;31.03.2099;"Lobby; Lab";Sales
002;Person B;0043|12:345;;lobby;Sales
003;Person C;0044;;;Stores
""".encode("cp1252")
WEEK_2 = "subject,credentials,groups\n001,0043,\n002,0042,lobby\n004,0044,lab\n"
SHOWN = ("display_name", "credentials", "last_day", "groups", "active")


def sync(gallery, sheet, via=None, **fields):
    return (via or gallery.server.admin).post(gallery.path + "/roster", files={"sheet": sheet}, data=fields)


def synced(gallery, sheet, **fields):
    return sync(gallery, sheet, **fields).raise_for_status().json()


def counts(plan):
    return [plan[name] for name in ("created", "updated", "deactivated", "unchanged")]


def people(gallery):
    return {each["subject_id"]: [each[name] for name in SHOWN] for each in gallery.get("/subjects")["items"]}


def wrong_rows(reply):
    assert refusal(reply) == (422, "wrong_rows")
    return {row["line"]: row["detail"] for row in reply.json()["rows"]}


@pytest.fixture
def site(server):
    gallery = Gallery(server, time_zone="Europe/Berlin")
    synced(gallery, WEEK_1)
    return gallery


@pytest.fixture
def gallery(sqlite_server):
    return Gallery(sqlite_server)


def test_a_dry_run_tells_the_plan_and_changes_nothing(gallery):
    plan = synced(gallery, WEEK_1, dry_run=True)
    assert (plan["applied"], counts(plan), people(gallery)) == (False, [3, 0, 0, 0], {})
    assert (plan["encoding"], plan["ignored_columns"]) == ("cp1252", ["Department"])
    assert plan["columns"]["End date"] == "valid_until"
    assert plan["changes"][0]["fields"]["valid_until"] == {"before": "", "after": "2099-03-31"}


def test_a_site_is_set_up_and_a_repeat_changes_nothing(site):
    assert people(site) == {
        "001": ["Zoë A", ["0042"], "2099-03-31", ["lab", "lobby"], True],
        "002": ["Person B", ["0043", "12:345"], None, ["lobby"], True],
        "003": ["Person C", ["0044"], None, [], True],
    }
    assert site.subject("001")["valid_until"] == "2099-03-31T22:00:00Z"
    assert [each["subject_id"] for each in site.get("/subjects", q="zoe")["items"]] == ["001"]
    entries = site.audit()
    assert counts(synced(site, WEEK_1)) == [0, 0, 0, 3]
    assert (site.audit(), site.get()["subjects"]) == (entries, 3)


def test_the_next_week_swaps_cards_and_passes_on_a_leavers(site):
    assert "also that of '003', who is not on the sheet" in wrong_rows(sync(site, WEEK_2))[4]
    assert counts(synced(site, WEEK_2, deactivate_missing=True)) == [1, 2, 1, 0]
    assert people(site) == {
        "001": ["Zoë A", ["0043"], "2099-03-31", [], True],
        "002": ["Person B", ["0042"], None, ["lobby"], True],
        "003": ["Person C", [], None, [], False],
        "004": [None, ["0044"], None, ["lab"], True],
    }
    back = synced(site, "subject,active\n003,\n")
    assert (counts(back), len(back["warnings"])) == ([0, 0, 0, 1], 2)


def test_every_replica_refuses_a_leaver_at_once(site, in_parallel):
    def admitted(server, _):
        return site.identify(A_AGAIN, via=server.admin)["match"]

    site.enrol("001", A)
    assert in_parallel(admitted, 2) == [True, True]
    synced(site, "subject,valid until\n001,31 March 2020\n")
    assert in_parallel(admitted, 2) == [False, False]


def test_the_audit_log_says_what_it_would_of_a_patch(site):
    synced(site, "subject,name,card,valid_until\n002,Other,7,2099-12-31\n")
    site.change("003", display_name="Other", credentials=["8"], last_day="2099-12-31").raise_for_status()
    by_patch, by_sheet = site.audit(action="subject.updated")
    assert (by_sheet["subject_id"], by_sheet["details"]) == ("002", by_patch["details"])
    assert len(site.audit(action="subject.created")) == 3


def test_all_wrong_rows_are_told_and_nothing_changes(site):
    before = people(site)
    rows = ["005,77,", "006,77,", "1,,", "002,43,", "007,,01/02/2099", "003,0044,", "003,0045,", "008,1.23E+15,"]
    told = wrong_rows(sync(site, "\n".join(["subject,card,valid_from", *rows])))
    causes = {3: "also that of '005'", 4: "has '001'", 5: "leading zeros", 6: "could be", 8: "line 7", 9: "rounded"}
    assert told.keys() == causes.keys()
    assert all(cause in told[line] for line, cause in causes.items())
    assert "later than" in wrong_rows(sync(site, "subject,valid_from\n001,2099-04-01\n"))[2]
    assert people(site) == before


def test_only_the_confirmed_plan_is_applied(site):
    sheet = {"sheet": "subject\n001\n002\n", "deactivate_missing": True}
    plan = synced(site, **sheet, dry_run=True)
    synced(site, "subject\n009\n")
    assert refusal(sync(site, **sheet, confirm=plan["plan_id"])) == (409, "plan_changed")
    assert all(person[-1] for person in people(site).values())
    assert synced(site, **sheet, confirm=synced(site, **sheet, dry_run=True)["plan_id"])["deactivated"] == 2


def test_a_sheet_that_seems_cut_off_deactivates_nobody_unseen(gallery):
    synced(gallery, "subject\n" + "".join(f"s{number}\n" for number in range(20)))
    sheet = {"sheet": "subject\ns1\n", "deactivate_missing": True}
    assert refusal(sync(gallery, "subject\n", deactivate_missing=True)) == (422, "invalid_request")
    assert refusal(sync(gallery, **sheet)) == (409, "would_deactivate")
    assert synced(gallery, **sheet, confirm=synced(gallery, **sheet, dry_run=True)["plan_id"])["deactivated"] == 19


def test_an_erased_person_returns_only_when_asked_for(site):
    site.server.admin.delete(site.subject_path("002")).raise_for_status()
    entries = site.audit(subject_id="002")
    assert synced(site, WEEK_1)["erased"] == [{"line": 4, "subject_id": "002"}]
    assert ("002" in people(site), site.audit(subject_id="002")) == (False, entries)
    restored = synced(site, WEEK_1, restore_erased=True)
    assert (restored["created"], restored["warnings"]) == (1, ["Erased earlier, and now made again: 002."])
    assert synced(site, WEEK_1)["erased"] == []


def test_sheets_sent_at_once_are_applied_one_after_another(server, in_parallel):
    gallery = Gallery(server)
    plans = in_parallel(lambda each, _: synced(gallery, WEEK_1, via=each.admin), 4)
    assert (sorted(plan["created"] for plan in plans), gallery.get()["subjects"]) == ([0, 0, 0, 3], 3)


def test_a_damaged_card_is_not_given_twice_and_a_sheet_replaces_it(site):
    with beside(site.server) as runtime, runtime.database.write() as connection:
        digest = runtime.vault.digest(find_gallery(connection, site.name).id, "0044")
        connection.execute(credentials.update().where(credentials.c.digest == digest).values(value=bytes(40)))
    assert refusal(sync(site, "subject,card\n009,0044\n")) == (409, "credential_taken")
    assert "009" not in people(site)
    assert counts(synced(site, "subject,card\n009,0044\n003,\n")) == [1, 1, 0, 0]
    assert site.subject("003")["damaged_credentials"] == 0


def test_a_workbook_is_read_with_an_enroll_key(gallery):
    sheet = workbook(Staff=[["Subject", "Card", "Valid to"], [(7, "000"), (42, "000000"), date(2099, 3, 1)]])
    assert synced(gallery, sheet, via=gallery.server.client_as("enroll"))["worksheet"] == "Staff"
    assert people(gallery) == {"007": [None, ["000042"], "2099-03-01", [], True]}


def test_a_sheet_past_a_limit_is_refused(gallery):
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(65 << 20))
    for sheet in (bomb.getvalue(), "subject\n" + "a\n" * 50_001, bytes(17 << 20)):
        assert refusal(sync(gallery, sheet)) == (413, "too_large")
