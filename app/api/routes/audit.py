"""The audit log, as pages and as CSV."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from nasion.app.api.audit_filters import ENTRIES, EntryFilters
from nasion.app.api.audit_scope import OF_DELETED_GALLERY, OF_EARLIER_NAMESAKE
from nasion.app.api.dependencies import Opened
from nasion.app.api.guard import Admin, api_router
from nasion.app.api.paging import Page, PageRequest, Paging
from nasion.app.audit.entries import AuditEntry, csv_lines
from nasion.app.audit.tables import audit_log
from nasion.app.base.caller import Caller
from nasion.app.db.database import Database
from nasion.app.galleries.tables import galleries

router = api_router("Audit")
EXPORT_PAGE = 500
# Without it Excel reads UTF-8 as the local code page.
BYTE_ORDER_MARK = "\ufeff"
Filters = Annotated[EntryFilters, Depends()]


def _page(database: Database, caller: Caller, filters: EntryFilters, paging: PageRequest) -> Page[AuditEntry]:
    query = ENTRIES
    if caller.galleries is not None:
        query = query.where(audit_log.c.gallery.in_(caller.galleries), ~OF_DELETED_GALLERY)
    elif filters.gallery and not filters.namesakes:
        query = query.where(~OF_EARLIER_NAMESAKE)
    with database.read() as connection:
        time_zone = connection.scalar(select(galleries.c.time_zone).where(galleries.c.name == filters.gallery))
        query = query.where(*filters.conditions(time_zone or "UTC"))
        return paging.fetch(connection, query, audit_log.c.id, lambda row: AuditEntry(**row._mapping), descending=True)


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


@router.get("/audit")
def list_audit_entries(caller: Admin, runtime: Opened, filters: Filters, paging: Paging) -> Page[AuditEntry]:
    """Decisions and changes, newest first. A key that is limited to galleries sees only theirs."""
    return _page(runtime.database, caller, filters, paging)


@router.get("/audit/export", response_class=CsvResponse)
def export_audit_entries(caller: Admin, runtime: Opened, filters: Filters) -> CsvResponse:
    """All matching entries as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def lines(page: Page[AuditEntry]) -> Iterator[str]:
        yield BYTE_ORDER_MARK + csv_lines([AuditEntry.model_fields])
        while True:
            yield csv_lines(entry.model_dump(mode="json").values() for entry in page.items)
            if not page.next_cursor:
                return
            page = _page(runtime.database, caller, filters, PageRequest(EXPORT_PAGE, page.next_cursor))

    # Read before the reply begins, while an outage can still be a 503.
    first = _page(runtime.database, caller, filters, PageRequest(EXPORT_PAGE))
    return CsvResponse(lines(first), headers={"Content-Disposition": 'attachment; filename="audit.csv"'})
