"""Statistics that show whether items and respondents suit a factor analysis."""

from dataclasses import dataclass
from math import erfc, sqrt

import numpy as np
from scipy.special import chdtrc

from efakit.core.arrays import Bools, Floats, Ints
from efakit.core.linalg.dense import SINGULAR, log_determinant
from efakit.core.threads import spans

CLOSE_CORRELATION = 0.9
SMALL_EIGENVALUE = 0.02
# An item belongs to a near-dependency if its weight is at least this share of the largest.
_MEMBER_SHARE = 0.05
_BLOCK_ROWS = 256


@dataclass(frozen=True, kw_only=True)
class Mardia:
    """Mardia's tests of multivariate normality. Normal data have b₁ = 0 and b₂ = p(p + 2)."""

    skewness: float
    skewness_chi_square: float
    skewness_df: int
    skewness_p_value: float
    kurtosis: float
    kurtosis_z: float
    kurtosis_p_value: float


def describe(column: Floats) -> dict[str, float]:
    """The distribution of one item that varies. NaN marks a gap."""
    answers = column[~np.isnan(column)]
    counts = np.unique(answers, return_counts=True)[1]
    mean, deviation = answers.mean(), answers.std(ddof=1)
    scores = (answers - mean) / deviation
    return {
        "missing": 1 - len(answers) / len(column),
        "mean": mean,
        "sd": deviation,
        "skew": scores**2 @ scores / len(answers),
        "floor": counts[0] / len(answers),
        "ceiling": counts[-1] / len(answers),
        "categories": len(counts),
        "smallest_category": counts.min(),
    }


def sampling_adequacy(matrix: Floats) -> tuple[float, Floats]:
    """KMO, Σr² / (Σr² + Σq²) with q the partial correlations: overall and for each item.

    It is NaN for an item that correlates with no other.
    """
    precision = np.linalg.inv(matrix)
    partial_squares = precision**2 / np.outer(precision.diagonal(), precision.diagonal())
    off_diagonal = 1 - np.eye(len(matrix))
    plain, partial = ((s * off_diagonal).sum(axis=1) for s in (matrix**2, partial_squares))
    with np.errstate(invalid="ignore"):
        return float(plain.sum() / (plain + partial).sum()), plain / (plain + partial)


def sphericity(log_volume: float, p: int, n_obs: float) -> tuple[float, int, float]:
    """Bartlett's χ², df and p-value for R = I, from ln|R|."""
    chi_square, df = max(0.0, -(n_obs - 1 - (2 * p + 5) / 6) * log_volume), p * (p - 1) // 2
    return chi_square, df, float(chdtrc(df, chi_square))


def close_pairs(matrix: Floats) -> Ints:
    """The pairs of items that nearly repeat each other, closest first."""
    pairs = np.argwhere(np.triu(np.abs(matrix) >= CLOSE_CORRELATION, 1))
    return pairs[np.argsort(-np.abs(matrix[pairs[:, 0], pairs[:, 1]]), kind="stable")]


def dependent_sets(matrix: Floats) -> list[tuple[float, Bools]]:
    """Eigenvalues near zero, each with the items in its vector.

    Exact dependencies have no unique vectors, so they form one set, with eigenvalue 0.
    """
    values, vectors = np.linalg.eigh(matrix)
    exact = np.abs(values) < SINGULAR
    sets = [(0.0, np.linalg.norm(vectors[:, exact], axis=1) > 1e-4)] if exact.any() else []
    for index in np.flatnonzero(~exact & (np.abs(values) < SMALL_EIGENVALUE)):
        sizes = np.abs(vectors[:, index])
        sets.append((float(values[index]), sizes >= _MEMBER_SHARE * sizes.max()))
    return sets


def whitened(rows: Floats) -> Floats | None:
    """Complete rows with mean 0 and covariance I (divisor N − 1); None if that is singular."""
    centred = rows - rows[0]  # leaves a constant item exactly zero
    centred -= centred.mean(axis=0)
    covariances = centred.T @ centred / (len(rows) - 1)
    if log_determinant(covariances) is None:
        return None
    scores: Floats = centred @ np.linalg.inv(np.linalg.cholesky(covariances)).T
    return scores


def mahalanobis(scores: Floats) -> tuple[Floats, Floats]:
    """The squared distance of each whitened row from the centre, and its χ² p-value."""
    distances = (scores**2).sum(axis=1)
    return distances, chdtrc(scores.shape[1], distances)


def mardia(scores: Floats) -> Mardia:
    """Mardia's tests on whitened rows."""
    n, p = scores.shape
    skewness = _cubed_products(scores) / n**2
    kurtosis = float(np.mean((scores**2).sum(axis=1) ** 2))
    chi_square, df = n * skewness / 6, p * (p + 1) * (p + 2) // 6
    z = (kurtosis - p * (p + 2)) / sqrt(8 * p * (p + 2) / n)
    return Mardia(
        skewness=skewness,
        skewness_chi_square=chi_square,
        skewness_df=df,
        skewness_p_value=float(chdtrc(df, chi_square)),
        kurtosis=kurtosis,
        kurtosis_z=z,
        kurtosis_p_value=erfc(abs(z) / sqrt(2)),
    )


def _cubed_products(scores: Floats) -> float:
    """Σᵢⱼ (zᵢ′zⱼ)³, which is also the sum of the squared third moments: N²p work or Np³."""
    n, p = scores.shape
    if n > p * p:
        return float(sum((((scores.T * column) @ scores) ** 2).sum() for column in scores.T))
    blocks = (scores[rows] @ scores.T for rows in spans(n, _BLOCK_ROWS))
    return max(0.0, float(sum(np.vdot(block * block, block) for block in blocks)))


def straight_lining(values: Floats) -> Bools:
    """The rows with one answer throughout, given to at least three items and half of them all."""
    enough = (~np.isnan(values)).sum(axis=1) >= max(3, values.shape[1] / 2)
    chosen: Bools = enough & (np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1))
    return chosen
