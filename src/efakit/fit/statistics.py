"""The likelihood, its test and the fit indices."""

from dataclasses import dataclass, replace
from math import log, pi, sqrt
from typing import NamedTuple

import numpy as np

from efakit.arrays import Floats
from efakit.fit.model import degrees_of_freedom
from efakit.linalg.dense import log_determinant
from efakit.notes import Note


@dataclass(frozen=True, kw_only=True)
class FitStatistics:
    """The numbers that judge a fit. One that is not valid is None, and a note says why."""

    df: int
    n_parameters: int
    n_obs: float | None
    srmr: float
    adjusted: bool = False
    discrepancy: float | None = None
    log_likelihood: float | None = None
    chi_square: float | None = None
    p_value: float | None = None
    chi_square_bartlett: float | None = None
    p_value_bartlett: float | None = None
    rmsea: float | None = None
    rmsea_lower: float | None = None
    rmsea_upper: float | None = None
    cfi: float | None = None
    tli: float | None = None
    aic: float | None = None
    bic: float | None = None
    notes: tuple[Note, ...] = ()

    def noting(self, code: str, message: str) -> "FitStatistics":
        return replace(self, notes=(*self.notes, Note(code, message)))


class Test(NamedTuple):
    """A chi-square statistic and its degrees of freedom."""

    chi_square: float
    df: int


def residual_fit(
    observed: Floats, implied: Floats, n_parameters: int, n_obs: float | None
) -> FitStatistics:
    """What needs no likelihood: the degrees of freedom and SRMR."""
    p = len(observed)
    scales = np.sqrt(observed.diagonal())
    squares = ((observed - implied) / scales / scales[:, None]) ** 2
    srmr = sqrt((squares.sum() + squares.trace()) / (p * (p + 1)))
    return FitStatistics(
        df=degrees_of_freedom(p, n_parameters), n_parameters=n_parameters, n_obs=n_obs, srmr=srmr
    )


def normal_fit(
    observed: Floats,
    implied: Floats,
    n_parameters: int,
    n_obs: float | None,
    *,
    n_factors: int | None = None,
    deviations: Floats | None = None,
) -> FitStatistics:
    """Fit under the normal likelihood.

    `n_factors` is that of an exploratory model, for Bartlett's correction. `deviations` put the
    likelihood of standardised matrices back on the raw data's scale.
    """
    p = len(observed)
    fit = residual_fit(observed, implied, n_parameters, n_obs)
    observed_log, implied_log = log_determinant(observed), log_determinant(implied)
    if observed_log is None:
        return fit.noting(
            "not_positive_definite",
            "The correlation matrix is not positive definite, so it has no likelihood: the "
            "chi-square and the indices built on it are withheld. Usual causes are pairwise "
            "deletion, rounding, and more items than rows.",
        )
    if implied_log is None:
        return fit.noting(
            "implied_not_positive_definite",
            "The implied matrix is not positive definite, so the likelihood statistics are "
            "withheld. Look for uniquenesses at or below zero.",
        )
    trace = float(np.vdot(observed, np.linalg.inv(implied)))
    discrepancy = max(0.0, implied_log - observed_log + trace - p)
    fit = replace(fit, discrepancy=discrepancy)
    if n_obs is None:
        return fit.noting(
            "no_sample_size",
            "The sample size is unknown, so the tests and most fit indices are withheld. Give "
            "n_obs (--n-obs on the command line) to get them.",
        )

    log_scale = 0.0 if deviations is None else 2 * float(np.log(deviations).sum())
    log_likelihood = -n_obs / 2 * (p * log(2 * pi) + observed_log + log_scale + p + discrepancy)
    independence = float(np.log(observed.diagonal()).sum()) - observed_log
    fit = with_likelihood(fit, log_likelihood, n_parameters, n_obs)
    return with_ratio(fit, discrepancy, independence, p, n_factors, n_obs)


def with_likelihood(
    fit: FitStatistics, log_likelihood: float, n_parameters: int, n_obs: float
) -> FitStatistics:
    deviance = -2 * log_likelihood
    aic, bic = deviance + 2 * n_parameters, deviance + log(n_obs) * n_parameters
    return replace(fit, log_likelihood=log_likelihood, aic=aic, bic=bic)


def with_ratio(
    fit: FitStatistics,
    discrepancy: float,
    independence: float,
    p: int,
    n_factors: int | None,
    n_obs: float,
) -> FitStatistics:
    """Add the likelihood-ratio tests, from F of the model and of uncorrelated items."""
    fit = replace(fit, discrepancy=discrepancy)
    if n_factors is not None and (size := n_obs - 1 - (2 * p + 5) / 6 - 2 * n_factors / 3) > 0:
        corrected = Test(size * discrepancy, fit.df)
        fit = replace(
            fit, chi_square_bartlett=corrected.chi_square, p_value_bartlett=p_value(corrected)
        )
    return with_test(fit, n_obs * discrepancy, Test(n_obs * independence, p * (p - 1) // 2), n_obs)


def with_test(fit: FitStatistics, chi_square: float, baseline: Test, n_obs: float) -> FitStatistics:
    """Add a chi-square and the indices that derive from it."""
    from scipy.special import chdtr, chndtrinc

    df = fit.df
    if df <= 0:
        return replace(fit, chi_square=chi_square).noting(
            "no_degrees_of_freedom",
            f"The model has {df} degrees of freedom, so its fit cannot be tested: the p-value, "
            "RMSEA, CFI and TLI are withheld.",
        )

    def rmsea_bound(probability: float) -> float:
        if chdtr(df, chi_square) <= probability:
            return 0.0
        return sqrt(chndtrinc(chi_square, df, probability) / (n_obs * df))

    excess = max(chi_square - df, 0.0)
    baseline_ratio = baseline.chi_square / baseline.df
    return replace(
        fit,
        chi_square=chi_square,
        p_value=p_value(Test(chi_square, df)),
        rmsea=sqrt(excess / (n_obs * df)),
        rmsea_lower=rmsea_bound(0.95),
        rmsea_upper=rmsea_bound(0.05),
        cfi=1 - excess / max(baseline.chi_square - baseline.df, excess, 1e-300),
        tli=(baseline_ratio - chi_square / df) / (baseline_ratio - 1)
        if baseline_ratio != 1
        else 1.0,
    )


def p_value(test: Test) -> float | None:
    from scipy.special import chdtrc

    return float(chdtrc(test.df, test.chi_square)) if test.df > 0 else None
