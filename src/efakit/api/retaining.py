"""How many factors to keep."""

from collections.abc import Sequence
from typing import Any

from efakit.api.correlating import analysable
from efakit.errors import check_choice, check_count
from efakit.extraction.methods import METHODS
from efakit.results.retention import Retention
from efakit.retention.parallel import parallel_analysis
from efakit.threads import serial_blas


@serial_blas
def retain(
    data: Any,
    *,
    correlation: str = "auto",
    missing: str = "pairwise",
    items: Sequence[str] | None = None,
    n_obs: float | None = None,
    method: str = "minres",
    max_factors: int | None = None,
    draws: int = 1000,
    seed: int = 0,
) -> Retention:
    """Suggest the number of factors by parallel analysis, beside seven other rules.

    Parameters
    ----------
    data : path, table, array or Correlation
    correlation, missing : str
        As in `correlate`.
    items : sequence of str, optional
    n_obs : int, optional
        The sample size of a matrix, which is required for one.
    method : str
        The extraction behind the fit at each number of factors, as in `efa`.
    max_factors : int, optional
        The most factors to fit, if the degrees of freedom allow. By default, two more than
        parallel analysis, MAP or the empirical Kaiser criterion suggests.
    draws : int
        The number of null matrices in parallel analysis.
    seed : int
    """
    check_choice("method", method, METHODS)
    if max_factors is not None:
        max_factors = check_count("max_factors", max_factors, 1)
    sample = analysable(data, correlation, missing, items, n_obs)
    return Retention(
        correlation=sample,
        parallel=parallel_analysis(sample.estimate, draws, seed),
        method=method,
        max_factors=max_factors,
        seed=int(seed),
    )
