"""The commands that talk to a service or need none. Most run `main` in this process, which spares the imports."""

import shutil
import subprocess
import sys

import httpx2
import pytest
import typer

from harness.servers import free_port, unique
from nasion.app.api.problem_replies import problem_reply
from nasion.app.base.caller import SYSTEM
from nasion.app.base.problem import unavailable
from nasion.app.cli.main import build
from nasion.app.client.connection import Client, Refusal, connect
from nasion.app.galleries.store import find_gallery
from nasion.app.galleries.tables import subjects
from nasion.app.keys.store import add_key
from nasion.core import library
from tests.app.scans import A, beside
from tests.needs import EXAMPLES

NEUTRAL, SMILE, STRANGER = (EXAMPLES / f"{name}.ply" for name in ("a-neutral", "a-smile", "stranger"))
AWKWARD = "<b>Zoë</b> [bold]?#%"


@pytest.fixture
def people(tmp_path):
    for name in ("a-neutral", "a-smile", "b-neutral"):
        (tmp_path / "people" / name[0]).mkdir(parents=True, exist_ok=True)
        shutil.copy(EXAMPLES / f"{name}.ply", tmp_path / "people" / name[0])
    return tmp_path / "people"


def samples(gallery):
    return {each["subject_id"]: len(each["samples"]) for each in gallery.get("/subjects")["items"]}


def outcomes(run):
    return [scan["outcome"] for scan in run.json["scans"]]


def test_exit_codes_tell_match_no_match_and_error_apart(sqlite_server, gallery):
    def code(*arguments):
        return sqlite_server.command(*arguments, "--gallery", gallery.name).returncode

    assert code("enroll", NEUTRAL, "--subject", AWKWARD) == 0
    assert code("verify", SMILE, "--subject", AWKWARD) == 0
    assert code("verify", STRANGER, "--subject", AWKWARD) == 1
    assert code("verify", SMILE, "--subject", "nobody") == 2


def test_verify_and_identify_print_the_services_reply(nasion, gallery):
    gallery.enrol(AWKWARD, A)
    gallery.change(AWKWARD, credentials=["0042"])
    here = ("-g", gallery.name)
    by_card = nasion("verify", SMILE, "--credential", "0042", "--device", "gate", *here, "--json")
    [entry] = gallery.audit(device_id="gate")
    assert (by_card.code, by_card.json["decision_id"], by_card.json["subject_id"]) == (0, entry["id"], AWKWARD)
    known, unknown = nasion("identify", SMILE, NEUTRAL, *here), nasion("identify", STRANGER, *here)
    assert (known.code, known.out.splitlines()[0]) == (0, f"Match: this is {AWKWARD}.")
    assert (unknown.code, unknown.out[:8]) == (1, "No match")
    gallery.change(AWKWARD, active=False)
    barred = nasion("verify", SMILE, "-s", AWKWARD, *here)
    assert (barred.code, barred.out.splitlines()[0]) == (1, f"No match: {AWKWARD} is inactive.")


def test_a_door_key_gets_the_decision_alone(nasion, gallery, tmp_path):
    gallery.enrol("a", A)
    made = nasion("keys", "create", unique("door"), "--role", "door", "-g", gallery.name)
    (tmp_path / "key").write_text(made.out)
    as_door = ("-g", gallery.name, "--key-file", tmp_path / "key")
    assert nasion("verify", SMILE, "-s", "a", *as_door).out == "Match: this is a.\n"
    assert nasion("identify", STRANGER, *as_door).code == 1
    [key] = [key for key in nasion("keys", "list", "--json").json["items"] if key["galleries"] == [gallery.name]]
    assert key["id"] in nasion("keys", "list").out
    assert nasion("keys", "revoke", key["id"]).code == 0
    refused = nasion("verify", SMILE, "-s", "a", *as_door, "--json")
    assert (refused.code, refused.json["code"]) == (2, "unauthenticated")


def test_a_manifests_probes_are_not_enrolled(nasion, gallery):
    assert nasion("enroll", EXAMPLES / "manifest.csv", "-g", gallery.name).code == 0
    assert samples(gallery) == {"a": 1, "b": 1}


def test_a_manifests_camera_is_sent(nasion, gallery, tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    header, *rows = (folder / "manifest.csv").read_text().replace("probe", "").splitlines()
    (folder / "manifest.csv").write_text("\n".join([header, *(row for row in rows if ".png" in row)]))
    assert outcomes(nasion("enroll", folder, "-g", gallery.name, "--fx", 1, "--json")) == ["enrolled"]


def test_a_folder_is_enrolled_past_refusals_and_resumed(nasion, gallery, people):
    (people / "a" / "empty.ply").touch()
    shutil.copytree(people / "b", people / "c")
    first = nasion("enroll", people, "-g", gallery.name)
    assert first.code == 2
    assert "3 enrolled, 2 refused" in first.out
    assert "empty.ply (a), unreadable_scan: The file is empty" in first.out
    assert "(c), duplicate_face" in first.out

    (people / "a" / "empty.ply").unlink()
    shutil.rmtree(people / "c")
    nasion("subjects", "delete", "b", "-g", gallery.name, "--yes")
    assert "Erased earlier, and left out: b." in nasion("enroll", people, "-g", gallery.name).out
    assert samples(gallery) == {"a": 2}
    second = nasion("enroll", people, "-g", gallery.name, "--restore-erased", "--json")
    assert (second.code, outcomes(second)) == (0, ["already_enrolled", "already_enrolled", "enrolled"])
    assert samples(gallery) == {"a": 2, "b": 1}


def test_another_key_enrols_nothing_twice(nasion, gallery, people, monkeypatch):
    gallery.enrol("a", A)
    monkeypatch.setenv("NASION_API_KEY", gallery.server.new_key("enroll")["key"])
    run = nasion("enroll", people, "-g", gallery.name, "--json")
    assert outcomes(run) == ["already_enrolled", "enrolled", "enrolled"]
    assert samples(gallery) == {"a": 2, "b": 1}


def test_enrolment_stops_at_what_would_befall_every_scan(nasion, gallery, people, monkeypatch):
    monkeypatch.setenv("NASION_API_KEY", gallery.server.new_key("match")["key"])
    run = nasion("enroll", people, "-g", gallery.name, "--json")
    assert (run.code, outcomes(run), run.json["remaining"]) == (2, ["stopped"], 3)


def test_subjects_and_galleries_are_deleted_only_when_meant(nasion, sqlite_server):
    name = unique("a gallery")
    assert nasion("galleries", "create", name, "--max-fmr", 1e-5, "--json").json["max_fmr"] == 1e-5
    nasion("enroll", NEUTRAL, "-s", AWKWARD, "-g", name)
    assert AWKWARD in nasion("subjects", "list", "zoë", "-g", name).out
    assert nasion("subjects", "list", "nobody", "-g", name, "--json").json == {"items": []}
    assert nasion("subjects", "delete", AWKWARD, "-g", name, typed="n\n").code == 2
    assert nasion("galleries", "delete", name).code == 2
    for slip in ("", ".", ".."):
        assert nasion("subjects", "delete", slip, "-g", name, "--yes").code == 2
    assert AWKWARD in nasion("subjects", "show", AWKWARD, "-g", name).out
    assert nasion("subjects", "delete", AWKWARD, "-g", name, typed="y\n").code == 0
    assert sqlite_server.admin.get(f"/v1/galleries/{name}").json()["subjects"] == 0
    assert nasion("galleries", "delete", name, "--yes").code == 0
    assert name not in nasion("galleries", "list").out


def test_learning_is_shown_and_turned_off_and_on(nasion, gallery):
    assert nasion("galleries", "learn", gallery.name, "--off", "--json").json["learn_site"] is False
    assert ["learn_site", "False"] in map(str.split, nasion("galleries", "show", gallery.name).out.splitlines())
    assert nasion("galleries", "learn", gallery.name).code == 0
    assert gallery.get()["learn_site"]


def test_a_busy_service_is_asked_again_but_not_for_a_decision(nasion, gallery, monkeypatch):
    gallery.enrol("a", A)
    send, asked = Client._send, set()

    def busy_at_first(client, method, path, request):
        if path in asked:
            return send(client, method, path, request)
        asked.add(path)
        reply = problem_reply(unavailable("Too many scans are waiting."))
        return httpx2.Response(reply.status_code, headers=reply.raw_headers, content=reply.body)

    monkeypatch.setattr(Client, "_send", busy_at_first)
    assert nasion("subjects", "list", "-g", gallery.name).code == 0
    for command in (["verify", "-s", "a"], ["identify"]):
        ended = nasion(*command, SMILE, "-g", gallery.name, "--json")
        assert (ended.code, ended.json["code"]) == (2, "unavailable")


def test_lists_go_on_past_the_first_page(sqlite_server):
    made = {sqlite_server.new_key("door")["id"] for _ in range(3)}
    client = Client(httpx2.URL(sqlite_server.url), sqlite_server.admin_key, local=True)
    assert made <= {key["id"] for key in client.items("keys", limit="2")}


def test_compare_and_inspect_agree_with_the_service(nasion, sqlite_server):
    files = {"scan": A, "other": SMILE.read_bytes()}
    same = nasion("compare", NEUTRAL, SMILE, "--json")
    assert (same.code, same.json) == (0, sqlite_server.admin.post("/v1/compare", files=files).json())
    assert nasion("compare", NEUTRAL, STRANGER).code == 1
    served = sqlite_server.admin.post("/v1/inspect", files={"scan": A}).json()
    inspected = nasion("inspect", NEUTRAL, "--json").json
    assert (inspected["landmarks"], inspected["quality"]) == (served["landmarks"], served["quality"])


def test_errors_name_their_cause(nasion, tmp_path):
    (empty := tmp_path / "empty.ply").touch()
    closed = f"http://127.0.0.1:{free_port()}"
    for arguments, code, words in [
        (("compare", NEUTRAL, empty), "unreadable_scan", "empty.ply: The file is empty"),
        (("inspect", NEUTRAL, "--plot", empty), "invalid_request", "must end in .html"),
        (("enroll", NEUTRAL), "invalid_request", "--subject"),
        (("enroll", EXAMPLES, "-g", "absent"), "unknown_gallery", "gallery"),
        (("verify", NEUTRAL), "invalid_request", "--subject"),
        (("identify", NEUTRAL, "--url", closed), "unreachable", "nasion serve"),
        (("identify", NEUTRAL, "--url", "localhost:8000"), "invalid_request", "http://"),
        (("identify", NEUTRAL, "--key-file", empty), "unauthenticated", "NASION_API_KEY"),
    ]:
        run = nasion(*arguments, "--json")
        assert (run.code, run.json["code"]) == (2, code)
        assert words in run.err


def test_the_hosts_admin_key_is_for_loopback_alone(nasion):
    # Nothing is sent: `connect` only prepares the client.
    with pytest.raises(Refusal, match="no API key"):
        connect("https://nasion.invalid", None)


def test_an_unexpected_error_is_neither_match_nor_no_match(nasion, monkeypatch):
    monkeypatch.setattr(library, "template", lambda *_, **__: 1 / 0)
    run = nasion("compare", NEUTRAL, SMILE, "--json")
    assert (run.code, run.json["code"]) == (2, "internal_error")


def test_every_command_takes_json():
    def lacking(command):
        if hasattr(command, "commands"):
            return [name for each in command.commands.values() for name in lacking(each)]
        return [] if any("--json" in option.opts for option in command.params) else [command.name]

    assert lacking(typer.main.get_command(build())) == []


def test_help_loads_no_heavy_library():
    script = "import sys; from nasion.app.cli.main import build; "
    script += "build()(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "typer" in loaded
    assert not {"numpy", "numba", "scipy", "httpx2", "fastapi", "sqlalchemy", "pydantic"} & set(loaded)


def test_a_retention_that_would_erase_someone_says_how_many_and_asks(nasion, gallery):
    gallery.enrol("a", A)
    gallery.leave_unused(days=10)
    assert nasion("galleries", "retain", gallery.name, "--days", 30).code == 0
    declined = nasion("galleries", "retain", gallery.name, "--days", 5, typed="n\n")
    assert (declined.code, "erases 1 of" in declined.err, gallery.get()["retention_days"]) == (2, True, 30)
    assert nasion("galleries", "retain", gallery.name, "--days", 5, typed="y\n").code == 0
    assert gallery.get()["retention_days"] == 5
    assert nasion("galleries", "retain", gallery.name, "--days", 0, "--json").json["retention_days"] is None


def test_no_text_steers_the_terminal_or_fakes_a_line(nasion, gallery, tmp_path):
    hostile, shown = "x\x1b]0;title\x07\x9b\u202ey\nz", r"x\u001b]0;title\u0007\u009b\u202ey\nz"
    gallery.enrol("a", A)
    with beside(gallery.server) as runtime, runtime.database.write() as connection:
        own = subjects.c.gallery_id == find_gallery(connection, gallery.name).id
        connection.execute(subjects.update().where(own).values(display_name=hostile))
        key_id = add_key(connection, runtime.audit, SYSTEM, unique("key"), "door", "door", [hostile])
    shutil.copy(NEUTRAL, tmp_path / f"{hostile}.ply")
    (tmp_path / hostile).write_text("no scan")
    for command in [
        ("keys", "list"),
        ("subjects", "list", "--gallery", gallery.name),
        ("subjects", "show", "a", "--gallery", gallery.name),
        ("subjects", "delete", hostile),
        ("enroll", tmp_path / f"{hostile}.ply", "--subject", hostile, "--gallery", gallery.name),
        ("compare", tmp_path / hostile, NEUTRAL),
    ]:
        done = nasion(*command, typed="n\n")
        assert shown in done.out + done.err, command
        assert (done.out + done.err).replace("\n", "").isprintable(), command
    assert nasion("subjects", "show", "a", "--gallery", gallery.name, "--json").json["display_name"] == hostile
    assert nasion("keys", "revoke", key_id).code == 0


def test_a_device_is_made_changed_used_and_deleted(nasion, gallery, tmp_path):
    name, camera = unique("door"), ["--fx", 400, "--fy", 400, "--cx", 94.5, "--cy", 109.5, "--depth-unit-mm", 0.1]
    gallery.enrol("a", A)
    assert nasion("devices", "create", name, "-g", gallery.name, "--card-format", "raw", *camera).code == 0
    (tmp_path / "key").write_text(nasion("keys", "create", name, "--role", "door", "--device", name).out)
    identify = ["identify", EXAMPLES / "a-depth.png", "--key-file", tmp_path / "key"]
    assert "this is a" in nasion(*identify).out
    changed = nasion("devices", "update", name, "--nearest-mm", 900, "--card-format", "none", "--json").json
    assert (changed["zone"]["nearest_mm"], changed["card_format"], changed["fx"]) == (900, None, 400)
    assert "Step back" in nasion(*identify).err
    (row,) = (line for line in nasion("devices", "list").out.splitlines() if name in line)
    assert row.split()[4:] == ["1", "of", "2", "before_zone", "-"]
    assert "activity.refusals.before_zone" in nasion("devices", "show", name).out
    assert nasion("devices", "delete", name, "--yes").code == 0
    assert nasion(*identify, "--json").json["code"] == "unauthenticated"
