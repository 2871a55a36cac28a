"""Two-step polyserial correlations of one ordinal item with several continuous ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.moments.polychoric import LEAST_INFORMATION, LIMIT
from efakit.moments.tables import FAR, heights


@dataclass(frozen=True)
class Polyserial:
    """`scores` are the standardised continuous items; `codes` and `edges` the ordinal one."""

    scores: Floats
    codes: Ints
    edges: Floats
    weights: Floats

    def correlations(self) -> Floats:
        count = self.scores.shape[1]
        return bracketed_roots(lambda rho: self._derivatives(rho)[0], self.weights, count)[0]

    def influence(self, rho: Floats) -> Floats:
        """How much each respondent moves each ρ, through the mean, SD and thresholds too."""
        slopes, by_low, by_high = self._derivatives(rho)
        weighted, effects = self.weights[:, None] * slopes, slopes.copy()
        z, has_score = np.nan_to_num(self.scores), ~np.isnan(self.scores)
        by_mean, count = rho * (by_low + by_high), self.weights @ has_score
        effects -= z * (weighted * by_mean).sum(axis=0) / count
        effects -= has_score * (z**2 - 1) / 2 * (weighted * by_mean * z).sum(axis=0) / count
        moves = threshold_influence(self.edges[:-1, 1], self.codes, self.weights)[self.codes]
        for cut in range(len(self.edges) - 1):
            pull = (self.codes == cut) @ (weighted * by_high) + (self.codes == cut + 1) @ (
                weighted * by_low
            )
            effects -= np.outer(moves[:, cut], pull)
        result: Floats = effects / np.maximum((weighted * slopes).sum(axis=0), LEAST_INFORMATION)
        return result

    def _derivatives(self, rho: Floats) -> tuple[Floats, Floats, Floats]:
        lower, upper = np.vstack([self.edges, [-FAR, FAR]])[self.codes].T[:, :, None]
        return serial_derivatives(self.scores, lower, upper, rho)


def serial_derivatives(
    scores: Floats, lower: Floats, upper: Floats, rho: Floats | float
) -> tuple[Floats, Floats, Floats]:
    """Those of each row's log-probability, in ρ and in its lower and upper threshold.

    They are 0 where the score is NaN, or both thresholds are infinitely far.
    """
    used = ~np.isnan(scores) & (upper - lower < 2 * FAR)
    spread, z = np.sqrt(1 - rho**2), np.where(used, scores, 0.0)
    low, high = (lower - rho * z) / spread, (upper - rho * z) / spread
    scale = used / (np.maximum(masses(low, high), 1e-300) * spread)
    by_low, by_high = -heights(low) * scale, heights(high) * scale
    return (by_low * (rho * lower - z) + by_high * (rho * upper - z)) / spread**2, by_low, by_high


def bracketed_roots(
    scores: Callable[[Floats], Floats], weights: Floats, count: int
) -> tuple[Floats, bool]:
    """The ρ at which each column of `scores` sums to 0, and whether all converged.

    It takes the secant method, inside a bracket.
    """
    low, high, rho = np.full(count, -LIMIT), np.full(count, LIMIT), np.zeros(count)
    slopes = scores(rho)
    score, curvature = weights @ slopes, weights @ slopes**2
    for _ in range(100):
        low, high = np.where(score > 0, rho, low), np.where(score > 0, high, rho)
        with np.errstate(divide="ignore", invalid="ignore"):
            trial = rho + score / curvature
            trial = np.where((low <= trial) & (trial <= high), trial, (low + high) / 2)
            if np.abs(trial - rho).max() < 1e-10:
                return rho, True
            reached = weights @ scores(trial)
            curvature = np.where(
                np.abs(trial - rho) > 1e-12, (score - reached) / (trial - rho), curvature
            )
        rho, score = trial, reached
    return rho, False


def threshold_influence(thresholds: Floats, codes: Ints, weights: Floats) -> Floats:
    """How much an answer in each category moves each threshold, with a last row for a gap."""
    cuts = np.arange(len(thresholds))
    counts = np.bincount(codes + 1, weights)[1:].cumsum()
    effects = np.zeros((len(cuts) + 2, len(cuts)))
    below = np.arange(len(counts))[:, None] <= cuts
    effects[:-1] = (below - counts[:-1] / counts[-1]) / (counts[-1] * heights(thresholds))
    return effects


def masses(low: Floats, high: Floats) -> Floats:
    """Φ(high) − Φ(low), taken from the nearer tail to keep its digits."""
    from scipy.special import ndtr

    sign = np.where(low > 0, -1.0, 1.0)
    between: Floats = sign * (ndtr(sign * high) - ndtr(sign * low))
    return between
