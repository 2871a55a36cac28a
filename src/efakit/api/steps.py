"""Single steps, for users who have a matrix or loadings in hand."""

from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.arguments import checked_correlations, finite_matrix
from efakit.analyses.fit import assess_given
from efakit.api.findings import Fit
from efakit.core.arrays import numbered
from efakit.core.errors import DataError, check_choice, check_count, check_number
from efakit.core.limits import MOST_FACTORS, MOST_STARTS
from efakit.core.notes import listing
from efakit.core.threads import serial_blas
from efakit.extraction.methods import method_named
from efakit.extraction.simultaneous import SimultaneousSolution, alternate
from efakit.extraction.solution import MIN_UNIQUENESS, Extraction, ExtractionTask
from efakit.extraction.starts import random_start
from efakit.rotation.base import Rotation, unit_rows
from efakit.rotation.search import STARTS, RotatedLoadings, rotate_loadings
from efakit.rotation.table import as_rotation


@serial_blas
def extract(
    R: Any,
    k: int,
    method: str = "minres",
    min_uniqueness: float = MIN_UNIQUENESS,
    start: Any = None,
    *,
    seed: int = 0,
) -> Extraction:
    """Extract unrotated factors from a correlation matrix.

    Parameters
    ----------
    R : array of shape (p, p), DataFrame or Correlation
        For MINRES it need not be invertible or positive definite.
    k : int
        The number of factors: any number below p.
    method : str
        One of the extraction methods of `efa`.
    min_uniqueness : float
        No communality exceeds 1 − `min_uniqueness`.
    start : array of shape (p, k), optional
        Descend from these loadings alone. By default hard problems get seeded restarts.
    seed : int
        Seeds the random starts.

    Returns
    -------
    Extraction
        The unrotated loadings and the uniquenesses, as arrays.

    Examples
    --------
    >>> import efakit as ek
    >>> ek.extract(ek.example("harman"), 4).loadings.shape
    (24, 4)
    """
    solve = method_named(method).solve
    matrix = checked_correlations(R)
    k = check_count("k", k, 1, min(len(matrix) - 1, MOST_FACTORS))
    floor = check_number("min_uniqueness", min_uniqueness, 0, 0.99)
    if start is not None:
        start = finite_matrix(start, "start", (len(matrix), k))
    return solve(ExtractionTask(matrix, k, floor, start, check_count("seed", seed, 0)))


@serial_blas
def rotate(
    L: Any, rotation: str | Rotation | None = "oblimin", starts: int = STARTS, seed: int = 0
) -> RotatedLoadings:
    """Rotate a matrix of orthogonal loadings.

    Parameters
    ----------
    L : array of shape (p, k)
        The unrotated loadings.
    rotation : str, Rotation or None
        A name, or an object such as ``Promax(power=3)``.
    starts : int
        The number of random starts, tried beside the unrotated position.
    seed : int
        Seeds the random starts.

    Returns
    -------
    RotatedLoadings
        The pattern and the factor correlations, as arrays.

    Examples
    --------
    >>> import efakit as ek
    >>> unrotated = ek.extract(ek.example("harman"), 4).loadings
    >>> ek.rotate(unrotated, "varimax").phi.shape
    (4, 4)
    """
    starts, seed = check_count("starts", starts, 0, MOST_STARTS), check_count("seed", seed, 0)
    chosen = as_rotation(rotation)
    if isinstance(L, pd.DataFrame):
        chosen = chosen.for_items([str(item) for item in L.index])
    loadings = finite_matrix(L, "L")
    check_count("The number of factors", loadings.shape[1], 1, MOST_FACTORS)
    return rotate_loadings(loadings, chosen, starts, seed)


def congruence(first: Any, second: Any) -> pd.DataFrame:
    """Tucker's congruence, the cosine between each factor of one solution and each of another.

    Parameters
    ----------
    first, second : result, DataFrame or array of loadings
        If both are labelled, items are matched by name.

    Returns
    -------
    DataFrame
        A row for each factor of `first`, and a column for each of `second`.

    Examples
    --------
    >>> import efakit as ek
    >>> result = ek.efa(ek.example("holzinger"), 3)
    >>> print(ek.congruence(result, result.rotate("promax")).iloc[0, 0].round(2))
    1.0
    """
    tables = [getattr(solution, "loadings", solution) for solution in (first, second)]
    if all(isinstance(table, pd.DataFrame) for table in tables):
        if unshared := set(tables[0].index) ^ set(tables[1].index):
            raise DataError(
                f"Only one solution has {listing(sorted(map(str, unshared)))}. Compare them on "
                "the same items."
            )
        tables[1] = tables[1].loc[tables[0].index]
    left = finite_matrix(tables[0], "first")
    right = finite_matrix(tables[1], "second", (len(left), None))
    rows, columns = (
        getattr(table, "columns", numbered("F", values.shape[1]))
        for table, values in zip(tables, (left, right), strict=True)
    )
    return pd.DataFrame(unit_rows(left.T) @ unit_rows(right.T).T, list(rows), list(columns))


def simultaneous_minres(
    R: Any, k: int, by: str = "rows", seed: int = 0, *, start: Any = None
) -> SimultaneousSolution:
    """Run simultaneous updating, which minimises another function than MINRES does.

    It is here to show ten Berge and Zegers' (1990) result. Do not use it to analyse data.

    Parameters
    ----------
    R : array of shape (p, p)
        The correlations.
    k : int
        The number of factors.
    by : {"rows", "columns"}
        Levin's method, or Comrey and Ahumada's.
    seed : int
        Seeds the random start.
    start : array of shape (p, k), optional
        Loadings to start from.

    Returns
    -------
    SimultaneousSolution
        The two matrices of loadings at which the updating stopped.

    Examples
    --------
    >>> import efakit as ek
    >>> solution = ek.simultaneous_minres(ek.example("harman"), 2)
    """
    by_columns = check_choice("value of by", by, ("rows", "columns")) == "columns"
    matrix = checked_correlations(R)
    shape = len(matrix), check_count("k", k, 1, min(len(matrix) - 1, MOST_FACTORS))
    if start is None:
        start = random_start(np.random.default_rng(check_count("seed", seed, 0)), shape)
    return alternate(matrix, finite_matrix(start, "start", shape), by_columns)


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
        The sample size, without which tests are withheld.

    Returns
    -------
    Fit
        The test of fit, the indices and the residuals.

    Examples
    --------
    >>> import efakit as ek
    >>> result = ek.efa(ek.example("holzinger"), 3)
    >>> fit = ek.assess(result.correlation, result.loadings, result.phi)
    >>> print(round(fit.rmsea, 3))
    0.052
    """
    return Fit.of(assess_given(S, loadings, phi, uniquenesses, n_obs))
