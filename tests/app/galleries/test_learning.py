from dataclasses import replace

import numpy as np
import pytest
from pydantic import SecretStr
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from nasion.app.api.routes.calibration import calibrate_gallery, get_calibration
from nasion.app.api.routes.galleries import delete_gallery
from nasion.app.api.routes.subjects import delete_sample, delete_subject
from nasion.app.base.caller import SYSTEM
from nasion.app.galleries import learning
from nasion.app.galleries.tables import lesson_subjects, lessons, subjects
from nasion.app.maintenance.backup import back_up, restore
from nasion.app.maintenance.rotation import rotate
from nasion.app.runtime.runtime import open_runtime
from nasion.app.settings import Settings
from nasion.core.matching import index
from nasion.core.matching.model import load_model
from nasion.core.matching.site_learning import LEAST_SUBJECTS, Lesson, learn_site
from tests.app.galleries.process import Process, expected
from tests.app.scans import Gallery, face, relative

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
MODEL = load_model("fusion")
PEOPLE = {person: [[0]] for person in range(12)}


def at_site_of(people):
    """The scores that a fresh learning from these people gives. Each has a list of samples."""
    order = list(people)
    chosen = [order[each] for each in index.site_subjects(list(map(str, order)))]
    templates = [[MODEL.recogniser.template(face(relative(each, *shot))) for shot in people[each]] for each in chosen]
    site = learn_site(MODEL, list(map(np.array, templates))).site
    assert site, "these people's site fails its check, so they cannot test its use"
    return expected(MODEL.at(site), people)


def without(people, person):
    return {each: samples for each, samples in people.items() if each != person}


@pytest.fixture
def due(runtime, tmp_path):
    made = Process(runtime, tmp_path / "models")
    made.create("fusion")
    for person in PEOPLE:
        assert (made.details().rebuild is not None) == (person >= LEAST_SUBJECTS)
        made.enrol(person, 0)
    return made


@pytest.fixture
def learned(due):
    due.learn()
    return due


@pytest.fixture
def while_learning(monkeypatch):
    """Makes a call in the middle of the next study."""

    def arrange(call):
        def interrupted(*arguments):
            monkeypatch.setattr(learning, "learn_site", learn_site)
            call()
            return learn_site(*arguments)

        monkeypatch.setattr(learning, "learn_site", interrupted)

    return arrange


def test_every_replica_decides_with_what_was_learned(due, runtime, tmp_path):
    other = Process(runtime, tmp_path / "models")
    assert (due.details().rebuild.stage, due.details().site) == ("site", None)
    assert other.scores() == expected(MODEL, PEOPLE)
    matrix = other.engine.view("g", whole=True).index.matrix
    due.learn()
    shown = due.details()
    assert (shown.rebuild, shown.site.subjects, shown.site.in_use) == (None, len(PEOPLE), True)
    assert other.scores() == at_site_of(PEOPLE) != expected(MODEL, PEOPLE).expected
    assert other.verify(3).score == pytest.approx(other.scores()["3"], abs=1e-3)
    assert other.engine.view("g", whole=True).index.matrix is matrix
    (entry,) = due.audit("gallery.learned")
    assert entry.details == {"subjects": len(PEOPLE), "findings": shown.site.findings}


def test_an_enrolment_during_a_study_keeps_learning_due(due, while_learning):
    while_learning(lambda: due.enrol(0, 1))
    due.learn()
    assert due.details().rebuild
    assert due.scores() == expected(due.engine.view("g", whole=True).model, PEOPLE | {0: [[0], [1]]})
    due.learn()
    assert due.details().rebuild is None
    assert due.scores() == at_site_of(PEOPLE | {0: [[0], [1]]})


def test_a_slow_replica_does_not_replace_a_later_lesson(due, while_learning):
    while_learning(lambda: (due.enrol(0, 1), due.learn(), due.enrol(1, 1)))
    due.learn()
    assert len(due.audit("gallery.learned")) == 1


def test_an_erasure_or_an_undoing_during_a_study_voids_it(due, runtime, while_learning):
    while_learning(lambda: delete_subject(SYSTEM, runtime, "g", "5"))
    due.learn()
    assert due.details().site is None
    while_learning(lambda: due.patch(learn_site=False))
    due.learn()
    assert (due.details().site, due.details().rebuild) == (None, None)


def test_erasure_takes_the_site_with_it_and_it_is_learned_again(learned, runtime, tmp_path):
    other, left = Process(runtime, tmp_path / "models"), without(PEOPLE, 5)
    assert other.scores() == at_site_of(PEOPLE)
    extra = learned.enrol(1, 1)
    for erase in (
        lambda: delete_sample(SYSTEM, learned.engine, "g", "1", extra),
        lambda: delete_subject(SYSTEM, runtime, "g", "5"),
    ):
        learned.learn()
        erase()
        assert (learned.details().site, learned.details().rebuild.stage) == (None, "site")
    assert other.scores() == expected(MODEL, left)
    learned.learn()
    assert other.scores() == at_site_of(left)
    assert [entry.outcome for entry in learned.audit("gallery.learned")] == ["ok", "ok", "erased", "ok", "erased", "ok"]

    with pytest.raises(IntegrityError), runtime.database.write() as connection:
        connection.execute(subjects.delete().filter_by(name="0"))
    delete_gallery(SYSTEM, learned.engine, "g")
    with runtime.database.read() as connection:
        assert [connection.execute(select(table)).all() for table in (lessons, lesson_subjects)] == [[], []]


@on_sqlite
def test_only_the_chosen_subjects_make_learning_due(due, runtime, monkeypatch):
    monkeypatch.setattr(index, "MOST_SUBJECTS", len(PEOPLE) - 2)
    due.learn()
    chosen = index.site_subjects(list(map(str, PEOPLE)))
    changed, erased = PEOPLE.keys() - chosen
    due.enrol(changed, 1)
    delete_subject(SYSTEM, runtime, "g", str(erased))
    assert (due.details().rebuild, due.details().site.subjects) == (None, len(chosen))
    people = without(PEOPLE, erased) | {changed: [[0], [1]]}
    seen = set()
    for newcomer in range(20, 26):
        people[newcomer] = [[0]]
        due.enrol(newcomer, 0)
        counts = len(people) - 1 in index.site_subjects(list(map(str, people)))
        assert (due.details().rebuild is not None) == counts
        seen.add(counts)
        due.learn()
    assert seen == {True, False}
    assert due.scores() == at_site_of(people)


@on_sqlite
def test_it_stays_undone_until_it_is_turned_on_again(learned):
    assert learned.patch(learn_site=False).site is None
    learned.enrol(0, 1)
    people = PEOPLE | {0: [[0], [1]]}
    assert learned.details().rebuild is None
    assert learned.scores() == expected(MODEL, people)
    assert learned.patch(learn_site=True).site.in_use
    assert learned.scores() == at_site_of(people)


@on_sqlite
def test_a_failed_check_ends_the_site_and_only_such_turns_are_announced(learned, runtime, monkeypatch):
    events = []
    runtime.outbox.on_event.append(events.append)
    learned.enrol(0, 1)
    learned.learn()
    monkeypatch.setattr(learning, "learn_site", lambda *_: Lesson(site=None, findings={"verdict": "no gain"}))
    for sample in (2, 3):
        learned.enrol(0, sample)
        learned.learn()
    assert (learned.details().site.in_use, learned.details().rebuild) == (False, None)
    assert learned.scores() == expected(MODEL, PEOPLE | {0: [[0], [1], [2], [3]]})
    assert [entry.outcome for entry in learned.audit("gallery.learned")] == ["ok", "ok", "declined", "declined"]
    assert [event.data["outcome"] for event in events if event.type == "gallery.learned"] == ["declined"]


@on_sqlite
def test_a_damaged_site_is_not_used_and_is_learned_again(learned, runtime, tmp_path):
    with runtime.database.write() as connection:
        connection.execute(lessons.update().values(site=connection.scalar(select(lessons.c.site))[:-1]))
    restarted = Process(runtime, tmp_path / "models")
    assert restarted.scores() == expected(MODEL, PEOPLE)
    restarted.engine.follow_galleries()
    restarted.learn()
    assert restarted.scores() == at_site_of(PEOPLE)
    assert [entry.outcome for entry in learned.audit("gallery.learned")] == ["ok", "damaged", "ok"]


def test_it_outlasts_a_rotation_a_backup_and_a_restore(learned, runtime, tmp_path):
    with open_runtime(runtime.settings.model_copy(update={"next_secret_key": SecretStr("the next key")})) as host:
        rotate(host)
    back_up(runtime.settings, tmp_path / "backup")
    elsewhere = Settings(data_dir=tmp_path / "elsewhere", secret_key="the next key")
    restore(elsewhere, tmp_path / "backup")
    with open_runtime(elsewhere) as restored:
        assert Process(restored, tmp_path / "models").scores() == at_site_of(PEOPLE)


@on_sqlite
def test_a_change_of_model_switches_to_its_own_site(learned, runtime, tmp_path, models):
    process = Process(runtime, tmp_path / "models", small=models["first"])
    assert process.patch(model="small").site is None
    process.enrol(0, 1)
    assert process.details().rebuild is None
    upgraded = Process(runtime, tmp_path / "new", small=replace(MODEL, generation=1))
    assert upgraded.scores() == at_site_of(PEOPLE | {0: [[0], [1]]})
    assert upgraded.details().rebuild is None


@on_sqlite
def test_a_calibration_follows_the_site(due):
    for person in range(22):
        due.enrol(person, 1)
    at_site = calibrate_gallery(SYSTEM, due.engine, "g")
    assert due.details().site.in_use
    due.patch(learn_site=False)
    plain = get_calibration(SYSTEM, due.engine, "g")
    assert (plain.source, plain.histogram) == ("site", calibrate_gallery(SYSTEM, due.engine, "g").histogram)
    assert plain.histogram != at_site.histogram


@on_sqlite
def test_learning_waits_for_a_pause_but_not_for_ever(learned, monkeypatch):
    clock, learner = [0.0], learned.engine.learner
    monkeypatch.setattr(learning, "monotonic", lambda: clock[0])

    def ripe(at, change):
        clock[0] = at
        return bool(learner.ripe([replace(learned.gallery(), lesson_due=change)]))

    assert [ripe(0, "a"), ripe(0.2, "a"), ripe(0.4, "b"), ripe(0.6, "b"), ripe(0.8, "b")] == [False] * 4 + [True]
    assert [at for at in range(1, 70) if ripe(at, str(at))] == [31, 62]


def test_running_replicas_learn_by_themselves(server, in_parallel):
    gallery = Gallery(server)
    in_parallel(lambda each, n: gallery.enrol(str(n), relative(n), force=True, via=each.admin), len(PEOPLE))
    assert gallery.settle()["site"]["subjects"] == len(PEOPLE)
    for found in in_parallel(lambda each, _: gallery.identify(relative(0, 9), top_k=100, via=each.admin), 2):
        scores = {each["subject_id"]: each["score"] for each in found["candidates"]}
        assert scores == pytest.approx(at_site_of(PEOPLE).expected, rel=1e-3, abs=1e-2)
