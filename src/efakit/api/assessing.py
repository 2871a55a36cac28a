"""The fit of a solution that came from elsewhere."""

from typing import Any

import numpy as np
import pandas as pd

from efakit.api.arguments import finite_matrix
from efakit.assessment import assess_model
from efakit.correlation.estimate import Estimate
from efakit.data.matrices.matrix import Correlation, as_numbers
from efakit.errors import DataError
from efakit.fit.model import FactorModel, free_parameters
from efakit.fit.statistics import normal_fit
from efakit.fit.tangent import exploratory_tangent
from efakit.results.fit import Fit
from efakit.threads import serial_blas


@serial_blas
def assess(
    S: Any, loadings: Any, phi: Any = None, uniquenesses: Any = None, n_obs: float | None = None
) -> Fit:
    """The fit of any exploratory solution, such as one from a paper.

    Parameters
    ----------
    S : array of shape (p, p), DataFrame or Correlation
        The observed correlations or covariances.
    loadings : array of shape (p, k) or DataFrame
        The pattern, on the scale of `S`. If both are labelled, items are matched by name.
    phi : array of shape (k, k), optional
        The factor correlations; uncorrelated by default.
    uniquenesses : array of shape (p,), optional
        By default, what the factors leave of each variance.
    n_obs : int, optional
    """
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
    implied, count = model.implied(), free_parameters(p, k)
    if given.method == "given":
        deviations = given.estimate.deviations if given is S else None
        statistics = normal_fit(
            observed, implied, count, given.n_obs, n_factors=k, deviations=deviations
        )
    else:
        statistics = assess_model(
            given.estimate, implied, count, lambda: exploratory_tangent(pattern), k
        )
    return Fit(
        **vars(statistics), items=given.items, estimate=Estimate(observed, given.n_obs), model=model
    )


def _by_name(table: Any, items: tuple[str, ...]) -> Any:
    if isinstance(table, pd.DataFrame | pd.Series) and set(table.index) == set(items):
        return table.loc[list(items)]
    return table
