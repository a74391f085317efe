"""Reads a sheet, plans its changes, and applies all of them or none."""

from functools import partial

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from nasion.app.base.caller import Caller
from nasion.app.base.input_types import Label
from nasion.app.base.problem import Problem, unavailable
from nasion.app.galleries.store import Gallery, find_gallery
from nasion.app.roster.applying import apply
from nasion.app.roster.plan import Plan, make_plan
from nasion.app.roster.reading import Roster, SheetFile, roster_as_json
from nasion.app.roster.report import RosterReport, report
from nasion.app.runtime.runtime import Runtime
from nasion.app.workers.pool import Pool
from nasion.core.base.errors import TooLarge, UnreadableScan
from nasion.core.sheets.dates import DateOrder

WRONG_ROWS_TOLD = 100
FEW_DEACTIVATIONS = 10


class SyncOptions(BaseModel):
    dry_run: bool = Field(False, description="Only reply with the plan.")
    confirm: Label | None = Field(None, description="A dry run's `plan_id`. Any other plan is then refused.")
    deactivate_missing: bool = Field(
        False,
        description="Deactivate whoever is not on the sheet. "
        f"If those are more than {FEW_DEACTIVATIONS} and more than half of the active, it needs `confirm`.",
    )
    restore_erased: bool = Field(False, description="Make subjects again that have been erased.")
    encoding: Label | None = Field(None, description="Of a CSV file that is not in UTF-8, UTF-16 or Windows-1252.")
    worksheet: Label | None = Field(None, description="Which to read, if several have a `subject` column.")
    date_order: DateOrder | None = Field(None, description="Whether 01/02/2099 has its day or its month first.")


def sync(runtime: Runtime, pool: Pool, caller: Caller, name: str, sheet: bytes, options: SyncOptions) -> RosterReport:
    with runtime.database.read() as connection:
        time_zone = find_gallery(connection, name).time_zone
    roster = _read(pool, SheetFile(sheet, time_zone, options.encoding, options.worksheet, options.date_order))

    def planned(connection: Connection, gallery: Gallery) -> Plan:
        if gallery.time_zone != time_zone:
            raise unavailable("The gallery's time zone has just changed. Send the sheet again.")
        wishes = options.model_dump(include={"deactivate_missing", "restore_erased"})
        plan = make_plan(connection, runtime.vault, gallery, roster.people, **wishes)
        _require_right_rows(roster, plan)
        if not options.dry_run:
            _require_confirmed(plan, options.confirm)
        return plan

    # Doors wait for the lock, so the plan is made before it, and again only if the gallery has changed since.
    with runtime.database.snapshot() as connection:
        gallery = find_gallery(connection, name)
        plan = planned(connection, gallery)
    if plan.changes and not options.dry_run:
        with runtime.database.write() as connection:
            if (locked := find_gallery(connection, name, lock=True)) != gallery:
                plan = planned(connection, locked)
            apply(runtime, connection, caller, locked, plan.changes)
    return report(gallery, roster, plan, applied=not options.dry_run)


def _read(pool: Pool, file: SheetFile) -> Roster:
    try:
        outcome = pool.run(partial(roster_as_json, file))
    except (TooLarge, UnreadableScan):
        raise TooLarge("Reading the sheet took too much time or memory. Save it as CSV, or split it.") from None
    if isinstance(outcome, Exception):
        raise outcome
    return Roster.model_validate_json(outcome)


def _require_right_rows(roster: Roster, plan: Plan) -> None:
    if wrong := sorted(roster.wrong_rows + plan.wrong_rows, key=lambda row: row.line):
        count, first = len({row.line for row in wrong}), wrong[0]
        how_many = "1 row is" if count == 1 else f"{count} rows are"
        detail = f"{how_many} wrong, so nothing was changed. Line {first.line}: {first.detail}"
        rows = [row.model_dump() for row in wrong[:WRONG_ROWS_TOLD]]
        raise Problem(422, "wrong_rows", detail, count=count, rows=rows, **roster.reading.model_dump())


def _require_confirmed(plan: Plan, confirmed: str | None) -> None:
    if confirmed and confirmed != plan.id:
        raise Problem(409, "plan_changed", "The plan is no longer the one that was confirmed. Look at it again.")
    leavers = sum(change.action == "deactivate" for change in plan.changes)
    if not confirmed and leavers > max(FEW_DEACTIVATIONS, plan.active_before / 2):
        detail = (
            f"This would deactivate {leavers} of {plan.active_before} active subjects, so the sheet may be incomplete. "
            "If it is right, look at the plan and confirm it."
        )
        raise Problem(409, "would_deactivate", detail, subjects=leavers)
