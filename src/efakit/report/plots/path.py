"""The path diagram: factors on the left, items on the right. Its coordinates are inches."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.bezier import BezierSegment
from matplotlib.patches import Ellipse, FancyArrowPatch, Rectangle
from matplotlib.path import Path
from scipy.optimize import isotonic_regression

from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats
from efakit.model.factors import FactorModel
from efakit.report.numbers import bounded
from efakit.report.plots.canvas import WIDEST, Canvas
from efakit.report.plots.lettering import fitted, inches, plain
from efakit.report.plots.placing import Space
from efakit.report.plots.rows import PlotRows
from efakit.report.plots.style import GREY, INK, stroke

_MOST_ARCS = 15  # all the correlations of six factors
_FACTOR_HEIGHT, _FACTOR_PITCH, _ARROW_SPAN = 0.46, 0.58, 2.3
# How far along a line its number may sit, best first.
_ON_ARROW = np.array([0.84, 0.7, 0.56, 0.77, 0.63, 0.49, 0.42, 0.35, 0.28, 0.2])
_ON_ARC = np.array([0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18, 0.82])

Link = tuple[int, int, float]


def draw(canvas: Canvas, result: SolutionRecord) -> Axes:
    model, rows = result.model, PlotRows.of(result, 50)
    size, pitch = rows.font_size, rows.inches_each + 0.02
    correlations, residuals = _links(model.phi), _residual_links(model, rows)
    names = [fitted(factor, 14, 2) for factor in result.factors]
    height = max(len(rows.items) * pitch, len(names) * _FACTOR_PITCH)
    item_y = (np.arange(len(rows.items)) + 0.5) * height / len(rows.items)
    factor_y = _factor_heights(rows, item_y, height)
    oval, box = max(0.7, inches(names, size) + 0.2), inches(rows.labels, size) + 0.2
    left = min(1.5, 0.6 + 0.1 * len(correlations)) * bool(correlations)
    right = 0.8 * bool(residuals)
    box_x = oval + min(_ARROW_SPAN, WIDEST - 0.6 - left - oval - box - right)

    caption = 0.25 * (len(correlations) > _MOST_ARCS)
    ax = canvas(left + box_x + box + right + 0.5, height + caption + 0.2)
    ax.set(xlim=(-left - 0.2, box_x + box + right + 0.2), ylim=(height + 0.05, -0.05 - caption))
    ax.set_axis_off()
    for name, y in zip(names, factor_y, strict=True):
        ax.add_artist(
            Ellipse((oval / 2, y), oval, _FACTOR_HEIGHT, facecolor="#EAF3F9", edgecolor=INK)
        )
        ax.text(oval / 2, y, name, color=INK, ha="center", va="center", **plain(size))
    for label, y in zip(rows.labels, item_y, strict=True):
        corner = (box_x, y - 0.44 * pitch)
        ax.add_artist(
            Rectangle(corner, box, 0.88 * pitch, fill=False, edgecolor=GREY, linewidth=0.6)
        )
        ax.text(box_x + 0.06, y, label, va="center", in_layout=False, **plain(size))

    pen = _Pen(ax, size - 1.5)
    # Main loadings come first, so that their numbers get the places next to the items.
    for row, factor in sorted(np.argwhere(rows.drawn), key=lambda at: at[1] != rows.main[at[0]]):
        pen.arrow(
            np.array([[oval, factor_y[factor]], [box_x, item_y[row]]]), rows.loadings[row, factor]
        )
    pen.arcs(correlations[:_MOST_ARCS], 0, factor_y, -left)
    pen.arcs(residuals, box_x + box, item_y, right)
    if caption:
        text = f"Arcs: the {_MOST_ARCS} largest of {len(correlations):,} correlations"
        ax.text(-left, -caption / 2, text, color=GREY, fontsize=size)
    return ax


def _links(correlations: Floats) -> list[Link]:
    """The pairs that are correlated, largest first."""
    pairs = np.argwhere(np.abs(np.triu(correlations, 1)) > 1e-9)
    return sorted(((i, j, correlations[i, j]) for i, j in pairs), key=lambda link: -abs(link[2]))


def _residual_links(model: FactorModel, rows: PlotRows) -> list[Link]:
    if model.residual_covariances is None:
        return []
    deviations = np.sqrt(np.abs(model.uniquenesses[rows.items])).clip(1e-9)
    covariances = model.residual_covariances[np.ix_(rows.items, rows.items)]
    return _links(covariances / np.outer(deviations, deviations))


def _factor_heights(rows: PlotRows, item_y: Floats, height: float) -> Floats:
    """As near the middle of its own items as each factor can be without touching another."""
    is_main = rows.main[:, None] == np.arange(rows.loadings.shape[1])
    weights = is_main + 1e-3 * rows.drawn + 1e-9
    wanted = item_y @ weights / weights.sum(axis=0)
    order, offsets = np.argsort(wanted), _FACTOR_PITCH * (np.arange(len(wanted)) + 0.5)
    slack = isotonic_regression(wanted[order] - offsets).x
    heights = np.empty(len(wanted))
    heights[order] = offsets + slack.clip(0, height - _FACTOR_PITCH * len(wanted))
    return heights


@dataclass
class _Pen:
    """Draws numbered lines, and keeps the numbers apart."""

    ax: Axes
    font_size: float
    space: Space = field(default_factory=Space)

    def arrow(self, ends: Floats, value: float) -> None:
        self._line(Path(ends), "-|>", value, ends[0] + np.outer(_ON_ARROW, ends[1] - ends[0]))

    def arcs(self, links: list[Link], x: float, heights: Floats, reach: float) -> None:
        """Longer arcs bulge further, up to `reach`, so that they nest."""
        longest = max((abs(heights[i] - heights[j]) for i, j, _ in links), default=1)
        for i, j, value in links:
            # A cubic curve gets three quarters of the way to its control points.
            bend = x + reach / 0.75 * (0.25 + 0.75 * abs(heights[i] - heights[j]) / longest)
            points = np.array(
                [[x, heights[i]], [bend, heights[i]], [bend, heights[j]], [x, heights[j]]]
            )
            curve = Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])
            self._line(curve, "<|-|>", value, BezierSegment(points)(_ON_ARC))

    def _line(self, path: Path, heads: str, value: float, spots: Floats) -> None:
        self.ax.add_artist(
            FancyArrowPatch(
                path=path,
                arrowstyle=heads,
                mutation_scale=7,
                linewidth=0.4 + 1.3 * min(abs(value), 1),
                in_layout=False,
                **stroke(value),
            )
        )
        number = bounded(value).text.replace("-", "−")  # a hyphen would pass for one of the dashes
        spot = self.space.find(spots, inches([number], self.font_size), self.font_size / 66)
        x, y = spot or spots[0]
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.7}
        self.ax.text(
            x,
            y,
            number,
            color=INK,
            fontsize=self.font_size,
            ha="center",
            va="center",
            bbox=backing,
            in_layout=False,
        )
