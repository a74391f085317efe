"""`nasion subjects sync`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.commands.subjects import subjects
from nasion.app.cli.options import AsJson, Gallery, Yes, grouped, service
from nasion.app.cli.output import ERROR_EXIT_CODE, confirm, echo, report
from nasion.app.cli.roster import SheetOptions, SheetUpload
from nasion.app.cli.roster_lines import plan_lines, total_line

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

cli = typer.Typer()


@subjects.command("sync")
@grouped(options=SheetOptions, client=service)
def sync_subjects(
    client: "Client",
    options: SheetOptions,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A staff list, in CSV or XLSX.")],
    gallery: Gallery = "default",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    deactivate_missing: Annotated[
        bool, typer.Option("--deactivate-missing", help="Deactivate whoever is not on the list. It asks first.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Make and change subjects as a staff list says: all of them, or none.

    Columns: subject, and any of display_name, credentials, valid_from, valid_until, active, groups, consent and path.

    An empty cell clears a name, card, date or group, and an absent column leaves it alone.
    """
    from nasion.app.cli.enrolment import enrol_all, listed_in

    sheet = SheetUpload(client, gallery, file, options, as_json)
    plan = sheet.send(dry_run=True, deactivate_missing=deactivate_missing)
    sheet.require_scans(plan)
    if dry_run:
        scans = [f"Scans to enrol, unless they are held already: {len(plan['scans'])}."] if plan["scans"] else []
        return report(as_json, plan, *plan_lines(plan), *scans, "This was a dry run, and nothing was changed.")

    if asked := plan["deactivated"] and not yes:
        echo(*plan_lines(plan), err=True)
        confirm(False, f"Apply this, and deactivate {plan['deactivated']} in {gallery}?")
    confirmed = plan["plan_id"] if deactivate_missing and not yes else None
    plan = sheet.send(deactivate_missing=deactivate_missing, confirm=confirmed)
    lines = [total_line(plan)] if asked else plan_lines(plan)
    if not plan["scans"]:
        return report(as_json, plan, *lines)

    if not as_json:
        echo(*lines)
    done = enrol_all(client, gallery, listed_in(plan, file.parent), {})
    lines = list(done.lines("Scans", probes_left_out=plan["probes_left_out"]))
    report(as_json, plan | done.counts | {"scans": done.scans}, *lines)
    if done.failed:
        raise typer.Exit(ERROR_EXIT_CODE)
