"""What `evaluate`, `train` and `calibrate` share: options, progress bars and output."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from nasion.app.cli.output import echo
from nasion.core.base.errors import InputError
from nasion.core.base.printable import printable

if TYPE_CHECKING:
    from nasion.core.lab.evaluation.faces import Loader
    from nasion.core.lab.evaluation.table import Table
    from nasion.core.lab.training.site_models import Trained

PANEL = "Workbench"
SHOWN_RATES = (1e-2, 1e-3, 1e-4, 1e-6)
SHOWN_FAILURES = 5
GAP = 2  # between columns

DATA_HELP = "A manifest, a folder with a subfolder per person, FRGC, Bosphorus or BU-3DFE."
Data = Annotated[Path, typer.Argument(help=DATA_HELP)]
Settings = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a parameter.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="The .npz file to write. Its stem names the model.")
]
Seed = Annotated[int, typer.Option(min=0, help="For everything that is drawn at random.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes to use. All cores by default.")]
CacheDir = Annotated[Path | None, typer.Option(help="Cache in this folder, in place of your cache folder.")]
Cached = Annotated[
    bool | None,
    typer.Option(
        "--cache/--no-cache", help="Keep faces for the next run, unencrypted. Off unless --cache-dir is given."
    ),
]


@contextmanager
def loading(jobs: int | None, cache: bool | None, cache_dir: Path | None) -> Iterator["Loader"]:
    """A loader whose progress goes to the standard error stream."""
    from nasion.core.lab.evaluation.cache import Cache
    from nasion.core.lab.evaluation.faces import Loader
    from nasion.core.lab.parallel import Workers

    cache = cache_dir is not None if cache is None else cache
    label = TextColumn("{task.description}", markup=False)
    console, tasks = Console(stderr=True), dict[str, TaskID]()
    with Progress(
        label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), console=console, transient=True
    ) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(printable(stage))
            bars.update(tasks[stage], completed=done, total=total)

        yield Loader(Workers(jobs, show), Cache.at(cache_dir) if cache else Cache())


def require_writable(path: Path, suffix: str = "") -> None:
    """Before the work, so that none of it is lost."""
    if not path.name.endswith(suffix):
        raise InputError(f"The name of {path} must end in {suffix}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"{path} cannot be written. Give a file name in a folder that you may write to.")


def model_path(given: Path | None, default_name: str) -> Path:
    from nasion.core.matching.model import SHIPPED

    path = given or Path(f"{default_name}.npz")
    if path.stem in SHIPPED:
        raise InputError(f"The service would use the shipped {path.stem} in place of {path}. Choose another name.")
    if not given and path.exists():
        raise InputError(f"{path} exists. Give --output, with that name if you mean to replace it.")
    require_writable(path, ".npz")
    return path


def print_table(table: "Table") -> None:
    console = Console()
    header = [printable(name) for name in table.header]
    columns = [Column(Text(name), justify="right" if index else "left") for index, name in enumerate(header)]
    drawn = RichTable(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for row in table.rows:
        cells = (cell.partition("\n") for cell in row)
        drawn.add_row(*(Text.assemble(printable(top), gap, (printable(below), "dim")) for top, gap, below in cells))
    needed = _fit(columns, [header, *table.rows], console.width)
    console.print(Text(f"\n{printable(table.title)}", "bold"))
    Console(width=needed).print(drawn)
    if table.note:
        console.print(Text(printable(table.note), "dim"))


def _fit(columns: list[Column], rows: list[list[str]], width: int) -> int:
    """Columns wrap between words, and only where they must. Returns their width, which may exceed `width`."""
    by_column = ["\n".join(cells).split("\n") for cells in zip_longest(*rows, fillvalue="")]
    whole = [max(cell_len(printable(line)) for line in lines) for lines in by_column]
    least = [max(cell_len(printable(word)) for line in lines for word in line.split(" ")) for lines in by_column]
    spare = width - sum(least) - GAP * (len(columns) - 1)
    for column, needed, wanted in sorted(zip(columns, least, whole, strict=True), key=lambda each: each[2] - each[1]):
        column.width = column.min_width = wanted if wanted - needed <= spare else needed
        spare -= column.width - needed
    return width - spare


def save_and_report(trained: "Trained", output: Path, as_json: bool) -> None:
    from nasion.core.calibration.thresholds import verify_threshold
    from nasion.core.lab.evaluation.table import Table, percent

    model, calibration = trained.model, trained.model.calibration
    model.save(output)
    thresholds = {rate: verify_threshold(calibration, None, rate) for rate in SHOWN_RATES}
    if as_json:
        summary = {
            "path": str(output),
            "name": model.name,
            "kind": model.recogniser.kind,
            "fingerprint": model.fingerprint,
            "uses_texture": model.recogniser.uses_texture,
            "fitted_subjects": trained.fitted_subjects,
            "calibrated_subjects": trained.calibrated_subjects,
            "failures": [{"path": str(entry.path), **vars(failure)} for entry, failure in trained.failures],
            "calibration": calibration.model_dump(exclude={"tail"}),
            "extrapolated_below": calibration.extrapolated_below,
            "thresholds": [{"max_fmr": rate, **vars(threshold)} for rate, threshold in thresholds.items()],
        }
        echo(*json.dumps(summary, indent=2).split("\n"))
        return
    fitted = f"fitted on {len(trained.fitted_subjects)} other subjects and " if trained.fitted_subjects else ""
    echo(f"Wrote {output}: a {model.recogniser.kind} model, {fitted}calibrated on {calibration.subjects} subjects.")
    echo(
        f"EER {percent(calibration.eer)}% at {calibration.eer_threshold:.4g}, from {calibration.genuine_pairs} genuine "
        f"and {calibration.impostor_pairs} impostor pairs."
    )
    rows = [
        [f"{100 * rate:g}%", f"{threshold.value:.4g}", threshold.rule, "yes" if threshold.extrapolated else "no"]
        for rate, threshold in thresholds.items()
    ]
    note = f"The data shows no FMR below {100 * calibration.extrapolated_below:.2g}%."
    print_table(Table("Verification thresholds", ["max_fmr", "Threshold", "Rule", "Extrapolated"], rows, note))
    if trained.failures:
        echo("", f"{len(trained.failures)} scans could not be used. --json names them all.")
        for entry, failure in trained.failures[:SHOWN_FAILURES]:
            echo(f"  {entry.path}: {failure.detail}")
