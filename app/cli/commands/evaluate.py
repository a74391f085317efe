"""`nasion evaluate`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nasion.app.cli import workbench
from nasion.app.cli.options import AsJson
from nasion.app.cli.output import echo
from nasion.core.sheets.cells import number

if TYPE_CHECKING:
    from nasion.core.lab.evaluation.plan import Choice
    from nasion.core.lab.evaluation.results import Evaluation

cli = typer.Typer()
WITHOUT_EFFECT = ("report", "export", "jobs", "cache", "cache_dir", "as_json", "_")  # on the figures


def _list_choices(asked: bool) -> None:
    if not asked:
        return
    from nasion.core.lab.evaluation.methods import BUILT_IN, BUNDLES
    from nasion.core.lab.evaluation.parameters import Parameters
    from nasion.core.lab.evaluation.protocols import PROTOCOLS
    from nasion.core.matching.model import SHIPPED

    choices = {
        "Methods (--model)": {
            **dict.fromkeys(SHIPPED, "A shipped model, as the service uses it"),
            "FILE.npz": "A model from `nasion train` or `nasion calibrate`",
            **{name: f"{what}; uses {', '.join(sections)}" for name, (what, sections) in BUILT_IN.items()},
            **{name: ", ".join(members) for name, members in BUNDLES.items()},
        },
        "Protocols (--protocol)": {name: protocol.summary for name, protocol in PROTOCOLS.items()},
        "Parameters (--set)": Parameters().by_name(),
    }
    for title, named in choices.items():
        width = max(map(len, named))
        echo(title, *(f"  {name:{width}}  {value}" for name, value in named.items()), "")
    raise typer.Exit


def _about_thresholds(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Operating point")


@cli.command(rich_help_panel=workbench.PANEL)
def evaluate(
    context: typer.Context,
    data: Annotated[
        Path | None, typer.Argument(help=f"{workbench.DATA_HELP} Score files that name their subjects need none.")
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", help="A model, file or method from --list. May be repeated. Default: fusion."),
    ] = None,
    scores: Annotated[
        list[Path] | None, typer.Option(help="Scores made elsewhere: a list of pairs or a matrix. May be repeated.")
    ] = None,
    distances: Annotated[list[Path] | None, typer.Option(help="The same, where lower is more alike.")] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Break the rates down by this column, or by two as in sex+age. May be repeated. "
            "Default: each of the manifest's own columns that has up to 20 values.",
        ),
    ] = None,
    max_fmr: Annotated[
        str | None, _about_thresholds("As a gallery's: a fraction, or none. Default: 0.001.", metavar="RATE")
    ] = None,
    max_fpir: Annotated[str | None, _about_thresholds("The same for identify. Default: 0.01.", metavar="RATE")] = None,
    learn_site: Annotated[bool, _about_thresholds("As a gallery's.")] = True,
    threshold: Annotated[
        list[str] | None,
        _about_thresholds("One fixed beforehand, for a method with no calibration.", metavar="[METHOD=]VALUE"),
    ] = None,
    protocol: Annotated[
        str, typer.Option(help="A named split of the scans, from --list. Default: roles, or with no data every-pair.")
    ] = "",
    settings: workbench.Settings = None,
    sweep: Annotated[
        str | None, typer.Option(metavar="NAME=A,B,...", help="Run each method at each value of a parameter.")
    ] = None,
    strangers: Annotated[float, typer.Option(min=0, max=0.9, help="Share of the people to leave unenrolled.")] = 0,
    select_on: Annotated[Path | None, typer.Option(help="Run the GA on this data set of other people.")] = None,
    select_people: Annotated[int, typer.Option(min=0, help="Set so many people aside, and run the GA on them.")] = 0,
    quality_gate: Annotated[bool, typer.Option(help="Refuse poor scans, as the service does.")] = True,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report to this file.")] = None,
    export: Annotated[Path | None, typer.Option(help="Write features and score matrices into this folder.")] = None,
    seed: workbench.Seed = 0,
    jobs: workbench.Jobs = None,
    cache: workbench.Cached = None,
    cache_dir: workbench.CacheDir = None,
    as_json: AsJson = False,
    _: Annotated[
        bool, typer.Option("--list", callback=_list_choices, is_eager=True, help="Show methods, protocols, parameters.")
    ] = False,
) -> None:
    """Measure models side by side on labelled scans. Each is compared with the first."""
    from nasion.core.calibration.thresholds import DEFAULT_MAX_FMR, DEFAULT_MAX_FPIR
    from nasion.core.lab.evaluation.experiment import run
    from nasion.core.lab.evaluation.methods import method_names
    from nasion.core.lab.evaluation.plan import Plan
    from nasion.core.lab.evaluation.score_files import Scores
    from nasion.core.lab.research import write_report

    imported = [*map(Scores, scores or ()), *(Scores(path, distances=True) for path in distances or ())]
    names = method_names(models or ([] if imported else ["fusion"]))
    plan = Plan(
        data=data,
        methods=[*(_swept(names, sweep) if sweep else names), *imported],
        protocol=protocol,
        settings=settings or [],
        max_fmr=_limit("--max-fmr", max_fmr, DEFAULT_MAX_FMR),
        max_fpir=_limit("--max-fpir", max_fpir, DEFAULT_MAX_FPIR),
        learn_site=learn_site,
        threshold=dict(map(_threshold, threshold)) if threshold else None,
        by=[column for text in by or () for column in text.split(",")],
        strangers=strangers,
        select_on=select_on,
        select_people=select_people,
        quality_gate=quality_gate,
        seed=seed,
    )
    if report:
        workbench.require_writable(report, ".html")
    if export:
        workbench.require_writable(export / "scores")
    defaults = {"models": names, "max_fmr": plan.max_fmr or "none", "max_fpir": plan.max_fpir or "none"}
    command = _command(context, defaults | {"protocol": plan.protocol_name})
    with workbench.loading(jobs, cache, cache_dir) as loader:
        evaluation = run(plan, loader, export, command)

    if as_json:
        echo(*evaluation.as_json().split("\n"))
    else:
        _print(evaluation)
    if report:
        write_report(evaluation, report)
        echo(f"Wrote {report}", err=True)


def _limit(option: str, text: str | None, default: float) -> float | None:
    if text is None:
        return default
    return None if text.lower() in ("none", "null") else number(option, text)


def _threshold(text: str) -> tuple[str, float]:
    method, _, value = text.rpartition("=")
    return method, number("--threshold", value)


def _swept(names: list[str], text: str) -> list["Choice"]:
    """Methods that do not use the parameter run once, to compare with."""
    from nasion.core.lab.evaluation.methods import sections_used
    from nasion.core.lab.evaluation.own import sweep
    from nasion.core.lab.evaluation.parameters import with_settings

    parameter, _, listed = text.lower().partition("=")
    values = [value.strip() for value in listed.split(",")]
    with_settings([f"{parameter}={values[0]}"], sections_used(names))  # refuses one that no method uses
    choices: list[Choice] = []
    for name in names:
        choices += sweep(name, parameter, values) if parameter.split(".")[0] in sections_used([name]) else [name]
    return choices


def _command(context: typer.Context, settled: dict[str, Any]) -> str:
    """With every default written out, so that it repeats the run even after one has changed."""
    words, given = ["nasion", "evaluate"], context.params | settled
    for option in context.command.params:
        if option.name in WITHOUT_EFFECT or (value := given.get(option.name or "")) is None:
            continue
        if isinstance(value, bool):
            words.append(option.opts[0] if value else option.secondary_opts[0])
        else:
            name = [] if option.name == "data" else option.opts[:1]
            words += [word for each in (value if option.multiple else [value]) for word in (*name, str(each))]
    return shlex.join(words)


def _print(evaluation: "Evaluation") -> None:
    from nasion.core.lab.evaluation.audit_tables import set_up
    from nasion.core.lab.evaluation.tables import headlines, tables

    echo(*(f"Warning: {warning}" for warning in evaluation.warnings), *headlines(evaluation))
    for table in tables(evaluation):
        workbench.print_table(table)
    echo("", *(f"{name}: {value}" for name, value in set_up(evaluation).items()))
