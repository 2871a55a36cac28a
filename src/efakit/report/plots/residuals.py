"""The heat map of the residual correlations."""

import numpy as np
from matplotlib.axes import Axes

from efakit.analyses.full import MANY_ITEMS
from efakit.analyses.solution import SolutionRecord
from efakit.core.errors import ModelError
from efakit.report.numbers import bounded
from efakit.report.plots.canvas import Canvas
from efakit.report.plots.lettering import fitted, inches, label_ticks
from efakit.report.plots.rows import PlotRows
from efakit.report.plots.style import GREY, INK, heat_map

_NUMBERED, _NAMED = 15, 60  # the most items that leave room for values, and for names
_LEAST_LIMIT = 0.1  # so that a close fit looks pale


def draw(canvas: Canvas, result: SolutionRecord) -> Axes:
    p = len(result.items)
    if p > MANY_ITEMS:
        raise ModelError(
            f"A residual map can show {MANY_ITEMS} items, not {p:,}. Use fit.largest_residuals()."
        )
    rows = PlotRows.of(result)
    residuals = result.fit.residuals.to_numpy()[np.ix_(rows.items, rows.items)]
    limit = max(_LEAST_LIMIT, np.abs(np.tril(residuals, -1)).max())
    if p <= _NAMED:
        places, names = np.arange(p, dtype=float), [result.items[i] for i in rows.items]
    else:
        factors = np.unique(rows.main)
        places = np.array([np.flatnonzero(rows.main == factor).mean() for factor in factors])
        names = [result.factors[factor] for factor in factors]
    names, size = [fitted(name, 20) for name in names], 9 if p <= 30 else 7
    side, margin = min(6.8, max(3, 0.42 * p), 4 + 0.06 * p), inches(names, size)
    is_turned = margin > side / len(names)
    ax = canvas(side + margin + 1.2, side + (margin if is_turned else 0.2) + 0.2)
    heat_map(ax, np.where(np.tri(p, k=-1), residuals, np.nan), limit, "Residual correlation", side)
    label_ticks(ax.yaxis, places, names, size)
    label_ticks(ax.xaxis, places, names, size, rotation=90 * is_turned)
    ax.hlines(rows.breaks, -0.5, rows.breaks, color=GREY, linewidth=0.4)
    ax.vlines(rows.breaks, rows.breaks, p - 0.5, color=GREY, linewidth=0.4)
    ax.set(xlim=(-0.5, p - 1.5), ylim=(p - 0.5, 0.5))  # the first row and last column are empty
    ax.spines[["top", "right"]].set_visible(False)
    if p > _NAMED:
        ax.set_xlabel(f"Items, grouped by their main {result.noun}")
    if p <= _NUMBERED:
        for row, column in np.argwhere(np.tri(p, k=-1)):
            value = residuals[row, column]
            colour = "white" if abs(value) > 0.72 * limit else INK
            ax.text(
                column,
                row,
                bounded(value).text,
                color=colour,
                fontsize=7.5,
                ha="center",
                va="center",
            )
    return ax
