"""`nasion subjects`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.commands.host import AsJson
from nasion.app.cli.options import SERVICE_PANEL, Gallery, Yes, grouped, service
from nasion.app.cli.output import columns, confirm, report, report_list
from nasion.app.client.reply import Reply

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

cli = typer.Typer()
subjects = typer.Typer(help="List, show, edit and delete subjects.", no_args_is_help=True)
cli.add_typer(subjects, name="subjects", rich_help_panel=SERVICE_PANEL)
Subject = Annotated[str, typer.Argument(help="The subject's id.")]


@subjects.command("list")
@grouped(client=service)
def list_subjects(
    client: "Client",
    search: Annotated[str, typer.Argument(help="Part of an id or display name.")] = "",
    gallery: Gallery = "default",
    as_json: AsJson = False,
) -> None:
    """List a gallery's subjects."""

    def row(each: Reply) -> Sequence[object]:
        state = "inactive" if not each["active"] else "locked out" if each["locked_out"] else "active"
        return each["subject_id"], each["display_name"], len(each["samples"]), state, each["valid_until"]

    found = client.items("galleries", gallery, "subjects", q=search, limit="1000")
    report_list(as_json, found, ("Subject", "Name", "Samples", "State", "Valid until"), row)


@subjects.command("show")
@grouped(client=service)
def show_subject(client: "Client", subject: Subject, gallery: Gallery = "default", as_json: AsJson = False) -> None:
    """Show one subject."""
    found = client.call("GET", "galleries", gallery, "subjects", subject)
    rows = [(name, value) for name, value in found.items() if name != "samples"]
    rows += [("sample", f"{each['sample_id']}  {each['created_at']}") for each in found["samples"]]
    report(as_json, found, *columns(rows))


@subjects.command("delete")
@grouped(client=service)
def delete_subject(
    client: "Client", subject: Subject, gallery: Gallery = "default", yes: Yes = False, as_json: AsJson = False
) -> None:
    """Erase a subject with its samples."""
    confirm(yes, f"Erase {subject} from {gallery}?")
    client.call("DELETE", "galleries", gallery, "subjects", subject)
    report(as_json, {"gallery": gallery, "deleted": subject}, f"Erased {subject}.")
