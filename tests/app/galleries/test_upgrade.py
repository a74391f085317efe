"""A release brings another model under the same name, and the old one is gone from its replicas."""

from dataclasses import replace

import pytest
from fastapi import Response
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from harness.servers import Server, wait_for
from nasion.app.api.routes.calibration import calibrate_gallery, get_calibration
from nasion.app.api.routes.subjects import delete_sample, delete_subject, get_subject
from nasion.app.base.caller import SYSTEM
from nasion.app.base.problem import Problem
from nasion.app.galleries import building, rebuild
from nasion.app.galleries.tables import galleries, samples
from nasion.app.workers import tasks
from nasion.core.base.errors import NoFace
from nasion.core.matching import index
from tests.app.galleries.process import Process, expected
from tests.app.scans import beside

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
PEOPLE = {person: [[0]] for person in range(6)}


@pytest.fixture
def old(runtime, tmp_path, models):
    made = Process(runtime, tmp_path / "old", door=models["first"])
    made.create("door")
    for person in PEOPLE:
        made.enrol(person, 0)
    return made


@pytest.fixture
def new(old, runtime, tmp_path, models):
    return Process(runtime, tmp_path / "new", door=replace(models["second"], generation=1))


@pytest.fixture
def late(monkeypatch):
    """Makes six people a large gallery, and gives those whom an early switch leaves unbuilt."""
    for module in (index, rebuild):
        monkeypatch.setattr(module, "MOST_SUBJECTS", 2)
    return sorted(PEOPLE.keys() - index.site_subjects(list(map(str, PEOPLE))))


def test_a_small_gallery_identifies_at_its_first_request(new, models):
    assert new.scores() == expected(models["second"], PEOPLE)
    assert new.details().rebuild is None


def test_a_large_gallery_verifies_at_once_and_is_never_searched_in_part(new, late, models):
    person = late[0]
    assert {str(person): new.verify(person).score} == expected(models["second"], {person: [[0]]})
    assert new.details().rebuild.subjects_done == 3
    assert get_subject(SYSTEM, new.engine.runtime, "g", str(late[1]), Response()).enrolled
    for search in (new.scores, lambda: new.enrol(7, 0, force=False)):
        with pytest.raises(Problem, match="3 of 6 subjects are done") as refusal:
            search()
        assert refusal.value.details.status == 503
    assert new.patch(model="door").rebuild is None  # naming its model must not call the rebuild off
    assert new.scores() == expected(models["second"], PEOPLE)
    assert [entry.outcome for entry in new.audit("gallery.rebuilt")] == ["incomplete", "ok"]


def test_samples_that_come_and_go_meanwhile_count(old, new, late, models):
    gains, loses = late[:2]
    unwanted = old.enrol(loses, 1)
    delete_sample(SYSTEM, new.engine, "g", str(loses), unwanted)
    new.enrol(gains, 1)
    new.enrol(7, 0)
    assert new.gallery().incomplete
    new.engine.rebuild_galleries(60)
    assert new.scores() == expected(models["second"], PEOPLE | {gains: [[0], [1]], 7: [[0]]})


def test_old_replicas_decide_until_the_new_one_is_done(old, new, late, models, monkeypatch):
    monkeypatch.setattr(building, "SUBJECTS_PER_WORKER", 1)
    with pytest.raises(Problem, match="0 of 6"):
        new.scores()
    assert new.engine.rebuild_galleries(0)
    old.enrol(7, 0)
    assert old.scores() == expected(models["first"], PEOPLE | {7: [[0]]})
    new.engine.rebuild_galleries(60)
    assert new.scores() == expected(models["second"], PEOPLE | {7: [[0]]})


@on_sqlite
def test_the_first_threshold_already_rests_on_the_evidence_and_the_calibration(old, new, monkeypatch):
    for person in range(24):
        old.enrol(person, 1)
        if person > 12:
            old.enrol(person, 2)
    calibrate_gallery(SYSTEM, old.engine, "g")
    for module in (index, rebuild):
        monkeypatch.setattr(module, "MOST_SUBJECTS", 20)
    monkeypatch.setattr(index, "EVIDENCE_SUBJECTS", 20)
    new.engine.view("g", whole=False)
    early = get_calibration(SYSTEM, new.engine, "g")
    new.engine.rebuild_galleries(60)
    final = get_calibration(SYSTEM, new.engine, "g")
    assert (early.source, early.evidence_subjects) == ("site", 20)
    assert (final.source, final.subjects) == ("site", 24)
    assert final == calibrate_gallery(SYSTEM, new.engine, "g").model_copy(update={"calibrated_at": final.calibrated_at})

    for person in range(10):
        delete_subject(SYSTEM, new.engine.runtime, "g", str(person))
    old.patch(model="door")
    assert get_calibration(SYSTEM, old.engine, "g").source == "model"
    dropped = old.audit("gallery.calibrated")[-1]
    assert dropped.outcome == "dropped"
    assert "There are 14" in dropped.details["cause"]


def test_an_old_replica_does_not_turn_the_gallery_back_even_if_it_restarts(new, runtime, tmp_path, models):
    new.scores()
    restarted = Process(runtime, tmp_path / "old")
    restarted.engine.follow_galleries()
    assert new.details().rebuild is None
    # What the first release does, which knows no generations.
    aim = {"next_model": "door", "next_fingerprint": models["first"].fingerprint}
    with pytest.raises(IntegrityError), runtime.database.write() as connection:
        connection.execute(galleries.update().values(aim))


def test_a_replica_that_a_later_release_has_overtaken_is_not_ready(tmp_path):
    with Server(tmp_path, workers=1) as server:
        with beside(server) as runtime, runtime.database.write() as connection:
            later = {"fingerprint": "later", "generation_of": "later", "generation": galleries.c.generation + 1}
            connection.execute(galleries.update().values(later))
        wait_for(lambda: server.admin.get("/readyz").status_code == 503)
        assert server.admin.get("/v1/galleries/default").json()["fingerprint"] == "later"
        server.admin.patch("/v1/galleries/default", json={"model": "fusion"}).raise_for_status()
        server.wait_until_ready()


def test_the_cause_of_a_sample_that_cannot_be_rebuilt_is_logged_and_audited(old, new, runtime, monkeypatch, caplog):
    damaged, refused = old.enrol(0, 1), old.enrol(7, 0)
    with runtime.database.write() as connection:
        key, sealed = connection.execute(select(samples.c["subject_key", "surface"]).filter_by(id=refused)).one()
        connection.execute(samples.update().filter_by(id=damaged).values(surface=sealed))
    hopeless, unpack = runtime.vault.open(samples.c.surface, sealed, refused, key), tasks.unpack_surface

    def unpack_or_refuse(surface):
        if surface == hopeless:
            raise NoFace("It is hopeless.")
        return unpack(surface)

    monkeypatch.setattr(tasks, "unpack_surface", unpack_or_refuse)
    assert new.scores().keys() == set(map(str, PEOPLE))
    assert {entry.subject_id: (entry.outcome, entry.details["causes"]) for entry in new.audit("subject.rebuilt")} == {
        "0": ("partly_failed", {damaged: "The stored surface is damaged: it does not decrypt."}),
        "7": ("failed", {refused: "It is hopeless."}),
    }
    assert f"{refused} cannot be rebuilt. It is hopeless." in caplog.text
