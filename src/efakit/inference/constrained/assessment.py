"""The table of estimators, and a solution's fit by one of them."""

from dataclasses import replace

from efakit.estimators.constrained import degrees_of_freedom
from efakit.inference.constrained.base import Inference, root_mean_square_residual
from efakit.inference.constrained.normal import HuberWhite, Likelihood, MeanScaled, Shifted
from efakit.inference.constrained.pairwise import ResidualBased
from efakit.inference.constrained.squares import DiagonallyWeighted, UnitFree, Unweighted
from efakit.inference.indices import Form
from efakit.inference.statistics import FitStatistics, noting_df

# The last two are what "auto" comes to, where plain maximum likelihood would not be valid.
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


def tested_fit(inference: Inference) -> FitStatistics:
    """With the estimator's test, and each form of the indices that it has."""
    size, n_groups = inference.problem.size, inference.table.n_groups
    fit, (statistic, baseline) = untested_fit(inference, size), inference.statistics
    df, baseline_df = fit.df, inference.baseline_df
    fit = replace(fit, chi_square=statistic, test=inference.test, size=size)
    if isinstance(inference, Likelihood):
        fit = replace(fit, log_likelihood=inference.log_likelihood, discrepancy=statistic / size)
    fit = replace(fit, adjusted=inference.is_scaled)
    if df <= 0 or not baseline_df:
        return noting_df(fit)
    standard = Form(statistic, df, baseline, baseline_df, inference.size / n_groups)
    forms = {"standard": standard} if inference.is_lavaans else {}
    if inference.is_scaled:
        own, other = inference.scalings
        if min(own.trace, other.trace) <= 0:
            return replace(fit, chi_square=None, test=None).noting(
                "no_test",
                "The test's scaling factor is not positive, as can happen with few rows or "
                "clusters, so tests of fit are withheld. Try estimator='mlm'.",
            )
        scaled = own.applied(statistic, df)
        fit = replace(fit, chi_square=scaled, unscaled=statistic)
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
    if (robust := inference.robust) is not None and robust.trace > 0:
        forms["robust"] = Form(
            robust.statistic,
            df,
            robust.baseline,
            baseline_df,
            size / n_groups,
            robust.trace / (robust.df or df),
            robust.baseline_trace / baseline_df,
            robust.df,
        )
        if robust.is_smoothed:
            fit = fit.noting(
                "smoothed_for_indices",
                "The polychoric matrix is not positive definite, so it was smoothed for the "
                "robust RMSEA, CFI and TLI, which are then rough. The estimates and the test do "
                "not need it.",
            )
    return replace(fit, forms=forms)
