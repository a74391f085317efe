"""`nasion simulate` and `nasion build-models`: everything that is made from the face model."""

from enum import StrEnum
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from nasion.app.cli.options import AsJson
from nasion.app.cli.output import report
from nasion.app.cli.workbench import PANEL, Jobs, Seed, loading, require_writable
from nasion.core.base.errors import InputError

cli = typer.Typer()

FaceKit = Annotated[
    Path, typer.Argument(help="A copy of ICT-FaceKit: its folder, or a tar archive of it.", exists=True)
]
Sensor = StrEnum("Sensor", ["scanner", "mesh", "camera", "coarse", "stereo", "tof"])


@cli.command(rich_help_panel=PANEL)
def simulate(
    face_kit: FaceKit,
    folder: Annotated[Path, typer.Argument(help="Where to write the scans and manifest.csv.")],
    people: Annotated[int, typer.Option(min=1, help="People with a gallery scan.")] = 30,
    strangers: Annotated[int, typer.Option(min=0, help="Further people, with probes only.")] = 10,
    scans: Annotated[int, typer.Option(min=1, help="Scans of each person.")] = 4,
    sensor: Annotated[list[Sensor] | None, typer.Option(help="Repeat it for a mix. The default is scanner.")] = None,
    clutter: Annotated[float, typer.Option(min=0, help="How common glasses, fringes, beards and holes are.")] = 0.3,
    turned: Annotated[float, typer.Option(min=0, max=1, help="Share of probes turned by up to 50 degrees.")] = 0.1,
    kinship: Annotated[float, typer.Option(min=0, max=2, help="Size of the traits that all people share.")] = 0.0,
    examples: Annotated[bool, typer.Option("--examples", help="Write the project's example scans instead.")] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Write scans of simulated people, and their manifest."""
    from nasion.core.lab.simulation.cohort import Cohort
    from nasion.core.lab.simulation.examples import write_examples
    from nasion.core.lab.simulation.face_model import load_face_model
    from nasion.core.lab.simulation.scan_files import write_manifest, write_person

    if (folder / "manifest.csv").exists():
        raise InputError(f"{folder} already holds a manifest. Give another folder, or delete that one.")
    require_writable(folder / "manifest.csv")
    model = load_face_model(face_kit)
    if examples:
        manifest = write_examples(model, folder)
    else:
        sensors = tuple(map(str, sensor or ())) or ("scanner",)
        # Apart from every seed that the shipped models were built with.
        cohort = Cohort(
            people + strangers, scans, 1000 + seed, sensors, kinship=kinship, clutter=clutter, turned=turned
        )
        with loading(jobs, False, None) as loader:
            write = partial(write_person, model, cohort, folder, people)
            rows = [row for own in loader.workers.map("Scanning", write, range(cohort.people)) for row in own]
        manifest = write_manifest(rows, folder)
    report(as_json, {"manifest": manifest}, str(manifest))


@cli.command(rich_help_panel=PANEL)
def build_models(
    face_kit: FaceKit,
    output: Annotated[Path | None, typer.Option(help="A folder. By default the shipped models are replaced.")] = None,
    model: Annotated[list[str] | None, typer.Option("--model", "-m", help="Build only this one.")] = None,
    work: Annotated[Path | None, typer.Option(help="Keep the simulated faces here (9 GB), to resume later.")] = None,
    mean_face: Annotated[bool, typer.Option("--mean-face", help="Render the mean face again, and stop.")] = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Rebuild the shipped models from simulated people."""
    import numpy as np

    from nasion.core.lab.simulation.face_model import load_face_model
    from nasion.core.lab.simulation.mean_face import render_mean_face
    from nasion.core.matching.model import SHIPPED, SHIPPED_FOLDER
    from nasion.core.surface import MEAN_FACE_FILE

    if unknown := sorted(set(model or ()) - set(SHIPPED)):
        raise InputError(f"There is no shipped model called {unknown[0]!r}. They are {', '.join(SHIPPED)}.")
    if not mean_face and (missing := [name for name in ("autograd", "pymoo") if not find_spec(name)]):
        raise InputError(f'Building models needs {missing[0]}, from the lab extra: pip install ".[lab]".')
    paths = {name: (output or SHIPPED_FOLDER) / f"{name}.npz" for name in model or SHIPPED}
    if mean_face:
        paths = {"mean face": output / MEAN_FACE_FILE.name if output else MEAN_FACE_FILE}
    for path in paths.values():
        require_writable(path)
    kit = load_face_model(face_kit)
    if mean_face:
        np.savez_compressed(paths["mean face"], allow_pickle=False, **render_mean_face(kit, np.random.default_rng(0)))
    else:
        from nasion.core.lab.simulation.store import Store
        from nasion.core.lab.training import shipped_models as build
        from nasion.core.lab.training.plan import SHIPPED_PLAN

        with TemporaryDirectory() as scratch, loading(jobs, False, None) as loader:
            for built in build.build_models(
                Store(work or Path(scratch), kit, loader.workers), list(paths), SHIPPED_PLAN
            ):
                built.save(paths[built.name])
    written = {name: str(path) for name, path in paths.items()}
    report(as_json, written, *written.values())
