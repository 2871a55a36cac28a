"""Intervals. Those from replicates are stacks of a lower end, an upper end and a standard error."""

import numpy as np

from efakit.core.arrays import Floats

_LEAST_SHARE, _LEAST_KEPT = 0.3, 0.35
_DOUBT = 0.35  # the relative error of a correction that rests on one pair of factors


def critical_value(level: float, leverage: float | None) -> float:
    """Student's t, since an error that rests on a few influential rows is itself uncertain."""
    from scipy.special import ndtri, stdtrit

    return float(stdtrit(2 / leverage, (1 + level) / 2) if leverage else ndtri((1 + level) / 2))


def percentile_intervals(stack: Floats, level: float) -> Floats:
    # Weibull's positions put the r-th of n replicates at r/(n + 1), as the bootstrap needs.
    ends = np.quantile(stack, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
    return np.stack([*ends, stack.std(axis=0, ddof=1)])


def bias_corrected_intervals(stack: Floats, estimate: Floats, critical: float) -> Floats:
    """Efron's percentiles, moved by how far the replicates' median lies from the estimate."""
    from scipy.special import ndtr, ndtri

    count, ranked = len(stack), np.sort(stack, axis=0)
    bias = ndtri((stack < estimate).mean(axis=0).clip(0.05, 0.95))
    chances = ndtr(np.stack([2 * bias - critical, 2 * bias + critical]))
    below, share = np.divmod((chances * (count + 1) - 1).clip(0, count - 1 - 1e-9), 1)
    low, high = (np.take_along_axis(ranked, below.astype(int) + step, 0) for step in (0, 1))
    return np.stack([*(low + share * (high - low)), stack.std(axis=0, ddof=1)])


def correlation_intervals(stack: Floats, estimate: Floats, critical: float) -> Floats:
    """For factor correlations, which noise in the loadings draws towards zero.

    Replicates carry twice the noise of the estimate. If they keep a share b of it, the estimate
    keeps 2 − 1/b of the truth, and so it and its error are divided by that.
    """
    errors, means = stack.std(axis=0, ddof=1), stack.mean(axis=0)
    pairs = np.triu_indices(len(estimate), 1)
    own = estimate[pairs]
    share = float(np.clip((own @ means[pairs] + 1e-12) / (own @ own + 1e-12), _LEAST_SHARE, 1))
    kept, varies = max(2 - 1 / share, _LEAST_KEPT), errors > 1e-10
    centre = np.where(varies, estimate / kept, estimate)
    # Where the estimate is attenuated, the replicates' spread is too.
    spread = np.hypot(errors, means - share * estimate) / share**0.5
    doubt = _DOUBT * (1 - kept) * centre / max(1, len(own))
    reach = varies * critical * np.hypot(spread, doubt) / kept
    ends = np.fmin(centre - reach, estimate), np.fmax(centre + reach, estimate)
    limit = np.maximum(1, np.abs(stack).max(axis=0))
    return np.stack([*np.clip(ends, -limit, limit), errors])
