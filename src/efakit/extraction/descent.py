"""The accelerated descent that every sweeping method shares.

A method supplies two kernels. Its *sweep* improves a state in place and never raises the
objective. Its *measure* moves a state inside the bound and returns the objective. The driver
extrapolates between sweeps and keeps a proposal only when the objective falls, so descent
stays guaranteed.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from efakit.core.arrays import Bools, Floats
from efakit.core.jit import inner_kernel, typed_kernel
from efakit.core.linalg.small import (
    add_multiple,
    assign,
    assign_matrix,
    cholesky,
    dot,
    solve_cholesky,
)

# Arguments: the problem's matrix, the method's own working array, the state, the least uniqueness.
Step: TypeAlias = Callable[[Floats, Floats, Floats, float], float]
_ARGUMENTS = "f8[:,::1], f8[:,::1], f8[:,::1], f8"
STEP = f"f8({_ARGUMENTS})"

_MEMORY = 8
# Plain sweeps that shrink the step this fast are not worth extrapolating.
_FAST_RATE = 0.15


@typed_kernel(
    f"Tuple((i8, b1))(FunctionType({STEP}), FunctionType({STEP}), {_ARGUMENTS}, f8, f8[::1])"
)
def descend(
    sweep: Step,
    measure: Step,
    matrix: Floats,
    extra: Floats,
    state: Floats,
    floor: float,
    tolerance: float,
    history: Floats,
) -> tuple[int, bool]:
    """Sweep until no entry of `state` moves by `tolerance`, or `history` is full.

    `sweep` returns by how much it lowered the objective, or NaN if it does not know. Returns the
    number of sweeps made and whether they converged.
    """
    proposal = np.empty(state.shape)
    point, proposed = state.reshape(state.size), proposal.reshape(state.size)
    size = point.size
    step, last_step, last_point = np.empty(size), np.empty(size), np.empty(size)
    point_changes, step_changes = np.empty((_MEMORY, size)), np.empty((_MEMORY, size))
    overlaps = np.empty((_MEMORY, _MEMORY))
    value = measure(matrix, extra, state, floor)
    last_move, stretch = np.inf, 1.0
    for count in range(history.size):
        assign(step, point)
        fall = sweep(matrix, extra, state, floor)
        value = measure(matrix, extra, state, floor) if np.isnan(fall) else value - fall
        move = 0.0
        for i in range(size):
            step[i] = point[i] - step[i]
            move = max(move, abs(step[i]))
        history[count] = value
        # While steps shrink fast, the size of the next one is known without taking it.
        ahead = move * move / last_move if count > 2 and move < _FAST_RATE * last_move else move
        if ahead < tolerance:
            return count + 1, True

        used, slot = min(count, _MEMORY), (count - 1) % _MEMORY
        if used:
            for i in range(size):
                point_changes[slot, i] = point[i] - last_point[i]
                step_changes[slot, i] = step[i] - last_step[i]
            for m in range(used):
                overlaps[slot, m] = overlaps[m, slot] = dot(step_changes[slot], step_changes[m])
        assign(last_point, point)
        assign(last_step, step)
        slow, last_move = move > _FAST_RATE * last_move, move
        if count < 2 or not slow:
            continue

        assign(proposed, point)
        _mix(proposed, step, point_changes, step_changes, overlaps, used)
        reached = measure(matrix, extra, proposal, floor)
        # Close to the minimum, a good proposal's gain is lost in the objective's last digits.
        if value < reached <= value + 3e-14 * abs(value):
            reached = value
        if not reached <= value:
            # Mixing heads for any stationary point. Near a saddle, keep going downhill instead.
            assign(proposed, point)
            add_multiple(proposed, stretch, point_changes[slot])
            reached = measure(matrix, extra, proposal, floor)
            stretch = min(stretch * 1.5, 4.0) if reached <= value else max(stretch * 0.5, 0.5)
        if reached <= value:
            assign(point, proposed)
            history[count] = value = reached
    return history.size, False


@typed_kernel(
    f"void(FunctionType({STEP}), FunctionType({STEP}), f8[:,:,::1], f8[:,:,::1], f8, f8, f8[::1], "
    "b1[::1])"
)
def descend_stack(
    sweep: Step,
    measure: Step,
    matrices: Floats,
    states: Floats,
    floor: float,
    tolerance: float,
    history: Floats,
    converged: Bools,
) -> None:
    for run in range(len(states)):
        matrix = matrices[run]
        converged[run] = descend(
            sweep, measure, matrix, matrix, states[run], floor, tolerance, history
        )[1]


@inner_kernel
def cached_product(matrix: Floats, cache: Floats, factor: Floats) -> Floats:
    """`matrix`′·`factor`, as a view of `cache`, which holds the last factor above its product.

    A sweep that keeps both up to date saves the next step from multiplying again.
    """
    p, k = factor.shape
    is_stale = False
    for i in range(p):
        for j in range(k):
            is_stale |= cache[i, j] != factor[i, j]
    if is_stale:
        assign_matrix(cache[:p], factor)
        np.dot(matrix.T, factor, cache[p:])
    return cache[p:]


@inner_kernel
def _mix(
    point: Floats,
    step: Floats,
    point_changes: Floats,
    step_changes: Floats,
    overlaps: Floats,
    used: int,
) -> None:
    """Anderson mixing: move `point` to where the recent sweeps predict the smallest step."""
    normal, lower = np.empty((used, used)), np.empty((used, used))
    right, weights = np.empty(used), np.empty(used)
    for m in range(used):
        right[m] = dot(step_changes[m], step)
        for n in range(used):
            normal[m, n] = overlaps[m, n]
        normal[m, m] *= 1.0 + 1e-10
    if cholesky(normal, lower):
        solve_cholesky(lower, right, weights)
        for m in range(used):
            add_multiple(point, -weights[m], point_changes[m])
