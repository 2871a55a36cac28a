"""Maximum likelihood."""

import numpy as np

from efakit.core.arrays import Floats
from efakit.extraction.ml_rows import measure_likelihood, sweep_likelihood
from efakit.extraction.search import DescentProblem, restart
from efakit.extraction.solution import (
    LEAST_DIVISOR,
    Extraction,
    ExtractionTask,
    principal_axes,
    row_squares,
)
from efakit.extraction.starts import random_start


def maximum_likelihood(request: ExtractionTask) -> Extraction:
    """Minimise F = ln|Σ| − ln|R| + tr(RΣ⁻¹) − p."""
    correlations, k = request.correlations, request.n_factors
    p, floor = len(correlations), max(request.min_uniqueness, LEAST_DIVISOR)
    offset = request.log_determinant() + p
    cache = np.zeros((2 * p, k))
    problem = DescentProblem(
        sweep_likelihood, measure_likelihood, correlations, floor, cache, offset
    )

    def draw(random: np.random.Generator) -> Floats:
        # Rival maxima differ in which items have almost no uniqueness, so these vary widely.
        return np.column_stack([random_start(random, (p, k)), random.uniform(0.1, 1, p) ** 2])

    loadings = request.first_loadings()
    run = problem.descend(np.column_stack([loadings, np.maximum(1 - row_squares(loadings), floor)]))
    if request.start is None and run.is_hard(run.state[:, k], floor, rugged=True):
        run = restart(run, problem.descend, draw, request.seed, 2 * p * p * k)
    uniquenesses = run.state[:, k].copy()
    return run.extraction(principal_axes(run.state[:, :k], uniquenesses), uniquenesses, floor)
