"""Items in the plane of two factors, whose axes meet at the angle of their correlation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Arc

from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats
from efakit.core.errors import ModelError
from efakit.report.numbers import bounded
from efakit.report.plots.canvas import Canvas
from efakit.report.plots.lettering import fitted, inches, plain
from efakit.report.plots.placing import Space
from efakit.report.plots.rows import PlotRows
from efakit.report.plots.style import BLUE, FAINT, GREY, INK, VERMILION

_SIDE, _NAME_SIZE = 6.0, 8  # inches and points
_COMPASS = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1)])


def draw(canvas: Canvas, result: SolutionRecord, first: int, second: int) -> Axes:
    rows, pair = PlotRows.of(result), [first, second]
    correlation = result.model.phi[first, second]
    if abs(correlation) >= 1:
        raise ModelError(
            f"{result.factors[first]} and {result.factors[second]} correlate {correlation:.2f}, "
            "which is the cosine of no angle. Consider merging them."
        )
    angle = np.arccos(correlation)
    directions = np.array([[1, 0], [np.cos(angle), np.sin(angle)]])
    pattern = rows.loadings[:, pair]
    points = pattern @ directions
    # The grid covers the items in steps of a quarter, and runs at least from −.25 to 1.
    low = np.floor(4 * pattern.min(axis=0, initial=-0.25)) / 4
    high = np.ceil(4 * pattern.max(axis=0, initial=1)) / 4
    corners = np.array([low, high, [low[0], high[1]], [high[0], low[1]]]) @ directions
    least, most = corners.min(axis=0) - 0.08, corners.max(axis=0) + 0.2
    per_inch = (most - least).max() / _SIDE

    ax = canvas(_SIDE + 0.6, (most - least)[1] / per_inch + 0.8)
    ax.set(xlim=(least[0], most[0]), ylim=(least[1], most[1]), aspect="equal")
    ax.set_axis_off()
    space, named = Space(), rows.drawn[:, pair].any(axis=1)
    for own, (factor, colour, marker) in enumerate(zip(pair, (BLUE, VERMILION), "o^", strict=True)):
        name = fitted(result.factors[factor], 16, 2)
        _axis(ax, directions, own, low, high, name, space, per_inch)
        mine = named & (np.abs(pattern).argmax(axis=1) == own)
        ax.scatter(points[mine, 0], points[mine, 1], s=26, color=colour, marker=marker, zorder=3)
    ax.scatter(points[~named, 0], points[~named, 1], s=8, color=GREY, alpha=0.6, linewidths=0)
    ax.add_artist(Arc((0, 0), 0.3, 0.3, theta2=np.degrees(angle), color=INK, linewidth=0.8))
    title = f"r = {bounded(correlation).text}, an angle of {np.degrees(angle):.0f}°"
    ax.set_title(title, fontsize=10)
    _name_items(ax, [result.items[i] for i in rows.items[named]], points[named], space, per_inch)
    return ax


def _axis(
    ax: Axes,
    directions: Floats,
    own: int,
    low: Floats,
    high: Floats,
    name: str,
    space: Space,
    per_inch: float,
) -> None:
    """One factor's axis, its scale, and the grid lines that cross it."""
    along, across = directions[own], directions[1 - own]
    steps = np.arange(low[own], high[own] + 0.1, 0.25)
    lines = [step * along + np.outer([low[1 - own], high[1 - own]], across) for step in steps]
    ax.add_collection(LineCollection(lines, colors=FAINT, linewidths=0.6, zorder=0))
    ax.plot(*np.outer([low[own], high[own]], along).T, color=INK, linewidth=1, zorder=1)
    for x, y in np.outer(np.arange(low[own], high[own], 0.1 * per_inch), along):
        space.take(x, y, 0, 0)  # keeps names off the axis
    outward = np.array([-along[1], along[0]]) if own else np.array([0, -1])
    for step in steps[(steps % 0.5 == 0) & (steps != 0)]:
        x, y = step * along + 0.16 * per_inch * outward
        ax.text(x, y, bounded(step, 1).text, color=GREY, fontsize=8, ha="center", va="center")
        space.take(x, y, 0.22 * per_inch, 0.13 * per_inch)
    x, y = high[own] * along + 0.22 * per_inch * np.array([1 - own, own])
    ha, va = ("center", "bottom") if own else ("left", "center")
    ax.text(x, y, name, ha=ha, va=va, **plain(11))


def _name_items(ax: Axes, items: list[str], points: Floats, space: Space, per_inch: float) -> None:
    """Outermost first. In a crowd a name moves off on a leader line or, at last, is left out."""
    for x, y in points:
        space.take(x, y, 0.08 * per_inch, 0.08 * per_inch)
    for index in np.argsort(-np.hypot(*points.T)):
        name, point = fitted(items[index], 18), points[index]
        size = np.array([inches([name], _NAME_SIZE), 0.14]) * per_inch
        gaps = np.array([0.05, 0.2, 0.35, 0.5]) * per_inch
        spots = np.concatenate([point + _COMPASS * (size / 2 + gap) for gap in gaps])
        if spot := space.find(spots, *size):
            ax.text(*spot, name, ha="center", va="center", **plain(_NAME_SIZE))
            edge = point.clip(spot - size / 2, spot + size / 2)
            ax.plot(*np.array([point, edge]).T, color=GREY, linewidth=0.4, zorder=2)
