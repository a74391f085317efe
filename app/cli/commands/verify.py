"""`nasion verify`."""

from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.deciding import Device, Frames, GalleryOrDevices, meaning_of
from nasion.app.cli.options import SERVICE_PANEL, AsJson, grouped, scan_options, service
from nasion.app.cli.output import decide
from nasion.core.base.errors import InputError

if TYPE_CHECKING:
    from nasion.app.client.connection import Client
    from nasion.core.library import Options

cli = typer.Typer()


@cli.command(rich_help_panel=SERVICE_PANEL)
@grouped(options=scan_options, client=service)
def verify(
    client: "Client",
    options: "Options",
    scans: Frames,
    subject: Annotated[str | None, typer.Option("--subject", "-s", help="Who the person claims to be.")] = None,
    credential: Annotated[
        str | None, typer.Option("--credential", "--card", help="A card number, in place of --subject.")
    ] = None,
    gallery: GalleryOrDevices = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Is this the subject that the person claims to be?"""
    if (subject is None) == (credential is None):
        raise InputError("Give either --subject or --credential.")
    fields = {**options, "gallery": gallery, "subject_id": subject, "credential": credential, "device_id": device}
    reply = client.upload("verify", scans, fields)
    decide(as_json, reply, meaning_of(reply, reply["subject_id"]))
