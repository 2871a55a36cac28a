"""What every extraction method takes and returns."""

from dataclasses import dataclass

import numpy as np

from efakit.arrays import Bools, Floats
from efakit.linalg.dense import column_signs

MIN_UNIQUENESS = 0.005


@dataclass(frozen=True)
class Request:
    """A checked extraction problem."""

    correlations: Floats
    n_factors: int
    min_uniqueness: float = MIN_UNIQUENESS
    start: Floats | None = None
    seed: int = 0


@dataclass(frozen=True)
class Extraction:
    """An unrotated solution.

    Attributes
    ----------
    loadings : ndarray of shape (p, k)
        Orthogonal columns in descending order of size, with positive sums.
    uniquenesses : ndarray of shape (p,)
    objective : float
        The method's objective at the solution.
    history : ndarray
        The objective after each sweep of the run that was kept.
    converged : bool
    at_bound : ndarray of bool, shape (p,)
        The Heywood cases: items held at the smallest uniqueness allowed.
    starts : int
        How many starts were tried.
    """

    loadings: Floats
    uniquenesses: Floats
    objective: float
    history: Floats
    converged: bool
    at_bound: Bools
    starts: int = 1


def principal_axes(loadings: Floats) -> Floats:
    """Turn loadings so that their columns are orthogonal, largest first, with positive sums."""
    turned: Floats = loadings @ np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1]
    return turned * column_signs(turned)


def row_squares(loadings: Floats) -> Floats:
    """The communalities of orthogonal loadings."""
    squares: Floats = np.einsum("...ij,...ij->...i", loadings, loadings)
    return squares


def touches_bound(uniquenesses: Floats, floor: float) -> Bools:
    return uniquenesses <= floor + 1e-8
