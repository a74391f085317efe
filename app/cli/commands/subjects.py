"""`nasion subjects`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.attempts import Window, report_attempts
from nasion.app.cli.options import SERVICE_PANEL, AsJson, Gallery, Yes, given, grouped, service
from nasion.app.cli.output import columns, confirm, report, report_list
from nasion.app.cli.site_time import SiteTime
from nasion.app.cli.subject_edit import SubjectEdit
from nasion.app.client.reply import Reply

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

cli = typer.Typer()
subjects = typer.Typer(help="Find, edit and delete subjects, and see why they are refused.", no_args_is_help=True)
cli.add_typer(subjects, name="subjects", rich_help_panel=SERVICE_PANEL)
Subject = Annotated[str, typer.Argument(help="The subject's id.")]


def _state(subject: Reply) -> str:
    if subject["state"] != "active":
        return str(subject["state"].replace("_", " "))
    return "locked out" if subject["locked_out"] else "active"


def _validity(site: SiteTime, subject: Reply) -> Reply:
    return {
        "valid_from": subject["first_day"] or site.show(subject["valid_from"]),
        "valid_until": subject["last_day"] or site.show(subject["valid_until"]),
    }


def _report_subject(as_json: bool, site: SiteTime, found: Reply) -> None:
    shown = {name: value for name, value in found.items() if name not in ("samples", "first_day", "last_day", "etag")}
    shown |= {name: site.show(found[name]) for name in ("locked_until", "created_at", "last_used_at")}
    rows = [*(shown | _validity(site, found)).items()]
    rows += [("sample", f"{each['sample_id']}  {site.show(each['created_at'])}") for each in found["samples"]]
    report(as_json, found, *columns(rows))


@subjects.command("list")
@grouped(client=service)
def list_subjects(
    client: "Client",
    search: Annotated[str, typer.Argument(help="Part of an id, name or group, or a whole card number.")] = "",
    gallery: Gallery = "default",
    state: Annotated[str | None, typer.Option(help="active, inactive, not_yet_valid or expired.")] = None,
    group: Annotated[str | None, typer.Option(help="Only its members.")] = None,
    ends_by: Annotated[str | None, typer.Option(help="Only those who are valid no longer than this day.")] = None,
    enrolled: Annotated[bool | None, typer.Option("--enrolled/--not-enrolled", help="With a sample, or none.")] = None,
    as_json: AsJson = False,
) -> None:
    """List a gallery's subjects."""
    site = SiteTime(client, gallery)

    def row(each: Reply) -> Sequence[object]:
        start, end = _validity(site, each).values()
        held = each["groups"], each["credentials"]
        return each["subject_id"], each["display_name"], len(each["samples"]), _state(each), start, end, *held

    last_day = ends_by and f"{site.read('--ends-by', ends_by):%Y-%m-%d}"
    query = given({"q": search, "state": state, "group": group, "ends_by": last_day, "enrolled": enrolled})
    header = "Subject", "Name", "Samples", "State", "Valid from", "Valid until", "Groups", "Cards"
    report_list(as_json, client.items("galleries", gallery, "subjects", **query, limit="1000"), header, row)


@subjects.command("show")
@grouped(client=service)
def show_subject(client: "Client", subject: Subject, gallery: Gallery = "default", as_json: AsJson = False) -> None:
    """Show one subject."""
    _report_subject(as_json, SiteTime(client, gallery), client.call("GET", "galleries", gallery, "subjects", subject))


@subjects.command("create")
@grouped(edit=SubjectEdit, client=service)
def create_subject(
    client: "Client", edit: SubjectEdit, subject: Subject, gallery: Gallery = "default", as_json: AsJson = False
) -> None:
    """Add a subject before its first scan."""
    site = SiteTime(client, gallery)
    new = {"subject_id": subject} | edit.members(site, {"credentials": [], "groups": []})
    _report_subject(as_json, site, client.call("POST", "galleries", gallery, "subjects", json=new))


@subjects.command("update")
@grouped(edit=SubjectEdit, client=service)
def update_subject(
    client: "Client", edit: SubjectEdit, subject: Subject, gallery: Gallery = "default", as_json: AsJson = False
) -> None:
    """Change what is given. An empty value, as in --valid-until "", clears it."""
    site = SiteTime(client, gallery)
    changed = client.edit("galleries", gallery, "subjects", subject, change=lambda held: edit.members(site, held))
    _report_subject(as_json, site, changed)


@subjects.command("unlock")
@grouped(client=service)
def unlock_subject(client: "Client", subject: Subject, gallery: Gallery = "default", as_json: AsJson = False) -> None:
    """Lift a lockout."""
    report(as_json, client.call("POST", "galleries", gallery, "subjects", subject, "unlock"), f"Unlocked {subject}.")


@subjects.command("attempts")
@grouped(window=Window, client=service)
def list_attempts(
    client: "Client", window: Window, subject: Subject, gallery: Gallery = "default", as_json: AsJson = False
) -> None:
    """Why was I refused? A subject's attempts, with their causes, scores and quality."""
    report_attempts(as_json, client, gallery, window, subject_id=subject)


@subjects.command("struggling")
@grouped(client=service)
def list_struggling(
    client: "Client",
    gallery: Gallery = "default",
    days: Annotated[int, typer.Option(min=1, help="How far to look back.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List those who are often refused or near the threshold, and should enrol again."""
    members = "subject_id", "display_name", "attempts", "refused", "near_threshold", "advice"
    found = client.items("galleries", gallery, "struggling", days=str(days), limit="1000")
    header = "Subject", "Name", "Attempts", "Refused", "Near", "Advice"
    report_list(as_json, found, header, lambda each: [each[member] for member in members])


@subjects.command("delete")
@grouped(client=service)
def delete_subject(
    client: "Client", subject: Subject, gallery: Gallery = "default", yes: Yes = False, as_json: AsJson = False
) -> None:
    """Erase a subject with its samples."""
    confirm(yes, f"Erase {subject} from {gallery}?")
    client.call("DELETE", "galleries", gallery, "subjects", subject)
    report(as_json, {"gallery": gallery, "deleted": subject}, f"Erased {subject}.")
