"""Subjects and their samples. An id may hold slashes, so the longer routes come first."""

from typing import Annotated

from fastapi import Depends, Response
from sqlalchemy import Connection, select

from nasion.app.api.dependencies import Opened, Running
from nasion.app.api.etags import IfMatch
from nasion.app.api.guard import Admin, Enroller, api_router
from nasion.app.api.paging import Page, Paging
from nasion.app.api.problem_replies import problems
from nasion.app.api.subject_details import SampleDetails, SubjectDetails, describe_subjects
from nasion.app.api.subject_export import SubjectExport, export
from nasion.app.api.subject_search import SubjectSearch
from nasion.app.base.problem import Problem
from nasion.app.galleries.lessons import note_erasure
from nasion.app.galleries.names import SubjectId
from nasion.app.galleries.records import SubjectChange, edit_subject
from nasion.app.galleries.store import Gallery, find_gallery
from nasion.app.galleries.subjects import (
    Subject,
    add_subject,
    change_subject,
    erase_subjects,
    find_subject,
    subject_or_none,
)
from nasion.app.galleries.tables import samples, subjects
from nasion.app.galleries.templates import renew_template
from nasion.app.runtime.runtime import Runtime

router = api_router("Subjects", prefix="/v1/galleries/{gallery}/subjects")
SUBJECT = "/{subject_id:path}"


class NewSubject(SubjectChange):
    subject_id: SubjectId


def _details(connection: Connection, runtime: Runtime, gallery: Gallery, subject: Subject) -> SubjectDetails:
    return describe_subjects(connection, runtime.vault, gallery, [subject])[0]


def _read(runtime: Runtime, gallery: str, subject_id: str) -> SubjectDetails:
    with runtime.database.snapshot() as connection:
        found = find_gallery(connection, gallery)
        return _details(connection, runtime, found, find_subject(connection, found, subject_id))


def _unchanged_subject(
    connection: Connection, runtime: Runtime, locked: Gallery, subject_id: str, if_match: str | None
) -> Subject:
    subject = find_subject(connection, locked, subject_id)
    if if_match is not None:  # the tag takes three more queries, while doors wait for the lock
        _details(connection, runtime, locked, subject).require_match(if_match)
    return subject


def unknown_sample() -> Problem:
    return Problem(404, "unknown_sample", "The subject has no such sample.")


@router.get("")
def list_subjects(
    caller: Enroller, runtime: Opened, gallery: str, search: Annotated[SubjectSearch, Depends()], paging: Paging
) -> Page[SubjectDetails]:
    with runtime.database.snapshot() as connection:
        found = find_gallery(connection, gallery)
        query = select(subjects).where(subjects.c.gallery_id == found.id, *search.conditions(runtime.vault, found))
        page = paging.fetch(connection, query, subjects.c.name, lambda row: row)
        return Page(items=describe_subjects(connection, runtime.vault, found, page.items), next_cursor=page.next_cursor)


@router.post("", status_code=201, responses=problems(409))
def create_subject(
    caller: Enroller, runtime: Opened, gallery: str, new: NewSubject, response: Response
) -> SubjectDetails:
    """Makes a subject before its first scan. Enrolment makes one too."""
    with runtime.database.write() as connection:
        locked = find_gallery(connection, gallery, lock=True)
        if subject_or_none(connection, locked, new.subject_id):
            raise Problem(409, "subject_exists", f"There is a subject {new.subject_id!r} already.")
        subject = add_subject(connection, locked, new.subject_id)
        edit_subject(runtime, connection, caller, locked, subject, new, "subject.created")
    return _read(runtime, gallery, new.subject_id).tagging(response)


@router.get(SUBJECT + "/samples/{sample_id}")
def get_sample(caller: Enroller, runtime: Opened, gallery: str, subject_id: SubjectId, sample_id: str) -> SampleDetails:
    for sample in _read(runtime, gallery, subject_id).samples:
        if sample.sample_id == sample_id:
            return sample
    raise unknown_sample()


@router.delete(SUBJECT + "/samples/{sample_id}", status_code=204)
def delete_sample(caller: Enroller, engine: Running, gallery: str, subject_id: SubjectId, sample_id: str) -> None:
    """A subject that loses its last sample stays, and cannot be recognised until it is enrolled again."""
    runtime = engine.runtime
    engine.view(gallery, whole=False)  # merging the other samples needs a model that this replica has
    with runtime.database.write(erases=True) as connection:
        locked = find_gallery(connection, gallery, lock=True)
        subject = find_subject(connection, locked, subject_id)
        this = samples.c.id == sample_id, samples.c.subject_key == subject.id
        if not connection.execute(samples.delete().where(*this)).rowcount:
            raise unknown_sample()
        model = engine.catalogue.of_gallery(locked).model
        renew_template(connection, runtime.vault, runtime.vault.sealer(connection), subject.id, model)
        change_subject(connection, locked, subject, {})
        note_erasure(runtime, connection, caller, locked, [subject.id])
        details = {"sample_id": sample_id}
        runtime.audit.record(
            connection, caller, "sample.deleted", gallery=gallery, subject_id=subject_id, details=details
        )


@router.get(SUBJECT + "/samples")
def list_samples(
    caller: Enroller, runtime: Opened, gallery: str, subject_id: SubjectId, paging: Paging
) -> Page[SampleDetails]:
    return paging.cut(_read(runtime, gallery, subject_id).samples, lambda each: each.sample_id)


@router.get(SUBJECT + "/export")
def export_subject(caller: Admin, runtime: Opened, gallery: str, subject_id: SubjectId) -> SubjectExport:
    """Everything held about the subject, with its biometric data decrypted."""
    with runtime.database.snapshot() as connection:
        found = find_gallery(connection, gallery)
        exported = export(connection, runtime.vault, found, find_subject(connection, found, subject_id))
    with runtime.database.write() as connection:
        runtime.audit.record(connection, caller, "subject.exported", gallery=gallery, subject_id=subject_id)
    return exported


@router.post(SUBJECT + "/unlock")
def unlock_subject(caller: Admin, runtime: Opened, gallery: str, subject_id: SubjectId) -> SubjectDetails:
    """Resets the count of failed verifications."""
    with runtime.database.write() as connection:
        locked = find_gallery(connection, gallery, lock=True)
        change_subject(connection, locked, find_subject(connection, locked, subject_id), {"failed_verifications": 0})
        runtime.audit.record(connection, caller, "subject.unlocked", gallery=gallery, subject_id=subject_id)
    return _read(runtime, gallery, subject_id)


@router.get(SUBJECT)
def get_subject(
    caller: Enroller, runtime: Opened, gallery: str, subject_id: SubjectId, response: Response
) -> SubjectDetails:
    return _read(runtime, gallery, subject_id).tagging(response)


@router.patch(SUBJECT, responses=problems(409, 412))
def update_subject(
    caller: Enroller,
    runtime: Opened,
    gallery: str,
    subject_id: SubjectId,
    change: SubjectChange,
    response: Response,
    if_match: IfMatch = None,
) -> SubjectDetails:
    with runtime.database.write() as connection:
        locked = find_gallery(connection, gallery, lock=True)
        subject = _unchanged_subject(connection, runtime, locked, subject_id, if_match)
        edit_subject(runtime, connection, caller, locked, subject, change)
    return _read(runtime, gallery, subject_id).tagging(response)


@router.delete(SUBJECT, status_code=204, responses=problems(412))
def delete_subject(
    caller: Enroller, runtime: Opened, gallery: str, subject_id: SubjectId, if_match: IfMatch = None
) -> None:
    """Erases the subject with its samples and credentials."""
    with runtime.database.write(erases=True) as connection:
        locked = find_gallery(connection, gallery, lock=True)
        subject = _unchanged_subject(connection, runtime, locked, subject_id, if_match)
        erase_subjects(runtime, connection, caller, locked, subjects.c.id == subject.id, "request")
