"""The robust forms of RMSEA, CFI and TLI: the misfit that complete, normal data would show.

T is the likelihood's statistic at the estimates, and c what it would average under a true model
(Savalei, 2021). That average holds for the quadratic part of T alone. When the moments are noisy
the rest of T grows too, so T is then taken at residuals from which their noise has been removed.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt
from typing import NamedTuple

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import log_determinant, smoothed, standardised
from efakit.inference.indices import Form
from efakit.inference.statistics import FitStatistics
from efakit.model.tangent import symmetric
from efakit.moments.sampling import Sampling

# The mean square of the whitened residuals' eigenvalues, up to which T itself is kept.
_LITTLE_NOISE = 0.05
_MOST_PRODUCTS = 1e10


class Robust(NamedTuple):
    """The likelihood's misfit had all been observed, and its mean under a true model."""

    statistic: float
    trace: float
    baseline: float
    baseline_trace: float
    df: int | None = None  # if it is not the model's
    is_smoothed: bool = False


class Reproduced(NamedTuple):
    """One group's covariances, and by how much the model misses its means."""

    size: float
    observed: Floats
    implied: Floats
    shift: Floats | None = None


def robust_misfit(
    groups: Sequence[Reproduced], trace: float, baseline_trace: float, n_covariates: int = 0
) -> Robust | None:
    """None unless the implied matrices are positive definite."""
    if trace <= 0 or any(log_determinant(group.implied) is None for group in groups):
        return None
    quadratic = sum(group.size * _quadratic(group) for group in groups)
    noise = 2 * trace / sum(group.size * len(group.observed) for group in groups)
    removed = 0.0
    if noise > _LITTLE_NOISE or any(log_determinant(group.observed) is None for group in groups):
        removed = min(trace, quadratic)
    kept = sqrt(1 - removed / quadratic) if removed else 1.0
    statistic, baseline, is_smoothed = removed, removed, False
    for size, observed, implied, shift in groups:
        matrix: Floats = implied + kept * (observed - implied)
        deviations = np.sqrt(matrix.diagonal())
        if log_determinant(matrix) is None:
            matrix = smoothed(standardised(matrix)) * deviations * deviations[:, None]
            is_smoothed = True
        precision, volume = np.linalg.inv(implied), np.linalg.slogdet(matrix)[1]
        misfit = np.linalg.slogdet(implied)[1] - volume + np.vdot(matrix, precision) - len(matrix)
        statistic += size * (misfit + (0 if shift is None else kept**2 * shift @ precision @ shift))
        given = np.linalg.slogdet(matrix[:n_covariates, :n_covariates])[1]
        baseline += size * (given + 2 * np.log(deviations[n_covariates:]).sum() - volume)
    return Robust(float(statistic), trace, float(baseline), baseline_trace, None, is_smoothed)


def _quadratic(group: Reproduced) -> float:
    precision = np.linalg.inv(group.implied)
    pulled = precision @ (group.observed - group.implied)
    means = 0 if group.shift is None else group.shift @ precision @ group.shift
    return float(np.vdot(pulled, pulled.T) / 2 + means)


def with_robust(
    fit: FitStatistics, robust: Robust | None, baseline_df: int, size: float
) -> FitStatistics:
    """`size` is N over the number of groups."""
    if robust is None or robust.trace <= 0:
        return fit
    form = Form(
        robust.statistic,
        fit.df,
        robust.baseline,
        baseline_df,
        size,
        robust.trace / (robust.df or fit.df),
        robust.baseline_trace / baseline_df,
        robust.df,
    )
    fit = replace(fit, forms={**fit.forms, "robust": form})
    if not robust.is_smoothed:
        return fit
    return fit.noting(
        "smoothed_for_indices",
        "The correlation matrix is not positive definite, so it was smoothed for the robust "
        "RMSEA, CFI and TLI, which are then rough. The estimates and the test do not need it.",
    )


def affordable(sampling: Sampling, n_items: int) -> Sampling:
    """Enough rows for c, which costs a product of matrices for each."""
    return sampling.thinned(int(_MOST_PRODUCTS / n_items**3))


def exploratory_trace(
    loadings: Floats, implied: Floats, is_weighted: bool, sampling: Sampling
) -> float:
    """c for an exploratory model, whose estimates weight the residuals by Σ⁻¹ or not at all."""
    p, precision = len(implied), np.linalg.inv(implied)
    weight = precision if is_weighted else np.eye(p)
    pulled = weight @ loadings
    rest = weight - pulled @ np.linalg.pinv(loadings.T @ pulled, hermitian=True) @ pulled.T
    judge = (rest if is_weighted else rest @ precision @ rest).astype(np.float32)
    # The uniquenesses absorb the part of each row's effect that a diagonal can mimic.
    to_diagonal, single = np.linalg.pinv(rest**2, 1e-9, hermitian=True), rest.astype(np.float32)

    def misfit(part: Floats) -> Floats:
        effects = symmetric((part * sampling.n_obs).astype(np.float32), p)
        crossed = (effects.reshape(-1, p) @ single).reshape(effects.shape)
        effects[:, range(p), range(p)] = -np.einsum("nij,ij->nj", crossed, single) @ to_diagonal
        judged = (effects.reshape(-1, p) @ judge).reshape(effects.shape)
        return np.asarray(np.einsum("nij,nji->n", judged, judged).sum(dtype=float))

    total = affordable(sampling, p).total(p * p, misfit)
    return float(total) / 2 / sampling.n_obs
