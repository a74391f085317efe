"""One HTML file that needs no network."""

from importlib.resources import files

from jinja2 import Environment
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from nasion.core.base.printable import printable
from nasion.core.lab.evaluation import plots
from nasion.core.lab.evaluation.audit_tables import set_up
from nasion.core.lab.evaluation.results import Evaluation
from nasion.core.lab.evaluation.tables import headlines, tables


def html_report(evaluation: Evaluation) -> str:
    methods, divisions = evaluation.methods, evaluation.parameters.get("nasal.divisions", 0)
    sections = {
        "Curves": list(plots.comparisons(evaluation)),
        "What the GA kept": [
            (f"{method.name}: {selected.source}", plots.selection(method.kind, selected.kept, divisions))
            for method in methods
            if (selected := method.selected)
        ],
        "Scores": [(method.name, plots.scores(method)) for method in methods],
    }
    template = (files(__package__) / "report.html").read_text("utf-8")
    return (
        Environment(autoescape=True, finalize=_shown)
        .from_string(template)
        .render(
            evaluation=evaluation,
            headlines=headlines(evaluation),
            set_up=set_up(evaluation),
            tables=tables(evaluation),
            sections={
                name: [(title, _embedded(figure)) for title, figure in figures] for name, figures in sections.items()
            },
            plotly=Markup(get_plotlyjs()),
        )
    )


def _shown(value: object) -> object:
    """Escaping leaves in the controls with which a name could reorder the figures beside it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _embedded(figure: plots.Figure) -> Markup:
    # Named one by one, because the default set has a button that uploads the figure.
    buttons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]]
    config = {"displaylogo": False, "responsive": True, "modeBarButtons": buttons}
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, config=config))
