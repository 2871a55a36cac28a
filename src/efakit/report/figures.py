"""The figures of a report. Every printed summary lists them, so nothing is drawn until asked."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, cast

from efakit.analyses.bootstrapping import BootstrapRecord
from efakit.analyses.full import MANY_ITEMS
from efakit.analyses.solution import SolutionRecord
from efakit.inference.retention.parallel import ParallelAnalysis
from efakit.model.factors import SALIENT
from efakit.report.model import Figure
from efakit.report.numbers import bounded

if TYPE_CHECKING:
    import matplotlib.figure


def figures(
    result: SolutionRecord, bootstrap: BootstrapRecord | None, parallel: ParallelAnalysis | None
) -> dict[str, Figure]:
    """Those that make sense for this result, by name."""
    noun, is_small = result.noun, len(result.items) <= MANY_ITEMS
    selection = "" if is_small else f" Only each {noun}'s strongest items are shown."
    paths = (
        f"The model's standardised {'loadings' if result.structural_paths is None else 'paths'}"
        if result.is_constrained
        else f"Each item's main loading, and others of {bounded(SALIENT).text} or more in size"
    )
    listed: dict[str, Figure] = {}

    def add(name: str, title: str, note: str, *arguments: object) -> None:
        listed[name] = Figure(title, note, partial(_draw, name, result, *arguments))

    if not result.is_constrained:
        band = " The band spans the 5th to 95th percentile for unrelated items." if parallel else ""
        add("scree", "Scree plot", f"Filled points are the {noun}s kept.{band}", parallel)
    if result.factors:
        add("loadings", "Loadings", f"Blue is positive and orange negative.{selection}")
    if bootstrap is not None and result.factors:
        title = f"Loadings with {100 * bootstrap.level:g}% bootstrap intervals"
        add("intervals", title, f"{paths}. Negative ones are dashed.{selection}", bootstrap)
    add(
        "path",
        "Path diagram",
        f"{paths}. Arcs are correlations; dashes mark negative values.{selection}",
    )
    if is_small and len(result.items) > 1:
        add("residuals", "Residual correlations", "Observed minus implied correlations.")
    # An improper correlation, past ±1, is the cosine of no angle.
    if result.n_factors > 1 and abs(result.model.phi[0, 1]) < 1:
        note = (
            "The cosine of the angle is their correlation. Read loadings along the "
            f"grid.{selection}"
        )
        add("axes", f"The first two {noun}s on their axes", note, 0, 1)
    return listed


def _draw(name: str, *arguments: object) -> "matplotlib.figure.Figure":
    from efakit.report.plots.canvas import detached

    draw = import_module(f"efakit.report.plots.{name}").draw
    return cast("matplotlib.figure.Figure", draw(detached, *arguments).figure)
