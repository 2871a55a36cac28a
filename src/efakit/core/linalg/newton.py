"""A damped Newton method with lower bounds, for models with few parameters."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

from efakit.core.arrays import Floats

_MOST_STEPS = 500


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
) -> Minimum:
    """Descend until a full step moves no parameter by `tolerance`."""
    parameters, point = start, evaluate(start)
    history, converged = [point.value], start.size == 0
    while np.isfinite(point.value) and not converged and len(history) <= _MOST_STEPS:
        gradient = point.gradient()
        step = _direction(gradient, point.curvatures(), (parameters > floor) | (gradient < 0))
        length = float(np.abs(step).max())
        converged = length < tolerance
        for halvings in range(0 if converged else 30):
            trial = np.maximum(parameters + step / 2**halvings, floor)
            reached = evaluate(trial)
            # The slack lets steps through whose gain is lost in rounding.
            if reached.value <= point.value + 1e-4 * gradient @ (trial - parameters) + 1e-13:
                parameters, point = trial, reached
                history.append(min(point.value, history[-1]))
                break
        else:
            converged = length < 1e-5
            break
    return Minimum(parameters, np.array(history), converged)


def _direction(gradient: Floats, curvatures: Iterable[Floats], movable: np.ndarray) -> Floats:
    from scipy.linalg.lapack import dposv

    step = np.zeros_like(gradient)
    if not movable.any():
        return step
    for curvature in curvatures:
        if not movable.all():
            curvature = curvature[np.ix_(movable, movable)]
        _, solution, failed = dposv(curvature, gradient[movable])
        if not failed:
            break
    else:
        ridge = np.diag(1e-6 * curvature.diagonal() + 1e-10)
        solution = np.linalg.solve(curvature + ridge, gradient[movable])
    step[movable] = -solution
    return step
