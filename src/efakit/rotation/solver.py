"""One quasi-Newton solver for orthogonal and oblique rotation.

Matrices here have one row per factor: the pattern is `transform @ unrotated`. Each step
multiplies the transform by about I + E and takes the gradient with respect to E at zero, which
makes the search independent of how the unrotated loadings happen to be scaled. The geometries
differ only in how a step returns to an admissible transform, and in the gradient's projection.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.jit import inner_kernel, leaf_kernel, typed_kernel
from efakit.core.linalg.small import (
    add_multiple,
    assign,
    assign_matrix,
    dot,
    invert,
    multiply,
    multiply_transposed,
)

# Arguments: the pattern, the gradient to fill, numeric options, a target. Returns the value.
CriterionFunction: TypeAlias = Callable[[Floats, Floats, Floats, Floats], float]
CRITERION = "f8(f8[:,::1], f8[:,::1], f8[::1], f8[:,::1])"

CONVERGED, STOPPED, COLLAPSED = 0, 1, 2
_MEMORY = 5
_MOST_STEPS = 5000
_LONGEST_STEP = 0.5
# A factor this predictable from the others (its variance inflation) has merged with them.
_COLLAPSE = 1e4


@typed_kernel(
    f"void(FunctionType({CRITERION}), f8[::1], f8[:,::1], b1, f8[:,:,::1], f8[:,:,::1], f8,"
    " f8[::1], i8[::1])"
)
def minimise(
    criterion: CriterionFunction,
    options: Floats,
    target: Floats,
    oblique: bool,
    loadings: Floats,
    transforms: Floats,
    tolerance: float,
    values: Floats,
    outcomes: Ints,
) -> None:
    """Run L-BFGS from each of `transforms`, in place, until its step is below `tolerance`.

    `loadings` holds one unrotated matrix for all starts, or one for each.
    """
    k, p = loadings.shape[1:]
    size = k * k
    pattern, slope = np.empty((k, p)), np.empty((k, p))
    trial, phi, work = np.empty((k, k)), np.empty((k, k)), np.empty((k, k))
    gradient, last_gradient = np.empty(size), np.empty(size)
    step, metric = np.empty(size), np.empty(size)
    steps, changes = np.empty((_MEMORY, size)), np.empty((_MEMORY, size))
    curvatures, weights = np.empty(_MEMORY), np.empty(_MEMORY)
    for run in range(len(transforms)):
        unrotated, transform = loadings[run % len(loadings)], transforms[run]
        for i in range(size):
            step[i] = last_gradient[i] = 0.0
        value, descent, length, stored, outcome = np.inf, 0.0, 0.0, 0, STOPPED
        for count in range(_MOST_STEPS):
            inflation = _advance(transform, step, oblique, trial, phi, work)
            multiply(trial, unrotated, pattern)
            reached = criterion(pattern, slope, options, target)
            # The slack lets steps through whose gain is lost in rounding.
            if count and not (
                inflation > 0 and reached <= value + 1e-4 * descent + 1e-13 * abs(value)
            ):
                descent *= 0.3
                if _scale(step, 0.3) < 1e-3 * tolerance:
                    outcome = CONVERGED if length < 1e-4 else STOPPED
                    break
                continue
            value = reached
            if not np.isfinite(value):  # the criterion is undefined at this start
                break
            assign_matrix(transform, trial)
            if inflation > _COLLAPSE:
                outcome = COLLAPSED
                break

            multiply_transposed(slope, pattern, work)
            _project(work, phi, pattern, oblique, gradient, metric)
            for i in range(size):
                last_gradient[i] = gradient[i] - last_gradient[i]
            curvature = dot(step, last_gradient)
            if curvature > 0.0:
                slot = stored % _MEMORY
                assign(steps[slot], step)
                assign(changes[slot], last_gradient)
                curvatures[slot] = curvature
                stored += 1
            else:
                stored = 0
            assign(last_gradient, gradient)
            _direction(gradient, metric, steps, changes, curvatures, stored, weights, step)
            length = _scale(step, 1.0)
            if not length > tolerance:
                outcome = CONVERGED
                break
            if length > _LONGEST_STEP or not stored:
                _scale(step, _LONGEST_STEP / length)
            descent = dot(step, gradient)
        values[run], outcomes[run] = value, outcome


@inner_kernel
def _advance(
    transform: Floats, step: Floats, oblique: bool, trial: Floats, phi: Floats, work: Floats
) -> float:
    """Fill `trial` with the admissible transform one step on, and `phi` if oblique.

    Returns the largest variance inflation among the factors, or 0 if the transform is singular.
    """
    k = len(transform)
    for j in range(k):
        for m in range(k):
            work[j, m] = step[j * k + m] * (1.0 if oblique else -0.5)
        work[j, j] = 1.0
    if not oblique:
        # The Cayley transform 2(I − E/2)⁻¹ − I of a skew E is orthogonal.
        invert(work)
        for j in range(k):
            for m in range(k):
                work[j, m] *= 2.0
            work[j, j] -= 1.0
    multiply(work, transform, trial)
    if not oblique:
        return 1.0

    multiply_transposed(trial, trial, phi)
    if not invert(phi) > 0.0:
        return 0.0
    spread = work[0]
    for j in range(k):
        spread[j] = np.sqrt(phi[j, j])
    inflation = 0.0
    for j in range(k):
        for m in range(k):
            trial[j, m] *= spread[j]
            phi[j, m] /= spread[j] * spread[m]
        inflation = max(inflation, dot(trial[j], trial[j]))
    return inflation


@leaf_kernel
def _project(
    moments: Floats, phi: Floats, pattern: Floats, oblique: bool, gradient: Floats, metric: Floats
) -> None:
    """The gradient in E from `moments` = slope @ pattern.T, and a diagonal guess at 1/curvature."""
    k = len(moments)
    for m in range(k):
        metric[m] = 1.0 / (dot(pattern[m], pattern[m]) + 1e-12)
    for j in range(k):
        for m in range(k):
            if oblique:
                gradient[j * k + m] = moments[j, m] - moments[m, m] * phi[j, m]
                metric[j * k + m] = metric[m]
            else:
                gradient[j * k + m] = 0.5 * (moments[j, m] - moments[m, j])
                metric[j * k + m] = 1.0
        gradient[j * k + j] = 0.0


@leaf_kernel
def _direction(
    gradient: Floats,
    metric: Floats,
    steps: Floats,
    changes: Floats,
    curvatures: Floats,
    stored: int,
    weights: Floats,
    step: Floats,
) -> None:
    """The L-BFGS two-loop recursion, over the newest of the `stored` pairs."""
    for i in range(step.size):
        step[i] = -gradient[i]
    oldest = max(0, stored - _MEMORY)
    for age in range(stored - 1, oldest - 1, -1):
        slot = age % _MEMORY
        weights[slot] = dot(steps[slot], step) / curvatures[slot]
        add_multiple(step, -weights[slot], changes[slot])
    factor = 1.0
    if stored:
        newest, norm = (stored - 1) % _MEMORY, 0.0
        for i in range(step.size):
            norm += metric[i] * changes[newest, i] ** 2
        factor = curvatures[newest] / norm
    for i in range(step.size):
        step[i] *= factor * metric[i]
    for age in range(oldest, stored):
        slot = age % _MEMORY
        add_multiple(step, weights[slot] - dot(changes[slot], step) / curvatures[slot], steps[slot])


@leaf_kernel
def _scale(vector: Floats, factor: float) -> float:
    """Multiply in place; return the largest absolute entry."""
    largest = 0.0
    for i in range(vector.size):
        vector[i] *= factor
        largest = max(largest, abs(vector[i]))
    return largest
