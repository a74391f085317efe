"""`nasion warm-up`."""

import typer

from nasion.app.cli.options import AsJson
from nasion.app.cli.output import report

cli = typer.Typer()


@cli.command(rich_help_panel="On the host")
def warm_up(as_json: AsJson = False) -> None:
    """Compile the numeric code now, so that the first start need not."""
    from nasion.core import pipeline
    from nasion.core.matching.model import SHIPPED_FOLDER, load_model

    models = [load_model(file) for file in sorted(SHIPPED_FOLDER.glob("*.npz"))]
    pipeline.warm_up(models)
    names = [model.name for model in models]
    report(as_json, {"models": names}, f"The code is compiled for {', '.join(names)}.")
