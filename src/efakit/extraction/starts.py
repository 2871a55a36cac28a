"""Starting loadings."""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import leading_eigenpairs, rough_eigenpairs

_FULL_DECOMPOSITION = 60


def principal_start(correlations: Floats, n_factors: int) -> Floats:
    """Principal components, shrunk by the variance that they leave unexplained."""
    size = len(correlations)
    if size <= max(_FULL_DECOMPOSITION, 2 * n_factors):
        values, vectors = leading_eigenpairs(correlations, n_factors)
    else:
        values, vectors = rough_eigenpairs(correlations, n_factors)
    return shrunk_components(values, vectors)


def shrunk_components(values: Floats, vectors: Floats) -> Floats:
    size, n_factors = vectors.shape
    unexplained = max(0.0, size - values.sum()) / (size - n_factors)
    # A column of zeros is a saddle point that no sweep would leave.
    sizes: Floats = np.sqrt(np.maximum(values - unexplained, 0.01))
    return vectors * sizes


def random_start(random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Random loadings, with communalities near one half."""
    return random.normal(0, np.sqrt(0.5 / shape[1]), shape)
