"""`nasion capture`."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nasion.app.cli.options import SERVICE_PANEL, AsJson, grouped, service
from nasion.app.cli.output import ERROR_EXIT_CODE, echo, report

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

cli = typer.Typer()


@cli.command(rich_help_panel=SERVICE_PANEL)
@grouped(client=service)
def capture(
    client: "Client",
    subject: Annotated[str, typer.Option("--subject", "-s", help="Who sits before the camera.")],
    camera: Annotated[Literal["realsense", "orbbec", "recording"], typer.Option(help="Its kind.")],
    serial: Annotated[str | None, typer.Option(help="Which camera, if there are several.")] = None,
    recording: Annotated[Path | None, typer.Option(exists=True, help="Play this, in place of a camera.")] = None,
    gallery: Annotated[str | None, typer.Option("--gallery", "-g", help="By default the device's, or default.")] = None,
    device: Annotated[str | None, typer.Option(help="The desk's registered device.")] = None,
    consent: Annotated[str | None, typer.Option(help="A reference to the subject's consent.")] = None,
    as_json: AsJson = False,
) -> None:
    """Enrol someone from a depth camera, in three poses."""
    from nasion.app.door.cameras import frames_of
    from nasion.app.door.config import CameraConfig
    from nasion.app.door.desk import POSES, Desk
    from nasion.app.door.extras import needing_extras

    say, fields = partial(echo, err=True), {"subject_id": subject, "gallery": gallery, "consent": consent}
    samples = {}
    with needing_extras(), closing(frames_of(CameraConfig(kind=camera, serial=serial, recording=recording))) as frames:
        for pose, enrolment in Desk(client, frames, device, say).enrol(fields):
            say(f"Pose {pose}: {'enrolled' if enrolment else 'no good frames came'}.")
            if enrolment:
                samples[pose] = enrolment["sample_id"]
    summary = f"Enrolled {subject} in {len(samples)} of {len(POSES)} poses."
    report(as_json, {"subject_id": subject, "samples": samples}, summary)
    if len(samples) < len(POSES):
        raise typer.Exit(ERROR_EXIT_CODE)
