"""`nasion identify`."""

from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.deciding import Device, Frames, GalleryOrDevices, meaning_of
from nasion.app.cli.options import SERVICE_PANEL, AsJson, grouped, scan_options, service
from nasion.app.cli.output import columns, decide

if TYPE_CHECKING:
    from nasion.app.client.connection import Client
    from nasion.core.library import Options

cli = typer.Typer()


@cli.command(rich_help_panel=SERVICE_PANEL)
@grouped(options=scan_options, client=service)
def identify(
    client: "Client",
    options: "Options",
    scans: Frames,
    gallery: GalleryOrDevices = None,
    top_k: Annotated[int, typer.Option(min=1, help="How many candidates to list.")] = 5,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Which subject is this, if any?"""
    reply = client.upload("identify", scans, {**options, "gallery": gallery, "top_k": top_k, "device_id": device})
    meaning = meaning_of(reply, reply["subject_id"] or reply.get("refused_subject_id") or "this person")
    if "below_threshold" in reply["causes"]:
        meaning = f"nobody in {gallery or 'the gallery'} is alike enough"
    found = reply.get("candidates", [])
    rows = [(each["rank"], each["subject_id"], f"{each['score']:.4g}", each.get("display_name")) for each in found]
    decide(as_json, reply, meaning, *(columns([("Rank", "Subject", "Score", "Name"), *rows]) if rows else []))
