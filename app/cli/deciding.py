"""What `nasion verify` and `nasion identify` share."""

from pathlib import Path
from typing import Annotated

import typer

from nasion.app.client.reply import Reply

Frames = Annotated[
    list[Path], typer.Argument(exists=True, dir_okay=False, help="A scan, or several frames of one person.")
]
Device = Annotated[
    str | None,
    typer.Option(help="Which door asks. It gives its gallery and camera, but its groups only to a bound key."),
]
GalleryOrDevices = Annotated[
    str | None, typer.Option("--gallery", "-g", help="By default the device's, or else the default gallery.")
]
MEANINGS = {
    "below_threshold": "not alike enough to {}",
    "inactive": "{} is inactive",
    "not_yet_valid": "{} is not valid yet",
    "expired": "{} has expired",
    "not_in_group": "{} is in no group that this device admits",
}


def meaning_of(decision: Reply, subject: str) -> str:
    who = f"{subject} ({name})" if (name := decision.get("display_name")) else subject
    return ", and ".join(MEANINGS[cause].format(who) for cause in decision["causes"]) or f"this is {who}"
