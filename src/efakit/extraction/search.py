"""One descent for an easy problem, and seeded restarts for a hard one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from efakit.arrays import Floats
from efakit.extraction.descent import descend
from efakit.extraction.solution import touches_bound
from efakit.jit import Kernel
from efakit.threads import thread_map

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

    def is_hard(self, uniquenesses: Floats, floor: float) -> bool:
        """Whether other minima are likely: the run touched the bound, or the surface is flat.

        In 1,700 subsets of real scales, no first run under 14 sweeps missed the minimum, and
        those under 24 that did had few items.
        """
        easy_sweeps = min(12 + len(self.state) // 15, 24)
        return len(self.history) > easy_sweeps or bool(touches_bound(uniquenesses, floor).any())


@dataclass(frozen=True)
class Problem:
    """A method's two kernels and the data that they work on."""

    sweep: Kernel[[Floats, Floats, Floats, float], float]
    measure: Kernel[[Floats, Floats, Floats, float], float]
    matrix: Floats
    floor: float
    blocks: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def descend(self, start: Floats, tolerance: float = TOLERANCE) -> Run:
        state, history = np.array(start, order="C"), np.empty(_MOST_SWEEPS)
        kernels = self.sweep.pointer, self.measure.pointer
        sweeps, converged = descend(
            *kernels, self.matrix, self.blocks, state, self.floor, tolerance, history
        )
        return Run(state, history[:sweeps].copy(), converged)

    def restart(self, first: Run, draw: Callable[[np.random.Generator], Floats], seed: int) -> Run:
        """The lowest minimum among `first` and descents from random starts."""
        affordable = int(_RESTART_BUDGET / (self.matrix.size * first.state.shape[1]))
        most = max(2, min(affordable, _ROUND * _MOST_ROUNDS))
        random = np.random.default_rng(seed)
        best, values = first, [first.objective]
        while len(values) <= most:
            starts = [draw(random) for _ in range(min(_ROUND, most + 1 - len(values)))]
            for run in thread_map(lambda start: self.descend(start, _SURVEY_TOLERANCE), starts):
                values.append(run.objective)
                if run.objective < best.objective - _margin(best.objective):
                    best = run
            minima = 1 + np.count_nonzero(np.diff(np.sort(values)) > 1e3 * _margin(best.objective))
            if len(values) >= _STARTS_PER_MINIMUM * minima:
                break
        if best is not first:
            polished = self.descend(best.state)
            # Join the two histories at one value, so that rounding cannot show as a rise.
            lead = best.history + max(0.0, polished.history[0] - best.objective)
            best = replace(polished, history=np.concatenate([lead, polished.history]))
        return replace(best, starts=len(values))


def _margin(objective: float) -> float:
    return 1e-7 * abs(objective) + 1e-13
