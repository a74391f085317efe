"""`nasion calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from nasion.app.cli import workbench
from nasion.app.cli.options import AsJson

cli = typer.Typer()


@cli.command(rich_help_panel=workbench.PANEL)
def calibrate(
    data: workbench.Data,
    model: Annotated[str, typer.Option("--model", "-m", help="A shipped model or a model file.")] = "fusion",
    output: workbench.Output = None,
    jobs: workbench.Jobs = None,
    cache: workbench.Cached = None,
    cache_dir: workbench.CacheDir = None,
    as_json: AsJson = False,
) -> None:
    """Measure a site's own EER and thresholds, and write the model with that calibration."""
    from nasion.core.lab.evaluation.layouts import read_data_set
    from nasion.core.lab.training.site_models import recalibrate
    from nasion.core.matching.model import load_model

    original, entries = load_model(model), read_data_set(data)
    output = workbench.model_path(output, f"{Path(model).stem}-calibrated")
    with workbench.loading(jobs, cache, cache_dir) as loader:
        trained = recalibrate(output.stem, original, entries, loader)
    workbench.save_and_report(trained, output, as_json)
