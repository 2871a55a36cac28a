"""The scree plot."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from efakit.analyses.exploratory import ExploratoryRecord
from efakit.analyses.full import MANY_ITEMS
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats
from efakit.core.errors import ModelError
from efakit.inference.retention.parallel import ParallelAnalysis
from efakit.report.plots.canvas import Canvas
from efakit.report.plots.style import BLUE, FAINT, GREY, open_frame

_FEWEST_SHOWN = 30


def draw(canvas: Canvas, result: SolutionRecord, parallel: ParallelAnalysis | None) -> Axes:
    kept = result.n_factors
    spectrum, name = _spectrum(result, parallel)
    shown = max(_FEWEST_SHOWN, 2 * max(kept, parallel.n_factors if parallel else 0))
    values = spectrum[:shown]
    ranks = np.arange(1, len(values) + 1)
    ax = canvas(7, 4)
    ax.plot(
        ranks, values, "o-", color=BLUE, markerfacecolor="white", markersize=5, label="Observed"
    )
    ax.plot(ranks[:kept], values[:kept], "o", color=BLUE, markersize=5, label=f"Kept ({kept})")
    if parallel is not None:
        lower, upper = parallel.null_lower[: len(values)], parallel.null_upper[: len(values)]
        band = "Unrelated items, 5th to 95th percentile"
        ax.fill_between(
            ranks, lower, upper, facecolor=FAINT, edgecolor=GREY, linewidth=0.5, label=band
        )
        mean = parallel.null_mean[: len(values)]
        ax.plot(ranks, mean, "--", color=GREY, linewidth=1, zorder=1, label="Unrelated items, mean")
    # With many items the first eigenvalue would flatten the crossing, which is what matters.
    if len(result.items) > shown and values[0] > 10 * values[-1] > 0.1:
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter(NullFormatter())
        name += " (log scale)"
    else:
        ax.set_ylim(bottom=min(0, values[-1]))
    part = f" (first {len(values)} of {len(result.items):,})" * (len(values) < len(result.items))
    ax.set(xlabel=f"Number{part}", ylabel=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.legend(frameon=False, fontsize=9, loc="upper right")
    open_frame(ax)
    return ax


def _spectrum(result: SolutionRecord, parallel: ParallelAnalysis | None) -> tuple[Floats, str]:
    if parallel is not None:
        return parallel.eigenvalues, "Eigenvalue"
    if len(result.items) <= MANY_ITEMS:
        return np.linalg.eigvalsh(result.correlation.estimate.matrix)[::-1], "Eigenvalue"
    if isinstance(result, ExploratoryRecord):
        return (result.extraction.loadings**2).sum(axis=0), "Variance extracted"
    raise ModelError(f"With over {MANY_ITEMS} items, give a parallel analysis as parallel=.")
