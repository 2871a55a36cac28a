"""The default number of factors.

Parallel analysis of components misses factors that correlate, and that of factors keeps trivial
ones. Between the two, the largest solution wins whose factors are all defined and distinct, and
whose items each belong to one of them. A split that minor factors cause leaves cross-loadings.
"""

import numpy as np

from efakit.core.errors import ModelError
from efakit.core.threads import serial_blas
from efakit.estimators.exploratory import extract_factors, rotate_factors
from efakit.inference.retention.parallel import ParallelAnalysis
from efakit.model.factors import SALIENT
from efakit.moments.sample import SampleMoments
from efakit.options import Options

FEWEST_ITEMS = 3
HIGHEST_CORRELATION = 0.8
_STARTS = 5


@serial_blas
def default_count(estimate: SampleMoments, parallel: ParallelAnalysis, seed: int) -> int:
    least = parallel.n_components
    most = min(parallel.n_common_factors or 0, estimate.n_items // FEWEST_ITEMS)
    counts = range(most, least, -1) if least else ()
    return next((k for k in counts if _is_clear(estimate, k, seed)), least)


def _is_clear(estimate: SampleMoments, k: int, seed: int) -> bool:
    recipe = Options(n_factors=k, seed=seed, starts=_STARTS)
    try:
        rotated = rotate_factors(extract_factors(estimate, recipe), recipe)
    except ModelError:
        return False
    sizes = np.abs(rotated.loadings)
    defined = np.bincount(sizes.argmax(axis=1)[sizes.max(axis=1) >= SALIENT], minlength=k)
    is_distinct = np.abs(np.triu(rotated.phi, 1)).max() < HIGHEST_CORRELATION
    is_simple = (sizes.max(axis=1) ** 2).sum() >= least_main_share(k) * (sizes**2).sum()
    return bool(defined.min() >= FEWEST_ITEMS and is_distinct and is_simple)


def least_main_share(k: int) -> float:
    """Of the squared loadings. Any second dimension can be turned to look like two clusters."""
    return 0.97 if k == 2 else 0.9
