"""Writes a plan's changes with a few statements, however many there are, since doors wait meanwhile."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam
from sqlalchemy.exc import IntegrityError

from nasion.app.base.caller import Caller
from nasion.app.base.problem import Problem
from nasion.app.galleries.store import Gallery, advance
from nasion.app.galleries.subjects import replace_credentials, subject_row
from nasion.app.galleries.tables import subjects
from nasion.app.roster.plan import Change
from nasion.app.runtime.runtime import Runtime

ADD = subjects.insert().returning(subjects.c.name, subjects.c.id)
UPDATE = subjects.update().where(subjects.c.id == bindparam("key"))


def apply(runtime: Runtime, connection: Connection, caller: Caller, locked: Gallery, changes: Sequence[Change]) -> None:
    new = [change for change in changes if change.action == "create"]
    known = [change for change in changes if change.action != "create"]
    versions = iter(advance(connection, locked, len(changes), added=len(new)))
    keys = {change.name: change.before["id"] for change in known}
    if new:
        shared = subject_row(locked, "", 0)
        rows = [{**shared, "name": each.name, "version": next(versions), **each.columns} for each in new]
        keys |= {row.name: row.id for row in connection.execute(ADD, rows)}
    cards = {keys[each.name]: each.details["credentials"] for each in changes if "credentials" in each.details}
    try:
        replace_credentials(runtime, connection, locked, cards)
    except IntegrityError:  # the plan saw every card that can be read
        detail = "A card on the sheet belongs to a subject whose credentials are damaged. Set those again first."
        raise Problem(409, "credential_taken", detail) from None
    for action, some in (("subject.created", new), ("subject.updated", known)):
        runtime.audit.record_many(connection, caller, action, locked.name, {each.name: each.audited for each in some})
    # Last, because on PostgreSQL a door waits only once its own subject's row is written.
    if known:
        rows = [{"key": keys[each.name], "version": next(versions), **each.columns} for each in known]
        connection.execute(UPDATE, rows)
