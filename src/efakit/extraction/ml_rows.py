"""Row updating for maximum likelihood.

The likelihood factors into that of the other items and that of item i given them. Only the
second part depends on row i, and it is a regression of item i on the others' factor scores. So
each row and its uniqueness have an exact maximiser, and the discrepancy never rises.

The state holds Λ with ψ as a last column. With W = Ψ⁻¹Λ, the *precision* is M = I + Λ′W and the
*spread* is H = W′RW. The objective is ln|Σ| + tr(RΣ⁻¹).
"""

import numpy as np

from efakit.arrays import Floats
from efakit.extraction.descent import STEP
from efakit.extraction.minres_rows import BLOCK, track_inverse
from efakit.jit import inner_kernel, leaf_kernel, typed_kernel
from efakit.linalg.small import assign, cholesky, dot, invert, multiply_vector, solve_cholesky

_LEAST_SHARE = 1e-4


@typed_kernel(STEP)
def measure_likelihood(correlations: Floats, _: Floats, state: Floats, floor: float) -> float:
    """Raise uniquenesses to the floor; return the objective.

    tr(RΣ⁻¹) is taken as the mean of x′Σ⁻¹x = ‖f‖² + Σ(xᵢ − λᵢ′f)²/ψᵢ over the factor scores f.
    Unlike Σ1/ψ − tr(M⁻¹H), that keeps its digits when some ψ is tiny.
    """
    p, k = len(state), state.shape[1] - 1
    for i in range(p):
        state[i, k] = max(state[i, k], floor)
    loadings, weights, precision = _weigh(state)
    lower = np.empty((k, k))
    if not cholesky(precision, lower):
        return np.inf
    invert(precision)
    scoring = np.dot(weights, precision)
    structure = np.dot(correlations, scoring)
    covariances = np.dot(scoring.T, structure)
    explained = np.dot(loadings, covariances)
    value = 0.0
    for j in range(k):
        value += 2.0 * np.log(lower[j, j]) + covariances[j, j]
    for i in range(p):
        residual = 1.0 - 2.0 * dot(loadings[i], structure[i]) + dot(loadings[i], explained[i])
        value += np.log(state[i, k]) + residual / state[i, k]
    return value


@typed_kernel(STEP)
def sweep_likelihood(correlations: Floats, _: Floats, state: Floats, floor: float) -> float:
    """Replace every row once, then rescale the factors. The fall is left to be measured."""
    weights, precision = _weigh(state)[1:]
    spread = np.dot(weights.T, np.dot(correlations, weights))
    p, k = weights.shape
    inverse = np.empty((k, k))
    tracked = track_inverse(spread, inverse)
    target, slopes, row = np.empty(k), np.empty(k), np.empty(k)
    scratch = np.empty((3, k))
    for start in range(0, p, BLOCK):
        products = np.dot(correlations[start : start + BLOCK], weights)
        for i in range(start, start + len(products)):
            weight = weights[i]
            for j in range(k):
                target[j] = products[i - start, j] - weight[j]
            tracked = _count_row(
                -1.0, state[i], weight, target, precision, spread, inverse, tracked, scratch
            )
            uniqueness = 0.0
            if tracked:
                multiply_vector(inverse, target, slopes)
                multiply_vector(precision, slopes, row)
                uniqueness = 1.0 - dot(slopes, target) - dot(slopes, row)
            if uniqueness < floor:
                uniqueness = _solve_bounded(precision, spread, target, floor, row)
            if uniqueness > 0.0:
                assign(state[i, :k], row)
                state[i, k] = uniqueness
            for j in range(k):
                row[j] = state[i, j] / state[i, k] - weight[j]
                weight[j] += row[j]
            for later in range(i + 1, start + len(products)):
                for j in range(k):
                    products[later - start, j] += correlations[i, later] * row[j]
            tracked = _count_row(
                1.0, state[i], weight, target, precision, spread, inverse, tracked, scratch
            )
    _rescale_factors(state, precision, spread)
    return np.nan


@inner_kernel
def _weigh(state: Floats) -> tuple[Floats, Floats, Floats]:
    """Λ, W and M."""
    p, k = len(state), state.shape[1] - 1
    loadings, weights = np.empty((p, k)), np.empty((p, k))
    for i in range(p):
        for j in range(k):
            loadings[i, j], weights[i, j] = state[i, j], state[i, j] / state[i, k]
    precision = np.dot(loadings.T, weights)
    for j in range(k):
        precision[j, j] += 1.0
    return loadings, weights, precision


@leaf_kernel
def _count_row(
    sign: float,
    row: Floats,
    weight: Floats,
    target: Floats,
    precision: Floats,
    spread: Floats,
    inverse: Floats,
    tracked: bool,
    scratch: Floats,
) -> bool:
    """Add (+1) or remove (−1) one item's part of M, H and H⁻¹; false once H⁻¹ is unreliable."""
    k = weight.size
    partner, left, right = scratch[0], scratch[1], scratch[2]
    for j in range(k):
        partner[j] = sign * (target[j] + 0.5 * weight[j])
    for j in range(k):
        own, other = weight[j], partner[j]
        for m in range(k):
            spread[j, m] += own * partner[m] + other * weight[m]
        own *= sign
        for m in range(k):
            precision[j, m] += own * row[m]
    if not tracked:
        return False
    # Woodbury's formula for H + w·t′ + t·w′.
    multiply_vector(inverse, weight, left)
    multiply_vector(inverse, partner, right)
    a, b, c = dot(weight, left), 1.0 + dot(weight, right), dot(partner, right)
    share = b * b - a * c
    if not share > _LEAST_SHARE:
        return False
    for j in range(k):
        on_left, on_right = (
            (c * left[j] - b * right[j]) / share,
            (a * right[j] - b * left[j]) / share,
        )
        for m in range(k):
            inverse[j, m] += on_left * left[m] + on_right * right[m]
    return True


@inner_kernel
def _solve_bounded(
    precision: Floats, spread: Floats, target: Floats, floor: float, row: Floats
) -> float:
    """Fill `row` with the best loadings under ψ ≥ floor and return ψ, or 0 if H is singular.

    The row is M·u with u = (H + μM)⁻¹c. On the bound, μ is the root of the convex, falling
    function (1 − μ)·floor + u′Mu + c′u − 1, which Newton's method reaches from the left.
    """
    k = row.size
    shifted, lower = np.empty((k, k)), np.empty((k, k))
    slopes, change = np.empty(k), np.empty(k)
    multiplier = 0.0
    for _ in range(60):
        for j in range(k):
            for m in range(j + 1):
                shifted[j, m] = spread[j, m] + (multiplier + 1e-13) * precision[j, m]
        if not cholesky(shifted, lower):
            return 0.0
        solve_cholesky(lower, target, slopes)
        multiply_vector(precision, slopes, row)
        common = dot(slopes, row)
        excess = (1.0 - multiplier) * floor + common + dot(slopes, target) - 1.0
        if excess < 1e-13:
            return floor - excess if multiplier == 0.0 and excess < 0.0 else floor
        solve_cholesky(lower, row, change)
        multiplier += excess / (floor + common + 2.0 * dot(row, change))
    return floor


@inner_kernel
def _rescale_factors(state: Floats, precision: Floats, spread: Floats) -> None:
    """Give the factors their best covariance, (M − I)⁻¹(H − M + I)(M − I)⁻¹, and absorb it in Λ.

    Row updates alone correct the factors' common scale very slowly.
    """
    k = len(precision)
    inverse, excess, root = np.empty((k, k)), np.empty((k, k)), np.empty((k, k))
    for j in range(k):
        for m in range(k):
            inverse[j, m] = precision[j, m] - (j == m)
            excess[j, m] = spread[j, m] - inverse[j, m]
    if invert(inverse) > 1e-3 and cholesky(np.dot(inverse, np.dot(excess, inverse)), root):
        for i in range(len(state)):
            for j in range(k):
                total = 0.0
                for m in range(j, k):
                    total += state[i, m] * root[m, j]
                state[i, j] = total
