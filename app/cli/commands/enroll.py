"""`nasion enroll`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.options import SERVICE_PANEL, AsJson, Gallery, grouped, scan_options, service
from nasion.app.cli.output import ERROR_EXIT_CODE, report
from nasion.app.client.reply import Reply
from nasion.core.base.errors import InputError

if TYPE_CHECKING:
    from nasion.app.client.connection import Client
    from nasion.core.library import Options
    from nasion.core.sheets.manifest import Entry

cli = typer.Typer()


@cli.command(rich_help_panel=SERVICE_PANEL)
@grouped(options=scan_options, client=service)
def enroll(
    client: "Client",
    options: "Options",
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
    """Enrol one scan or many. Run it again to resume."""
    from rich.console import Console
    from rich.progress import track

    from nasion.app.cli.enrolment import Journal, enrol_once
    from nasion.app.settings import load_settings

    entries = _entries(source, subject)
    wanted = [entry for entry in entries if entry.role != "probe"]
    if not wanted:
        raise InputError(f"{source} lists only probes, and those are not enrolled.")
    client.call("GET", "galleries", gallery)
    journal, console = Journal(load_settings().data_dir / "enroll-journal"), Console(stderr=True)
    fields = {**options, "consent": consent, "force": force}
    results: list[Reply] = []
    for entry in track(wanted, "Enrolling", console=console, transient=True, disable=not console.is_terminal):
        results.append(enrol_once(client, journal, entry, gallery, fields))
        if results[-1]["outcome"] == "stopped":
            break

    counted = Counter(result["outcome"] for result in results)
    counts = {outcome: counted[outcome] for outcome in ("enrolled", "already_enrolled", "refused")}
    counts |= {"remaining": len(wanted) - sum(counts.values()), "probes_left_out": len(entries) - len(wanted)}
    failed = [result for result in results if "code" in result]
    told = (f"{number} {name.replace('_', ' ')}" for name, number in counts.items() if number or name == "enrolled")
    lines = [f"Gallery {gallery}: {', '.join(told)}."]
    lines += [f"  {each['path']} ({each['subject_id']}), {each['code']}: {each['detail']}" for each in failed]
    if counts["remaining"]:
        lines.append("Run the same command again to resume.")
    report(as_json, {"gallery": gallery, **counts, "scans": results}, *lines)
    if failed:
        raise typer.Exit(ERROR_EXIT_CODE)


def _entries(source: Path, subject: str | None) -> list["Entry"]:
    from nasion.core.sheets.manifest import Entry, read_manifest

    if subject is not None:
        if source.is_dir():
            raise InputError("--subject goes with one scan. In a folder, each subfolder's name is its subject's id.")
        return [Entry(source, subject)]
    if source.is_file() and source.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError("Say whose scan this is with --subject, or give a folder or a CSV manifest.")
    return read_manifest(source)
