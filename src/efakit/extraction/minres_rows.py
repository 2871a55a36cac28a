"""Harman and Jones' row updating for f(A) = ‖R − I − AA′ + Diag(AA′)‖².

Each row of A is replaced by its exact least-squares value before the next is touched, so f
never rises. The products R·A are taken a block of rows at a time through BLAS and corrected for
the rows of the block already replaced, which gives the same iterates as one row at a time.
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
from efakit.extraction.descent import STEP

BLOCK = 16
# Below these, rank-one updates of the inverse would lose too many digits.
_LEAST_PIVOT = 1e-6
_LEAST_SHARE = 1e-3


@typed_kernel(STEP)
def sweep_rows(correlations: Floats, _: Floats, loadings: Floats, floor: float) -> float:
    """Replace every row once; return the fall in f."""
    gram = np.dot(loadings.T, loadings)
    inverse = np.empty(gram.shape)
    tracked = track_inverse(gram, inverse)
    fall = 0.0
    for start in range(0, len(loadings), BLOCK):
        band = correlations[start : start + BLOCK]
        rows = loadings[start : start + BLOCK]
        gain, tracked = update_block(
            rows, np.dot(band, loadings), band, start, gram, inverse, tracked, floor
        )
        fall += gain
    return fall


@typed_kernel(STEP)
def measure_residuals(correlations: Floats, _: Floats, loadings: Floats, floor: float) -> float:
    """Pull rows inside the bound; return f, summed from the residuals to keep its digits."""
    shrink_rows(loadings, floor)
    total = 0.0
    for start in range(0, len(loadings), 4 * BLOCK):
        stop = min(start + 4 * BLOCK, len(loadings))
        implied = np.dot(loadings[start:stop], loadings[:stop].T)
        for i in range(start, stop):
            observed, fitted = correlations[i], implied[i - start]
            for j in range(i):
                total += (observed[j] - fitted[j]) ** 2
    return 2.0 * total


@leaf_kernel
def shrink_rows(loadings: Floats, floor: float) -> None:
    """Rescale any row whose communality is past the bound."""
    for i in range(len(loadings)):
        communality = dot(loadings[i], loadings[i])
        if communality > 1.0 - floor:
            factor = np.sqrt((1.0 - floor) / communality)
            for j in range(loadings.shape[1]):
                loadings[i, j] *= factor


@inner_kernel
def track_inverse(gram: Floats, inverse: Floats) -> bool:
    """Invert `gram` into `inverse`; false if it is too ill-conditioned to update."""
    assign_matrix(inverse, gram)
    return invert(inverse) > _LEAST_PIVOT


@inner_kernel
def update_block(
    rows: Floats,
    products: Floats,
    band: Floats,
    offset: int,
    gram: Floats,
    inverse: Floats,
    tracked: bool,
    floor: float,
) -> tuple[float, bool]:
    """Replace a block of rows in turn, keeping `gram` = A′A and, while `tracked`, its inverse.

    `products` holds these rows of R·A, and `band[:, offset:]` starts with their correlations
    with each other. Returns the fall in f and whether the inverse is still tracked.
    """
    count, k = rows.shape
    changes, sums = np.empty((count, k)), np.empty((count, k))
    target, old, new = np.empty(k), np.empty(k), np.empty(k)
    removed, added = np.empty(k), np.empty(k)
    # f = constant − 2 tr A′(R − I)A + ‖A′A‖² − Σ‖a‖⁴. Each term's change is taken from
    # differences of rows, so that the fall keeps its digits as it nears zero.
    fall = 0.0
    for i in range(count):
        for j in range(k):
            old[j] = rows[i, j]
            target[j] = products[i, j] - old[j]
        share = _solve_free_row(inverse, old, target, removed, new) if tracked else 0.0
        tracked = share > _LEAST_SHARE
        if not (tracked and dot(new, new) <= 1.0 - floor):
            for j in range(k):  # with this row at zero, the others' A′A is left
                changes[i, j], sums[i, j] = -old[j], old[j]
            solve_bounded_row(changed_gram(gram, changes, sums, i + 1), old, target, floor, new)
        if tracked:
            _exchange_row(inverse, removed, share, new, added)

        squares = dot(old, old) + dot(new, new)
        for j in range(k):
            rows[i, j] = new[j]
            changes[i, j], sums[i, j] = new[j] - old[j], new[j] + old[j]
            fall += changes[i, j] * (4.0 * target[j] + squares * sums[i, j])
        for later in range(i + 1, count):
            correlation = band[i, offset + later]
            for j in range(k):
                products[later, j] += correlation * changes[i, j]

    cross = np.dot(changes.T, sums)
    for j in range(k):
        for m in range(k):
            growth = 0.5 * (cross[j, m] + cross[m, j])
            fall -= growth * (2.0 * gram[j, m] + growth)
            gram[j, m] += growth
    return fall, tracked


@leaf_kernel
def _solve_free_row(
    inverse: Floats, old: Floats, target: Floats, removed: Floats, new: Floats
) -> float:
    """The unbounded row, by Sherman and Morrison's formula; returns 1 − the old row's leverage."""
    for j in range(old.size):
        with_old = with_target = 0.0
        for m in range(old.size):
            with_old += inverse[j, m] * old[m]
            with_target += inverse[j, m] * target[m]
        removed[j], new[j] = with_old, with_target
    share = 1.0 - dot(old, removed)
    add_multiple(new, dot(removed, target) / share, removed)
    return share


@leaf_kernel
def _exchange_row(
    inverse: Floats, removed: Floats, share: float, new: Floats, added: Floats
) -> None:
    """Take the old row out of (A′A)⁻¹ and put the new one in: two rank-one updates."""
    multiply_vector(inverse, new, added)
    add_multiple(added, dot(removed, new) / share, removed)
    weight = 1.0 + dot(new, added)
    for j in range(new.size):
        out, into = removed[j] / share, added[j] / weight
        for m in range(new.size):
            inverse[j, m] += out * removed[m] - into * added[m]


@inner_kernel
def changed_gram(gram: Floats, changes: Floats, sums: Floats, count: int) -> Floats:
    """The lower triangle of `gram` + ½ Σ (c·s′ + s·c′), over the first `count` changes and sums."""
    changed = np.empty(gram.shape)
    for j in range(len(gram)):
        for m in range(j + 1):
            total = gram[j, m]
            for i in range(count):
                total += 0.5 * (changes[i, j] * sums[i, m] + sums[i, j] * changes[i, m])
            changed[j, m] = total
    return changed


@inner_kernel
def solve_bounded_row(gram: Floats, old: Floats, target: Floats, floor: float, new: Floats) -> None:
    """Minimise a′Ga − 2a′target under ‖a‖² ≤ 1 − floor, where G is `gram`.

    The solution is (G + μI)⁻¹target, with the multiplier μ from Newton's method on the secular
    equation 1/‖a‖ = 1/radius, which rises to its root from μ = 0. A slight pull towards the old
    row keeps a singular G solvable, and changes neither descent nor the fixed points.
    """
    k = old.size
    radius = np.sqrt(1.0 - floor)
    shifted, lower = np.empty((k, k)), np.empty((k, k))
    right, slope = np.empty(k), np.empty(k)
    pull = 1e-13
    for j in range(k):
        pull += 1e-13 * gram[j, j]
    for j in range(k):
        right[j] = target[j] + pull * old[j]
    multiplier = length = 0.0
    for _ in range(60):
        for j in range(k):
            for m in range(j + 1):
                shifted[j, m] = gram[j, m]
            shifted[j, j] += pull + multiplier
        if not cholesky(shifted, lower):
            assign(new, old)
            return
        solve_cholesky(lower, right, new)
        length = np.sqrt(dot(new, new))
        if length <= radius * (1.0 + 1e-12):
            break
        solve_cholesky(lower, new, slope)
        multiplier += (length / radius - 1.0) * length**2 / dot(new, slope)
    if length > radius:
        for j in range(k):
            new[j] *= radius / length
