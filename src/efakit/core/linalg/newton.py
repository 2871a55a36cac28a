"""A damped Newton method with lower bounds, for models with few parameters."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

from efakit.core.arrays import Floats

MOST_STEPS = 500
_MOST_SECANTS = 20


class Point(Protocol):
    """An objective at one set of parameters. Derivatives are asked for only if it is kept."""

    @property
    def value(self) -> float: ...

    def gradient(self) -> Floats: ...

    def curvatures(self) -> Iterable[Floats]:
        """Hessians in order of preference; the last is positive semidefinite."""


class Minimum(NamedTuple):
    parameters: Floats
    history: Floats
    converged: bool


def newton(
    evaluate: Callable[[Floats], Point],
    start: Floats,
    tolerance: float = 1e-8,
    floor: float = -np.inf,
    units: Floats | float = 1.0,
    is_exact: bool = True,
    most_steps: int = MOST_STEPS,
) -> Minimum:
    """Descend until a full step moves no parameter by `tolerance`, in its `units`.

    Unless the curvature `is_exact`, it is renewed only after a long step, and the short steps
    since then correct it as in L-BFGS.
    """
    parameters, point = start, evaluate(start)
    history, converged = [point.value], start.size == 0
    secants: list[tuple[Floats, Floats]] = []
    solve, moved, before, length = None, start, start, 0.0
    while np.isfinite(point.value) and not converged and len(history) <= most_steps:
        gradient = point.gradient()
        if is_exact or solve is None or len(secants) == _MOST_SECANTS or _is_long(moved / units):
            movable = (parameters > floor) | (gradient < 0)
            solve, secants = _solver(point.curvatures(), movable, units), []
        elif moved @ (gradient - before) > 0:
            secants.append((moved, gradient - before))
        step = -_corrected(solve, secants, gradient)
        earlier, length = length, float(np.abs(step / units).max())
        converged = length < tolerance
        for halvings in range(0 if converged else 30):
            trial = np.maximum(parameters + step / 2**halvings, floor)
            reached, moved = evaluate(trial), trial - parameters
            # The slack lets steps through whose gain is lost in rounding.
            if reached.value <= point.value + 1e-4 * gradient @ moved + 1e-13:
                parameters, point, before = trial, reached, gradient
                history.append(min(point.value, history[-1]))
                # Where steps shrink quadratically, the next is known to be too short to take.
                converged = is_exact and not halvings and length**3 < tolerance * earlier**2 / 10
                converged &= length < 1e-4
                break
        else:
            converged = length < 1e-5
            break
    return Minimum(parameters, np.array(history), converged)


def _is_long(step: Floats) -> bool:
    return bool(np.abs(step).max() > 0.05)


def _corrected(
    solve: Callable[[Floats], Floats], secants: list[tuple[Floats, Floats]], gradient: Floats
) -> Floats:
    if not secants:
        return solve(gradient)
    moved, change = secants[-1]
    scale = moved @ change
    along = moved @ gradient / scale
    step = _corrected(solve, secants[:-1], gradient - along * change)
    return np.asarray(step + (along - change @ step / scale) * moved)


def _solver(
    curvatures: Iterable[Floats], movable: np.ndarray, units: Floats | float
) -> Callable[[Floats], Floats]:
    """Division by the first positive definite curvature, or else by the last with a ridge."""
    from scipy.linalg.lapack import dpotrf, dpotrs

    if not movable.any():
        return np.zeros_like
    for curvature in curvatures:
        if not movable.all():
            curvature = curvature[np.ix_(movable, movable)]
        root, failed = dpotrf(curvature.T, clean=0)
        if not failed:
            break
    else:
        least = np.broadcast_to(1e-10 / units**2, movable.shape)[movable]
        root, failed = dpotrf(curvature + np.diag(1e-6 * np.abs(curvature.diagonal()) + least))

    def solve(gradient: Floats) -> Floats:
        step = np.zeros_like(gradient)
        step[movable] = np.nan if failed else dpotrs(root, gradient[movable])[0]
        return step

    return solve
