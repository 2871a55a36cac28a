"""Figures of a result. Each has a module of its name, whose `draw` takes a canvas."""

from dataclasses import dataclass, field

from matplotlib.axes import Axes

from efakit.analyses.bootstrapping import BootstrapRecord
from efakit.analyses.full import bootstrap_for, parallel_for, usual_replicates
from efakit.analyses.solution import SolutionRecord
from efakit.core.errors import ModelError, OptionError, check_choice, check_count
from efakit.inference.retention.parallel import ParallelAnalysis
from efakit.report.plots import axes, intervals, loadings, path, residuals, scree
from efakit.report.plots.canvas import canvas_for


@dataclass(frozen=True)
class Plots:
    """`result.plot`. Each method draws on `ax`, or on a new figure, and returns the axes."""

    result: SolutionRecord = field(repr=False)

    def __call__(self, ax: Axes | None = None) -> Axes:
        """The heat map of the loadings."""
        return self.loadings(ax)

    def scree(self, ax: Axes | None = None, parallel: ParallelAnalysis | None = None) -> Axes:
        """Eigenvalues, over the band of a parallel analysis.

        By default that is the result's own, or a new one if N is known and the items are 300 or
        fewer.
        """
        return scree.draw(canvas_for(ax), self.result, parallel or parallel_for(self.result))

    def loadings(self, ax: Axes | None = None) -> Axes:
        """A heat map of the pattern, sorted by factor, with the items' wording."""
        if not self.result.factors:
            raise ModelError("This plot needs factors, and the model has none. Use path().")
        return self._flagged(loadings.draw(canvas_for(ax), self.result))

    def intervals(
        self, ax: Axes | None = None, bootstrap: BootstrapRecord | int | None = None
    ) -> Axes:
        """Loadings with intervals, from this result's bootstrap or that many new replicates."""
        bootstrap = bootstrap_for(
            self.result, usual_replicates(self.result) if bootstrap is None else bootstrap
        )
        return self._flagged(intervals.draw(canvas_for(ax), self.result, bootstrap))

    def path(self, ax: Axes | None = None) -> Axes:
        """A path diagram, with factor correlations and any correlated residuals."""
        return self._flagged(path.draw(canvas_for(ax), self.result))

    def residuals(self, ax: Axes | None = None) -> Axes:
        """A heat map of the observed minus the implied correlations."""
        return self._flagged(residuals.draw(canvas_for(ax), self.result))

    def axes(self, first: str | int = 1, second: str | int = 2, ax: Axes | None = None) -> Axes:
        """The items on two factors' axes, at the angle whose cosine is their correlation.

        Give each factor by name, or by its number from 1.
        """
        if self.result.n_factors < 2:
            raise ModelError("This plot needs two factors, and the result has one. Use loadings().")
        pair = self._position(first), self._position(second)
        if pair[0] == pair[1]:
            raise OptionError("Give two different factors.")
        return self._flagged(axes.draw(canvas_for(ax), self.result, *pair))

    def _flagged(self, ax: Axes) -> Axes:
        if doubts := self.result.doubts:
            fault = "Not converged" if doubts[0].code == "not_converged" else "Improper solution"
            ax.set_title(f"{fault}: see the notes", loc="right", fontsize="small")
        return ax

    def _position(self, factor: str | int) -> int:
        factors = self.result.factors
        if isinstance(factor, str):
            return factors.index(check_choice("factor", factor, factors))
        return check_count("A factor's number", factor, 1, len(factors)) - 1
