"""MINRES: least squares on the off-diagonal correlations."""

import numpy as np

from efakit.core.arrays import Floats
from efakit.extraction.minres_columns import sweep_columns
from efakit.extraction.minres_rows import measure_residuals, sweep_rows
from efakit.extraction.search import DescentProblem, descend_each, restart
from efakit.extraction.solution import Extraction, ExtractionTask, principal_axes, row_squares
from efakit.extraction.starts import random_start


def minres(request: ExtractionTask, first: Floats | None = None) -> Extraction:
    """Harman and Jones' method: one row at a time. `first` replaces the usual first start."""
    problem = DescentProblem(
        sweep_rows, measure_residuals, request.correlations, request.min_uniqueness
    )
    return solve(problem, request, first)


def minres_columns(request: ExtractionTask) -> Extraction:
    """Zegers and ten Berge's method: one column at a time."""
    problem = DescentProblem(
        sweep_columns, measure_residuals, request.correlations, request.min_uniqueness
    )
    return solve(problem, request, None)


def minres_stack(request: ExtractionTask, matrices: Floats) -> Floats:
    """Many small problems from one start, with no Python between them."""
    states = np.repeat(request.first_loadings()[None], len(matrices), axis=0)
    converged = descend_each(
        sweep_rows, measure_residuals, matrices, states, request.min_uniqueness
    )
    return principal_axes(states[converged])


def solve(problem: DescentProblem, request: ExtractionTask, first: Floats | None) -> Extraction:
    run = problem.descend(request.first_loadings() if first is None else first)
    if request.start is None and run.is_hard(1 - row_squares(run.state), problem.floor):
        shape = run.state.shape
        run = restart(
            run,
            problem.descend,
            lambda random: random_start(random, shape),
            request.seed,
            problem.matrix.size * request.n_factors,
        )
    loadings = _inside_bound(principal_axes(run.state), problem.floor)
    return run.extraction(loadings, 1 - row_squares(loadings), problem.floor)


def _inside_bound(loadings: Floats, floor: float) -> Floats:
    """Undo the rounding that can leave a communality a last digit past the bound."""
    ceiling = (1 - floor) * (1 - 1e-14)
    return loadings * np.sqrt(ceiling / np.maximum(row_squares(loadings), ceiling))[:, None]
