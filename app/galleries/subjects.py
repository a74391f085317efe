"""Finding, changing and erasing subjects."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from nasion.app.base.caller import Caller
from nasion.app.base.clock import now
from nasion.app.base.problem import Problem
from nasion.app.db.chunks import in_chunks
from nasion.app.galleries.lessons import note_erasure
from nasion.app.galleries.store import Gallery, advance
from nasion.app.galleries.tables import credentials, removals, subjects
from nasion.app.runtime.runtime import Runtime
from nasion.core.base.errors import InputError

Subject = Row[*tuple[Any, ...]]
# Phones and word processors put these for the keyboard's.
PLAIN_MARKS = str.maketrans(dict.fromkeys("‘’ʼ`′", "'") | dict.fromkeys("‐‒–—−", "-"))


class UnknownSubject(Problem):
    code = "unknown_subject"

    def __init__(self, detail: str = "The gallery has no such subject. Enrol it first.") -> None:
        super().__init__(404, self.code, detail)


def subject_or_none(connection: Connection, gallery: Gallery, name: str) -> Subject | None:
    query = select(subjects).where(subjects.c.gallery_id == gallery.id, subjects.c.name == name)
    return connection.execute(query).first()


def find_subject(connection: Connection, gallery: Gallery, name: str) -> Subject:
    if (subject := subject_or_none(connection, gallery, name)) is None:
        raise UnknownSubject
    return subject


def folded(*texts: str | None) -> str:
    """Without case, accents or typographic marks. The databases disagree on these, so the search column holds this."""
    apart = unicodedata.normalize("NFKD", "\n".join(filter(None, texts)).replace("´", "'").casefold())
    return "".join(each for each in apart if not unicodedata.combining(each)).translate(PLAIN_MARKS)


def search_text(subject: Mapping[str, Any]) -> str:
    return folded(subject["name"], subject["display_name"], *subject["groups"])


def subject_row(gallery: Gallery, name: str, version: int) -> dict[str, Any]:
    times = dict.fromkeys(["created_at", "last_used_at"], now())
    return {"gallery_id": gallery.id, "name": name, "version": version, "search_text": folded(name), **times}


def add_subject(connection: Connection, gallery: Gallery, name: str) -> Subject:
    (version,) = advance(connection, gallery, added=1)
    return connection.execute(subjects.insert().returning(subjects), subject_row(gallery, name, version)).one()


def change_subject(connection: Connection, gallery: Gallery, subject: Subject, changes: Mapping[str, Any]) -> None:
    """Sets columns, and gives the subject a new version so that every search matrix reads it again."""
    after = {**subject._asdict(), **changes}
    if after["valid_from"] and after["valid_until"] and after["valid_from"] >= after["valid_until"]:
        raise InputError("valid_until must be later than valid_from.")
    (version,) = advance(connection, gallery)
    values = {**changes, "version": version, "search_text": search_text(after)}
    connection.execute(subjects.update().where(subjects.c.id == subject.id).values(values))


def require_consent(gallery: Gallery, consent: str | None) -> None:
    if gallery.require_consent and not consent:
        raise InputError("This gallery needs `consent`: a reference to the subject's consent, such as a form's number.")


def set_credentials(
    runtime: Runtime, connection: Connection, gallery: Gallery, subject: Subject, values: Sequence[str]
) -> None:
    wanted = credentials.c.digest.in_([runtime.vault.digest(gallery.id, value) for value in values])
    holder = connection.scalar(select(subjects.c.name).join(credentials).where(wanted, subjects.c.id != subject.id))
    if holder is not None:
        detail = f"One of these credentials belongs to the subject {holder!r}. Take it from there first."
        raise Problem(409, "credential_taken", detail, subject_id=holder)
    replace_credentials(runtime, connection, gallery, {subject.id: values})


def replace_credentials(
    runtime: Runtime, connection: Connection, gallery: Gallery, by_subject_key: Mapping[int, Sequence[str]]
) -> None:
    """All are taken away before any is given, so that cards can change hands."""
    for keys in in_chunks(by_subject_key):
        connection.execute(credentials.delete().where(credentials.c.subject_key.in_(keys)))
    seal, rows = runtime.vault.sealer(connection), []
    for key, values in by_subject_key.items():
        for digest, value in {runtime.vault.digest(gallery.id, value): value for value in values}.items():
            sealed = seal(credentials.c.value, value.encode(), digest)
            rows.append({"digest": digest, "subject_key": key, "value": sealed})
    if rows:
        connection.execute(credentials.insert(), rows)


def erase_subjects(
    runtime: Runtime, connection: Connection, caller: Caller, gallery: Gallery, which: ColumnElement[bool], why: str
) -> int:
    """Their samples, templates, credentials and what was learned from them go too. Returns how many there were."""
    erasure = subjects.delete().where(subjects.c.gallery_id == gallery.id, which)
    erased = connection.execute(erasure.returning(subjects.c.id, subjects.c.name)).all()
    note_erasure(runtime, connection, caller, gallery, [key for key, _ in erased])
    for version, (key, name) in zip(advance(connection, gallery, len(erased), -len(erased)), erased, strict=True):
        removal = {"gallery_id": gallery.id, "version": version, "subject_key": key, "at": now()}
        connection.execute(removals.insert(), removal)
        about: dict[str, Any] = {"gallery": gallery.name, "subject_id": name, "details": {"reason": why}}
        runtime.audit.record(connection, caller, "subject.deleted", **about)
    return len(erased)
