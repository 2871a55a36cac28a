"""The fit of a model, by the test that is valid for its correlations."""

from dataclasses import replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import log_determinant
from efakit.extraction.methods import method_named
from efakit.extraction.solution import Extraction
from efakit.inference.adjusted import adjusted_fit
from efakit.inference.approaches import approach_to, untestable
from efakit.inference.robust import Reproduced, exploratory_trace, robust_misfit, with_robust
from efakit.inference.statistics import (
    NO_LIKELIHOOD,
    FitStatistics,
    corrected,
    normal_fit,
    residual_fit,
    with_ratio,
)
from efakit.model.factors import FactorModel, degrees_of_freedom, free_parameters
from efakit.model.tangent import exploratory_tangent
from efakit.moments.incomplete import IncompleteRows, with_constant
from efakit.moments.sample import SampleMoments
from efakit.options import Options


def assess_model(estimate: SampleMoments, model: FactorModel, recipe: Options) -> FitStatistics:
    """That of an exploratory model, which was estimated by the recipe's method."""
    (p, k), observed, implied = model.loadings.shape, estimate.matrix, model.implied()
    count, approach = free_parameters(p, k), approach_to(estimate, recipe.is_plain)
    if approach.likelihood == "answers":
        fit = _incomplete_fit(estimate, implied, count, k)
    elif approach.likelihood == "moments":
        fit = normal_fit(
            observed, implied, count, estimate.n_obs, n_factors=k, deviations=estimate.deviations
        )
    else:
        fit = residual_fit(observed, implied, count, estimate.n_obs)
    if approach.test == "none":
        return replace(fit, notes=(untestable(estimate, approach),))
    if approach.test != "adjusted":
        return fit if approach.test == "plain" else corrected(fit, p)
    if fit.log_likelihood is None:
        fit = replace(fit, notes=() if approach.likelihood is None else (NO_LIKELIHOOD,))
    sampling = estimate.sampling
    tangent = exploratory_tangent(model.loadings)
    fit, baseline_trace = adjusted_fit(fit, observed, implied, tangent, sampling)
    if recipe.is_plain or fit.df <= 0 or log_determinant(implied) is None:
        return fit
    is_weighted = method_named(recipe.method).needs_inverse
    trace = exploratory_trace(model.loadings, implied, is_weighted, sampling)
    robust = robust_misfit([Reproduced(sampling.n_obs, observed, implied)], trace, baseline_trace)
    return with_robust(fit, robust, p * (p - 1) // 2, sampling.n_obs)


def _incomplete_fit(
    estimate: SampleMoments, implied: Floats, n_parameters: int, n_factors: int
) -> FitStatistics:
    """The likelihood of the answers given: N·F on the EM matrix would count the gaps too."""
    rows, p = estimate.rows, len(implied)
    assert rows is not None
    assert estimate.deviations is not None
    assert estimate.means is not None
    fit = residual_fit(estimate.matrix, implied, n_parameters, estimate.n_obs)
    if log_determinant(implied) is None:
        return fit.noting(
            "implied_not_positive_definite",
            "The implied matrix is not positive definite, so tests of fit are withheld.",
        )
    size = float(len(rows.values) if rows.weights is None else rows.weights.sum())
    scales = np.outer(estimate.deviations, estimate.deviations)
    candidates = np.stack([estimate.matrix, implied, np.eye(p)]) * scales
    saturated, model, baseline = (
        size
        * IncompleteRows(
            rows.values, rows.shares, estimate.means, np.linalg.inv(with_constant(each))
        ).log_likelihood(np.linalg.slogdet(each)[1])
        for each in candidates
    )
    # Each item's mean is a parameter too, as in lavaan.
    fit = replace(fit, log_likelihood=model, n_means=p)
    return with_ratio(
        fit,
        max(0.0, 2 * (saturated - model)) / size,
        2 * (saturated - baseline) / size,
        p,
        n_factors,
        size,
    )


def assess_extraction(
    estimate: SampleMoments, extraction: Extraction, recipe: Options
) -> FitStatistics:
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
    model = FactorModel(extraction.loadings, np.eye(k), extraction.uniquenesses)
    if not recipe.has_components:
        return assess_model(estimate, model, recipe)
    fit = residual_fit(estimate.matrix, model.implied(), free_parameters(p, k), estimate.n_obs)
    return fit.noting(
        "components",
        "These are principal components, not common factors: they summarise all variance, error "
        "included. They are no model of the correlations, so tests of fit are withheld.",
    )
