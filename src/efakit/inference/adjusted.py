"""The mean-and-variance adjusted test, for correlations that are not normal-theory ones.

The sum of squared residuals is distributed as a mixture of chi-squares, with weights that are
the eigenvalues of UΓ: Γ is the covariance of the correlations, and U projects off the model's
tangent. Scaling and shifting it to the mean and variance of one chi-square needs only tr(UΓ) and
tr((UΓ)²). With Γ = Z′Z for the respondents' influence Z, both follow without forming Γ.
"""

from dataclasses import replace
from math import sqrt

import numpy as np

from efakit.core.arrays import Floats
from efakit.inference.indices import SHIFTED, Form, Test
from efakit.inference.statistics import FitStatistics, noting_df
from efakit.inference.traces import traces
from efakit.model.tangent import Tangent, orthonormal
from efakit.moments.sampling import Sampling


def adjusted_fit(
    fit: FitStatistics, observed: Floats, implied: Floats, tangent: Tangent, sampling: Sampling
) -> tuple[FitStatistics, float]:
    """With lavaan's ULSMV statistic and the scaled indices; and N·tr Γ."""
    pairs, size = np.triu_indices(len(observed), 1), sampling.n_obs
    q, shrink = len(pairs[0]), (size - 1) / size
    model, baseline = traces(tangent, sampling, q)
    misfit = squared_misfit(observed - implied, tangent)
    chi_square = scaled_and_shifted(shrink * misfit, fit.df, *model) if fit.df > 0 else 0.0
    independence = scaled_and_shifted(shrink * float((observed[pairs] ** 2).sum()), q, *baseline)
    forms = {**fit.forms, "scaled": Form(chi_square, fit.df, independence, q, size - 1)}
    fit = replace(
        fit, adjusted=True, chi_square=chi_square, test=SHIFTED, forms=forms, size=fit.size or size
    )
    return noting_df(fit), size * baseline[0]


def squared_misfit(residuals: Floats, tangent: Tangent) -> float:
    """What least squares would leave of the residuals, so that any estimator can be tested."""
    vector = residuals[np.triu_indices(len(residuals), 1)]
    return max(0.0, float(vector @ vector - (tangent(vector[None]) ** 2).sum()))


def adjusted_difference(
    gain: float, df: int, wider: Tangent, narrower: Floats, sampling: Sampling
) -> Test:
    """Satorra's (2000) test of a fall in squared misfit. `narrower` is that model's Jacobian."""
    shared = orthonormal(wider(np.ascontiguousarray(narrower.T)).T)

    def freed(part: Floats) -> Floats:
        coordinates = wider(part)
        return coordinates - (coordinates @ shared) @ shared.T

    covariance = sampling.covariance(len(narrower), freed)
    gain *= (sampling.n_obs - 1) / sampling.n_obs
    return Test(scaled_and_shifted(gain, df, covariance.trace(), (covariance**2).sum()), df)


def scaled_and_shifted(statistic: float, df: int, trace: float, square_trace: float) -> float:
    return max(0.0, float(df + sqrt(df / max(square_trace, 1e-300)) * (statistic - trace)))
