"""The fit of a model, by the test that is valid for its correlations."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import log_determinant
from efakit.core.notes import Note
from efakit.extraction.solution import Extraction
from efakit.inference.adjusted import adjusted_fit
from efakit.inference.approaches import approach_to
from efakit.inference.sampling import Sampling
from efakit.inference.statistics import FitStatistics, normal_fit, residual_fit, with_ratio
from efakit.model.factors import FactorModel, degrees_of_freedom, free_parameters
from efakit.model.tangent import Tangent, exploratory_tangent
from efakit.moments.incomplete import IncompleteRows, with_constant
from efakit.moments.sample import SampleMoments
from efakit.options import Options

MOST_ADJUSTED_ITEMS = 500
NO_LIKELIHOOD = Note(
    "no_test", "Kendall's correlations have no likelihood, so tests of fit are withheld."
)


def sampling_of(estimate: SampleMoments) -> Sampling | None:
    """None without the rows, or with too many items."""
    if estimate.rows is None or estimate.n_obs is None or estimate.n_items > MOST_ADJUSTED_ITEMS:
        return None
    return Sampling(
        estimate.rows.influence(estimate.matrix), len(estimate.rows.values), estimate.n_obs
    )


def assess_model(
    estimate: SampleMoments,
    implied: Floats,
    n_parameters: int,
    tangent: Callable[[], Tangent],
    n_factors: int | None = None,
) -> FitStatistics:
    """`n_factors` is that of an exploratory model. `tangent` is called only if it is needed."""
    observed, approach = estimate.matrix, approach_to(estimate)
    if approach.test == "incomplete":
        return _incomplete_fit(estimate, implied, n_parameters, n_factors)
    if approach.test == "likelihood":
        return normal_fit(
            observed,
            implied,
            n_parameters,
            estimate.n_obs,
            n_factors=n_factors,
            deviations=estimate.deviations,
        )
    fit = residual_fit(observed, implied, n_parameters, estimate.n_obs)
    if approach.test == "none":
        return replace(fit, notes=(NO_LIKELIHOOD,))
    if (sampling := sampling_of(estimate)) is None:
        return fit.noting(
            "no_test",
            f"The plain chi-square is not valid {approach.reason}, and the adjusted one needs the "
            f"rows in memory and at most {MOST_ADJUSTED_ITEMS} items, so tests of fit are "
            "withheld.",
        )
    fit = adjusted_fit(replace(fit, adjusted=True), observed, implied, tangent(), sampling)
    return noting_adjustment(fit, estimate, approach.reason)


def noting_adjustment(fit: FitStatistics, estimate: SampleMoments, reason: str) -> FitStatistics:
    if estimate.log_determinant is None:
        fit = fit.noting(
            "not_positive_definite",
            "The correlation matrix is not positive definite. Least squares and the adjusted "
            "test do not need it to be.",
        )
    return fit.noting(
        "adjusted_test",
        f"The plain chi-square is not valid {reason}. The test and the indices use the "
        "mean-and-variance adjusted statistic (lavaan's ULSMV); the likelihood, AIC and BIC are "
        "withheld.",
    )


def _incomplete_fit(
    estimate: SampleMoments, implied: Floats, n_parameters: int, n_factors: int | None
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
    weights = np.ones(len(rows.values)) if rows.weights is None else rows.weights
    scales, size = np.outer(estimate.deviations, estimate.deviations), float(weights.sum())
    candidates = np.stack([estimate.matrix, implied, np.eye(p)]) * scales
    saturated, model, baseline = (
        size
        * IncompleteRows(
            rows.values, weights / size, estimate.means, np.linalg.inv(with_constant(each))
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
