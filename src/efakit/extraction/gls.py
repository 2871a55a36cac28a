"""Generalised least squares: F = ½ tr[(I − R⁻¹Σ)²]."""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.newton import newton
from efakit.extraction.search import TOLERANCE, Run, restart
from efakit.extraction.solution import (
    LEAST_DIVISOR,
    Extraction,
    ExtractionTask,
    principal_axes,
    row_squares,
)


class _Profile:
    """F at given uniquenesses, with the loadings at their best.

    Those come from the k smallest eigenvalues γ of Ψ^½R⁻¹Ψ^½, and F = ½ Σ(γ − 1)² over the rest.
    """

    def __init__(self, inverse: Floats, uniquenesses: Floats, n_factors: int) -> None:
        self._scales, self._k = np.sqrt(uniquenesses)[:, None], n_factors
        self._roots, self._vectors = np.linalg.eigh(inverse * self._scales * self._scales.T)
        self._kept = int(np.count_nonzero(self._roots[:n_factors] < 1))
        self._rest = self._roots[self._kept :]
        self._axes = self._vectors[:, self._kept :] / self._scales
        self.value = float(((self._rest - 1) ** 2).sum() / 2)

    def gradient(self) -> Floats:
        return np.asarray(self._axes**2 @ (self._rest * (self._rest - 1)))

    def curvatures(self) -> list[Floats]:
        return [((self._axes * self._rest) @ self._axes.T) ** 2]

    def loadings(self) -> Floats:
        sizes = np.sqrt(np.maximum(1 / self._roots[: self._k] - 1, 0))
        loadings: Floats = self._scales * self._vectors[:, : self._k] * sizes
        return loadings


def generalised_least_squares(request: ExtractionTask) -> Extraction:
    request.log_determinant()
    inverse, k = np.linalg.inv(request.correlations), request.n_factors
    p, floor = len(inverse), max(request.min_uniqueness, LEAST_DIVISOR)
    ceilings = 1 / inverse.diagonal()

    def descend(start: Floats, tolerance: float) -> Run:
        return Run(
            *newton(
                lambda psi: _Profile(inverse, psi, k), np.maximum(start, floor), tolerance, floor
            )
        )

    if request.start is not None:
        run = descend(1 - row_squares(request.start), TOLERANCE)
    else:
        run = descend((1 - k / (2 * p)) * ceilings, TOLERANCE)
        if run.is_hard(run.state, floor, rugged=True):
            run = restart(
                run,
                descend,
                lambda random: ceilings * random.uniform(0.1, 1, p) ** 2,
                request.seed,
                5 * p**3,
            )
    loadings = _Profile(inverse, run.state, k).loadings()
    return run.extraction(principal_axes(loadings, run.state), run.state, floor)
