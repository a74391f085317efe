"""Adds a sample, unless it is not its subject's face or is someone else's."""

from dataclasses import asdict
from functools import partial
from typing import Any

from sqlalchemy import Connection, func, select

from nasion.app.base.caller import Caller, forbidden
from nasion.app.base.clock import new_id, now
from nasion.app.base.problem import Problem
from nasion.app.galleries.erasures import erased_among
from nasion.app.galleries.index import View, subjects_of
from nasion.app.galleries.lessons import note_enrolment
from nasion.app.galleries.records import SubjectChange, edit_subject
from nasion.app.galleries.store import find_gallery
from nasion.app.galleries.subjects import Subject, add_subject, change_subject, require_consent, subject_or_none
from nasion.app.galleries.tables import sample_templates, samples, subjects
from nasion.app.galleries.templates import MOST_APPEARANCES, appearances_of, renew_template, template_row
from nasion.app.recognition.engine import Engine
from nasion.app.recognition.forms import EnrolForm
from nasion.app.recognition.probing import refreshed, with_template
from nasion.app.recognition.ranking import Scored, rank
from nasion.app.recognition.receipts import Receipt
from nasion.app.recognition.repeats import Repeats
from nasion.app.recognition.replies import Enrolment, ScanQuality
from nasion.app.workers import tasks
from nasion.core.base.errors import InputError
from nasion.core.matching.agreement import agrees_with_samples, matches_samples
from nasion.core.matching.recogniser import Templates
from nasion.core.matching.search import SearchMatrix
from nasion.core.surface.face import Quality

MAX_SAMPLES = 50
RIVALS = 2  # one may be the subject itself
SUBJECT_FIELDS = {"display_name", "consent", "valid_from", "valid_until"}
OVERRIDE = "An admin can override this with force=true."


def enrol(engine: Engine, caller: Caller, form: EnrolForm, idempotency_key: str | None) -> Enrolment:
    if form.force and caller.role != "admin":
        raise forbidden("Only an admin key may send force=true.")
    use = partial(_enrol, engine, caller, form, idempotency_key)
    return with_template(engine, form, tasks.sample, use, whole=not form.force)


def _enrol(
    engine: Engine, caller: Caller, form: EnrolForm, idempotency_key: str | None, view: View, sample: tasks.Sample
) -> Enrolment:
    runtime = engine.runtime
    receipt = Receipt.of(runtime.vault, caller, view.gallery.id, idempotency_key, form) if idempotency_key else None
    changes = form.model_dump(include=SUBJECT_FIELDS, exclude_none=True)
    record = partial(
        runtime.audit.record,
        gallery=form.gallery,
        subject_id=form.subject_id,
        device_id=form.device_id,
        model=view.served.name,
    )

    def reply(sample_id: str, quality: Quality, held: bool) -> Enrolment:
        about: dict[str, Any] = {"gallery": form.gallery, "subject_id": form.subject_id, "model": view.served.name}
        told = {"already_held": held} if form.once else {}
        return Enrolment(sample_id=sample_id, quality=ScanQuality.of(quality), **about, **told)

    if view.gallery.incomplete:  # or the new sample's template would stand for all of the subject's
        engine.rebuilder.build_now(view.gallery, view.served, subjects.c.name == form.subject_id)
    repeats = Repeats(runtime.vault, view.gallery, form.subject_id, sample.surface)
    if form.once:  # the comparisons are made now, and remembered under the lock
        with runtime.database.read() as connection:
            repeats.held_sample(connection)
    # The long search runs before the lock. Under it, only the subjects that have changed since are scored.
    searched, rivals = view, []
    if not form.force:
        rivals = view.propose(sample.template, RIVALS)
        view.index.evidence()
    with runtime.database.write() as connection:
        view = refreshed(engine, connection, view, lock=True)
        if receipt and (earlier := receipt.earlier_sample(connection)):
            return reply(*earlier, held=True)
        subject = subject_or_none(connection, view.gallery, form.subject_id)
        if subject and form.once and (held := repeats.held_sample(connection)):
            _set_details(engine, connection, caller, view, subject, changes)
            return reply(*held, held=True)
        if not subject and form.once and not form.restore_erased:
            _require_never_erased(connection, view, form.subject_id)
        require_consent(view.gallery, form.consent or (subject.consent if subject else None))
        appearance = _appearance(engine, connection, view, subject, sample.template, form.force)
        conflict = _mismatch() if appearance is None else None
        if not form.force and not conflict:
            if view.index is not searched.index:  # another site has been learned, or the matrix was loaded anew
                rivals = view.propose(sample.template, RIVALS)
            latecomers = SearchMatrix(view.model.recogniser)
            engine.views.apply_changes(connection, view.gallery, searched.gallery.version, latecomers)
            rivals += subjects_of(latecomers.search(sample.template, RIVALS * MOST_APPEARANCES))
            conflict = _duplicate(view, subject, rank(connection, runtime.vault, view, sample.template, rivals))
        if conflict:
            record(connection, caller, "sample.refused", conflict.details.code)
        else:
            subject = subject or add_subject(connection, view.gallery, form.subject_id)
            sample_id = _store(engine, connection, view, subject, sample, appearance or 0)
            change_subject(connection, view.gallery, subject, changes | {"last_used_at": now()})
            note_enrolment(connection, find_gallery(connection, form.gallery), view.model.recogniser, subject.name)
            if receipt:
                receipt.keep(connection, sample_id)
            details = {"sample_id": sample_id, "force": form.force, "appearance": appearance, "fields": sorted(changes)}
            record(connection, caller, "sample.enrolled", details=details)
    if conflict:
        raise conflict
    return reply(sample_id, sample.quality, held=False)


def _set_details(
    engine: Engine, connection: Connection, caller: Caller, view: View, subject: Subject, sent: dict[str, Any]
) -> None:
    """An end date counts even if the scan that it came with is not new."""
    if any(value != getattr(subject, name) for name, value in sent.items()):
        edit_subject(engine.runtime, connection, caller, view.gallery, subject, SubjectChange(**sent))


def _require_never_erased(connection: Connection, view: View, subject_id: str) -> None:
    if erased_among(connection, view.gallery, [subject_id]):
        raise Problem(
            409, "subject_erased", "This subject has been erased. To make it again, send restore_erased=true."
        )


def _appearance(
    engine: Engine, connection: Connection, view: View, subject: Subject | None, template: Templates, force: bool
) -> int | None:
    """Which of the subject's appearances the sample joins or starts. None if it matches none, and is not forced.

    The merge of two people's samples matches neither, so a forced sample that disagrees is scored apart.
    """
    known = appearances_of(connection, engine.runtime.vault, view.gallery.fingerprint, subject.id) if subject else {}
    for number, own in known.items():
        if matches_samples(template, own, view.model, view.thresholds.verify.value):
            return number
    if known and not force:
        return None
    for number, own in known.items():
        if agrees_with_samples(template, own, view.served.model):
            return number
    if len(known) == MOST_APPEARANCES:
        raise InputError(f"The subject's samples show {len(known)} different faces already. Delete the wrong ones.")
    return min(set(range(MOST_APPEARANCES)) - known.keys())


def _mismatch() -> Problem:
    detail = f"This face does not match the subject's earlier samples. Check the subject_id. {OVERRIDE}"
    return Problem(409, "sample_mismatch", detail)


def _duplicate(view: View, subject: Subject | None, rivals: list[Scored]) -> Problem | None:
    """Inactive and expired subjects count, or someone who was barred could come back under a new id."""
    for rival, score in rivals:
        if score >= view.thresholds.duplicate.value and not (subject and rival.id == subject.id):
            detail = f"This face is already enrolled as {rival.name!r}. Add the sample to that subject. {OVERRIDE}"
            return Problem(409, "duplicate_face", detail, subject_id=rival.name)
    return None


def _store(
    engine: Engine, connection: Connection, view: View, subject: Subject, sample: tasks.Sample, appearance: int
) -> str:
    held, last_id = connection.execute(
        select(func.count(), func.max(samples.c.id)).where(samples.c.subject_key == subject.id)
    ).one()
    if held >= MAX_SAMPLES:
        raise InputError(f"A subject may have at most {MAX_SAMPLES} samples. Delete an old one first.")
    vault, model, sample_id = engine.runtime.vault, view.served.model, new_id(after=last_id)
    seal = vault.sealer(connection)
    row = {
        "id": sample_id,
        "subject_key": subject.id,
        "quality": asdict(sample.quality),
        "has_grey": model.recogniser.uses_texture,
        "appearance": appearance,
        "created_at": now(),
        "surface": seal(samples.c.surface, sample.surface, sample_id, subject.id),
    }
    connection.execute(samples.insert(), row)
    row = template_row(seal, sample_templates, sample_id, model.fingerprint, sample.template)
    connection.execute(sample_templates.insert(), row)
    renew_template(connection, vault, seal, subject.id, model)
    return sample_id
