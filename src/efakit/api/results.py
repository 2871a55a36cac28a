"""The results of `efa` and `cfa`. Each method only calls down."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from efakit.analyses.bootstrapping import bootstrapped
from efakit.analyses.confirming import confirmed
from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.exploratory import ExploratoryRecord
from efakit.analyses.exploring import without
from efakit.analyses.full import FullAnalysis
from efakit.analyses.reliability import reliability_of
from efakit.analyses.scoring import factor_scores
from efakit.analyses.solution import SolutionRecord
from efakit.analyses.standard_errors import constrained_errors, exploratory_errors
from efakit.api.findings import Bootstrap, Confirmation, Fit, Reliability, Review, StandardErrors
from efakit.api.printable import Printable
from efakit.core.output import Location
from efakit.model.factors import SALIENT
from efakit.storage.document import write_record

if TYPE_CHECKING:
    from efakit.report.plots import Plots


class Result(Printable, SolutionRecord):
    """A fitted factor model. Each table is a fresh copy, so changing one changes nothing else."""

    @property
    def fit(self) -> Fit:
        """The implied matrix, the residuals, the tests and the indices."""
        return Fit.of(super().fit)

    @property
    def plot(self) -> "Plots":
        """The figures, as methods that take and return matplotlib axes."""
        from efakit.report.plots import Plots

        return Plots(self)

    def scores(
        self, data: Any, method: str = "regression", *, basis: str | None = None
    ) -> pd.DataFrame:
        """Estimate each respondent's standing on each factor.

        Parameters
        ----------
        data : path, table, array or single row
            Matched by column name (an array by position), then coded and standardised as the
            original sample was. For a result from a matrix, its own means and deviations serve.
        method : {"regression", "bartlett", "ten_berge", "anderson_rubin"}
            Regression scores correlate most with their factors.
        basis : {"answers", "correlations"}, optional
            By default the weights suit the answers as they were given. With "correlations", the
            default under a preset of `efa`, they come from the matrix that was analysed.

        Returns
        -------
        DataFrame
            With the row index of `data`. A row with gaps is scored from the items answered, or is
            NaN if they are too few.

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> result.scores(ek.example("holzinger")).shape
        (301, 3)
        """
        return factor_scores(self.on_basis(basis), data, method)

    def reliability(self, *, basis: str | None = None) -> Reliability:
        """How much of the variance of the items' sums, and of the scores, is due to the factors.

        Parameters
        ----------
        basis : {"answers", "correlations"}, optional
            By default the coefficients are those of the sum of the answers. With "correlations",
            the default under a preset of `efa`, they are those of standardised items or, after
            polychorics, of the variables behind the items.

        Returns
        -------
        Reliability
            Omega, alpha and determinacy, with items keyed by their loadings.

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> round(result.reliability().omega_total, 2)
        0.85
        """
        return Reliability.of(reliability_of(self.on_basis(basis)))

    def bootstrap(self, n: int = 1000, *, seed: int = 0, level: float = 0.95) -> Bootstrap:
        """Intervals for the loadings, Φ and the communalities, from refitted replicates.

        Rows are resampled. From a matrix and its N, replicates are drawn from a normal population.

        Parameters
        ----------
        n : int
            The number of replicates.
        seed : int
            The same seed gives the same intervals.
        level : float
            Their coverage.

        Returns
        -------
        Bootstrap

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> result.bootstrap(200).loadings_lower.shape
        (9, 3)
        """
        return Bootstrap.of(bootstrapped(self, n, seed, level))

    def report(self, path: Location, *, bootstrap: Bootstrap | int | None = None) -> None:
        """Write the full report, with APA tables, figures and a methods paragraph.

        Parameters
        ----------
        path : str or path
            Its suffix sets the format: .html, .docx, .tex, .md, .xlsx or .txt.
        bootstrap : int or Bootstrap, optional
            The number of replicates behind its intervals, 0 for none, or intervals that you
            already have. By default 1,000, or 200 for polychoric correlations of over 100 items.

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> result.report("results.txt", bootstrap=0)
        """
        from efakit.report.writing import check_report, write_report

        check_report(path, self._input_files())
        write_report(FullAnalysis.full(self, bootstrap), path, self._input_files())

    def save(self, path: Location) -> None:
        """Write this result as JSON that `load` opens. No respondent's row is included.

        Parameters
        ----------
        path : str or path
            The file to write.

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> result.save("result.json")
        """
        write_record(self, path)


class ExploratoryResult(Result, ExploratoryRecord):
    """What `efa` returns.

    Attributes
    ----------
    recipe : Options
        The choices made.
    extraction : Extraction
        The unrotated arrays, with the objective and its history.
    rotated : RotatedLoadings
        The rotated arrays, with the transform and the local minima found.
    parallel : ParallelAnalysis or None
        The analysis that chose the number of factors, if it was not given.
    """

    def review(self, threshold: float = SALIENT) -> Review:
        """Find weak items, cross-loadings, and factors with fewer than three salient items.

        Parameters
        ----------
        threshold : float
            The size from which a loading counts.

        Returns
        -------
        Review

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> result.review().cross_loading
        ('x9',)
        """
        return Review.on(self, threshold)

    def drop(self, items: str | Iterable[str], n_factors: int | None = None) -> Self:
        """Refit without some items, with the same choices.

        Parameters
        ----------
        items : str or sequence of str
            The items to leave out.
        n_factors : int, optional
            By default, as many as before.

        Returns
        -------
        ExploratoryResult

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> len(result.drop("x9").items)
        8
        """
        return self.of(without(self, [items] if isinstance(items, str) else list(items), n_factors))

    def standard_errors(self, robust: bool | None = None) -> StandardErrors:
        """Delta-method standard errors of the loadings and Φ, for ML and MINRES.

        Parameters
        ----------
        robust : bool, optional
            Whether to use the sandwich form, which does not assume normal data. It is the default
            whenever there are rows.

        Returns
        -------
        StandardErrors

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> result.standard_errors().phi.shape
        (3, 3)
        """
        return StandardErrors.of(exploratory_errors(self, robust))

    def confirm(self, data: Any, *, threshold: float = SALIENT) -> Confirmation:
        """Fit the salient pattern to new data, with orthogonal and with oblique factors.

        Parameters
        ----------
        data : path, table, array or Correlation
            Other respondents than those who suggested the pattern.
        threshold : float
            Each item loads on its main factor, and on any other where its loading is this large.
            All other loadings are fixed at zero.

        Returns
        -------
        Confirmation

        Examples
        --------
        >>> import efakit as ek
        >>> first, second = ek.split(ek.example("holzinger"), seed=1)
        >>> ek.efa(first, 3).confirm(second).df_difference
        3
        """
        return Confirmation.of(confirmed(self, data, threshold, ConstrainedResult.of))


class ConstrainedResult(Result, ConstrainedRecord):
    """What `cfa` returns. `loadings`, `phi` and the like are fully standardised."""

    def standard_errors(self) -> StandardErrors:
        """The standard errors of the standardised loadings and factor correlations.

        Returns
        -------
        StandardErrors
            They are zero where the model fixes a value.

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.cfa(ek.example("holzinger"), "F =~ x1 + x2 + x3 + x9")
        >>> result.standard_errors().loadings.shape
        (4, 1)
        """
        return StandardErrors.of(constrained_errors(self))
