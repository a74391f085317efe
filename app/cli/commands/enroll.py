"""`nasion enroll`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.options import SERVICE_PANEL, AsJson, Gallery, grouped, scan_options, service
from nasion.app.cli.output import ERROR_EXIT_CODE, echo, report
from nasion.app.cli.roster import SheetOptions, SheetUpload
from nasion.app.cli.roster_lines import erased_in, erased_lines, plan_lines, reading_lines
from nasion.app.client.reply import Reply
from nasion.core.base.errors import InputError
from nasion.core.sheets.manifest import manifest_in, read_manifest
from nasion.core.sheets.roster import sets_details

if TYPE_CHECKING:
    from nasion.app.client.connection import Client
    from nasion.core.library import Options

cli = typer.Typer()
SHEET_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls")


@cli.command(rich_help_panel=SERVICE_PANEL)
@grouped(options=scan_options, sheet_options=SheetOptions, client=service)
def enroll(
    client: "Client",
    options: "Options",
    sheet_options: SheetOptions,
    source: Annotated[
        Path, typer.Argument(exists=True, help="A scan (with --subject), a folder per person, or a manifest.")
    ],
    subject: Annotated[str | None, typer.Option("--subject", "-s", help="Whose scan it is.")] = None,
    gallery: Gallery = "default",
    consent: Annotated[str | None, typer.Option(help="A reference to the subjects' consent.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Admins: override the two checks of whose face it is.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Enrol one scan or many. Run it again to resume. A manifest may have the columns of `subjects sync`."""
    from nasion.app.cli.enrolment import Wanted, enrol_all, listed_in

    client.call("GET", "galleries", gallery)
    plan: Reply = {}
    if subject is not None:
        if source.is_dir():
            raise InputError("--subject goes with one scan. In a folder, each subfolder's name is its subject's id.")
        wanted = [Wanted(subject, [source])]
    elif (source := manifest_in(source)).is_dir():
        wanted = [Wanted(entry.subject, entry.paths) for entry in read_manifest(source)]
    elif source.suffix.lower() in SHEET_ENDINGS:
        plan = _prepared(SheetUpload(client, gallery, source, sheet_options, as_json))
        wanted = listed_in(plan, source.parent)
        if not as_json:
            echo(*(plan_lines(plan) if plan["applied"] else [*reading_lines(plan), *erased_lines(erased_in(plan))]))
    else:
        raise InputError("Say whose scan this is with --subject, or give a folder or a CSV or XLSX manifest.")

    # Whoever names one subject means that one.
    restore = sheet_options.restore_erased or subject is not None
    done = enrol_all(
        client, gallery, wanted, {**options, "consent": consent, "force": force, "restore_erased": restore}
    )

    probes = {"probes_left_out": plan.get("probes_left_out", 0)}
    result = {"gallery": gallery, **done.counts, **probes, "erased": erased_in(plan) + done.erased, "scans": done.scans}
    report(as_json, result | ({"roster": plan} if plan else {}), *done.lines(f"Gallery {gallery}", **probes))
    if done.failed:
        raise typer.Exit(ERROR_EXIT_CODE)


def _prepared(manifest: SheetUpload) -> Reply:
    """Its names, cards and dates are set before any face is known, so that a leaver is never admitted."""
    plan = manifest.send(dry_run=True)
    if not plan["scans"] and not plan["erased"]:
        raise InputError("The sheet names no scans under path. For a staff list, use `nasion subjects sync`.")
    if not sets_details(plan["columns"].values()):
        return plan
    manifest.require_scans(plan)
    return manifest.send()
