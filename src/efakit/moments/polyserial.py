"""Two-step polyserial correlations of one ordinal item with several continuous ones."""

from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.moments.polychoric import LEAST_INFORMATION, LIMIT


@dataclass(frozen=True)
class Polyserial:
    """`scores` are the standardised continuous items; `codes` and `edges` the ordinal one."""

    scores: Floats
    codes: Ints
    edges: Floats
    weights: Floats

    def correlations(self) -> Floats:
        """The root of each score, by the secant method inside a bracket."""
        low, high = (np.full(self.scores.shape[1], bound) for bound in (-LIMIT, LIMIT))
        rho = np.zeros_like(low)
        slopes = self._derivatives(rho)[0]
        score, curvature = self.weights @ slopes, self.weights @ slopes**2
        for _ in range(100):
            low, high = np.where(score > 0, rho, low), np.where(score > 0, high, rho)
            with np.errstate(divide="ignore", invalid="ignore"):
                trial = rho + score / curvature
                trial = np.where((low <= trial) & (trial <= high), trial, (low + high) / 2)
                if np.abs(trial - rho).max() < 1e-10:
                    break
                reached = self.weights @ self._derivatives(trial)[0]
                curvature = np.where(
                    np.abs(trial - rho) > 1e-12, (score - reached) / (trial - rho), curvature
                )
            rho, score = trial, reached
        return rho

    def influence(self, rho: Floats) -> Floats:
        """How much each respondent moves each ρ, through the mean, SD and thresholds too."""
        slopes, by_low, by_high = self._derivatives(rho)
        weighted, effects = self.weights[:, None] * slopes, slopes.copy()
        z, has_score = np.nan_to_num(self.scores), ~np.isnan(self.scores)
        by_mean, count = rho * (by_low + by_high), self.weights @ has_score
        effects -= z * (weighted * by_mean).sum(axis=0) / count
        effects -= has_score * (z**2 - 1) / 2 * (weighted * by_mean * z).sum(axis=0) / count
        answered = self.codes >= 0
        for cut, threshold in enumerate(self.edges[:-1, 1]):
            below = answered & (self.codes <= cut)
            total = self.weights @ answered
            moves = (
                answered * (below - self.weights @ below / total) / (total * _density(threshold))
            )
            pull = (self.codes == cut) @ (weighted * by_high) + (self.codes == cut + 1) @ (
                weighted * by_low
            )
            effects -= np.outer(moves, pull)
        result: Floats = effects / np.maximum((weighted * slopes).sum(axis=0), LEAST_INFORMATION)
        return result

    def _derivatives(self, rho: Floats) -> tuple[Floats, Floats, Floats]:
        """Those of each row's log-probability, in ρ and in its lower and upper threshold."""
        from scipy.special import ndtr

        spread, z = np.sqrt(1 - rho**2), np.nan_to_num(self.scores)
        lower, upper = self.edges[self.codes].T[:, :, None]
        low, high = (lower - rho * z) / spread, (upper - rho * z) / spread
        mass = np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low))
        used = (self.codes >= 0)[:, None] & ~np.isnan(self.scores)
        scale = used / (np.maximum(mass, 1e-300) * spread)
        by_low, by_high = -_density(low) * scale, _density(high) * scale
        return (
            (by_low * (rho * lower - z) + by_high * (rho * upper - z)) / spread**2,
            by_low,
            by_high,
        )


def _density(z: Floats) -> Floats:
    heights: Floats = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return heights
