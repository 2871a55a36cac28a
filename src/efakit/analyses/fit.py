"""The fit of a solution, with labelled matrices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.arguments import finite_matrix
from efakit.core.arrays import Floats
from efakit.core.errors import DataError
from efakit.core.limits import check_dense
from efakit.core.threads import serial_blas
from efakit.inference.assessment import assess_model
from efakit.inference.indices import BARTLETT, FROM_FORM, LIKELIHOOD_RATIO, Test
from efakit.inference.statistics import FitStatistics
from efakit.model.factors import FactorModel
from efakit.moments.correlation import Correlation, as_numbers
from efakit.moments.sample import SampleMoments
from efakit.options import Options


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FitRecord(FitStatistics):
    """The fit of a solution, with labelled matrices."""

    items: tuple[str, ...]
    estimate: SampleMoments
    model: FactorModel

    @property
    def observed(self) -> Floats:
        return self.estimate.matrix

    @property
    def implied(self) -> pd.DataFrame:
        """Σ, on the scale of the observed matrix."""
        return self._labelled(self._implied())

    @property
    def residuals(self) -> pd.DataFrame:
        """S − Σ."""
        return self._labelled(self.observed - self._implied())

    @property
    def tests(self) -> pd.DataFrame:
        """Each test that applies, by name. The last is `test`, which gives `chi_square`."""
        known = {LIKELIHOOD_RATIO: self.likelihood_ratio, BARTLETT: self.chi_square_bartlett}
        known.pop(self.test or "", None)
        known[self.test or ""] = self.chi_square
        tests = {name: value for name, value in known.items() if value is not None}
        rows = [(value, self.df, Test(value, self.df).p_value) for value in tests.values()]
        return pd.DataFrame(rows, list(tests), ["chi_square", "df", "p_value"])

    @property
    def indices(self) -> pd.DataFrame:
        """RMSEA, CFI and TLI in each form that applies. The last row is `index_form`."""
        forms = self.forms if self.df > 0 else {}
        rows = {name: [index(form) for index in FROM_FORM.values()] for name, form in forms.items()}
        if self.rmsea is not None:
            rows[self.index_form or ""] = [getattr(self, name) for name in FROM_FORM]
        return pd.DataFrame(list(rows.values()), list(rows), list(FROM_FORM))

    def largest_residuals(self, n: int = 5) -> pd.DataFrame:
        """The pairs of items that the model reproduces worst.

        Parameters
        ----------
        n : int
            How many pairs.

        Returns
        -------
        DataFrame
            Each pair with its observed and implied correlation, and their difference.

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> len(result.fit.largest_residuals(3))
        3
        """
        implied = self._implied()
        rows, columns = np.triu_indices(len(implied), 1)
        residuals = (self.observed - implied)[rows, columns]
        worst = np.argsort(-np.abs(residuals), kind="stable")[:n]
        rows, columns = rows[worst], columns[worst]
        return pd.DataFrame(
            {
                "item_1": [self.items[i] for i in rows],
                "item_2": [self.items[j] for j in columns],
                "observed": self.observed[rows, columns],
                "implied": implied[rows, columns],
                "residual": residuals[worst],
            }
        )

    def _implied(self) -> Floats:
        check_dense(
            len(self.items),
            4,
            "The implied matrix",
            "Compute the entries you need from `loadings` and `phi`.",
        )
        return self.model.implied()

    def _labelled(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix, list(self.items), list(self.items))


@serial_blas
def assess_given(
    S: Any, loadings: Any, phi: Any = None, uniquenesses: Any = None, n_obs: float | None = None
) -> FitRecord:
    given = (S if isinstance(S, Correlation) else Correlation(S)).with_n_obs(n_obs)
    observed = given.estimate.matrix if given is S else as_numbers(S, "S")
    pattern = finite_matrix(_by_name(loadings, given.items), "loadings", (len(observed), None))
    p, k = pattern.shape
    factors = np.eye(k) if phi is None else finite_matrix(phi, "phi", (k, k))
    if not np.allclose(factors, factors.T, atol=1e-6):
        raise DataError("phi is not symmetric. Give both triangles of the factor correlations.")
    if uniquenesses is None:
        rest = observed.diagonal() - FactorModel(pattern, factors, np.zeros(p)).communalities()
    else:
        rest = finite_matrix(_by_name(uniquenesses, given.items), "uniquenesses", (p, 1))[:, 0]
    model = FactorModel(pattern, factors, rest)
    sample = given.estimate
    if given is not S:
        sample = SampleMoments(observed, given.n_obs)
    statistics = assess_model(sample, model, Options())
    return FitRecord(
        **vars(statistics),
        items=given.items,
        estimate=SampleMoments(observed, given.n_obs),
        model=model,
    )


def _by_name(table: Any, items: tuple[str, ...]) -> Any:
    if isinstance(table, pd.DataFrame | pd.Series) and set(table.index) == set(items):
        return table.loc[list(items)]
    return table
