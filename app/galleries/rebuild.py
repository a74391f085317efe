"""Moves a gallery to another model by way of its stored surfaces.

New templates are written beside the old ones, which go on deciding. One transaction switches over once no subject is
left, and a second pass clears out what only the old model needed. All state is in SQL, so any replica can carry on.

After an upgrade a replica lacks the old model. If it is asked to verify, it switches early, as soon as it has the
subjects that the thresholds and the site rest on. The gallery is then incomplete until the rest are built.
"""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlalchemy import ColumnElement, Connection, func, select, true

from nasion.app.base.caller import SYSTEM
from nasion.app.base.clock import new_id
from nasion.app.base.problem import Problem, unavailable
from nasion.app.crypto.vault import Damaged
from nasion.app.db.pacing import write_in_steps
from nasion.app.galleries.building import Builder
from nasion.app.galleries.calibrating import best_sampled
from nasion.app.galleries.catalogue import Catalogue, ServedModel
from nasion.app.galleries.learning import Study, apply_study, chosen_subjects, study
from nasion.app.galleries.store import Gallery, advance, find_gallery, locked_in_same_pass
from nasion.app.galleries.tables import sample_templates, samples, subject_templates, subjects
from nasion.app.galleries.templates import of_subject
from nasion.app.runtime.runtime import Runtime
from nasion.app.workers import tasks
from nasion.app.workers.pool import Pool
from nasion.core.base.errors import InputError
from nasion.core.matching.site_learning import MOST_SUBJECTS, learns_sites

CLEARING_BATCH = 16
AIM = "id", "pass_id", "model", "fingerprint"


def subjects_done(connection: Connection, gallery: Gallery) -> int:
    built = subjects.join(subject_templates, of_subject(gallery.next_fingerprint or gallery.fingerprint))
    query = select(func.count()).select_from(built).where(subjects.c.gallery_id == gallery.id)
    return connection.execute(query).scalar_one()


def being_rebuilt(connection: Connection, gallery: Gallery) -> Problem:
    return unavailable(
        f"The gallery is being rebuilt for the model {gallery.next_model}: {subjects_done(connection, gallery)} of "
        f"{gallery.subjects} subjects are done. Identifying, and checking an enrolment for duplicates, need them all. "
        "Verifying works meanwhile.",
        5,
    )


@dataclass
class Pass:
    """How far this process is with a gallery's pass."""

    id: str | None
    builders: dict[str, Builder] = field(default_factory=dict)  # by fingerprint
    lock: threading.RLock = field(default_factory=threading.RLock)  # so that slow steps are done once
    founded: bool = False
    cleared: int = 0  # the version up to which all subjects are


class Rebuilder:
    def __init__(self, runtime: Runtime, catalogue: Catalogue, pool: Pool) -> None:
        self._runtime, self._catalogue, self._pool = runtime, catalogue, pool
        self._passes: dict[str, Pass] = {}  # by gallery
        self._offered: dict[str, str] = {}

    def begin(self, connection: Connection, gallery: Gallery, served: ServedModel) -> None:
        """Aims a locked gallery at a model. Its present one calls off a change that is under way."""
        fingerprint = served.file.fingerprint
        if fingerprint == gallery.fingerprint and not gallery.incomplete:
            done = {"next_model": None, "next_fingerprint": None, "pass_id": gallery.pass_id and new_id()}
            advance(connection, gallery, 1, 0, model=served.name, **done, **served.rank)
            return
        grey_missing = (
            select(samples.c.id).join(subjects).where(subjects.c.gallery_id == gallery.id, ~samples.c.has_grey)
        )
        if served.model.recogniser.uses_texture and connection.scalar(grey_missing.limit(1)):
            raise InputError(
                f"The model {served.name} uses texture, which was not kept for this gallery's samples. "
                "Make a new gallery with it, and enrol again."
            )
        aim = {"next_model": served.name, "next_fingerprint": fingerprint, "pass_id": new_id()}
        advance(connection, gallery, 1, 0, **aim, **served.rank)
        if not gallery.subjects:
            empty = find_gallery(connection, gallery.name)
            too_few = InputError("The gallery has no subjects.") if empty.calibrated_at else None
            self._switch(connection, empty, served, Study(empty, calibration=too_few), incomplete=False)

    def adopt_new_model(self, gallery: Gallery) -> None:
        """Rebuilds a gallery whose model's name now stands for another model, unless that is an older generation.

        Users' files have no order, so a process offers each once. Then replicas whose files differ for a while do not
        keep undoing each other's work.
        """
        name = gallery.next_model or gallery.model
        served = self._catalogue.get(name)
        fingerprint, newer_by = served.file.fingerprint, served.model.generation - gallery.generation
        if newer_by < 0 or (newer_by == 0 and self._offered.get(f"{gallery.id} {name}") == fingerprint):
            return
        if fingerprint != (gallery.next_fingerprint or gallery.fingerprint):
            with self._runtime.database.write() as connection:
                locked = find_gallery(connection, gallery.name, lock=True)
                if any(getattr(locked, each) != getattr(gallery, each) for each in AIM):
                    return
                self.begin(connection, locked, served)
        self._offered[f"{gallery.id} {name}"] = fingerprint

    def work(self, name: str, seconds: float) -> bool:
        """Carries on for about this long, and for one step at least. True if more is left that this process can do."""
        deadline = time.monotonic() + seconds
        while not self._runtime.scheduler.stopping.is_set():
            gallery = self._read(name)
            if not gallery.pass_id or not (served := self._catalogue.aim_of(gallery)):
                self._passes.pop(gallery.id, None)
                return False
            if not gallery.next_model:
                self._clear(gallery, served, deadline)
            else:
                if not self._catalogue.find(gallery.model, gallery.fingerprint):
                    self._build_foundation(gallery, served)
                if not self._builder(gallery, served).carry_on(deadline):
                    self._finish(gallery, served, early=False)
            if time.monotonic() > deadline:
                break
        return True

    def take_over(self, gallery: Gallery, *, whole: bool) -> None:
        """Switches at once to the next model, for a request that needs the `whole` gallery or one subject of it."""
        with suppress(InputError):  # following the galleries logs it
            self.adopt_new_model(gallery)
        while (gallery := self._read(gallery.name)).next_model and (served := self._catalogue.aim_of(gallery)):
            if self._catalogue.find(gallery.model, gallery.fingerprint):
                return
            if whole and gallery.subjects > MOST_SUBJECTS:  # it would gain nothing, and stop the old replicas
                with self._runtime.database.read() as connection:
                    raise being_rebuilt(connection, gallery)
            self._build_foundation(gallery, served)
            self._finish(gallery, served, early=True)

    def build_now(self, gallery: Gallery, served: ServedModel, which: ColumnElement[bool]) -> None:
        """For the subject that a request to an incomplete gallery names."""
        self._builder(gallery, served).build(which)
        if (later := self._read(gallery.name)).incomplete and later.pass_id != gallery.pass_id:
            raise unavailable("The gallery's model has just changed. Try again.")

    def _read(self, name: str) -> Gallery:
        with self._runtime.database.read() as connection:
            return find_gallery(connection, name)

    def _pass(self, gallery: Gallery) -> Pass:
        known = self._passes.get(gallery.id)
        if known is None or known.id != gallery.pass_id:
            known = self._passes[gallery.id] = Pass(gallery.pass_id)
        return known

    def _builder(self, gallery: Gallery, served: ServedModel) -> Builder:
        new = Builder(self._runtime, self._pool, gallery, served)
        return self._pass(gallery).builders.setdefault(served.file.fingerprint, new)

    def _build_foundation(self, gallery: Gallery, served: ServedModel) -> None:
        """The subjects that give the evidence, the site and a calibration. Without them thresholds could be too low."""
        with (progress := self._pass(gallery)).lock:
            if not progress.founded:
                with self._runtime.database.read() as connection:
                    keys = chosen_subjects(connection, gallery, true())
                    keys += best_sampled(connection, gallery)[:MOST_SUBJECTS] if gallery.calibrated_at else []
                self._builder(gallery, served).build(subjects.c.id.in_(keys))
                progress.founded = True

    def _finish(self, gallery: Gallery, served: ServedModel, *, early: bool) -> None:
        """Studies the gallery under the next model and switches, unless the study is overtaken."""
        builder = self._builder(gallery, served)
        with self._pass(gallery).lock:
            before = self._read(gallery.name)
            if (before.pass_id, before.fingerprint) != (gallery.pass_id, gallery.fingerprint):
                return
            done = study(self._runtime, self._pool, before, served)
            while True:
                with self._runtime.database.write() as connection:
                    locked = locked_in_same_pass(connection, gallery)
                    if not locked or locked.fingerprint != before.fingerprint or not done.fits(connection, locked):
                        return
                    incomplete = builder.any_unbuilt(connection)
                    if early or not incomplete:
                        return self._switch(connection, locked, served, done, incomplete=incomplete)
                builder.carry_on(deadline=0)  # those who came during the study

    def _switch(
        self, connection: Connection, locked: Gallery, served: ServedModel, done: Study, *, incomplete: bool
    ) -> None:
        fingerprint = served.file.fingerprint
        learns = locked.learn_site and learns_sites(served.model.recogniser)
        values = {
            "model": served.name,
            "fingerprint": fingerprint,
            "incomplete": incomplete,
            "horizon": locked.version + 1,
            "lesson_due": new_id() if learns and locked.version != done.gallery.version else None,
        }
        if not incomplete:
            values |= {"next_model": None, "next_fingerprint": None, "pass_id": new_id() if locked.subjects else None}
        advance(connection, locked, 1, 0, **values)
        apply_study(self._runtime, connection, replace(locked, model=served.name, fingerprint=fingerprint), done)
        if locked.subjects:
            self._runtime.audit.record(
                connection,
                SYSTEM,
                "gallery.rebuilt",
                "incomplete" if incomplete else "ok",
                gallery=locked.name,
                model=served.name,
                details={"from": locked.model, "fingerprint": fingerprint},
            )

    def _clear(self, gallery: Gallery, served: ServedModel, deadline: float) -> None:
        progress = self._pass(gallery)
        reached = progress.cleared

        def clear_a_few(connection: Connection) -> bool:
            nonlocal reached
            if not locked_in_same_pass(connection, gallery):
                return False
            left = subjects.c.gallery_id == gallery.id, subjects.c.version > reached
            query = select(subjects.c.id, subjects.c.version).where(*left).order_by(subjects.c.version)
            if not (batch := connection.execute(query.limit(CLEARING_BATCH)).all()):
                advance(connection, gallery, pass_id=None)
                return False
            if self._clear_subjects(connection, served, [subject.id for subject in batch]):
                reached = batch[-1].version
            return time.monotonic() < deadline

        write_in_steps(self._runtime.database, self._runtime.scheduler.stopping, clear_a_few)
        progress.cleared = reached
        self._runtime.database.scrub()

    def _clear_subjects(self, connection: Connection, served: ServedModel, keys: list[int]) -> bool:
        """False if more of them is left: texture is slow to drop, so that goes a sample at a time."""
        own_samples = select(samples.c.id).where(samples.c.subject_key.in_(keys))
        if not served.model.recogniser.uses_texture and (
            sample_id := connection.scalar(own_samples.where(samples.c.has_grey).limit(1))
        ):
            self._drop_grey(connection, sample_id)
            return False
        for owned in (subject_templates.c.subject_key.in_(keys), sample_templates.c.sample_id.in_(own_samples)):
            table = owned.left.table
            connection.execute(table.delete().where(owned, table.c.fingerprint != served.file.fingerprint))
        return True

    def _drop_grey(self, connection: Connection, sample_id: str) -> None:
        vault, this = self._runtime.vault, samples.c.id == sample_id
        key, sealed = connection.execute(select(samples.c.subject_key, samples.c.surface).where(this)).one()
        try:
            surface = tasks.pack_surface(tasks.unpack_surface(vault.open(samples.c.surface, sealed, sample_id, key)))
            sealed = vault.sealer(connection)(samples.c.surface, surface, sample_id, key)
        except Damaged:  # of no use any more, and its texture must go all the same
            sealed = b""
        connection.execute(samples.update().where(this).values(surface=sealed, has_grey=False))
