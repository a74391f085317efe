"""`nasion audit`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.attempts import Window, score_of
from nasion.app.cli.options import SERVICE_PANEL, AsJson, grouped, service
from nasion.app.cli.output import report_list
from nasion.app.cli.site_time import SiteTime
from nasion.app.client.reply import Reply

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

cli = typer.Typer()


@cli.command(rich_help_panel=SERVICE_PANEL)
@grouped(window=Window, client=service)
def audit(
    client: "Client",
    window: Window,
    gallery: Annotated[str | None, typer.Option("--gallery", "-g", help="Without one, times are in UTC.")] = None,
    subject: Annotated[str | None, typer.Option("--subject", "-s", help="Only about this subject.")] = None,
    device: Annotated[str | None, typer.Option(help="Only at this device.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as verify or subject.updated.")] = None,
    outcome: Annotated[str | None, typer.Option(help="Such as match or expired.")] = None,
    as_json: AsJson = False,
) -> None:
    """List decisions and changes, newest first."""
    site = SiteTime(client, gallery)

    def row(each: Reply) -> Sequence[object]:
        about = (each[name] for name in ("action", "outcome", "gallery", "subject_id", "display_name", "device_id"))
        return site.show(each["at"]), *about, each["key_name"], score_of(each), _details(site, each["details"] or {})

    filters = {"gallery": gallery, "subject_id": subject, "device_id": device, "action": action, "outcome": outcome}
    header = "Time", "Action", "Outcome", "Gallery", "Subject", "Name", "Device", "Key", "Score", "Details"
    report_list(as_json, window.entries(client, site, "audit", **filters), header, row)


def _details(site: SiteTime, details: Reply) -> str:
    def shown(name: str, value: object) -> str:
        if name in ("valid_from", "valid_until") and value:
            return site.edge(str(value), end=name == "valid_until")
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    if (before := details.get("before")) is not None:
        changes = {name: f": {shown(name, old)} -> {shown(name, details[name])}" for name, old in before.items()}
        return "; ".join(name + changes.get(name, " changed") for name in details["fields"])
    return "; ".join(f"{name}: {shown(name, value)}" for name, value in details.items() if value and name != "quality")
