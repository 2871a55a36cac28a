"""The heat map of the loadings."""

import numpy as np
from matplotlib.axes import Axes

from efakit.analyses.solution import SolutionRecord
from efakit.report.numbers import bounded
from efakit.report.plots.canvas import WIDEST, Canvas
from efakit.report.plots.lettering import fitted, inches, label_ticks
from efakit.report.plots.rows import PlotRows
from efakit.report.plots.style import FAINT, GREY, INK, heat_map

_FEW_FACTORS = 8  # up to which every cell has room for its number
_MARGINS = 1.1  # inches, mostly for the key


def draw(canvas: Canvas, result: SolutionRecord) -> Axes:
    k = result.n_factors
    is_roomy = k <= _FEW_FACTORS
    rows = PlotRows.of(result, 56 if is_roomy else 46)
    wording = inches(rows.labels, rows.font_size)
    names = [fitted(factor, 14, 2) if is_roomy else fitted(factor, 24) for factor in result.factors]
    cell = min(max(0.7, 2.4 / k, inches(names, rows.font_size)), (WIDEST - _MARGINS - wording) / k)
    name_size = min(rows.font_size, 60 * cell)
    is_turned = inches(names, name_size) > cell
    height = len(rows.items) * rows.inches_each
    heading = inches(names, name_size) if is_turned else 0.3
    ax = canvas(wording + k * cell + _MARGINS, height + heading + 0.3)
    heat_map(ax, rows.loadings, 1, "Loading", height)
    label_ticks(ax.yaxis, range(len(rows.items)), rows.labels, rows.font_size)
    ax.xaxis.tick_top()
    # A tall map repeats its heading at the foot.
    ax.tick_params(labelbottom=height > 10)
    label_ticks(ax.xaxis, range(k), names, name_size, rotation=90 * is_turned)
    ax.hlines(rows.breaks, -0.5, k - 0.5, color=GREY, linewidth=0.4)
    ax.vlines(np.arange(k - 1) + 0.5, -0.5, len(rows.items) - 0.5, color=FAINT, linewidth=0.4)
    number_size = min(rows.font_size - 0.5, 33 * cell)
    numbered = rows.loadings != 0 if is_roomy else rows.drawn
    for row, factor in np.argwhere(numbered & (number_size >= 4)):
        value = rows.loadings[row, factor]
        ax.text(
            factor,
            row,
            bounded(value).text,
            color="white" if abs(value) > 0.65 else INK if rows.drawn[row, factor] else GREY,
            fontsize=number_size,
            ha="center",
            va="center_baseline",
            in_layout=False,
        )
    return ax
