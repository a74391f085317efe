import shutil

import pytest

from harness.workbooks import workbook
from nasion.app.client.connection import Client
from tests.app.scans import A_AGAIN, B_AGAIN
from tests.needs import EXAMPLES

STAFF = "Subject,Name,Card,Valid until,Role,Path\n001,Person A,0042,31.12.2099,Chef,a-neutral.ply\n"
LEAVER = "002,Person B,0043,31 March 2020,Porter,b-neutral.ply\n"


@pytest.fixture
def send(nasion, gallery, tmp_path):
    """Runs a command on a sheet that lies beside the examples' scans."""
    folder = shutil.copytree(EXAMPLES, tmp_path / "sheets")

    def run(command, sheet, *options, typed=""):
        file = folder / ("staff.csv" if isinstance(sheet, str) else "staff.xlsx")
        file.write_bytes(sheet.encode("cp1250") if isinstance(sheet, str) else sheet)
        return nasion(*command.split(), file, "-g", gallery.name, *options, typed=typed)

    return run


def states(gallery):
    return {each["subject_id"]: each["state"] for each in gallery.get("/subjects")["items"]}


@pytest.mark.parametrize("command", ["subjects sync", "enroll"])
def test_details_are_set_before_scans_are_enrolled(send, gallery, command):
    assert "2 enrolled" in send(command, STAFF + LEAVER).out
    assert [entry["action"] for entry in gallery.audit(subject_id="002")] == ["sample.enrolled", "subject.created"]
    assert gallery.verify(None, A_AGAIN, credential="0042")["match"]
    assert gallery.verify(None, B_AGAIN, credential="0043")["reason"] == "expired"
    again = send(command, STAFF + LEAVER).out
    assert "0 created, 0 updated, 0 deactivated, 2 unchanged" in again
    assert "0 enrolled, 2 already enrolled" in again


@pytest.mark.parametrize("command", ["subjects sync", "enroll"])
def test_a_missing_scan_is_a_wrong_row(send, gallery, command):
    run = send(command, STAFF + LEAVER.replace("b-neutral", "absent"), "--json")
    assert (run.code, run.json["code"], states(gallery)) == (2, "wrong_rows", {})
    assert "Line 3: there is no file" in run.err


def test_a_dry_run_shows_the_plan_and_how_the_sheet_was_read(send, gallery):
    shown = send("subjects sync", "ID;Name;Contract end\n7;Łoś;x\n", "--dry-run", "--encoding", "cp1250").out
    assert shown.splitlines()[:5] == [
        "  create  7  Łoś  -",
        "Encoding: cp1250.",
        "Columns: ID as subject, Name as display_name.",
        "Ignored columns: Contract end.",
        "Warning: The column 'Contract end' is ignored. If it is meant as valid_until, give it that heading.",
    ]
    assert ("1 to create" in shown, states(gallery)) == (True, {})


def test_a_doubtful_date_names_the_option_that_settles_it(send, gallery):
    refused = send("subjects sync", sheet := "subject,valid_until\na,01/02/2099\n")
    assert (refused.code, "Line 2: valid_until is '01/02/2099'" in refused.err) == (2, True)
    assert "--date-order" in refused.err
    send("subjects sync", sheet, "--date-order", "mdy")
    assert gallery.subject("a")["last_day"] == "2099-01-02"


def test_the_missing_are_deactivated_only_when_meant(send, gallery):
    send("subjects sync", "subject\na\nb\nc\n")
    declined = send("subjects sync", "subject\na\nb\nd\n", "--deactivate-missing", typed="n\n")
    assert (declined.code, "deactivate  c" in declined.err) == (2, True)
    assert states(gallery) == dict.fromkeys("abc", "active")
    send("subjects sync", "subject\na\nb\n", "--deactivate-missing", typed="y\n")
    send("subjects sync", "subject\na\n", "--deactivate-missing", "--yes")
    assert states(gallery) == {"a": "active", "b": "inactive", "c": "inactive"}


def test_a_plain_manifest_sends_a_burst_as_one_and_leaves_out_the_erased(send, nasion, gallery):
    manifest = workbook(Scans=[["path", "subject", "group", "sex"], ["a-neutral.ply|a-smile.ply", "a", "smile", "x"]])
    assert "Ignored columns: sex." in send("enroll", manifest).out
    assert (len(gallery.subject("a")["samples"]), gallery.subject("a")["groups"]) == (1, [])
    assert send("enroll", manifest, "--json").json["already_enrolled"] == 1
    nasion("subjects", "delete", "a", "-g", gallery.name, "--yes")
    assert (send("enroll", manifest, "--json").json["erased"], states(gallery)) == (["a"], {})
    assert send("enroll", manifest, "--restore-erased", "--json").json["enrolled"] == 1


def test_a_service_cannot_ask_for_a_file_that_the_sheet_does_not_name(send, gallery, monkeypatch):
    def asking_for_more(*arguments, call=Client.call, **request):
        plan = call(*arguments, **request)
        plan["scans"][0]["paths"] = ["stranger.ply"]
        return plan

    monkeypatch.setattr(Client, "call", asking_for_more)
    run = send("subjects sync", STAFF)
    assert (run.code, "does not name" in run.err, states(gallery)) == (2, True, {})


def test_a_plain_manifests_ids_may_look_like_numbers_or_dates(send, gallery):
    assert send("enroll", "path,subject\na-neutral.ply,1.1\nb-neutral.ply,2024-01-05\n").code == 0
    assert list(states(gallery)) == ["1.1", "2024-01-05"]
    assert "seems to have made into" in send("enroll", "path,subject,active\na-neutral.ply,1.2,no\n").err
