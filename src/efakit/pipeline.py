"""Correlate, extract, rotate, order and sign: the path of every exploratory estimate."""

from dataclasses import dataclass

import numpy as np

from efakit.arrays import Floats
from efakit.assessment import assess_model
from efakit.correlation.estimate import Estimate
from efakit.errors import ModelError, check_count
from efakit.extraction.methods import method_named
from efakit.extraction.minres_wide import wide_minres
from efakit.extraction.solution import MIN_UNIQUENESS, Extraction, Request
from efakit.fit.model import FactorModel, degrees_of_freedom, free_parameters, most_factors
from efakit.fit.statistics import FitStatistics, residual_fit
from efakit.fit.tangent import exploratory_tangent
from efakit.limits import MOST_FACTORS
from efakit.linalg.dense import column_signs, log_determinant, smoothed, standardised
from efakit.notes import counted
from efakit.presets import preset_named
from efakit.rotation.base import Rotation
from efakit.rotation.search import STARTS, RotatedLoadings, follow_rotation, rotate_loadings


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Every choice that turns a correlation matrix into a solution."""

    n_factors: int
    method: str
    rotation: Rotation
    min_uniqueness: float = MIN_UNIQUENESS
    starts: int = STARTS
    seed: int = 0
    preset: str | None = None

    @property
    def has_components(self) -> bool:
        return self.method == "pca"

    @property
    def noun(self) -> str:
        return "component" if self.has_components else "factor"

    def factor_names(self) -> tuple[str, ...]:
        return self.rotation.factor_names(self.n_factors, self.noun[0].upper())


def extract(estimate: Estimate, recipe: Recipe) -> Extraction:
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
        request = Request(np.empty((0, 0)), k, recipe.min_uniqueness, seed=recipe.seed)
        return wide_minres(wide.root, wide.eigenvalues, wide.axes, request)
    method = method_named(recipe.method)
    if needs_smoothing(estimate, recipe) and (estimate.n_obs or np.inf) <= p:
        raise ModelError(
            f"Extraction by {method.label} needs more rows than items, and there are "
            f"{estimate.n_obs:,.0f} for {p:,}. Use method='minres'."
        )
    matrix = smoothed(estimate.matrix) if needs_smoothing(estimate, recipe) else estimate.matrix
    tolerance = preset_named(recipe.preset).paf_tolerance
    return method.solve(Request(matrix, k, recipe.min_uniqueness, None, recipe.seed, tolerance))


def needs_smoothing(estimate: Estimate, recipe: Recipe) -> bool:
    return method_named(recipe.method).needs_inverse and estimate.log_determinant is None


def rotate(extraction: Extraction, recipe: Recipe) -> RotatedLoadings:
    return rotate_loadings(extraction.loadings, recipe.rotation, recipe.starts, recipe.seed)


def refit(
    recipe: Recipe, extraction: Extraction, rotated: RotatedLoadings, matrices: Floats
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
    request = Request(
        np.empty((0, 0)), recipe.n_factors, recipe.min_uniqueness, start, recipe.seed, tolerance
    )
    return follow(recipe, extraction, rotated, method.solve_each(request, matrices))


def follow(
    recipe: Recipe, extraction: Extraction, rotated: RotatedLoadings, unrotated: Floats
) -> tuple[Floats, Floats]:
    """Rotate a stack of nearby loadings to the minimum next to the estimate's."""
    return follow_rotation(unrotated, extraction.loadings, rotated, recipe.rotation)


def assess(estimate: Estimate, extraction: Extraction, recipe: Recipe) -> FitStatistics:
    """The fit, taken before rotation since no rotation changes it."""
    p, k = extraction.loadings.shape
    if estimate.wide and recipe.method == "minres":
        # The MINRES objective is the sum of squared residuals, so SRMR needs no matrix.
        count = free_parameters(p, k)
        srmr = (extraction.objective / (p * (p + 1))) ** 0.5
        fit = FitStatistics(
            df=degrees_of_freedom(p, count), n_parameters=count, n_obs=estimate.n_obs, srmr=srmr
        )
        return fit.noting(
            "not_positive_definite",
            "With more items than rows there is no likelihood, so tests of fit are withheld.",
        )
    implied = FactorModel(extraction.loadings, np.eye(k), extraction.uniquenesses).implied()
    if recipe.has_components:
        return residual_fit(estimate.matrix, implied, free_parameters(p, k), estimate.n_obs).noting(
            "components",
            "These are principal components, not common factors: they summarise all variance, "
            "error included. They are no model of the correlations, so tests of fit are withheld.",
        )
    return assess_model(
        estimate,
        implied,
        free_parameters(p, k),
        lambda: exploratory_tangent(extraction.loadings),
        k,
    )


def hierarchical_loadings(model: FactorModel) -> Floats:
    """Schmid and Leiman's loadings: the general factor first, then each factor's remainder."""
    scales = np.sqrt(model.phi.diagonal())
    phi, loadings = standardised(model.phi), model.loadings * scales
    if len(phi) == 2:
        second_order = np.sqrt(abs(phi[0, 1])) * np.array([[1], [np.sign(phi[0, 1])]])
    else:
        second_order = method_named("minres").solve(Request(phi, 1)).loadings
    general = loadings @ second_order
    return np.hstack([general * column_signs(general), loadings * np.sqrt(1 - second_order.T**2)])
