"""Rules for the number of factors that need no simulation."""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import SINGULAR, leading_eigenpairs, standardised

_TRIVIAL_GAIN = 0.001


def leading_count(values: Floats, thresholds: Floats | float) -> int:
    """How many values exceed their thresholds before the first that does not."""
    return int(np.logical_and.accumulate(values > thresholds + SINGULAR).sum())


def empirical_kaiser_thresholds(eigenvalues: Floats, n_obs: float) -> Floats:
    """Braeken and van Assen's: the Marchenko–Pastur edge of the variance left, and at least 1."""
    p = len(eigenvalues)
    mean_left = (p - eigenvalues.cumsum() + eigenvalues) / np.arange(p, 0, -1)
    thresholds: Floats = np.maximum(mean_left * (1 + np.sqrt(p / n_obs)) ** 2, 1)
    return thresholds


def average_partials(matrix: Floats, most: int) -> Floats:
    """Velicer's mean squared partial correlation after 0 … `most` components; NaN if undefined."""
    p = len(matrix)
    values, vectors = leading_eigenpairs(matrix, most + 1)
    averages, residual = np.full(most + 1, np.nan), matrix.copy()
    for k, (value, vector) in enumerate(zip(values, vectors.T, strict=True)):
        if residual.diagonal().min() < SINGULAR:
            break
        averages[k] = ((standardised(residual) ** 2).sum() - p) / (p * (p - 1))
        residual -= value * np.outer(vector, vector)
    return averages


def hull_elbow(complexity: Floats, goodness: Floats) -> int | None:
    """The model at the sharpest bend of the upper convex hull; None if that has no inner point."""

    def slope(simpler: int, richer: int) -> float:
        gain = goodness[richer] - goodness[simpler]
        return float(gain / (complexity[richer] - complexity[simpler]))

    hull = [0]
    for k in range(1, len(goodness)):
        if goodness[k] >= goodness[hull[-1]]:
            while len(hull) > 1 and slope(hull[-2], hull[-1]) <= slope(hull[-1], k):
                hull.pop()
            hull.append(k)
    # CFI stops at 1, so a last, trivial gain would otherwise make the sharpest bend.
    bends = {
        k: slope(before, k)
        / max(slope(k, after), _TRIVIAL_GAIN / (complexity[after] - complexity[k]))
        for before, k, after in zip(hull, hull[1:], hull[2:], strict=False)
    }
    return max(bends, key=bends.__getitem__, default=None)
