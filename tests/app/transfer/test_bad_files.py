"""Whatever goes wrong, no gallery appears and nothing of it remains."""

import hashlib
import io
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from nasion.app.base.caller import SYSTEM
from nasion.app.base.clock import now
from nasion.app.base.problem import Problem
from nasion.app.crypto import envelope
from nasion.app.crypto.envelope import decrypted, encrypted, split_lines
from nasion.app.devices.tables import devices
from nasion.app.galleries import tables
from nasion.app.galleries.deletion import finish_deletions
from nasion.app.galleries.retention import apply_retention
from nasion.app.galleries.store import all_galleries
from nasion.app.transfer import filling, staging
from nasion.app.transfer.contents import Contents
from nasion.app.transfer.exporting import exported
from nasion.app.transfer.importing import Import
from nasion.app.workers.tasks import pack_surface, unpack_surface
from nasion.core.base.errors import InputError
from tests.app.galleries.process import Process
from tests.app.transfer.files import PASSPHRASE, crowd, forged, records

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
GALLERY, DEVICE, A, SAMPLE, B, _, TOTALS = range(7)


@pytest.fixture(scope="module", autouse=True)
def quick_keys():
    records()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(envelope, "_key", lambda passphrase, salt: hashlib.sha256(salt + passphrase.encode()).digest())
        yield


@pytest.fixture
def process(runtime, tmp_path, monkeypatch):
    """It stores each record as it comes, so that a late fault has something to undo."""
    monkeypatch.setattr(filling, "STEP_RECORDS", 1)
    monkeypatch.setattr(filling, "STEPS_PER_BATCH", 1)
    return Process(runtime, tmp_path / "models")


def run(process, chunks, passphrase=PASSPHRASE, stage=None):
    importing = Import(process.engine, SYSTEM, Contents(chunks, passphrase), name="g")
    return importing.run(stage or staging.Staging(process.engine.runtime))


def held(process):
    found = [tables.galleries, tables.subjects, tables.samples, tables.sample_templates, tables.credentials, devices]
    with process.database.read() as connection:
        return sum(connection.scalar(select(func.count()).select_from(table)) for table in found)


def changed(index, **members):
    return [record | members if number == index else record for number, record in enumerate(records())]


def with_surface(surface):
    return changed(SAMPLE, surface=urlsafe_b64encode(surface).decode())


def faults():
    sound = records()
    (face,) = unpack_surface(urlsafe_b64decode(sound[SAMPLE]["surface"]))
    np.savez_compressed(bomb := io.BytesIO(), np.zeros(20 << 20, np.uint8))
    yield "max_fmr", changed(GALLERY, max_fmr=1)
    yield "lacks the model 'theirs'", changed(GALLERY, model="theirs")
    yield "later release", changed(B, banned=True)
    yield "nearest_mm", changed(DEVICE, zone={"nearest_mm": 5000})
    yield "same id", changed(B, name="subject-a")
    yield "same credential", changed(B, credentials=["00123"])
    yield "not plain JSON", changed(B, metadata={"a": "\0"})
    yield "not plain JSON", changed(B, metadata={"a": float("nan")})
    yield "more than 8 MB", changed(B, display_name="x" * (9 << 20))
    yield "appearance", changed(SAMPLE, appearance=4)
    yield "malformed", with_surface(b"no archive")
    yield "malformed", with_surface(bomb.getvalue())
    yield "malformed", with_surface(pack_surface([replace(face, grey=np.zeros((2, 2)))], keep_grey=True))
    yield "more than 50", [*sound[:B], *[sound[SAMPLE]] * 50, *sound[B:]]
    yield "no subject", [sound[GALLERY], *sound[SAMPLE:]]
    yield "same name", [*sound[:A], *sound[DEVICE:]]
    yield "totals are wrong", changed(TOTALS, samples=3)
    yield "out of order", sound[:TOTALS]
    yield "out of order", sound + sound
    yield "does not begin", []


def test_a_forged_file_is_refused_with_its_fault(process):
    for message, faulty in faults():
        with pytest.raises(InputError, match=message):
            run(process, [forged(faulty)])
        assert not held(process), message
    assert run(process, [forged(records())]).samples == 2


@on_sqlite
def test_a_wrong_passphrase_or_a_spoilt_file_leaves_nothing(process, runtime):
    file = forged(crowd(6))
    altered = file[:-500] + bytes([file[-500] ^ 1]) + file[-499:]
    for message, spoilt, passphrase in [
        ("passphrase does not open", file, PASSPHRASE + "."),
        ("cut short or altered", file[:-1], PASSPHRASE),
        ("cut short or altered", file + b"\n", PASSPHRASE),
        ("cut short or altered", altered, PASSPHRASE),
        ("format 2, and this release reads 1", file.replace(b"format 1", b"format 2"), PASSPHRASE),
        ("not an exported gallery", b"", PASSPHRASE),
    ]:
        with pytest.raises(InputError, match=message):
            run(process, io.BytesIO(spoilt), passphrase)
        assert not held(process), message
    assert not process.audit("gallery.imported")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 20_000), max_size=4), st.integers(20, 40_000), st.data())
def test_lines_come_back_however_the_file_is_chunked_and_never_from_a_part_of_it(lengths, size, data):
    lines = [b"x" * length for length in lengths]
    file = b"".join(encrypted((line + b"\n" for line in lines), PASSPHRASE))
    assert list(split_lines(decrypted((file[at : at + size] for at in range(0, len(file), size)), PASSPHRASE))) == lines
    with pytest.raises(InputError):
        list(decrypted([file[: data.draw(st.integers(0, len(file) - 1))]], PASSPHRASE))


def interrupted(file, meanwhile):
    yield file[:-20_000]
    meanwhile()
    yield file[-20_000:]


def test_an_import_is_hidden_while_it_lives_and_erased_by_another_replica_once_it_stands_still(
    process, runtime, monkeypatch
):
    own, other = staging.Staging(runtime), staging.Staging(runtime)

    def meanwhile():
        assert (before := held(process)) > 3
        assert not all_galleries(runtime.database)
        finish_deletions(runtime)
        for _ in range(2):
            own.tend()
            other.tend()
            monkeypatch.setattr(staging, "ABANDONED_SECONDS", 0.01)
            runtime.scheduler.stopping.wait(0.02)
        assert held(process) == before
        other.tend()
        assert not held(process)

    with pytest.raises(Problem, match="was undone"):
        run(process, interrupted(forged(crowd(6)), meanwhile), stage=own)
    assert not held(process)


def test_a_name_that_is_taken_meanwhile_is_not_overwritten(process):
    with pytest.raises(Problem, match="There is a gallery 'g'"):
        run(process, interrupted(forged(crowd(3)), lambda: process.create("fusion")))
    assert (held(process), process.gallery().subjects) == (1, 0)


@on_sqlite
def test_retention_goes_on_from_where_it_stood_at_the_export(process, runtime):
    old = changed(GALLERY, exported_at="2020-01-31T00:00:00Z")
    old[A]["last_used_at"], old[B]["last_used_at"] = "2020-01-02T00:00:00Z", "2020-01-31T00:00:00Z"
    run(process, [forged(old)])
    apply_retention(runtime)
    with process.database.read() as connection:
        used = connection.scalars(select(tables.subjects.c.last_used_at).order_by("name"))
        assert [(now() - each) // timedelta(days=1) for each in used] == [29, 0]


@on_sqlite
def test_what_is_damaged_is_left_out_and_counted(process, runtime):
    run(process, [forged(records())])
    with runtime.database.write() as connection:
        first = connection.scalar(select(func.min(tables.subjects.c.id)))
        connection.execute(tables.samples.update().filter_by(subject_key=first).values(surface=b""))
        connection.execute(tables.credentials.update().filter_by(subject_key=first).values(value=b""))
    contents = Contents(exported(runtime, SYSTEM, "g", PASSPHRASE), PASSPHRASE)
    done = Import(process.engine, SYSTEM, contents, "h", device_prefix="h").run(staging.Staging(runtime))
    assert (done.subjects, done.samples, done.damaged) == (2, 1, 2)


@on_sqlite
def test_texture_that_the_model_does_not_need_is_dropped(process):
    (face,) = unpack_surface(urlsafe_b64decode(records()[SAMPLE]["surface"]))
    coloured = with_surface(pack_surface([replace(face, grey=np.ones_like(face.depth))], keep_grey=True))
    coloured[SAMPLE]["has_grey"] = True
    run(process, [forged(coloured)])
    process.engine.rebuild_galleries(60)
    contents = Contents(exported(process.engine.runtime, SYSTEM, "g", PASSPHRASE), PASSPHRASE)
    _, sample, *_ = contents.people()
    assert (sample.has_grey, unpack_surface(sample.surface)[0].grey) == (False, None)
