"""The path diagram: ovals for factors, boxes for observed variables. Its coordinates are inches."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse, FancyArrowPatch, Rectangle
from matplotlib.path import Path

from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats
from efakit.report.numbers import bounded
from efakit.report.plots.canvas import Canvas
from efakit.report.plots.lettering import inches, plain
from efakit.report.plots.path_graph import Graph, graph_of
from efakit.report.plots.path_layout import Layout, lay_out
from efakit.report.plots.path_routes import Route, routes_of
from efakit.report.plots.placing import Space
from efakit.report.plots.style import GREY, INK, stroke

# How far along a line its number may sit, best first.
_ON_ARROW = np.array([0.84, 0.7, 0.56, 0.77, 0.63, 0.49, 0.42, 0.35, 0.28, 0.2])
_ON_ARC = np.array([0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18, 0.82])
_ANYWHERE = np.linspace(0.08, 0.92, 43)
_WHOLE = np.linspace(0, 1, 200)


def draw(canvas: Canvas, result: SolutionRecord) -> Axes:
    graph = graph_of(result)
    layout = lay_out(graph)
    routes = routes_of(graph, layout)
    traces = np.array([route.at(_WHOLE) for route in routes]).reshape(-1, len(_WHOLE), 2)

    (left, right), caption = layout.margins, 0.25 * bool(graph.caption)
    top = (traces[..., 1] - 0.05).min(initial=0) - caption
    bottom = (traces[..., 1] + 0.05).max(initial=layout.height)
    ax = canvas(left + layout.width + right + 0.5, bottom - top + 0.2)
    ax.set(xlim=(-left - 0.2, layout.width + right + 0.2), ylim=(bottom + 0.05, top - 0.05))
    ax.set_axis_off()
    space = Space()
    for node in range(len(graph.labels)):
        _node(ax, graph, layout, node)
        if not graph.is_simple:
            # The extra width keeps numbers off the arrowheads.
            space.take(*layout.centres[node], *layout.sizes[node] + [0.12, 0.02])
    size = graph.font_size - 1.5
    for i, route in enumerate(routes):
        _line(ax, route)
        # A hyphen would pass for one of the dashes.
        number = bounded(route.link.value).text.replace("-", "−")
        box = inches([number], size), size / 66
        if graph.is_simple:
            spots = route.at(_ON_ARC if route.is_arc else _ON_ARROW)
        else:
            best = 0.75 if i < len(graph.loadings) else 0.5
            spots = _clearest(route, best, np.delete(traces, i, axis=0), box)
        _number(ax, number, size, *(space.find(spots, *box) or spots[0]))
    if caption:
        ax.text(-left, -caption / 2, graph.caption, color=GREY, fontsize=graph.font_size)
    return ax


def _clearest(route: Route, best: float, others: Floats, box: tuple[float, float]) -> Floats:
    """Places for a number, starting with those where it could belong to no other line."""
    spots = route.at(_ANYWHERE)
    low, high = spots.min(axis=0) - box, spots.max(axis=0) + box
    near = others[((others > low) & (others < high)).all(axis=2)]
    gaps = np.maximum(
        np.abs(spots[:, :1] - near[:, 0]) / box[0], np.abs(spots[:, 1:] - near[:, 1]) / box[1]
    ).min(axis=1, initial=1)
    spots = spots[np.argsort(np.abs(_ANYWHERE - best) - 2 * (gaps > 0.6) - 0.5 * gaps)]
    # A line too short or crowded to carry its number has it alongside.
    steps = np.array([[0, 0], [0, -1], [0, 1], [-1, 0], [1, 0]]) * box * 0.7
    return np.concatenate([spots + step for step in steps])


def _node(ax: Axes, graph: Graph, layout: Layout, node: int) -> None:
    (x, y), (width, height) = layout.centres[node], layout.sizes[node]
    label, text = graph.labels[node], plain(graph.font_size)
    if node < graph.n_factors:
        ax.add_artist(Ellipse((x, y), width, height, facecolor="#EAF3F9", edgecolor=INK))
        ax.text(x, y, label, color=INK, ha="center", va="center", **text)
        return
    corner = (x - width / 2, y - height / 2)
    ax.add_artist(Rectangle(corner, width, height, fill=False, edgecolor=GREY, linewidth=0.6))
    if node in layout.outward:
        ax.text(corner[0] + 0.06, y, label, va="center", in_layout=False, **text)
    else:
        ax.text(x, y, label, ha="center", va="center", in_layout=False, **text)


def _line(ax: Axes, route: Route) -> None:
    codes = [Path.MOVETO, *[Path.CURVE4] * 3] if len(route.points) == 4 else None
    ax.add_artist(
        FancyArrowPatch(
            path=Path(route.points, codes),
            arrowstyle="<|-|>" if route.is_arc else "-|>",
            mutation_scale=7,
            linewidth=0.4 + 1.3 * min(abs(route.link.value), 1),
            in_layout=False,
            **stroke(route.link.value),
        )
    )


def _number(ax: Axes, number: str, size: float, x: float, y: float) -> None:
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.7}
    ax.text(
        x,
        y,
        number,
        color=INK,
        fontsize=size,
        ha="center",
        va="center",
        bbox=backing,
        in_layout=False,
    )
