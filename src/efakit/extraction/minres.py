"""MINRES: least squares on the off-diagonal correlations."""

import numpy as np

from efakit.arrays import Floats
from efakit.extraction.minres_columns import sweep_columns
from efakit.extraction.minres_rows import measure_residuals, sweep_rows
from efakit.extraction.search import Problem
from efakit.extraction.solution import (
    Extraction,
    Request,
    principal_axes,
    row_squares,
    touches_bound,
)
from efakit.extraction.starts import principal_start, random_start


def minres(request: Request) -> Extraction:
    """Harman and Jones' method: one row at a time."""
    problem = Problem(sweep_rows, measure_residuals, request.correlations, request.min_uniqueness)
    return _solve(problem, request)


def minres_columns(request: Request) -> Extraction:
    """Zegers and ten Berge's method: one column at a time."""
    problem = Problem(
        sweep_columns, measure_residuals, request.correlations, request.min_uniqueness
    )
    return _solve(problem, request)


def _solve(problem: Problem, request: Request) -> Extraction:
    if request.start is not None:
        run = problem.descend(request.start)
    else:
        run = problem.descend(principal_start(request.correlations, request.n_factors))
        if run.is_hard(1 - row_squares(run.state), problem.floor):
            shape = run.state.shape
            run = problem.restart(run, lambda random: random_start(random, shape), request.seed)
    loadings = principal_axes(run.state)
    uniquenesses = 1 - row_squares(loadings)
    at_bound = touches_bound(uniquenesses, problem.floor)
    if at_bound.any():
        loadings = _inside_bound(loadings, problem.floor)
        uniquenesses = 1 - row_squares(loadings)
    # The history is kept by subtraction, so an exact fit can end a rounding error below zero.
    history = np.maximum(run.history, 0.0)
    return Extraction(
        loadings, uniquenesses, float(history[-1]), history, run.converged, at_bound, run.starts
    )


def _inside_bound(loadings: Floats, floor: float) -> Floats:
    """Undo the rounding that can leave a communality a last digit past the bound."""
    ceiling = (1 - floor) * (1 - 1e-14)
    return loadings * np.sqrt(ceiling / np.maximum(row_squares(loadings), ceiling))[:, None]
