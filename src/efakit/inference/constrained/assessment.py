"""The table of estimators, and a solution's fit by one of them."""

from dataclasses import replace

from efakit.estimators.constrained import degrees_of_freedom
from efakit.inference.constrained.base import Inference, root_mean_square_residual
from efakit.inference.constrained.normal import HuberWhite, Likelihood, MeanScaled, Shifted
from efakit.inference.constrained.residual import ResidualBased
from efakit.inference.constrained.squares import DiagonallyWeighted, UnitFree, Unweighted
from efakit.inference.indices import Form
from efakit.inference.robust import with_robust
from efakit.inference.statistics import FitStatistics, noting_df

# The last two are what "auto" comes to, wherever there are rows.
INFERENCES: dict[str, type[Inference]] = {
    "ml": Likelihood,
    "mlm": MeanScaled,
    "mlmv": Shifted,
    "mlr": HuberWhite,
    "wlsmv": DiagonallyWeighted,
    "ulsmv": Unweighted,
    "ml_residual": ResidualBased,
    "ulsmv_standardised": UnitFree,
}


def untested_fit(inference: Inference, n_obs: float | None) -> FitStatistics:
    """What needs no distribution: the degrees of freedom and SRMR."""
    return FitStatistics(
        df=degrees_of_freedom(inference.problem),
        n_parameters=inference.table.n_free,
        n_obs=n_obs,
        srmr=root_mean_square_residual(inference.point),
    )


def fit_with_test(inference: Inference, likelihood: Likelihood | None = None) -> FitStatistics:
    """With the estimator's test, and each form of the indices that it has.

    `likelihood` adds the plain statistics to those of an estimator that does not use them.
    """
    size, n_groups = inference.problem.size, inference.table.n_groups
    fit, (statistic, baseline) = untested_fit(inference, size), inference.statistics
    df, baseline_df = fit.df, inference.baseline_df
    fit = replace(
        fit, chi_square=statistic, test=inference.test, size=size, adjusted=inference.is_scaled
    )
    standard = Form(statistic, df, baseline, baseline_df, inference.size / n_groups)
    forms = {"standard": standard} if inference.is_lavaans else {}
    if likelihood := inference if isinstance(inference, Likelihood) else likelihood:
        ratio, independence = likelihood.statistics
        fit = replace(
            fit,
            log_likelihood=likelihood.log_likelihood,
            discrepancy=ratio / size,
            likelihood_ratio=ratio,
        )
        forms = {"standard": Form(ratio, df, independence, baseline_df, size / n_groups)}
    if df <= 0 or not baseline_df:
        return noting_df(fit)
    if inference.is_scaled:
        own, other = inference.scalings
        if min(own.trace, other.trace) <= 0:
            return replace(fit, chi_square=None, test=None).noting(
                "no_test",
                "The test's scaling factor is not positive, as can happen with few rows or "
                "clusters, so tests of fit are withheld. Try estimator='mlm'.",
            )
        scaled = own.applied(statistic, df)
        fit = replace(fit, chi_square=scaled)
        forms["scaled"] = standard._replace(
            statistic=scaled, baseline=other.applied(baseline, baseline_df)
        )
        if own.square_trace is None:
            forms["scaled"] = forms["scaled"]._replace(
                interval=statistic, interval_df=own.trace, unit=df / own.trace
            )
        if inference.has_likelihood:
            forms["robust"] = standard._replace(
                factor=own.trace / df,
                baseline_factor=other.trace / baseline_df,
                interval=scaled,
                unit=own.unit(df),
            )
    return with_robust(replace(fit, forms=forms), inference.robust, baseline_df, size / n_groups)
