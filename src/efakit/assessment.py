"""Which test of fit is valid for which correlations."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from efakit.arrays import Floats
from efakit.correlation.estimate import Estimate
from efakit.correlation.fiml import incomplete_log_likelihoods
from efakit.fit.adjusted import Sampling, adjusted_fit
from efakit.fit.statistics import (
    FitStatistics,
    normal_fit,
    residual_fit,
    with_likelihood,
    with_ratio,
)
from efakit.fit.tangent import Tangent
from efakit.linalg.dense import log_determinant

MOST_ADJUSTED_ITEMS = 500
# With less of the sample than this in a typical pair, N·F rejects true models too often.
_LEAST_COVERAGE = 0.95


def adjustment_reason(estimate: Estimate) -> str | None:
    """Why N·F is not a chi-square for these correlations, if the adjusted test is."""
    if estimate.is_latent:
        return "on polychoric or polyserial correlations"
    if estimate.method == "pearson" and estimate.missing != "fiml":
        if estimate.sampling_weights:
            return "with sampling weights"
        if estimate.coverage < _LEAST_COVERAGE:
            return "with this many answers deleted pairwise"
    return None


def sampling_of(estimate: Estimate) -> Sampling | None:
    """None without the rows, or with too many items."""
    if estimate.rows is None or estimate.n_obs is None or estimate.n_items > MOST_ADJUSTED_ITEMS:
        return None
    return Sampling(
        estimate.rows.influence(estimate.matrix), len(estimate.rows.values), estimate.n_obs
    )


def assess_model(
    estimate: Estimate,
    implied: Floats,
    n_parameters: int,
    tangent: Callable[[], Tangent],
    n_factors: int | None = None,
) -> FitStatistics:
    """`n_factors` is that of an exploratory model. `tangent` is called only if it is needed."""
    observed, reason = estimate.matrix, adjustment_reason(estimate)
    if estimate.missing == "fiml" and estimate.coverage < 1:
        return _incomplete_fit(estimate, implied, n_parameters, n_factors)
    if estimate.method != "kendall" and reason is None:
        return normal_fit(
            observed,
            implied,
            n_parameters,
            estimate.n_obs,
            n_factors=n_factors,
            deviations=estimate.deviations,
        )
    fit = residual_fit(observed, implied, n_parameters, estimate.n_obs)
    if reason is None:
        return fit.noting(
            "no_test", "Kendall's correlations have no likelihood, so tests of fit are withheld."
        )
    if (sampling := sampling_of(estimate)) is None:
        return fit.noting(
            "no_test",
            f"The plain chi-square is not valid {reason}, and the adjusted one needs the rows in "
            f"memory and at most {MOST_ADJUSTED_ITEMS} items, so tests of fit are withheld.",
        )
    fit = adjusted_fit(replace(fit, adjusted=True), observed, implied, tangent(), sampling)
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
    estimate: Estimate, implied: Floats, n_parameters: int, n_factors: int | None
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
    saturated, model, baseline = incomplete_log_likelihoods(
        rows.values - estimate.means, weights, candidates
    )
    # Each item's mean is a parameter too, as in lavaan.
    fit = with_likelihood(fit, model, n_parameters + p, size)
    return with_ratio(
        fit,
        max(0.0, 2 * (saturated - model)) / size,
        2 * (saturated - baseline) / size,
        p,
        n_factors,
        size,
    )
