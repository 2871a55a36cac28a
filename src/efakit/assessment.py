"""Which test of fit is valid for which correlations."""

from collections.abc import Callable
from dataclasses import replace

from efakit.arrays import Floats
from efakit.correlation.estimate import Estimate
from efakit.fit.adjusted import Sampling, adjusted_fit
from efakit.fit.statistics import FitStatistics, normal_fit, residual_fit
from efakit.fit.tangent import Tangent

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
    if estimate.rows is None or estimate.n_obs is None or len(estimate.matrix) > MOST_ADJUSTED_ITEMS:
        return None
    return Sampling(estimate.influence, len(estimate.rows.values), estimate.n_obs)


def assess_model(estimate: Estimate, implied: Floats, n_parameters: int, tangent: Callable[[], Tangent], n_factors: int | None = None) -> FitStatistics:
    """`n_factors` is that of an exploratory model. `tangent` is called only if it is needed."""
    observed, reason = estimate.matrix, adjustment_reason(estimate)
    if estimate.method != "kendall" and reason is None:
        return normal_fit(observed, implied, n_parameters, estimate.n_obs, n_factors=n_factors, deviations=estimate.deviations)
    fit = residual_fit(observed, implied, n_parameters, estimate.n_obs)
    if reason is None:
        return fit.noting("no_test", "Kendall's correlations have no likelihood, so tests of fit are withheld.")
    if (sampling := sampling_of(estimate)) is None:
        return fit.noting(
            "no_test",
            f"The plain chi-square is not valid {reason}, and the adjusted one needs the rows in "
            f"memory and at most {MOST_ADJUSTED_ITEMS} items, so tests of fit are withheld.",
        )
    fit = adjusted_fit(replace(fit, adjusted=True), observed, implied, tangent(), sampling)
    if estimate.log_determinant is None:
        fit = fit.noting("not_positive_definite", "The correlation matrix is not positive definite. Least squares and the adjusted test do not need it to be.")
    return fit.noting(
        "adjusted_test",
        f"The plain chi-square is not valid {reason}. The test and the indices use the "
        "mean-and-variance adjusted statistic (lavaan's ULSMV); the likelihood, AIC and BIC are withheld.",
    )
