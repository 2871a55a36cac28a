"""Loadings with their bootstrap intervals, listed under each factor."""

import numpy as np
from matplotlib.axes import Axes

from efakit.analyses.bootstrapping import BootstrapRecord
from efakit.analyses.solution import SolutionRecord
from efakit.report.plots.canvas import Canvas
from efakit.report.plots.lettering import fitted, inches, label_ticks
from efakit.report.plots.rows import PlotRows
from efakit.report.plots.style import FAINT, GREY, open_frame, stroke


def draw(canvas: Canvas, result: SolutionRecord, bootstrap: BootstrapRecord) -> Axes:
    rows = PlotRows.of(result)
    labels: list[str] = []
    headings, cells = [], []
    for factor in np.flatnonzero(rows.drawn.any(axis=0)):
        headings.append(len(labels))
        labels.append(fitted(result.factors[factor], 50))
        order = np.argsort(-np.abs(rows.loadings[:, factor]), kind="stable")
        for row in order[rows.drawn[order, factor]]:
            cells.append((len(labels), rows.items[row], factor))
            labels.append(rows.labels[row])
    places, items, factors = np.array(cells, dtype=int).reshape(-1, 3).T
    estimates = result.model.loadings[items, factors]
    lower = bootstrap.loadings_lower.to_numpy()[items, factors]
    upper = bootstrap.loadings_upper.to_numpy()[items, factors]

    height = len(labels) * rows.inches_each
    ax = canvas(inches(labels, rows.font_size) + 4.8, height + 0.8)
    for sign, chosen in ((1, estimates >= 0), (-1, estimates < 0)):
        line = stroke(sign)
        ax.hlines(places[chosen], lower[chosen], upper[chosen], linewidth=1.4, **line)
        face = line["color"] if sign > 0 else "white"
        ax.plot(
            estimates[chosen],
            places[chosen],
            "o",
            color=line["color"],
            markerfacecolor=face,
            markersize=4,
        )
    ax.axvline(0, color=GREY, linewidth=0.8)
    open_frame(ax)
    label_ticks(ax.yaxis, range(len(labels)), labels, rows.font_size)
    ticks, guides = ax.get_yticklabels(), ax.get_ygridlines()
    ax.grid(color=FAINT, linewidth=0.4)
    for heading in headings:
        ticks[heading].set_fontweight("bold")
        guides[heading].set(color=GREY, linewidth=0.6)
    ax.set_axisbelow(True)
    ax.tick_params(axis="y", length=0)
    ax.tick_params(axis="x", labeltop=height > 10)
    ax.spines["left"].set_visible(False)
    ax.set_xlim(lower.min(initial=0) - 0.05, upper.max(initial=1) + 0.02)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.set_xlabel(f"Loading, with its {100 * bootstrap.level:g}% interval")
    return ax
