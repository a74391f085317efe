"""`nasion compare` and `nasion inspect`, which need no service."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.options import AsJson, ScanFile, grouped, scan_options
from nasion.app.cli.output import columns, decide, report
from nasion.app.cli.workbench import require_writable
from nasion.core.base.errors import InputError

if TYPE_CHECKING:
    from nasion.core.library import Options, Template

cli = typer.Typer()
PANEL = "With no service"


@cli.command(rich_help_panel=PANEL)
@grouped(options=scan_options)
def compare(
    options: "Options",
    scan: ScanFile,
    other: ScanFile,
    model: Annotated[str, typer.Option("--model", "-m", help="A shipped model or a model file.")] = "fusion",
    max_fmr: Annotated[
        float | None, typer.Option(help="The false match rate to hold, as a fraction. A new gallery's by default.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Do two scans show the same person?"""
    from nasion.core import library
    from nasion.core.calibration.thresholds import DEFAULT_MAX_FMR
    from nasion.core.matching.model import load_model

    loaded = load_model(model)

    def template(path: Path) -> "Template":
        try:
            return library.template(path, model=loaded, **options)
        except InputError as error:
            error.args = (f"{path}: {error}",)
            raise

    rate = DEFAULT_MAX_FMR if max_fmr is None else max_fmr
    result = library.compare(template(scan), template(other), model=loaded, max_fmr=rate)
    decide(as_json, asdict(result), "the same person" if result.match else "not alike enough")


@cli.command(rich_help_panel=PANEL)
@grouped(options=scan_options)
def inspect(
    options: "Options",
    scan: ScanFile,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page that shows the face in 3D.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show a scan's quality and landmarks."""
    from nasion.app.console.plot import plot_page
    from nasion.app.recognition.replies import ScanReport
    from nasion.core import library, pipeline
    from nasion.core.base.atomic_write import PRIVATE, replacing

    if plot:
        require_writable(plot, ".html")
    found = ScanReport.of(pipeline.inspect({0: library.face(scan, **options)}), plot is not None)
    quality = found.quality
    fitness = "Too poor to decide on."
    if quality.usable:
        fitness = "Good enough to verify, but not to enrol." if found.enrolment_reasons else "Good enough to enrol."
    figures = [(name, f"{value:.2f}") for name, value in quality if isinstance(value, float)]
    points = [(name, *(f"{value:.5g}" for value in point)) for name, point in found.landmarks]
    lines = [" ".join([fitness, *found.advice]), "", *columns([*figures, ("unit_mm", f"{found.unit_mm:g}")])]
    lines += ["", *columns([("Landmark", "x", "y", "z"), *points])]
    if plot and found.surface:
        with replacing(plot, PRIVATE) as file:
            file.write(plot_page(scan.name, found.surface).encode())
        lines += ["", f"Wrote {plot}."]
    report(as_json, found.model_dump(exclude={"surface", "frame"}), *lines)
