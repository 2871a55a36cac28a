"""The likelihood and its test."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import log, pi, sqrt
from typing import Any

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import log_determinant
from efakit.core.notes import Note
from efakit.inference.indices import (
    BARTLETT,
    INDICES,
    LIKELIHOOD_RATIO,
    YUAN,
    Form,
    Misfit,
)
from efakit.model.factors import degrees_of_freedom

NOT_POSITIVE_DEFINITE = Note(
    "not_positive_definite",
    "The correlation matrix is not positive definite, so it has no likelihood: the "
    "chi-square and the indices built on it are withheld. Usual causes are pairwise "
    "deletion, rounding, and more items than rows.",
)
NO_LIKELIHOOD = Note(
    "not_positive_definite",
    "The observed or the implied matrix is not positive definite, so the likelihood, AIC and BIC "
    "are withheld. The test of fit does not need it to be.",
)
NO_SAMPLE_SIZE = Note(
    "no_sample_size",
    "The sample size is unknown, so the tests and most fit indices are withheld. Give "
    "n_obs (--n-obs on the command line) to get them.",
)


@dataclass(frozen=True, kw_only=True)
class FitStatistics(Misfit):
    """Each of INDICES is an attribute. One that is not valid is None, and a note says why."""

    notes: tuple[Note, ...] = ()
    saved: Mapping[str, float | None] | None = None  # what was saved never changes on loading

    def __getattr__(self, name: str) -> float | None:
        if name not in INDICES or (formula := INDICES[name].formula) is None:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return formula(self) if self.saved is None else self.saved.get(name)

    @property
    def index_form(self) -> str | None:
        """Which form `rmsea`, `cfi` and `tli` take: standard, scaled or robust."""
        if self.forms or self.chi_square is None:
            return next(reversed([*self.forms]), None)
        return "scaled" if self.adjusted else "standard"

    def to_dict(self) -> dict[str, Any]:
        """The statistics by name."""
        return {
            name: getattr(self, name) for name in ("n_parameters", "n_obs", "adjusted", *INDICES)
        } | {"test": self.test, "index_form": self.index_form}

    def noting(self, code: str, message: str) -> "FitStatistics":
        return replace(self, notes=(*self.notes, Note(code, message)))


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
    n_factors: int,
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
        return replace(fit, notes=(NOT_POSITIVE_DEFINITE,))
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
        return replace(fit, notes=(NO_SAMPLE_SIZE,))

    log_scale = 0.0 if deviations is None else 2 * float(np.log(deviations).sum())
    log_likelihood = -n_obs / 2 * (p * log(2 * pi) + observed_log + log_scale + p + discrepancy)
    independence = float(np.log(observed.diagonal()).sum()) - observed_log
    fit = replace(fit, log_likelihood=log_likelihood)
    return with_ratio(fit, discrepancy, independence, p, n_factors, n_obs)


def with_ratio(
    fit: FitStatistics,
    discrepancy: float,
    independence: float,
    p: int,
    n_factors: int,
    n_obs: float,
) -> FitStatistics:
    """Add the likelihood-ratio tests, from F of the model and of uncorrelated items."""
    ratio = n_obs * discrepancy
    fit = replace(
        fit,
        discrepancy=discrepancy,
        bartlett_size=n_obs - 1 - (2 * p + 5) / 6 - 2 * n_factors / 3,
        chi_square=ratio,
        likelihood_ratio=ratio,
        test=LIKELIHOOD_RATIO,
        forms={"standard": Form(ratio, fit.df, n_obs * independence, p * (p - 1) // 2, n_obs)},
        size=n_obs,
    )
    return noting_df(fit)


def corrected(fit: FitStatistics, n_variables: int) -> FitStatistics:
    """With the test that holds in a small normal sample, which for large models N·F does not."""
    if fit.likelihood_ratio is None:
        return fit
    if fit.chi_square_bartlett is not None:
        return replace(fit, chi_square=fit.chi_square_bartlett, test=BARTLETT)
    share = 1 - (2.381 + 0.361 * n_variables + 0.006 * fit.n_parameters) / fit.size
    return replace(fit, chi_square=share * fit.likelihood_ratio, test=YUAN) if share > 0 else fit


def noting_df(fit: FitStatistics) -> FitStatistics:
    if fit.df > 0 or any(note.code == "no_degrees_of_freedom" for note in fit.notes):
        return fit
    return fit.noting(
        "no_degrees_of_freedom",
        f"The model has {fit.df} degrees of freedom, so its fit cannot be tested: the p-value, "
        "RMSEA, CFI and TLI are withheld.",
    )
