"""Who has been erased. Only the audit log knows, for as long as it keeps the entry."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from nasion.app.audit.tables import audit_log
from nasion.app.db.chunks import in_chunks
from nasion.app.galleries.store import Gallery


def erased_among(connection: Connection, gallery: Gallery, names: Iterable[str]) -> set[str]:
    """Of ids that the gallery does not have. An earlier gallery of its name does not count."""
    erasures = select(audit_log.c.subject_id, audit_log.c.at).where(
        audit_log.c.action == "subject.deleted", audit_log.c.gallery == gallery.name
    )
    found = (connection.execute(erasures.where(audit_log.c.subject_id.in_(some))) for some in in_chunks(names))
    return {name for rows in found for name, at in rows if at >= gallery.created_at}
