"""Row updating for maximum likelihood.

The likelihood factors into that of the other items and that of item i given them. Only the
second part depends on row i, and it is a regression of item i on the others' factor scores. So
each row and its uniqueness have an exact maximiser, and the discrepancy never rises.

The state holds Λ with ψ as a last column. With W = Ψ⁻¹Λ, the *precision* is M = I + Λ′W and the
*spread* is H = W′RW. The objective is ln|Σ| + tr(RΣ⁻¹). The *cache* holds the latest W above RW,
so that a sweep and its measure need one product with R between them.
"""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.jit import inner_kernel, leaf_kernel, typed_kernel
from efakit.core.linalg.small import (
    add_multiple,
    assign,
    assign_matrix,
    cholesky,
    dot,
    invert,
    multiply_vector,
    solve_cholesky,
)
from efakit.extraction.descent import STEP, cached_product
from efakit.extraction.minres_rows import BLOCK, changed_gram, track_inverse

_LEAST_SHARE = 1e-4
# H grows as 1/ψ², and below this ψ updates of its inverse would lose too many digits.
_LEAST_TRACKED = 0.004


@typed_kernel(STEP)
def measure_likelihood(correlations: Floats, cache: Floats, state: Floats, floor: float) -> float:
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
    structure = np.dot(cached_product(correlations, cache, weights), precision)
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
def sweep_likelihood(correlations: Floats, cache: Floats, state: Floats, floor: float) -> float:
    """Replace every row once, then rescale the factors. The fall is left to be measured."""
    weights, precision = _weigh(state)[1:]
    products = cached_product(correlations, cache, weights)
    spread = np.dot(weights.T, products)
    p, k = weights.shape
    inverse = np.empty((k, k))
    tracked = track_inverse(spread, inverse)
    for i in range(p):
        tracked &= state[i, k] > _LEAST_TRACKED
    target, slopes, row = np.empty(k), np.empty(k), np.empty(k)
    scratch, growth = np.empty((3, k)), np.empty((p, k))
    for start in range(0, p, BLOCK):
        band = correlations[start : start + BLOCK]
        # A row changes H by ½(Δw·s′ + s·Δw′), where s sums its two weights and twice its target.
        changes, sums = np.empty((len(band), k)), np.empty((len(band), k))
        for i in range(start, start + len(band)):
            weight, change, total = weights[i], changes[i - start], sums[i - start]
            for j in range(k):
                target[j] = products[i, j] - weight[j]
            for earlier in range(i - start):
                add_multiple(target, band[earlier, i], changes[earlier])
            tracked = _count_row(
                -1.0, state[i], weight, target, precision, inverse, tracked, scratch
            )
            uniqueness = 0.0
            if tracked:
                multiply_vector(inverse, target, slopes)
                multiply_vector(precision, slopes, row)
                uniqueness = 1.0 - dot(slopes, target) - dot(slopes, row)
            if uniqueness < max(floor, _LEAST_TRACKED):
                for j in range(k):  # with this row at zero, the others' H is left
                    change[j], total[j] = -weight[j], weight[j] + 2.0 * target[j]
                others = changed_gram(spread, changes, sums, i - start + 1)
                uniqueness = _solve_bounded(precision, others, target, floor, row)
            if uniqueness > 0.0:
                assign(state[i, :k], row)
                state[i, k] = uniqueness
                tracked &= uniqueness > _LEAST_TRACKED
            for j in range(k):
                change[j] = state[i, j] / state[i, k] - weight[j]
                total[j] = 2.0 * (weight[j] + target[j]) + change[j]
                weight[j] += change[j]
            tracked = _count_row(
                1.0, state[i], weight, target, precision, inverse, tracked, scratch
            )
        cross = np.dot(changes.T, sums)
        for j in range(k):
            for m in range(k):
                spread[j, m] += 0.5 * (cross[j, m] + cross[m, j])
        np.dot(band.T, changes, growth)
        add_multiple(products.reshape(p * k), 1.0, growth.reshape(p * k))
    _rescale_factors(state, products, precision, spread)
    assign_matrix(cache[:p], _weigh(state)[1])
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
    inverse: Floats,
    tracked: bool,
    scratch: Floats,
) -> bool:
    """Add (+1) or remove (−1) one item's part of M and H⁻¹; false once H⁻¹ is unreliable."""
    k = weight.size
    partner, left, right = scratch[0], scratch[1], scratch[2]
    for j in range(k):
        partner[j] = sign * (target[j] + 0.5 * weight[j])
    for j in range(k):
        own = sign * weight[j]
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
        on_left = (c * left[j] - b * right[j]) / share
        on_right = (a * right[j] - b * left[j]) / share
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
def _rescale_factors(state: Floats, products: Floats, precision: Floats, spread: Floats) -> None:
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
                loading = product = 0.0
                for m in range(j, k):
                    loading += state[i, m] * root[m, j]
                    product += products[i, m] * root[m, j]
                state[i, j], products[i, j] = loading, product
