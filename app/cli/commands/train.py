"""`nasion train`."""

from typing import Annotated

import typer

from nasion.app.cli import workbench
from nasion.app.cli.options import AsJson

cli = typer.Typer()


@cli.command(rich_help_panel=workbench.PANEL)
def train(
    data: workbench.Data,
    output: workbench.Output = None,
    kind: Annotated[str, typer.Option("--kind", "--model", "-m", help="fusion, patches, curves or thd.")] = "fusion",
    texture: Annotated[bool, typer.Option("--texture", help="For thd: use texture too, and so require it.")] = False,
    settings: workbench.Settings = None,
    calibration_share: Annotated[
        float, typer.Option(min=0.05, max=0.95, help="Share of the people who are kept for calibration.")
    ] = 0.33,
    seed: workbench.Seed = 0,
    jobs: workbench.Jobs = None,
    cache: workbench.Cached = None,
    cache_dir: workbench.CacheDir = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model to some people, calibrate it on the others, and write a file that the service can load."""
    import numpy as np

    from nasion.core.base.errors import InputError
    from nasion.core.lab.evaluation.layouts import read_data_set
    from nasion.core.lab.training import site_models as training
    from nasion.core.matching.model import known_kind

    kind = known_kind(kind.lower())
    if texture and kind != "thd":
        raise InputError("Only thd uses texture. Add --kind thd, or leave out --texture.")
    parameters = training.training_parameters(kind, [*(settings or []), *(["thd.texture=true"] if texture else [])])
    entries, rng = read_data_set(data), np.random.default_rng(seed)
    output = workbench.model_path(output, f"{kind}-trained")
    with workbench.loading(jobs, cache, cache_dir) as loader:
        trained = training.train(output.stem, kind, entries, parameters, loader, rng, calibration_share)
    workbench.save_and_report(trained, output, as_json)
