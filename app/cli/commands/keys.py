"""`nasion keys`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.options import SERVICE_PANEL, AsJson, grouped, service
from nasion.app.cli.output import echo, report, report_list
from nasion.app.client.reply import Reply

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

cli = typer.Typer()
keys = typer.Typer(help="List, create and revoke API keys.", no_args_is_help=True)
cli.add_typer(keys, name="keys", rich_help_panel=SERVICE_PANEL)
Name = Annotated[str, typer.Argument(help="Its name.")]


@keys.command("list")
@grouped(client=service)
def list_keys(client: "Client", as_json: AsJson = False) -> None:
    """List the keys that are not revoked."""

    def row(each: Reply) -> Sequence[object]:
        return each["id"], each["name"], each["role"], ", ".join(each["galleries"] or ["(all)"]), each["device"]

    report_list(as_json, client.items("keys"), ("Id", "Name", "Role", "Galleries", "Device"), row)


@keys.command("create")
@grouped(client=service)
def create_key(
    client: "Client",
    name: Name,
    role: Annotated[str, typer.Option(help="door, verify, match, enroll, metrics or admin.")],
    gallery: Annotated[
        list[str] | None, typer.Option("--gallery", "-g", help="Limit the key to this gallery. May be repeated.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="Bind a door or verify key to this device.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a key and print it, this once."""
    made = client.call("POST", "keys", json={"name": name, "role": role, "galleries": gallery, "device": device})
    if not as_json:
        echo(f"Created the key {made['id']}. It is shown this once:", err=True)
    report(as_json, made, made["key"])


@keys.command("revoke")
@grouped(client=service)
def revoke_key(
    client: "Client", key_id: Annotated[str, typer.Argument(help="From `nasion keys list`.")], as_json: AsJson = False
) -> None:
    """Refuse a key from now on."""
    client.call("DELETE", "keys", key_id)
    report(as_json, {"revoked": key_id}, f"Revoked {key_id}.")
