"""Verify, identify and compare. A decision leaves here only once its audit entry is on disk."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy import Connection, bindparam

from nasion.app.base.caller import Caller
from nasion.app.base.clock import now
from nasion.app.base.problem import unavailable
from nasion.app.galleries.index import View
from nasion.app.galleries.subjects import Subject, UnknownSubject
from nasion.app.galleries.tables import subjects
from nasion.app.galleries.templates import open_template
from nasion.app.galleries.validity import state_of
from nasion.app.recognition.attempts import attempt, claimed_subject, quality_details, unknown_claim
from nasion.app.recognition.engine import Engine
from nasion.app.recognition.forms import CompareForm, DecisionForm, IdentifyForm, VerifyForm
from nasion.app.recognition.lockout import key_lockout, subject_lockout
from nasion.app.recognition.presenting import presented
from nasion.app.recognition.probing import refreshed
from nasion.app.recognition.ranking import Scored, rank, rank_rows
from nasion.app.recognition.replies import Candidate, Comparison, Identification, ScanQuality, Verification
from nasion.app.recognition.verdict import NEAR, NOBODY, Verdict, verdict_on
from nasion.app.workers import tasks
from nasion.core.calibration.thresholds import Threshold
from nasion.core.matching.scoring import compare_pair

# Retention counts days, so a busy subject's row need not be written at every match.
USE_NOTED_EVERY = timedelta(minutes=10)

UPDATE = subjects.update().where(subjects.c.id == bindparam("key"))


def verify(engine: Engine, caller: Caller, form: VerifyForm) -> Verification:
    return attempt(engine, caller, form, partial(_verify, engine, caller, form))


def identify(engine: Engine, caller: Caller, form: IdentifyForm) -> Identification:
    return attempt(engine, caller, form, partial(_identify, engine, caller, form))


def compare(engine: Engine, caller: Caller, form: CompareForm) -> Comparison:
    served = engine.catalogue.get(form.model)
    one, other = (
        engine.pool.run(partial(tasks.probe, served.file, form.burst(frames)), served.file).template
        for frames in (form.scan, form.other)
    )
    reply = Comparison(**vars(compare_pair(served.model, one, other)) | {"model": served.name})
    # Never "match": nobody was recognised, and that outcome opens doors.
    outcome = "same" if reply.match else "different"
    with engine.runtime.database.write() as connection:
        grounds = reply.model_dump(exclude={"match"})
        engine.runtime.audit.record(connection, caller, "compare", outcome, device_id=form.device_id, **grounds)
    return reply


def _verify(engine: Engine, caller: Caller, form: VerifyForm, view: View, probe: tasks.Probe) -> Verification:
    runtime = engine.runtime
    if view.gallery.incomplete:
        with runtime.database.read() as connection:
            subject = claimed_subject(connection, runtime.vault, view.gallery, form)
        if subject:
            engine.rebuilder.build_now(view.gallery, view.served, subjects.c.id == subject.id)
    with runtime.database.write() as connection:
        subject = claimed_subject(connection, runtime.vault, view.gallery, form)
        view = refreshed(engine, connection, view)
        if not subject:
            raise unknown_claim(form)
        if not (scored := rank_rows(runtime.vault, view, probe.template, [subject], open_template)):
            raise UnknownSubject("This subject has no usable sample. Enrol one.")
        score, threshold, at = scored[0].score, view.thresholds.verify, now()
        record = partial(_record, engine, connection, caller, form, probe, "verify", subject_id=subject.name)
        if lockout := subject_lockout(subject.failed_verifications, subject.last_failed_at, at):
            record("locked_out")
        else:
            alike = score >= threshold.value
            verdict = verdict_on(subject, alike, form.bound_device, at)
            if not alike:
                failure = {"failed_verifications": subject.failed_verifications + 1, "last_failed_at": at}
                connection.execute(UPDATE, {"key": subject.id, **failure})
            elif verdict.match and (subject.failed_verifications or at - subject.last_used_at > USE_NOTED_EVERY):
                connection.execute(UPDATE, {"key": subject.id, "failed_verifications": 0, "last_used_at": at})
            decision_id = record(verdict.outcome, verdict.causes, score=score, **_grounds(view, threshold))
            card = presented(connection, runtime.vault, form, subject.id if verdict.match else None)
        _require_in_time(engine, form)
    if lockout:
        raise lockout
    shown = _shown(caller, view, threshold, probe, verdict, score=score) | _name(caller, subject) | card
    return Verification(decision_id=decision_id, subject_id=subject.name, reason=verdict.reason, **shown)


def _identify(engine: Engine, caller: Caller, form: IdentifyForm, view: View, probe: tasks.Probe) -> Identification:
    runtime = engine.runtime
    with runtime.database.read() as connection:
        view = refreshed(engine, connection, view)
    # Outside the transaction, which on SQLite would make every other decision wait for this search.
    threshold = view.thresholds.identify
    proposed = view.propose(probe.template, form.top_k, now().timestamp())
    with runtime.database.write() as connection:
        at = now()
        scored = rank(connection, runtime.vault, view, probe.template, proposed)
        ranked = [each for each in scored if state_of(each.subject, at) == "active"][: form.top_k]
        # Someone inactive is told from a stranger, but stands in no active subject's way.
        recognised = next((each for each in ranked + scored if each.score >= threshold.value), None)
        verdict = verdict_on(recognised.subject, True, form.bound_device, at) if recognised else NOBODY
        named = recognised.subject if recognised and verdict.match else None
        record = partial(_record, engine, connection, caller, form, probe, "identify")
        lockout, per_minute = None, runtime.settings.identify_failures_per_minute
        if caller.key_id and caller.role != "admin":
            lockout = key_lockout(runtime.database, connection, caller.key_id, named is None, per_minute)
        if lockout:
            record("locked_out")
        else:
            if named and at - named.last_used_at > USE_NOTED_EVERY:
                connection.execute(UPDATE, {"key": named.id, "last_used_at": at})
            about = _likely(view, recognised or next(iter(scored), None)) | _grounds(view, threshold)
            decision_id = record(verdict.outcome, verdict.causes, **about)
            card = presented(connection, runtime.vault, form, named.id if named else None)
        _require_in_time(engine, form)
    if lockout:
        raise lockout
    candidates = [
        Candidate(rank=rank, subject_id=subject.name, score=score, **_name(caller, subject))
        for rank, (subject, score) in enumerate(ranked, 1)
    ]
    refused = recognised.subject.name if recognised and not named else None
    shown = _shown(caller, view, threshold, probe, verdict, candidates=candidates, refused_subject_id=refused) | card
    shown |= _name(caller, recognised.subject) if recognised else {}
    return Identification(decision_id=decision_id, subject_id=named.name if named else None, **shown)


def _likely(view: View, best: Scored | None) -> dict[str, Any]:
    """A narrow miss is filed under the subject too, or nobody could learn why an identifying door refuses them."""
    if not best:
        return {}
    identify, verify = view.thresholds.identify.value, view.thresholds.verify.value
    likely = best.score >= min(identify, max(verify, identify - NEAR))
    return {"score": best.score, "subject_id": best.subject.name if likely else None}


def _record(
    engine: Engine,
    connection: Connection,
    caller: Caller,
    form: DecisionForm,
    probe: tasks.Probe,
    action: str,
    outcome: str,
    causes: Sequence[str] = (),
    **about: Any,
) -> str:
    details = quality_details(vars(probe.quality)) | ({"causes": causes} if causes else {})
    about |= {"gallery": form.gallery, "device_id": form.device_id, "details": details}
    return engine.runtime.audit.record(connection, caller, action, outcome, **about)


def _require_in_time(engine: Engine, form: DecisionForm) -> None:
    """The last step before the commit. A late match, or its event, would open the door for whoever is there by then."""
    if form.age_seconds() > (limit := engine.runtime.settings.decision_deadline_seconds):
        raise unavailable(f"No decision was reached within {limit:g} seconds. Send a new scan.")


def _grounds(view: View, threshold: Threshold) -> dict[str, Any]:
    return {"threshold": threshold.value, "threshold_rule": threshold.rule, "model": view.served.name}


def _name(caller: Caller, subject: Subject) -> dict[str, Any]:
    """Only for the role that may read subjects as well as decide."""
    return {"display_name": subject.display_name} if caller.role == "admin" else {}


def _shown(
    caller: Caller, view: View, threshold: Threshold, probe: tasks.Probe, verdict: Verdict, **scores: Any
) -> dict[str, Any]:
    to_all = {"match": verdict.match, "causes": verdict.causes}
    if not caller.sees_scores:
        return to_all
    about = {"extrapolated": threshold.extrapolated, "quality": ScanQuality.of(probe.quality)}
    return to_all | _grounds(view, threshold) | about | scores
