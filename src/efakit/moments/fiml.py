"""The maximum-likelihood mean and covariance of normal data with gaps, by the EM algorithm.

With K the precision matrix and d a row's deviations from the mean, the gaps m given the answers o
have mean −K_mm⁻¹ K_mo d_o and covariance K_mm⁻¹. So only a matrix the size of the gaps is
inverted, once for each pattern of gaps.
"""

import numpy as np

from efakit.core.arrays import Bools, Floats, Ints, contiguous
from efakit.core.errors import DataError
from efakit.core.jit import kernel
from efakit.core.linalg.dense import log_determinant
from efakit.core.linalg.small import invert

_TOLERANCE = 1e-8
_MOST_STEPS = 2000


def em_moments(values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats, bool]:
    """Means, covariances with divisor N, and whether EM converged. NaN marks a gap.

    The data say nothing of two items that were never answered together: refuse those first.
    """
    weights = np.ones(len(values)) if weights is None else contiguous(weights)
    informative = (weights > 0) & ~np.isnan(values).all(axis=1)
    values, weights = values[informative], weights[informative]
    gaps = np.isnan(values)
    if gaps.all(axis=0).any() or (np.nanmin(values, axis=0) == np.nanmax(values, axis=0)).any():
        raise _singular()
    shares = weights / weights.sum()
    # Standard scores let one tolerance serve items on any scale.
    answered = shares @ ~gaps
    centres = shares @ np.where(gaps, 0.0, values) / answered
    scores = np.where(gaps, 0.0, values - centres)
    scales = np.sqrt(shares @ scores**2 / answered)
    means, covariances, converged = _iterate(scores / scales, gaps, shares)
    return centres + scales * means, covariances * np.outer(scales, scales), converged


def _iterate(scores: Floats, gaps: Bools, shares: Floats) -> tuple[Floats, Floats, bool]:
    order = np.lexsort(np.packbits(gaps, axis=1).T)
    scores = contiguous(scores[order])
    gaps = np.ascontiguousarray(gaps[order])
    shares = shares[order]
    bounds = np.flatnonzero(np.r_[True, (gaps[1:] != gaps[:-1]).any(axis=1), True])
    present, roots = (~gaps).astype(float), np.sqrt(shares)[:, None]
    means, covariances, log_volume = np.zeros(scores.shape[1]), np.eye(scores.shape[1]), 0.0
    for _ in range(_MOST_STEPS):
        precision = contiguous(np.linalg.inv(covariances))
        deviations = (scores - means) * present
        uncertainty = _fill_gaps(
            deviations, deviations @ precision, precision, gaps, bounds, shares
        )
        shift = shares @ deviations
        deviations *= roots
        updated = deviations.T @ deviations + uncertainty - np.outer(shift, shift)
        new_log_volume = log_determinant(updated)
        if new_log_volume is None:
            raise _singular()
        change = max(np.abs(updated - covariances).max(), np.abs(shift).max())
        # On the way to a singular matrix the entries settle while the determinant keeps falling.
        settled = change < _TOLERANCE and abs(new_log_volume - log_volume) < 1e-5
        means, covariances, log_volume = means + shift, updated, new_log_volume
        if settled:
            return means, covariances, True
    return means, covariances, False


@kernel
def _fill_gaps(
    deviations: Floats, pulls: Floats, precision: Floats, gaps: Bools, bounds: Ints, shares: Floats
) -> Floats:
    """Put each gap's expectation into `deviations`; return the mean conditional covariance.

    `pulls` holds K_·o d_o for each row, and rows between two `bounds` share a pattern.
    """
    p = len(precision)
    uncertainty, memory = np.zeros((p, p)), np.empty(p * p)
    absent = np.zeros(p, np.int64)
    for pattern in range(len(bounds) - 1):
        size = 0
        for item in range(p):
            if gaps[bounds[pattern], item]:
                absent[size] = item
                size += 1
        block = memory[: size * size].reshape(size, size)
        for a in range(size):
            for b in range(size):
                block[a, b] = precision[absent[a], absent[b]]
        invert(block)
        share = 0.0
        for row in range(bounds[pattern], bounds[pattern + 1]):
            share += shares[row]
            for a in range(size):
                expected = 0.0
                for b in range(size):
                    expected -= block[a, b] * pulls[row, absent[b]]
                deviations[row, absent[a]] = expected
        for a in range(size):
            for b in range(size):
                uncertainty[absent[a], absent[b]] += share * (block[a, b] + block[b, a]) / 2
    return uncertainty


def _singular() -> DataError:
    return DataError(
        "The full-information (FIML) covariance matrix is singular: an item is constant, a copy or "
        "a total of others, or too few rows answer the items together. Leave out such items, or "
        "use missing='pairwise'."
    )
