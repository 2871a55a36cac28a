"""Extract, rotate, order and sign: the path of every exploratory estimate."""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import ModelError, check_count
from efakit.core.limits import MOST_FACTORS
from efakit.core.linalg.dense import column_signs, log_determinant, smoothed, standardised
from efakit.core.notes import counted
from efakit.extraction.methods import method_named
from efakit.extraction.minres_wide import wide_minres
from efakit.extraction.solution import Extraction, ExtractionTask
from efakit.model.factors import FactorModel, most_factors
from efakit.moments.sample import SampleMoments
from efakit.options import Options
from efakit.presets import preset_named
from efakit.rotation.search import RotatedLoadings, follow_rotation, rotate_loadings


def extract_factors(estimate: SampleMoments, recipe: Options) -> Extraction:
    p, k = estimate.n_items, check_count("n_factors", recipe.n_factors, 1, MOST_FACTORS)
    if recipe.has_components:
        check_count("n_factors", k, 1, p)
    elif k > most_factors(p):
        remedy = (
            f"Use at most {counted(most_factors(p), 'factor')}" if p > 2 else "Use 3 items or more"
        )
        raise ModelError(
            f"{p} items cannot determine {counted(k, 'factor')}: the model would have more "
            f"parameters than there are correlations. {remedy}."
        )
    wide = estimate.wide
    if wide and k > len(wide.eigenvalues):
        raise ModelError(
            f"{estimate.rows_used} rows cannot determine {k} factors. Use at most "
            f"{len(wide.eigenvalues)}."
        )
    if wide and wide.root is not None and wide.axes is not None and recipe.method == "minres":
        request = ExtractionTask(np.empty((0, 0)), k, recipe.min_uniqueness, seed=recipe.seed)
        return wide_minres(wide.root, wide.eigenvalues, wide.axes, request)
    method = method_named(recipe.method)
    if needs_smoothing(estimate, recipe) and (estimate.n_obs or np.inf) <= p:
        raise ModelError(
            f"Extraction by {method.label} needs more rows than items, and there are "
            f"{estimate.n_obs:,.0f} for {p:,}. Use method='minres'."
        )
    matrix = smoothed(estimate.matrix) if needs_smoothing(estimate, recipe) else estimate.matrix
    tolerance = preset_named(recipe.preset).paf_tolerance
    return method.solve(
        ExtractionTask(matrix, k, recipe.min_uniqueness, None, recipe.seed, tolerance)
    )


def needs_smoothing(estimate: SampleMoments, recipe: Options) -> bool:
    return method_named(recipe.method).needs_inverse and estimate.log_determinant is None


def rotate_factors(extraction: Extraction, recipe: Options) -> RotatedLoadings:
    return rotate_loadings(extraction.loadings, recipe.rotation, recipe.starts, recipe.seed)


def refit_exploratory(
    recipe: Options, extraction: Extraction, rotated: RotatedLoadings, matrices: Floats
) -> tuple[Floats, Floats]:
    """The patterns and Φs of a stack of nearby matrices, each started from the estimate.

    Those that do not converge are left out.
    """
    method, tolerance = method_named(recipe.method), preset_named(recipe.preset).paf_tolerance
    if method.needs_inverse:
        for matrix in matrices:
            if log_determinant(matrix) is None:
                matrix[:] = smoothed(matrix)
    # A method that stops early ends somewhere else if it starts somewhere else.
    start = None if tolerance and recipe.method == "paf" else extraction.loadings
    request = ExtractionTask(
        np.empty((0, 0)),
        extraction.loadings.shape[1],
        recipe.min_uniqueness,
        start,
        recipe.seed,
        tolerance,
    )
    return follow(recipe, extraction, rotated, method.solve_each(request, matrices))


def follow(
    recipe: Options, extraction: Extraction, rotated: RotatedLoadings, unrotated: Floats
) -> tuple[Floats, Floats]:
    """Rotate a stack of nearby loadings to the minimum next to the estimate's."""
    return follow_rotation(unrotated, extraction.loadings, rotated, recipe.rotation)


def hierarchical_loadings(model: FactorModel) -> Floats:
    """Schmid and Leiman's loadings: the general factor first, then each factor's remainder."""
    scales = np.sqrt(model.phi.diagonal())
    phi, loadings = standardised(model.phi), model.loadings * scales
    if len(phi) == 2:
        second_order = np.sqrt(abs(phi[0, 1])) * np.array([[1], [np.sign(phi[0, 1])]])
    else:
        second_order = method_named("minres").solve(ExtractionTask(phi, 1)).loadings
    general = loadings @ second_order
    return np.hstack([general * column_signs(general), loadings * np.sqrt(1 - second_order.T**2)])
