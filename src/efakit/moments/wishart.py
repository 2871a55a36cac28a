"""Sample correlation matrices of normal data, at a cost that does not grow with N."""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import standardised


def sample_correlations(
    random: np.random.Generator, count: int, p: int, n_obs: float, root: Floats | None = None
) -> Floats:
    """A stack of `count`, from a population with correlations root·root′ (or none).

    Bartlett's decomposition of the Wishart: a triangle of normals, with chis on its diagonal.
    """
    width = min(p, round(n_obs) - 1)
    triangle = np.zeros((count, p, width))
    rows, columns = np.tril_indices(p, -1, width)
    triangle[:, rows, columns] = random.standard_normal((count, len(rows)))
    diagonal = np.arange(width)
    triangle[:, diagonal, diagonal] = np.sqrt(
        random.chisquare(n_obs - 1 - diagonal, (count, width))
    )
    factor = triangle if root is None else root @ triangle
    return standardised(factor @ factor.mT)
