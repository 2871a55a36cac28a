"""The maximum-likelihood mean and covariance of normal data with gaps, by the EM algorithm."""

import numpy as np

from efakit.core.arrays import Bools, Floats, contiguous
from efakit.core.errors import DataError
from efakit.core.linalg.dense import generalised_inverse, log_determinant
from efakit.moments.incomplete import IncompleteRows, with_constant
from efakit.moments.rows import AnswerRows
from efakit.moments.sampling import Sampling

_TOLERANCE, _ROUGH = 1e-8, 3e-4
_MOST_STEPS = 2000


def em_moments(
    values: Floats, weights: Floats | None = None, near: Floats | None = None
) -> tuple[Floats, Floats, bool]:
    """Means, covariances with divisor N, and whether EM converged. NaN marks a gap.

    The data say nothing of two items that were never answered together: refuse those first. A
    replicate starts `near` the sample's correlations, and needs fewer digits.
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
    means, covariances, converged = _iterate(scores / scales, gaps, shares, near)
    return centres + scales * means, covariances * np.outer(scales, scales), converged


def _iterate(
    scores: Floats, gaps: Bools, shares: Floats, near: Floats | None
) -> tuple[Floats, Floats, bool]:
    order = np.lexsort(np.packbits(gaps, axis=1).T)  # neighbours with one pattern share an inverse
    scores, shares = np.where(gaps, np.nan, scores)[order], shares[order]
    means, log_volume = np.zeros(scores.shape[1]), 0.0
    covariances, tolerance = (np.eye(len(means)), _TOLERANCE) if near is None else (near, _ROUGH)
    for _ in range(_MOST_STEPS):
        precision = np.linalg.inv(with_constant(covariances))
        products = IncompleteRows(scores, shares, means, precision).expected_products
        shift = products[0, 1:]
        updated = (products[1:, 1:] + products[1:, 1:].T) / 2 - np.outer(shift, shift)
        new_log_volume = log_determinant(updated)
        if new_log_volume is None:
            raise _singular()
        change = max(np.abs(updated - covariances).max(), np.abs(shift).max())
        # On the way to a singular matrix the entries settle while the determinant keeps falling.
        settled = change < tolerance and abs(new_log_volume - log_volume) < 1e3 * tolerance
        means, covariances, log_volume = means + shift, updated, new_log_volume
        if settled:
            return means, covariances, True
    return means, covariances, False


def _singular() -> DataError:
    return DataError(
        "The full-information (FIML) covariance matrix is singular: an item is constant, a copy or "
        "a total of others, or too few rows answer the items together. Leave out such items, or "
        "use missing='pairwise'."
    )


def em_sampling(rows: AnswerRows, means: Floats, deviations: Floats, matrix: Floats) -> Sampling:
    """How EM's means in standard deviations, its log deviations and its correlations vary."""
    p, precision = len(matrix), np.linalg.inv(with_constant(matrix))
    at = IncompleteRows((rows.values - means) / deviations, rows.shares, np.zeros(p), precision)
    cells = 2 * generalised_inverse(at.curvature(True)[1:, 1:])
    first, second = np.triu_indices(p)
    is_pair, covariances = first != second, cells[:, p:]
    logs, (first, second) = covariances[:, ~is_pair] / 2, (first[is_pair], second[is_pair])
    pairs = covariances[:, is_pair] - matrix[first, second] * (logs[:, first] + logs[:, second])
    scores = rows.sampling(
        lambda span: (at.scores(span)[:, 1:] * rows.leverages[span, None]).astype(np.float32), 0
    )
    effects = np.hstack([cells[:, :p], logs, pairs])
    return scores.mapped(effects.astype(np.float32).__rmatmul__)
