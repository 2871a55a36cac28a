"""Single steps, for users who have a matrix or loadings in hand."""

from typing import Any

import numpy as np
import pandas as pd

from efakit.arrays import Floats, contiguous, numbered
from efakit.assessment import assess_model
from efakit.correlation.checks import check_correlations
from efakit.correlation.estimate import Estimate
from efakit.data.matrix import Correlation, as_numbers
from efakit.errors import DataError, check_choice, check_count, check_number
from efakit.extraction.methods import method_named
from efakit.extraction.simultaneous import SimultaneousSolution, alternate
from efakit.extraction.solution import MIN_UNIQUENESS, Extraction, Request
from efakit.extraction.starts import random_start
from efakit.fit.model import FactorModel, free_parameters
from efakit.fit.statistics import normal_fit
from efakit.fit.tangent import exploratory_tangent
from efakit.limits import MOST_FACTORS, MOST_STARTS
from efakit.notes import listing
from efakit.results.fit import Fit
from efakit.rotation.base import Rotation, unit_rows
from efakit.rotation.search import STARTS, RotatedLoadings, rotate_loadings
from efakit.rotation.table import as_rotation
from efakit.threads import serial_blas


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
    """
    solve = method_named(method).solve
    matrix = _correlations(R)
    k = check_count("k", k, 1, min(len(matrix) - 1, MOST_FACTORS))
    floor = check_number("min_uniqueness", min_uniqueness, 0, 0.99)
    if start is not None:
        start = _finite(start, "start", (len(matrix), k))
    return solve(Request(matrix, k, floor, start, check_count("seed", seed, 0)))


@serial_blas
def rotate(
    L: Any, rotation: str | Rotation | None = "oblimin", starts: int = STARTS, seed: int = 0
) -> RotatedLoadings:
    """Rotate a matrix of orthogonal loadings.

    Parameters
    ----------
    L : array of shape (p, k)
    rotation : str, Rotation or None
    starts : int
        The number of random starts, tried beside the unrotated position.
    seed : int
    """
    starts, seed = check_count("starts", starts, 0, MOST_STARTS), check_count("seed", seed, 0)
    chosen = as_rotation(rotation)
    if isinstance(L, pd.DataFrame):
        chosen = chosen.for_items([str(item) for item in L.index])
    loadings = _finite(L, "L")
    check_count("The number of factors", loadings.shape[1], 1, MOST_FACTORS)
    return rotate_loadings(loadings, chosen, starts, seed)


def congruence(first: Any, second: Any) -> pd.DataFrame:
    """Tucker's congruence, the cosine between each factor of one solution and each of another.

    Parameters
    ----------
    first, second : result, DataFrame or array of loadings
        If both are labelled, items are matched by name.
    """
    tables = [getattr(solution, "loadings", solution) for solution in (first, second)]
    if all(isinstance(table, pd.DataFrame) for table in tables):
        if unshared := set(tables[0].index) ^ set(tables[1].index):
            raise DataError(
                f"Only one solution has {listing(sorted(map(str, unshared)))}. Compare them on "
                "the same items."
            )
        tables[1] = tables[1].loc[tables[0].index]
    left = _finite(tables[0], "first")
    right = _finite(tables[1], "second", (len(left), None))
    rows, columns = (
        getattr(table, "columns", numbered("F", values.shape[1]))
        for table, values in zip(tables, (left, right), strict=True)
    )
    return pd.DataFrame(unit_rows(left.T) @ unit_rows(right.T).T, list(rows), list(columns))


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
    pattern = _finite(_by_name(loadings, given.items), "loadings", (len(observed), None))
    p, k = pattern.shape
    factors = np.eye(k) if phi is None else _finite(phi, "phi", (k, k))
    if not np.allclose(factors, factors.T, atol=1e-6):
        raise DataError("phi is not symmetric. Give both triangles of the factor correlations.")
    if uniquenesses is None:
        rest = observed.diagonal() - FactorModel(pattern, factors, np.zeros(p)).communalities()
    else:
        rest = _finite(_by_name(uniquenesses, given.items), "uniquenesses", (p, 1))[:, 0]
    model = FactorModel(pattern, factors, rest)
    deviations = given.estimate.deviations if given is S else None
    if given.method != "given":
        statistics = assess_model(
            given.estimate,
            model.implied(),
            free_parameters(p, k),
            lambda: exploratory_tangent(pattern),
            k,
        )
        return Fit(
            **vars(statistics),
            items=given.items,
            estimate=Estimate(observed, given.n_obs),
            model=model,
        )
    statistics = normal_fit(
        observed,
        model.implied(),
        free_parameters(p, k),
        given.n_obs,
        n_factors=k,
        deviations=deviations,
    )
    return Fit(
        **vars(statistics), items=given.items, estimate=Estimate(observed, given.n_obs), model=model
    )


def simultaneous_minres(
    R: Any, k: int, by: str = "rows", seed: int = 0, *, start: Any = None
) -> SimultaneousSolution:
    """Run simultaneous updating, which minimises another function than MINRES does.

    It is here to show ten Berge and Zegers' (1990) result. Do not use it to analyse data.

    Parameters
    ----------
    R : array of shape (p, p)
    k : int
    by : {"rows", "columns"}
        Levin's method, or Comrey and Ahumada's.
    seed : int
        Seeds the random start.
    start : array of shape (p, k), optional
    """
    by_columns = check_choice("value of by", by, ("rows", "columns")) == "columns"
    matrix = _correlations(R)
    shape = len(matrix), check_count("k", k, 1, min(len(matrix) - 1, MOST_FACTORS))
    if start is None:
        start = random_start(np.random.default_rng(check_count("seed", seed, 0)), shape)
    return alternate(matrix, _finite(start, "start", shape), by_columns)


def _correlations(R: Any) -> Floats:
    if isinstance(R, Correlation):
        return R.estimate.matrix
    matrix = (
        contiguous(R) if isinstance(R, np.ndarray) and R.dtype.kind == "f" else as_numbers(R, "R")
    )
    check_correlations(matrix, [str(name) for name in getattr(R, "columns", ())])
    return matrix


def _by_name(table: Any, items: tuple[str, ...]) -> Any:
    if isinstance(table, pd.DataFrame | pd.Series) and set(table.index) == set(items):
        return table.loc[list(items)]
    return table


def _finite(table: Any, name: str, shape: tuple[int | None, int | None] = (None, None)) -> Floats:
    """A finite matrix of this shape, in which None is any size. A vector is one column."""
    is_vector = (
        np.array(table, dtype=object).ndim == 1 if isinstance(table, list) else np.ndim(table) == 1
    )
    values = as_numbers([[cell] for cell in table] if is_vector else table, name)
    wanted = tuple(
        have if want is None else want for have, want in zip(values.shape, shape, strict=True)
    )
    if values.shape != wanted or not values.size:
        raise DataError(f"{name} must have shape {wanted} and not be empty; it has {values.shape}.")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise DataError(
            f"{name} has {values[row, column]} in row {row + 1}, column {column + 1}. Give a "
            "number there."
        )
    return values
