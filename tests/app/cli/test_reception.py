"""The commands with which reception edits people and answers their questions."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from harness.servers import unique
from nasion.app.client.connection import connect
from tests.app.scans import STRANGER, A
from tests.needs import EXAMPLES


@pytest.fixture
def at_site(nasion, gallery):
    assert nasion("galleries", "update", gallery.name, "--time-zone", "America/New_York").code == 0
    return lambda *arguments: nasion(*arguments, "--gallery", gallery.name)


def test_a_subject_is_made_edited_and_found(at_site):
    update = partial(at_site, "subjects", "update", "a")
    at_site("subjects", "create", "a", "--name", "Front desk", "--card", "007", "--group", "Lobby; lab")
    changed = update("--valid-until", "31.03.2099", "--valid-from", "2020-01-02 08:30", "--json").json
    assert (changed["valid_from"], changed["valid_until"]) == ("2020-01-02T13:30:00Z", "2099-04-01T04:00:00Z")
    row = " ".join(at_site("subjects", "list", "007").out.splitlines()[1].split())
    assert row == "a Front desk 0 active 2020-01-02 08:30:00 EST 2099-03-31 lab, lobby 007"

    changed = update("--add-card", "008", "--remove-group", "LAB", "--name", "", "--valid-from", "", "--json").json
    assert (changed["credentials"], changed["groups"]) == (["007", "008"], ["lobby"])
    assert changed["display_name"] is changed["valid_from"] is None
    assert "could be 1 February or 2 January" in update("--valid-until", "01/02/2099", "--inactive").err
    assert "no card '7'" in update("--remove-card", "7", "--inactive").err
    assert update("--valid-until", "today", "--json").json["state"] == "active"
    assert update("--card", "", "--valid-until", "yesterday", "--json").json["credentials"] == []
    assert "expired" in at_site("subjects", "list", "--ends-by", "today", "--group", "lobby", "--not-enrolled").out
    assert at_site("subjects", "list", "--state", "active").out == "There are none.\n"
    changes = at_site("audit", "--action", "subject.updated").out
    assert 'groups: ["lab", "lobby"] -> ["lobby"]' in changes
    assert "valid_from: null -> 2020-01-02 08:30:00 EST; valid_until: null -> 2099-03-31" in changes


def test_reception_finds_a_door_and_its_refusals(nasion, at_site, gallery, monkeypatch):
    at_site("devices", "create", door := unique("door"), "--group", "lab")
    at_site("verify", EXAMPLES / "a-smile.ply", "--subject", "nobody", "--device", door)
    monkeypatch.setenv("NASION_API_KEY", gallery.server.new_key("enroll", [gallery.name])["key"])
    assert nasion("devices", "list").out.splitlines()[1].split()[:4] == [door, gallery.name, "lab", "-"]
    assert "unknown_subject" in nasion("devices", "attempts", door).out
    assert "no device 'other'" in nasion("devices", "attempts", "other").err


def test_a_refused_option_is_told_without_the_apis_words(nasion):
    assert nasion("galleries", "create", "x", "--time-zone", "berlin").err.startswith("Error: time zone: write a")


def test_a_refusal_is_explained_and_a_lockout_lifted(at_site, gallery):
    gallery.enrol("a", A, display_name="Front desk")
    gallery.change("a", last_day="2020-01-01")
    stolen = at_site("verify", EXAMPLES / "stranger.ply", "--subject", "a")
    assert "not alike enough to a (Front desk), and a (Front desk) has expired" in stolen.out
    assert "a (Front desk) has expired" in at_site("identify", EXAMPLES / "a-neutral.ply").out
    gallery.change("a", last_day=None)
    for _ in range(4):
        gallery.verify("a", STRANGER)
    assert "locked out" in at_site("subjects", "list").out
    assert "Often refused" in at_site("subjects", "struggling").out
    assert at_site("subjects", "unlock", "a").code == 0
    assert gallery.verify("a", A)["match"]

    refusals = at_site("subjects", "attempts", "a", "--refused", "--since", "yesterday").out.splitlines()[1:]
    assert len(refusals) == 6
    assert all(part in refusals[-1] for part in ("Front desk", "below_threshold, expired", " < 3.", "% seen"))
    newest = at_site("audit", "--refused", "--limit", 2, "--json")
    assert (len(newest.json["items"]), "--limit 0" in newest.err) == (2, True)


def test_colleagues_who_add_groups_at_once_lose_nothing(at_site, gallery):
    def add(group):
        client = connect(None, None)
        client.edit(
            "galleries", gallery.name, "subjects", "a", change=lambda held: {"groups": [*held["groups"], group]}
        )
        client.close()

    at_site("subjects", "create", "a")
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(add, "abcdef"))
    assert gallery.subject("a")["groups"] == list("abcdef")


@pytest.mark.parametrize("command", [["subjects", "list"], ["verify", EXAMPLES / "a-smile.ply", "--subject", "a"]])
def test_a_client_command_loads_no_heavy_library(sqlite_server, gallery, command):
    gallery.enrol("a", A)
    line = [sys.executable, "-X", "importtime", sqlite_server.program[0], *command, "--gallery", gallery.name]
    ended = subprocess.run(line, env=sqlite_server.environment(), capture_output=True, text=True, check=True)
    loaded = {each.rpartition("|")[2].strip() for each in ended.stderr.splitlines()}
    assert "httpx2" in loaded
    assert not loaded & {"numpy", "pydantic", "rich", "sqlalchemy"}
