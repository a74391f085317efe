"""Which audit entries are about a gallery or a subject. Entries hold names, which a deleted one may have had too."""

from sqlalchemy import ColumnElement, and_, exists, func, literal, select

from nasion.app.audit.tables import audit_log
from nasion.app.galleries.store import Gallery
from nasion.app.galleries.subjects import Subject
from nasion.app.galleries.tables import galleries, subjects

LATER = audit_log.alias("later")
# Spelt out, so that the index of these entries serves.
GALLERY_DELETED = LATER.c.action == literal("gallery.deleted", literal_execute=True)
OF_DELETED_GALLERY = exists().where(
    GALLERY_DELETED, LATER.c.gallery == audit_log.c.gallery, LATER.c.at >= audit_log.c.at
)
OF_EARLIER_NAMESAKE = and_(OF_DELETED_GALLERY, exists().where(galleries.c.name == audit_log.c.gallery))
OF_ITS_SUBJECT = and_(subjects.c.name == audit_log.c.subject_id, subjects.c.created_at <= audit_log.c.at)


def of_subject(gallery: Gallery, subject: Subject) -> ColumnElement[bool]:
    erasure = LATER.c.subject_id == subject.name, LATER.c.gallery == gallery.name, LATER.c.action == "subject.deleted"
    named = audit_log.c.subject_id == subject.name, audit_log.c.gallery == gallery.name
    erased_at = select(func.max(LATER.c.at)).where(*erasure).scalar_subquery()
    # An erased namesake may still have tried the door, until this subject took the id.
    own = erased_at.is_(None) | ((audit_log.c.at > erased_at) & (audit_log.c.at >= subject.created_at))
    return and_(*named, own, ~OF_DELETED_GALLERY)
