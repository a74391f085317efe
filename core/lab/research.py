"""Evaluation from your own Python: the protocols and the report of `nasion evaluate`, for any method."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from nasion.core.base.errors import InputError
from nasion.core.calibration.thresholds import DEFAULT_MAX_FMR, DEFAULT_MAX_FPIR
from nasion.core.lab.evaluation.cache import Cache
from nasion.core.lab.evaluation.experiment import run
from nasion.core.lab.evaluation.faces import Loader
from nasion.core.lab.evaluation.methods import method_names
from nasion.core.lab.evaluation.plan import Choice, Plan
from nasion.core.lab.evaluation.results import Evaluation
from nasion.core.lab.parallel import Workers


def evaluate(
    data: Path | str | None,
    *methods: Choice | Path,
    protocol: str = "",
    settings: Sequence[str] = (),
    max_fmr: float | None = DEFAULT_MAX_FMR,
    max_fpir: float | None = DEFAULT_MAX_FPIR,
    learn_site: bool = True,
    threshold: float | Mapping[str, float] | None = None,
    by: str | Iterable[str] = (),
    strangers: float = 0,
    select_on: Path | str | None = None,
    select_people: int = 0,
    quality_gate: bool = True,
    seed: int = 0,
    jobs: int = 1,
    cache_dir: Path | str | None = None,
) -> Evaluation:
    """Measures methods side by side, each paired with the first. The keywords are the options of `nasion evaluate`.

    Each face is found once for all methods, and `cache_dir` keeps it for later calls. More than one of `jobs` starts
    processes, so a Matcher's functions must then be importable, and a script needs a `__main__` guard.
    """
    choices: list[Choice] = []
    for method in methods or ["fusion"]:
        choices += method_names([os.fspath(method)]) if isinstance(method, str | Path) else [method]
    plan = Plan(
        data=None if data is None else Path(data),
        methods=choices,
        protocol=protocol,
        settings=list(settings),
        max_fmr=max_fmr,
        max_fpir=max_fpir,
        learn_site=learn_site,
        threshold=threshold,
        by=[by] if isinstance(by, str) else list(by),
        strangers=strangers,
        select_on=None if select_on is None else Path(select_on),
        select_people=select_people,
        quality_gate=quality_gate,
        seed=seed,
    )
    return run(plan, Loader(Workers(jobs), Cache() if cache_dir is None else Cache.at(Path(cache_dir))))


def write_report(evaluation: Evaluation, path: Path | str) -> None:
    """As HTML or JSON, by the name's ending."""
    from nasion.core.lab.evaluation.report import html_report  # Plotly is slow to import

    path = Path(path)
    if path.suffix not in (".html", ".json"):
        raise InputError(f"The name of {path} must end in .html or .json.")
    path.write_text(html_report(evaluation) if path.suffix == ".html" else evaluation.as_json(), "utf-8")
