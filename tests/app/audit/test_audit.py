import csv
import io
import re
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from nasion.app.api.routes import audit as routes
from nasion.app.audit import entries
from nasion.app.audit.tables import audit_log
from nasion.app.base.caller import SYSTEM
from nasion.app.base.clock import now
from nasion.app.events.event import EVENT_TYPE
from nasion.app.keys.store import add_key
from nasion.app.main import create_app
from tests.needs import EXAMPLES

AWKWARD = '=HYPERLINK("x"),Zoë'


@pytest.fixture
def client(runtime):
    """Five decisions, three in the lobby and two in the lab."""
    with runtime.database.write() as connection:
        add_key(connection, runtime.audit, SYSTEM, "all", "all", "admin")
        add_key(connection, runtime.audit, SYSTEM, "lab", "lab", "admin", ["lab"])
        for number in range(5):
            about = {"gallery": "lab" if number % 2 else "lobby", "subject_id": f"s{number}", "device_id": AWKWARD}
            runtime.audit.record(connection, SYSTEM, "verify", "match", score=-1.5, **about)
    return TestClient(create_app(runtime), headers={"authorization": "Bearer all"})


def subjects(client, **query):
    page = client.get("/v1/audit", params={"action": "verify", **query}).json()
    return [entry["subject_id"] for entry in page["items"]]


def test_filters_and_pages(client):
    assert subjects(client, gallery="lobby") == ["s4", "s2", "s0"]
    assert subjects(client, outcome="below_threshold") == []
    first = client.get("/v1/audit", params={"limit": 2}).json()
    assert subjects(client, cursor=first["next_cursor"]) == ["s2", "s1", "s0"]
    assert subjects(client, since=first["items"][1]["at"]) == ["s4", "s3"]
    assert subjects(client, until=first["items"][1]["at"]) == ["s2", "s1", "s0"]
    an_hour_ago_in_the_east = f"{now() + timedelta(hours=4):%Y-%m-%dT%H:%M}+05:00"
    assert len(subjects(client, since=an_hour_ago_in_the_east)) == len(subjects(client, since="2020-01-01")) == 5


def test_a_limited_key_sees_only_its_galleries(client):
    client.headers["authorization"] = "Bearer lab"
    assert [entry["gallery"] for entry in client.get("/v1/audit").json()["items"]] == ["lab", "lab"]
    assert subjects(client, gallery="lobby") == []
    assert "lobby" not in client.get("/v1/audit/export").text


def test_the_export_has_every_page_with_numbers_as_numbers_and_text_as_text(client, monkeypatch):
    monkeypatch.setattr(routes, "EXPORT_PAGE", 2)
    reply = client.get("/v1/audit/export", params={"action": "verify"})
    rows = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))
    assert [row["subject_id"] for row in rows] == ["s4", "s3", "s2", "s1", "s0"]
    assert (rows[0]["score"], rows[0]["device_id"]) == ("-1.5", f"'{AWKWARD}")


@given(st.text('=+-@;,"\t\r\n a', max_size=8), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whatever_separator_the_spreadsheet_expects(text, separator):
    lines = io.StringIO(entries.csv_lines([["id", text, "end"]]), newline="")
    cells = [cell for row in csv.reader(lines, delimiter=separator) for cell in row]
    assert not any(cell.lstrip(" ").startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize(("days", "kept"), [(30, ["s1", "s3"]), (0, ["s0", "s1", "s2", "s3", "s4"])])
def test_retention_removes_only_what_is_too_old(client, runtime, monkeypatch, days, kept):
    monkeypatch.setattr(entries, "PRUNE_ROWS", 2)
    with runtime.database.write() as connection:
        for gallery, age in (("lobby", 31), ("lab", 29)):
            connection.execute(audit_log.update().filter_by(gallery=gallery).values(at=now() - timedelta(days=age)))
    entries.prune_audit_log(runtime.database, days, runtime.scheduler.stopping)
    with runtime.database.read() as connection:
        assert sorted(connection.scalars(select(audit_log.c.subject_id).filter_by(action="verify"))) == kept


def test_the_manual_names_every_action():
    root = EXAMPLES.parent
    texts = {text for file in root.glob("app/**/*.py") for text in re.findall(r'"([a-z_.]+)"', file.read_text())}
    documented = re.findall(r"`([a-z_.]+)`", (root / "docs" / "audit.md").read_text())
    is_action = re.compile(EVENT_TYPE).match
    assert set(filter(is_action, texts)) == set(filter(is_action, documented))
