"""One descent for an easy problem, and seeded restarts for a hard one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from efakit.core.arrays import Bools, Floats
from efakit.core.jit import Kernel
from efakit.core.threads import thread_map
from efakit.extraction.descent import descend, descend_stack
from efakit.extraction.solution import Extraction, touches_bound

StepKernel = Kernel[[Floats, Floats, Floats, float], float]

TOLERANCE = 1e-8
_SURVEY_TOLERANCE = 1e-6
_MOST_SWEEPS = 5000
_ROUND = 30
_MOST_ROUNDS = 5
# The more minima turn up, the likelier is one not yet seen.
_STARTS_PER_MINIMUM = 15
# Multiplications in one sweep of every restart together: this thins them on very large problems.
_RESTART_BUDGET = 4e8


@dataclass(frozen=True)
class Run:
    """Where a descent ended."""

    state: Floats
    history: Floats
    converged: bool
    starts: int = 1

    @property
    def objective(self) -> float:
        return float(self.history[-1])

    def is_hard(self, uniquenesses: Floats, floor: float, rugged: bool = False) -> bool:
        """Whether other minima are likely: the run touched the bound, or the surface is flat.

        The limits come from thousands of subsets of real scales, in which quicker runs all but
        never missed the minimum. ML and GLS are `rugged`: with few items, even a quick run can
        miss a minimum on the bound.
        """
        p = len(self.state)
        easy_sweeps = min(12 + p // 15, 24)
        if rugged and p <= 80:
            easy_sweeps = 12 if p > 20 else 0
        return len(self.history) > easy_sweeps or bool(touches_bound(uniquenesses, floor).any())

    def extraction(self, loadings: Floats, uniquenesses: Floats, floor: float) -> Extraction:
        at_bound = touches_bound(uniquenesses, floor)
        return Extraction(
            loadings,
            uniquenesses,
            self.objective,
            self.history,
            self.converged,
            at_bound,
            self.starts,
        )


@dataclass(frozen=True)
class DescentProblem:
    """A method's two kernels and the data that they work on."""

    sweep: StepKernel
    measure: StepKernel
    matrix: Floats
    floor: float
    extra: Floats = field(default_factory=lambda: np.empty((0, 0)))  # each run gets a copy
    offset: float = 0.0  # what the kernels' objective exceeds the method's by

    def descend(self, start: Floats, tolerance: float = TOLERANCE) -> Run:
        state, history = np.array(start, order="C"), np.empty(_MOST_SWEEPS)
        kernels = self.sweep.pointer, self.measure.pointer
        sweeps, converged = descend(
            *kernels, self.matrix, self.extra.copy(), state, self.floor, tolerance, history
        )
        # The history is kept by subtraction, so an exact fit can end a rounding error below zero.
        return Run(state, np.maximum(history[:sweeps] - self.offset, 0.0), converged)


def descend_each(
    sweep: StepKernel, measure: StepKernel, matrices: Floats, states: Floats, floor: float
) -> Bools:
    """Descend on each matrix from its own state, in place; return which converged."""
    converged = np.zeros(len(states), bool)
    descend_stack(
        sweep.pointer,
        measure.pointer,
        matrices,
        states,
        floor,
        _SURVEY_TOLERANCE,
        np.empty(_MOST_SWEEPS),
        converged,
    )
    return converged


def restart(
    first: Run,
    descend_from: Callable[[Floats, float], Run],
    draw: Callable[[np.random.Generator], Floats],
    seed: int,
    sweep_cost: float,
) -> Run:
    """The lowest minimum among `first` and descents from random starts."""
    most = max(2, min(int(_RESTART_BUDGET / sweep_cost), _ROUND * _MOST_ROUNDS))
    random = np.random.default_rng(seed)
    best, values = first, [first.objective]
    while len(values) <= most:
        starts = [draw(random) for _ in range(min(_ROUND, most + 1 - len(values)))]
        for run in thread_map(lambda start: descend_from(start, _SURVEY_TOLERANCE), starts):
            values.append(run.objective)
            if run.objective < best.objective - _margin(best.objective):
                best = run
        minima = 1 + np.count_nonzero(np.diff(np.sort(values)) > 1e3 * _margin(best.objective))
        if len(values) >= _STARTS_PER_MINIMUM * minima:
            break
    if best is not first:
        polished = descend_from(best.state, TOLERANCE)
        # Join the two histories at one value, so that rounding cannot show as a rise.
        lead = best.history + max(0.0, polished.history[0] - best.objective)
        best = replace(polished, history=np.concatenate([lead, polished.history]))
    return replace(best, starts=len(values))


def _margin(objective: float) -> float:
    return 1e-7 * abs(objective) + 1e-13
