"""What every extraction method takes and returns."""

from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Bools, Floats
from efakit.core.errors import DataError
from efakit.core.linalg.dense import column_signs, log_determinant
from efakit.extraction.starts import principal_start

MIN_UNIQUENESS = 0.005
# ML and GLS divide by the uniquenesses, and lose their digits below this.
LEAST_DIVISOR = 1e-4


@dataclass(frozen=True)
class ExtractionTask:
    """A checked extraction problem."""

    correlations: Floats
    n_factors: int
    min_uniqueness: float = MIN_UNIQUENESS
    start: Floats | None = None
    seed: int = 0
    paf_tolerance: float | None = None

    def first_loadings(self) -> Floats:
        if self.start is not None:
            return self.start
        return principal_start(self.correlations, self.n_factors)

    def log_determinant(self) -> float:
        """ln|R|, for the methods that cannot do without it."""
        if (value := log_determinant(self.correlations)) is None:
            raise DataError(
                "ML and GLS need a positive definite correlation matrix, and this one is not. "
                "Use method='minres', which does not."
            )
        return value


@dataclass(frozen=True)
class Extraction:
    """An unrotated solution.

    Attributes
    ----------
    loadings : ndarray of shape (p, k)
        Columns in descending order of size, with positive sums. They are orthogonal, or for ML
        and GLS orthogonal under the weights 1/ψ.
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


def principal_axes(loadings: Floats, uniquenesses: Floats | None = None) -> Floats:
    """Turn loadings so that Λ′Λ, or else Λ′Ψ⁻¹Λ, is diagonal; largest first, with positive sums."""
    weights = loadings if uniquenesses is None else loadings / uniquenesses[:, None]
    turned: Floats = loadings @ np.linalg.eigh(loadings.mT @ weights)[1][..., ::-1]
    if uniquenesses is not None:
        turned = turned[:, np.argsort(-row_squares(turned.T), kind="stable")]
    return np.ascontiguousarray(turned * column_signs(turned)[..., None, :])


def row_squares(loadings: Floats) -> Floats:
    """The communalities of orthogonal loadings."""
    squares: Floats = np.einsum("...ij,...ij->...i", loadings, loadings)
    return squares


def touches_bound(uniquenesses: Floats, floor: float) -> Bools:
    return uniquenesses <= floor + 1e-8
