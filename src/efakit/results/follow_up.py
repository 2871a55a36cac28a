"""What any result can go on to do. Each method hands over to a layer above."""

from typing import TYPE_CHECKING, cast

from efakit.output import Location
from efakit.results.printable import Printable

if TYPE_CHECKING:
    from efakit.report.plots import Plots
    from efakit.results.base import Result
    from efakit.results.uncertainty import Bootstrap


class FollowUp(Printable):
    def bootstrap(self, n: int = 1000, *, seed: int = 0, level: float = 0.95) -> "Bootstrap":
        """Intervals for the loadings, Φ and the communalities, from `n` refitted replicates.

        Rows are resampled. From a matrix and its N, replicates are drawn from a normal population.
        """
        from efakit.api.inferring import bootstrap

        return bootstrap(cast("Result", self), n, seed, level)

    def report(self, path: Location, *, bootstrap: "Bootstrap | int | None" = None) -> None:
        """Write the full report as .html, .docx, .tex, .md, .xlsx or .txt.

        It has intervals from 1,000 bootstrap replicates. Give `bootstrap` another number, 0 for
        none, or intervals that you already have.
        """
        from efakit.report import write_result

        write_result(cast("Result", self), path, bootstrap)

    @property
    def plot(self) -> "Plots":
        """The figures, as methods that take and return matplotlib axes."""
        from efakit.report import plots_of

        return plots_of(cast("Result", self))

    def save(self, path: Location) -> None:
        """Write this result as JSON that `load` opens. No respondent's row is included."""
        from efakit.api.saving import save

        save(cast("Result", self), path)
