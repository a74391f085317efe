"""Options that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from nasion.app.client.connection import Client
    from nasion.core.library import Options

SERVICE_PANEL = "With a running service"
Command = Callable[..., None]
Gallery = Annotated[str, typer.Option("--gallery", "-g", help="The gallery to use.")]
ScanFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A scan.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def listed(groups: list[str] | None) -> list[str]:
    """The names in a repeated option, each of which may hold several, as the service spells them."""
    from nasion.core.sheets.groups import groups_in

    return [name for text in groups or [] for name in groups_in(text)]


def _about_scans(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Scans")


def scan_options(
    unit_mm: Annotated[float | None, _about_scans("The length of one file unit, if it is no usual one.")] = None,
    fx: Annotated[float | None, _about_scans("Depth image: the focal length across, in pixels.")] = None,
    fy: Annotated[float | None, _about_scans("Depth image: the focal length down.")] = None,
    cx: Annotated[float | None, _about_scans("Depth image: the principal point's column.")] = None,
    cy: Annotated[float | None, _about_scans("Depth image: the principal point's row.")] = None,
    depth_unit_mm: Annotated[float | None, _about_scans("Depth image: 1 for integers, 1000 for floats.")] = None,
    distortion: Annotated[str | None, _about_scans("Depth image: OpenCV's k1,k2,p1,p2,k3,k4,k5,k6.")] = None,
    mirrored: Annotated[bool | None, _about_scans("The scan is flipped left to right.")] = None,
) -> "Options":
    return {
        "unit_mm": unit_mm,
        "fx": fx,
        "fy": fy,
        "cx": cx,
        "cy": cy,
        "depth_unit_mm": depth_unit_mm,
        "distortion": None if distortion is None else _coefficients(distortion),
        "mirrored": mirrored,
    }


def _coefficients(text: str) -> tuple[float, ...]:
    from nasion.core.scans.lens import coefficients  # it loads the compiler, which takes a second

    return coefficients(text)


def service(
    url: Annotated[
        str | None,
        typer.Option(envvar="NASION_URL", help="By default, the service on this machine.", rich_help_panel="Service"),
    ] = None,
    key_file: Annotated[
        Path | None,
        typer.Option(
            envvar="NASION_API_KEY_FILE",
            help="Holds the API key, in place of NASION_API_KEY. On the service's machine, its admin key by default.",
            rich_help_panel="Service",
        ),
    ] = None,
) -> "Client":
    from nasion.app.client.connection import connect

    return connect(url, key_file)


def grouped(**groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Gives a command each group's parameters as options. The parameter of that name gets what the group returns."""

    def decorate(command: Command) -> Command:
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @wraps(command)
        def run(**given: Any) -> None:
            made = {name: groups[name](**{key: given.pop(key) for key in members[name]}) for name in groups}
            command(**given, **made)

        parameters = [each for each in inspect.signature(command).parameters.values() if each.name not in groups]
        parameters += [each for group in members.values() for each in group.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
