"""From a pilot on SQLite to production on PostgreSQL, which has keys of its own."""

import json

import pytest
from sqlalchemy import select

from harness.servers import unique
from nasion.app.devices.tables import devices
from nasion.app.galleries import tables
from nasion.app.galleries.store import find_gallery
from nasion.app.transfer import records as record_types
from nasion.app.transfer.records import travelling
from tests.app.scans import A_AGAIN, B_AGAIN, STRANGER, A, B, Gallery, beside, refusal, relative
from tests.app.transfer.files import FORMAT_1, PASSPHRASE, export, send_import


def named(server, name):
    gallery = object.__new__(Gallery)
    gallery.server, gallery.name, gallery.path = server, name, f"/v1/galleries/{name}"
    return gallery


@pytest.fixture(scope="module")
def pilot(sqlite_server):
    """With no setting and no member left at its default."""
    settings = {"max_fmr": 0.002, "max_fpir": 0.02, "require_consent": True, "time_zone": "Asia/Tokyo"}
    gallery = Gallery(sqlite_server, retention_days=30, **settings)
    for person in range(20):
        for sample in range(1 + person % 2):
            gallery.enrol(f"r{person}", relative(person, sample), force=True, consent="form 1")
    gallery.enrol("Zoë/1", B, B_AGAIN, display_name="Subject O’B", consent="form 2", force=True)
    gallery.enrol("Zoë/1", STRANGER, force=True)
    members = {"credentials": ["007", "12"], "groups": ["lab"], "metadata": {"floor": [3]}, "first_day": "2020-01-01"}
    gallery.change("Zoë/1", last_day="2099-12-31", **members).raise_for_status()
    gallery.change("r1", active=False).raise_for_status()
    gallery.change("r2", last_day="2020-01-01").raise_for_status()
    sqlite_server.admin.post(gallery.path + "/subjects", json={"subject_id": "new", "consent": "3"}).raise_for_status()
    device = {"fx": 500, "distortion": [0.1, 0, 0, 0], "groups": ["lab"], "zone": {"nearest_mm": 300}}
    device |= {"name": unique("lab"), "gallery": gallery.name, "card_format": "26-bit"}
    sqlite_server.admin.post("/v1/devices", json=device).raise_for_status()
    gallery.settle()
    sqlite_server.admin.post(gallery.path + "/calibration").raise_for_status()
    assert gallery.settle()["site"]
    with beside(sqlite_server) as runtime, runtime.database.write() as connection:
        own = tables.subjects.update().filter_by(gallery_id=find_gallery(connection, gallery.name).id, name="r3")
        connection.execute(own.values(failed_verifications=50, last_failed_at=tables.subjects.c.created_at))
    return gallery


def stored(gallery):
    """Every column that travels, but for the sealed surface."""
    with beside(gallery.server) as runtime, runtime.database.read() as connection:
        own = tables.subjects.c.gallery_id == find_gallery(connection, gallery.name).id
        queries = [
            select(*travelling(tables.galleries)).filter_by(name=gallery.name),
            select(*travelling(devices)).filter_by(gallery=gallery.name),
            select(*travelling(tables.subjects), tables.subjects.c.search_text).where(own).order_by("id"),
            select(*travelling(tables.samples))
            .join(tables.subjects)
            .where(own)
            .order_by(*tables.samples.c["subject_key", "id"]),
        ]
        rows = [row._asdict() for query in queries for row in connection.execute(query)]
    return [{name: row[name] for name in row.keys() - {"surface", "last_used_at"}} for row in rows]


def decisions(gallery):
    claims = [("r0", relative(0, 9)), ("r0", B), ("r1", relative(1, 9)), ("r2", relative(2, 9)), ("r3", relative(3, 9))]
    claims += [("Zoë/1", B_AGAIN), ("Zoë/1", STRANGER), ("new", A)]
    replies = [gallery.send("verify", scan, subject_id=subject) for subject, scan in claims]
    replies += [gallery.send("verify", B_AGAIN, credential=card) for card in ("007", "7")]
    replies += [gallery.send("identify", scan) for scan in (relative(4, 9), relative(30), STRANGER)]
    return [{name: value for name, value in each.json().items() if name != "decision_id"} for each in replies]


def nearly(value):
    """A kernel that was just compiled rounds otherwise than one from the cache, as another processor would."""
    return json.loads(json.dumps(value), parse_float=lambda text: pytest.approx(float(text), abs=0.02))


def test_the_other_installation_holds_the_same_and_decides_alike_from_the_first_request(pilot, replicas):
    file = export(pilot).raise_for_status().content
    assert not any(plain in file for plain in (pilot.name.encode(), b"form 1", PASSPHRASE.encode()))
    imported = send_import(replicas[0].admin, file).raise_for_status().json()
    assert imported.items() >= {"subjects": 22, "samples": 32, "calibration": "kept", "same_model": True}.items()
    moved = named(replicas[1], pilot.name)
    assert moved.get()["rebuild"] is None
    assert moved.get()["site"]["findings"] == nearly(pilot.get()["site"]["findings"])
    assert stored(moved) == stored(pilot)
    assert moved.get("/calibration") == nearly(pilot.get("/calibration"))
    assert (there := decisions(moved)) == nearly(decisions(pilot))
    assert {each.get("match", each.get("code")) for each in there} >= {True, False, "locked_out", "unknown_subject"}
    assert moved.subject("Zoë/1")["credentials"] == ["007", "12"]
    assert pilot.audit(action="gallery.exported")[-1]["details"] == {"subjects": 22}
    assert moved.audit(action="gallery.imported")[0]["details"]["samples"] == 32
    assert not any(PASSPHRASE in each.server.log_file.read_text() for each in (pilot, moved))

    # And back, beside itself, with another model.
    file, back = export(moved).content, named(pilot.server, unique("back"))
    assert refusal(send_import(pilot.server.admin, file)) == (409, "gallery_exists")
    assert refusal(send_import(pilot.server.admin, file, name=back.name)) == (409, "device_exists")
    again = send_import(pilot.server.admin, file, name=back.name, device_prefix="b-", model="patches").json()
    assert (again["calibration"], again["same_model"]) == ("renewed", False)
    assert again["devices"] == ["b-" + imported["devices"][0]]
    assert back.verify("Zoë/1", B)["match"]
    assert back.get("/calibration")["source"] == "site"


def test_format_1_keeps_opening(server):
    name = unique("old")
    send_import(server.admin, FORMAT_1.read_bytes(), name=name, device_prefix=name).raise_for_status()
    gallery = named(server, name)
    assert gallery.get().items() >= {"retention_days": 30, "time_zone": "Europe/Berlin", "subjects": 2}.items()
    assert gallery.send("verify", A_AGAIN, credential="00123").json()["match"]
    assert gallery.identify(STRANGER)["match"] is False
    assert gallery.verify("subject-b", B_AGAIN)["causes"] == ["expired"]
    assert server.admin.get(f"/v1/devices/{name}lab-door").json()["groups"] == ["lab"]


@pytest.mark.parametrize(
    ("table", "record"),
    [(tables.galleries, "Gallery"), (devices, "Device"), (tables.subjects, "Subject"), (tables.samples, "Sample")],
)
def test_every_column_travels_or_is_said_to_stay(table, record):
    fields = getattr(record_types, f"{record}Record").model_fields
    assert {name for name, field in fields.items() if not field.exclude} == {each.name for each in travelling(table)}


def test_every_table_under_a_gallery_travels_or_is_made_again():
    made_again = {"sample_templates", "subject_templates", "lessons", "lesson_subjects", "removals"}
    under = {
        name
        for name, table in tables.metadata.tables.items()
        for key in table.foreign_keys
        if key.column.table in record_types.STAYING
    }
    assert under - made_again == {"subjects", "samples", "credentials"}


def test_a_key_imports_only_what_it_may_use_and_a_weak_passphrase_exports_nothing(sqlite_server):
    gallery = Gallery(sqlite_server)
    limited = sqlite_server.client_as("admin", [gallery.name])
    assert refusal(send_import(limited, FORMAT_1.read_bytes())) == (403, "forbidden")
    for weak in ("", "correct horse", "password" * 3, "1234567890" * 3):
        assert refusal(export(gallery, weak)) == (422, "invalid_request")
    assert not gallery.audit(action="gallery.exported")
    assert send_import(sqlite_server.admin, export(gallery).content, name=unique("empty")).json()["subjects"] == 0
