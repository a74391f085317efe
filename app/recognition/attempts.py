"""An attempt at a door: whom it claims to be, and its audit entry if it reaches no decision."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, bindparam

from nasion.app.base.caller import Caller
from nasion.app.crypto.vault import Vault
from nasion.app.events.event import REFUSED_ATTEMPT
from nasion.app.galleries.index import View
from nasion.app.galleries.store import Gallery, find_gallery
from nasion.app.galleries.subjects import Subject, UnknownSubject
from nasion.app.galleries.tables import credentials, subjects
from nasion.app.recognition.engine import Engine
from nasion.app.recognition.forms import DecisionForm, VerifyForm
from nasion.app.recognition.probing import with_template
from nasion.app.recognition.ranking import WITH_TEMPLATES
from nasion.app.workers import tasks
from nasion.core.base.errors import InputError, PoorQuality

Reply = TypeVar("Reply")
Figures = Mapping[str, float | None]
CLAIMED = (
    WITH_TEMPLATES.add_columns(*subjects.c["failed_verifications", "last_failed_at"])
    .where(subjects.c.gallery_id == bindparam("gallery_id"))
    .with_for_update(of=subjects, key_share=True)
)
BY_NAME = CLAIMED.where(subjects.c.name == bindparam("name"))
BY_CREDENTIAL = CLAIMED.join_from(subjects, credentials).where(credentials.c.digest == bindparam("digest"))


def attempt(engine: Engine, caller: Caller, form: DecisionForm, decide: Callable[[View, tasks.Probe], Reply]) -> Reply:
    """What `decide` makes of the scan. An unusable scan or an unknown claim is recorded, and then raised."""
    quality: Figures = {}

    def use(view: View, probe: tasks.Probe) -> Reply:
        nonlocal quality
        quality = vars(probe.quality)
        return decide(view, probe)

    try:
        return with_template(engine, form, tasks.probe, use, whole=not isinstance(form, VerifyForm))
    except PoorQuality as refusal:
        _record_refusal(engine, caller, form, refusal.code, refusal.quality, refusal.reasons)
        raise
    except (InputError, UnknownSubject) as refusal:
        _record_refusal(engine, caller, form, refusal.code, quality)
        raise


def claimed_subject(connection: Connection, vault: Vault, gallery: Gallery, form: VerifyForm) -> Subject | None:
    """With its template. Locked, so that parallel attempts count one after another."""
    within = {"gallery_id": gallery.id, "fingerprint": gallery.fingerprint}
    if form.credential:
        return connection.execute(BY_CREDENTIAL, within | {"digest": vault.digest(gallery.id, form.credential)}).first()
    return connection.execute(BY_NAME, within | {"name": form.subject_id}).first()


def unknown_claim(form: VerifyForm) -> UnknownSubject:
    return UnknownSubject("No subject in the gallery has this credential.") if form.credential else UnknownSubject()


def quality_details(quality: Figures) -> dict[str, Any]:
    return {"quality": {name: value and round(value, 2) for name, value in quality.items()} or None}


def _record_refusal(
    engine: Engine, caller: Caller, form: DecisionForm, cause: str, quality: Figures, reasons: Sequence[str] = ()
) -> None:
    runtime, name = engine.runtime, None
    details = {"route": "identify", "reasons": list(reasons), **quality_details(quality)}
    with runtime.database.write() as connection:
        gallery = find_gallery(connection, form.gallery)
        if isinstance(form, VerifyForm):
            # A card's number is kept only encrypted, so the log learns no more than that one was shown.
            details |= {"route": "verify", "claim": "credential" if form.credential else "subject_id"}
            claimed = claimed_subject(connection, runtime.vault, gallery, form)
            name = claimed.name if claimed else form.subject_id
        about: dict[str, Any] = {"gallery": form.gallery, "subject_id": name, "device_id": form.device_id}
        runtime.audit.record(connection, caller, REFUSED_ATTEMPT, cause, details=details, **about)
