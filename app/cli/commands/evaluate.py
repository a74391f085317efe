"""`nasion evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from nasion.app.cli import workbench
from nasion.app.cli.options import AsJson
from nasion.app.cli.output import echo

cli = typer.Typer()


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


@cli.command(rich_help_panel=workbench.PANEL)
def evaluate(
    data: workbench.Data,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", help="A model, file or method from --list. May be repeated. Default: fusion."),
    ] = None,
    protocol: Annotated[str, typer.Option(help="A named split of the scans, from --list.")] = "roles",
    settings: workbench.Settings = None,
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
    """Measure models side by side on labelled scans."""
    from nasion.core.lab.evaluation import experiment
    from nasion.core.lab.evaluation.layouts import read_data_set
    from nasion.core.lab.evaluation.methods import method_names, sections_used
    from nasion.core.lab.evaluation.parameters import with_settings
    from nasion.core.lab.evaluation.tables import headline, tables

    names = method_names(models or ["fusion"])
    plan = experiment.Plan(
        methods=names,
        protocol=protocol,
        parameters=with_settings(settings or [], sections_used(names)),
        strangers=strangers,
        select_on=read_data_set(select_on) if select_on else (),
        select_people=select_people,
        seed=seed,
        export=export,
    )
    entries = read_data_set(data)
    if report:
        workbench.require_writable(report, ".html")
    if export:
        workbench.require_writable(export / "scores")
    with workbench.loading(jobs, cache, cache_dir, quality_gate) as loader:
        evaluation = experiment.evaluate(str(data), entries, plan, loader)

    if as_json:
        echo(*evaluation.model_dump_json(indent=2).split("\n"))
    else:
        echo(headline(evaluation))
        for table in tables(evaluation):
            workbench.print_table(table)
    if report:
        from nasion.core.lab.evaluation.report import html_report

        report.write_text(html_report(evaluation), "utf-8")
        echo(f"Wrote {report}", err=True)
