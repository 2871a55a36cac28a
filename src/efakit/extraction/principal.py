"""Principal components and principal axis factoring."""

from dataclasses import replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import (
    column_signs,
    leading_eigenpairs,
    log_determinant,
    squared_multiple_correlations,
)
from efakit.extraction.minres import minres
from efakit.extraction.search import Run
from efakit.extraction.solution import Extraction, ExtractionTask, row_squares

_HANDOVER = 1e-3
_MOST_ITERATIONS = 500


def principal_components(request: ExtractionTask) -> Extraction:
    """The objective is ‖R − ΛΛ′‖², diagonal included."""
    loadings = _axes(request.correlations, request.n_factors)
    residual = ((request.correlations - loadings @ loadings.T) ** 2).sum()
    return Run(loadings, np.array([residual]), True).extraction(
        loadings, 1 - row_squares(loadings), -np.inf
    )


def principal_axis(request: ExtractionTask) -> Extraction:
    """Put the communalities on the diagonal, take the leading axes, and repeat.

    Each iteration lowers the MINRES objective, and the two methods have the same fixed points.
    So unless an early stop is asked for, row updating finishes the job: it is much quicker
    than the iteration's slow tail, and it can hold the bound.
    """
    if request.start is not None and request.paf_tolerance is None:
        return minres(request)
    reduced, history = request.correlations.copy(), []
    communalities = _initial_communalities(request)
    for _ in range(_MOST_ITERATIONS):
        np.fill_diagonal(reduced, communalities)
        loadings = _axes(reduced, request.n_factors)
        communalities = row_squares(loadings)
        if communalities.max() > 1 - request.min_uniqueness:
            break
        moves = communalities - reduced.diagonal()
        history.append(((reduced - loadings @ loadings.T) ** 2).sum() - moves @ moves)
        if np.abs(moves).max() < (request.paf_tolerance or _HANDOVER):
            if request.paf_tolerance is None:
                break
            return Run(loadings, np.array(history), True).extraction(
                loadings, 1 - communalities, request.min_uniqueness
            )
    if not loadings.any(axis=0).all():
        return minres(replace(request, start=None))  # an empty column would stay empty
    return minres(request, first=loadings)


def _initial_communalities(request: ExtractionTask) -> Floats:
    if request.start is not None:
        return row_squares(request.start)
    if log_determinant(request.correlations) is not None:
        return squared_multiple_correlations(request.correlations)
    largest: Floats = np.abs(request.correlations - np.eye(len(request.correlations))).max(axis=1)
    return largest


def _axes(matrix: Floats, count: int) -> Floats:
    values, vectors = leading_eigenpairs(matrix, count)
    loadings = vectors * np.sqrt(np.maximum(values, 0))
    return loadings * column_signs(loadings)
