"""The report's figures."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from nasion.core.base.printable import printable
from nasion.core.calibration.calibration import DetPoint
from nasion.core.descriptors.curves import curve_ends
from nasion.core.descriptors.nasal import NasalParameters, nose_of
from nasion.core.descriptors.patches import patch_centres
from nasion.core.lab.evaluation.results import Evaluation, MethodResult
from nasion.core.surface.face import Face, Quality
from nasion.core.surface.reference import MEAN_DEPTH

KEPT, DROPPED = "#d1495b", "#33506b"
Figure = Any


def comparisons(evaluation: Evaluation) -> Iterator[tuple[str, Figure]]:
    """Titles and figures that show all methods together."""
    methods = evaluation.methods
    cmc = [(list(range(1, len(m.measures.cmc) + 1)), [100 * rate for rate in m.measures.cmc]) for m in methods]
    if any(method.measures.cmc for method in methods):
        yield "CMC", _lines(methods, cmc, "Rank", "Identified (%)")
    yield "DET", _trade_off(methods, [method.measures.det for method in methods], "FMR (%)", "FNMR (%)")
    if any(method.measures.open_set for method in methods):
        yield (
            "Open-set identification",
            _trade_off(methods, [m.measures.open_set for m in methods], "FPIR (%)", "FNIR (%)"),
        )
    if any(len(method.samples_per_subject) > 1 for method in methods):
        points = [method.samples_per_subject for method in methods]
        curves = [([p.samples for p in curve], [100 * p.rank1.value for p in curve]) for curve in points]
        figure = _lines(methods, curves, "Samples per subject", "Rank-1 (%)").update_traces(mode="lines+markers")
        yield "Rank-1 against samples per subject", figure.update_xaxes(dtick=1)
    if any(method.measures.groups for method in methods):
        yield "Rank-1 by group", _groups(methods)
    if evaluation.landmark_precision:
        figure = _figure("Distance from the true landmark (mm)", "Scans within it (%)")
        for name, precision in evaluation.landmark_precision.items():
            figure.add_scatter(
                x=list(precision.within_mm), y=[100 * s for s in precision.within_mm.values()], name=name
            )
        yield "Landmark precision", figure


def scores(method: MethodResult) -> Figure:
    histogram, figure = method.measures.histogram, _figure("Score, with the EER threshold dotted", "Pairs (%)")
    centres = np.convolve(histogram.edges, [0.5, 0.5], "valid")
    for name, counts, colour in ("Impostor", histogram.impostor, DROPPED), ("Genuine", histogram.genuine, KEPT):
        figure.add_bar(x=centres, y=100 * np.array(counts) / sum(counts), name=name, marker_color=colour, opacity=0.7)
    figure.add_vline(method.measures.eer_threshold, line_dash="dot")
    return figure.update_layout(barmode="overlay", bargap=0, height=280)


def selection(kind: str, kept: Sequence[bool], divisions: int) -> Figure:
    """On the mean face, so that a report shows nobody's nose."""
    mean = Face(MEAN_DEPTH, np.ones(MEAN_DEPTH.shape, bool), Quality(1, 0, 1, 1), np.eye(4))
    nose, figure = nose_of(mean, NasalParameters()), _figure("mm", "mm")
    canvas = nose.canvas
    down, right = np.gradient(canvas.depth, canvas.pixel_mm)
    lit = (1 + 0.5 * right + 0.5 * down) / np.sqrt(1 + right**2 + down**2)
    greys = [[0, "#555"], [1, "#f4f4f4"]]
    figure.add_heatmap(x=canvas.x_mm, y=canvas.y_mm, z=lit, colorscale=greys, showscale=False, hoverinfo="skip")
    for name, chosen, colour in ("Dropped", ~np.array(kept), DROPPED), ("Kept", np.array(kept), KEPT):
        if kind == "patches":
            points = patch_centres(canvas, nose.landmarks, divisions)[chosen]
            style = {"mode": "markers", "marker": {"color": colour, "size": 11 if name == "Kept" else 5}}
        else:
            ends = curve_ends(canvas, nose.landmarks)[chosen]
            points = np.pad(ends, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan).reshape(-1, 3)
            style = {"mode": "lines", "line": {"color": colour, "width": 2.2 if name == "Kept" else 0.6}}
        figure.add_scatter(x=points[:, 0], y=points[:, 1], name=f"{name} ({chosen.sum()})", **style)
    figure.update_xaxes(showgrid=False, zeroline=False).update_yaxes(scaleanchor="x", showgrid=False, zeroline=False)
    return figure.update_layout(height=520)


def _figure(x: str, y: str) -> Figure:
    margin = {"l": 60, "r": 10, "t": 20, "b": 50}
    layout = {"xaxis_title": x, "yaxis_title": y, "template": "plotly_white", "margin": margin, "height": 380}
    return go.Figure(layout=layout | {"showlegend": True})


def _styled(methods: Sequence[MethodResult]) -> Iterator[tuple[str, str]]:
    """Each method keeps its colour in every figure."""
    return zip((_as_text(method.name) for method in methods), cycle(qualitative.D3))


def _as_text(name: str) -> str:
    """Plotly reads tags in text."""
    return escape(printable(name), quote=False)


def _lines(methods: Sequence[MethodResult], curves: Sequence[tuple[Any, Any]], x: str, y: str) -> Figure:
    figure = _figure(x, y)
    for (name, colour), (xs, ys) in zip(_styled(methods), curves, strict=True):
        figure.add_scatter(x=xs, y=ys, name=name, mode="lines", line_color=colour)
    return figure


def _trade_off(methods: Sequence[MethodResult], curves: Sequence[list[DetPoint]], x: str, y: str) -> Figure:
    """A rate of zero has no place on a logarithmic axis, so it is drawn at the axis' edge."""
    rates = [100 * np.array([(point.fmr, point.fnmr) for point in curve]).reshape(-1, 2) for curve in curves]
    every = np.concatenate(rates)
    edges = np.where(every > 0, every, 10).min(axis=0) / 2
    figure = _lines(methods, [tuple(np.maximum(curve, edges).T) for curve in rates], x, y)
    axis = {"type": "log", "dtick": 1, "exponentformat": "none"}
    return figure.update_xaxes(axis).update_yaxes(axis)


def _groups(methods: Sequence[MethodResult]) -> Figure:
    figure = _figure("", "Rank-1 (%)")
    for (name, colour), method in zip(_styled(methods), methods, strict=True):
        rates = {group: of.rank1 for group, of in method.measures.groups.items() if of.rank1}
        value, low, high = 100 * np.array([(r.value, r.low, r.high) for r in rates.values()]).reshape(-1, 3).T
        bars = {"array": high - value, "arrayminus": value - low, "thickness": 1, "width": 0}
        labels = [_as_text(group) for group in rates]
        figure.add_scatter(x=labels, y=value, error_y=bars, name=name, mode="markers", marker_color=colour)
    return figure.update_layout(scattermode="group", scattergap=0.3).update_xaxes(type="category")
