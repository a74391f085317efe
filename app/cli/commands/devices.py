"""`nasion devices`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nasion.app.cli.attempts import Window, report_attempts
from nasion.app.cli.options import SERVICE_PANEL, AsJson, Gallery, Yes, given, grouped, listed, scan_options, service
from nasion.app.cli.output import confirm, report, report_list, report_members
from nasion.app.client.reply import Reply
from nasion.core.base.errors import InputError

if TYPE_CHECKING:
    from nasion.app.client.connection import Client
    from nasion.core.library import Options

cli = typer.Typer()
devices = typer.Typer(help="List, show, create, update and delete doors and desks.", no_args_is_help=True)
cli.add_typer(devices, name="devices", rich_help_panel=SERVICE_PANEL)
Name = Annotated[str, typer.Argument(help="Its device_id.")]


def _about_door(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Door")


def door_options(
    nearest_mm: Annotated[float | None, _about_door("Where the zone begins. 250 at first.")] = None,
    farthest_mm: Annotated[float | None, _about_door("Where it ends. 1000 at first.")] = None,
    max_angle_degrees: Annotated[float | None, _about_door("Off the camera's axis. 25 at first.")] = None,
    no_zone: Annotated[bool, _about_door("A face counts anywhere in view.", "--no-zone")] = False,
    card_format: Annotated[str | None, _about_door("Present cards as 26-bit, 34-bit or raw; or none.")] = None,
    group: Annotated[
        list[str] | None, _about_door("Its bound keys admit only these. May be repeated.", "--group", "--groups")
    ] = None,
    everybody: Annotated[bool, _about_door("Admit all groups, and those in none, as at first.", "--everybody")] = False,
) -> Reply:
    zone = given({"nearest_mm": nearest_mm, "farthest_mm": farthest_mm, "max_angle_degrees": max_angle_degrees})
    if zone and no_zone:
        raise InputError("Give either --no-zone or the zone's limits.")
    settings: Reply = {"zone": zone or None} if zone or no_zone else {}
    if group and everybody:
        raise InputError("Give either --everybody or --group.")
    settings |= {"groups": None if everybody else listed(group)} if group or everybody else {}
    return settings | ({"card_format": None if card_format == "none" else card_format} if card_format else {})


@devices.command("list")
@grouped(client=service)
def list_devices(client: "Client", as_json: AsJson = False) -> None:
    """List the devices, with what they have seen lately."""

    def row(each: Reply) -> Sequence[object]:
        admits = "everybody" if each["groups"] is None else each["groups"] or "nobody"
        return each["name"], each["gallery"], admits, *lately(each["activity"])

    def lately(seen: Reply | None) -> Sequence[object]:
        if seen is None:  # only an admin is told
            return [None] * 4
        refused = f"{sum(seen['refusals'].values())} of {seen['attempts']}"
        scores = seen["drift"] and ("drifting" if seen["drift"]["drifting"] else "steady")
        return seen["last_seen_at"], refused, next(iter(seen["refusals"]), None), scores

    header = "Device", "Gallery", "Admits", "Last seen", "Refused", "Mostly", "Scores"
    report_list(as_json, client.items("devices"), header, row)


@devices.command("show")
@grouped(client=service)
def show_device(client: "Client", name: Name, as_json: AsJson = False) -> None:
    """Show a device's settings, its refusals by cause, and whether its scores are drifting."""
    report_members(as_json, client.call("GET", "devices", name))


@devices.command("attempts")
@grouped(window=Window, client=service)
def list_attempts(client: "Client", window: Window, name: Name, as_json: AsJson = False) -> None:
    """List a device's attempts, with their causes, scores and quality."""
    # An enroll key may list the devices, but not read one.
    if not (found := next((each for each in client.items("devices") if each["name"] == name), None)):
        raise InputError(f"There is no device {name!r}. `nasion devices list` names them.")
    report_attempts(as_json, client, found["gallery"], window, device_id=name)


@devices.command("create")
@grouped(camera=scan_options, door=door_options, client=service)
def create_device(
    client: "Client", camera: "Options", door: Reply, name: Name, gallery: Gallery = "default", as_json: AsJson = False
) -> None:
    """Register a device. Then give it a key: nasion keys create NAME --role door --device NAME."""
    made = client.call("POST", "devices", json={"name": name, "gallery": gallery} | given(camera) | door)
    report(as_json, made, f"Created the device {made['name']} in {made['gallery']}.")


@devices.command("update")
@grouped(camera=scan_options, door=door_options, client=service)
def update_device(client: "Client", camera: "Options", door: Reply, name: Name, as_json: AsJson = False) -> None:
    """Change the settings that are given."""
    report_members(as_json, client.call("PATCH", "devices", name, json=given(camera) | door))


@devices.command("delete")
@grouped(client=service)
def delete_device(client: "Client", name: Name, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a device, and revoke the keys that are bound to it."""
    confirm(yes, f"Delete {name} and revoke its keys?")
    client.call("DELETE", "devices", name)
    report(as_json, {"deleted": name}, f"Deleted {name}.")
