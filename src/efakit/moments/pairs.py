"""The residual correlations that no table holds, estimated row by row with the margins held."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.jit import kernel
from efakit.moments.bivariate import (
    SMALLEST_SERIES_CELL,
    TERMS,
    integrate,
    normal_mass,
    series_length,
    sum_series_once,
)
from efakit.moments.margins import EVERY_ROW, Margin, Probit, Regression
from efakit.moments.polyserial import bracketed_roots, serial_derivatives


@dataclass(frozen=True)
class Pair:
    first: Margin
    second: Margin

    def scores(self, rho: float, span: slice) -> Floats:
        """The derivative of each row's log-likelihood in ρ; 0 where it lacks either item."""
        raise NotImplementedError

    def gradients(self, rho: float) -> tuple[Floats, Floats]:
        """Those in each item's channels, of shape (2, rows); arbitrary where it lacks either."""
        raise NotImplementedError

    def correlation(self) -> float:
        """NaN if it does not converge."""
        rho, converged = bracketed_roots(
            lambda rho: self.scores(rho[0], EVERY_ROW)[:, None], self.first.weights, 1
        )
        return float(rho[0]) if converged else np.nan


def pair_of(first: Margin, second: Margin) -> Pair:
    if isinstance(first, Probit):
        if isinstance(second, Probit):
            return _Ordinal(first, second)
        return pair_of(second, first)
    assert isinstance(first, Regression)
    if isinstance(second, Probit):
        return _Mixed(first, second)
    assert isinstance(second, Regression)
    return _Continuous(first, second)


@dataclass(frozen=True)
class _Continuous(Pair):
    first: Regression
    second: Regression

    def scores(self, rho: float, span: slice) -> Floats:
        x, y, rest = self.first.scores[span], self.second.scores[span], 1 - rho**2
        scores = (rho * rest + (x - rho * y) * (y - rho * x)) / rest**2
        return np.where(np.isnan(scores), 0.0, scores)

    def gradients(self, rho: float) -> tuple[Floats, Floats]:
        x, y = np.nan_to_num(self.first.scores), np.nan_to_num(self.second.scores)
        return _normal((rho * y - x) / (1 - rho**2)), _normal((rho * x - y) / (1 - rho**2))


@dataclass(frozen=True)
class _Mixed(Pair):
    first: Regression
    second: Probit

    def scores(self, rho: float, span: slice) -> Floats:
        lower, upper = self.second.bounds[span].T
        return serial_derivatives(self.first.scores[span], lower, upper, rho)[0]

    def gradients(self, rho: float) -> tuple[Floats, Floats]:
        lower, upper = self.second.bounds.T
        _, by_low, by_high = serial_derivatives(self.first.scores, lower, upper, rho)
        by_score = -np.nan_to_num(self.first.scores) - rho * (by_low + by_high)
        return _normal(by_score), np.array([by_low, by_high])


def _normal(by_score: Floats) -> Floats:
    """A continuous item's two gradients: its density is also divided by its deviation."""
    return np.array([by_score, -np.ones(len(by_score))])


@dataclass(frozen=True)
class _Ordinal(Pair):
    first: Probit
    second: Probit

    def scores(self, rho: float, span: slice) -> Floats:
        return self._rectangles(rho, span)[1]

    def gradients(self, rho: float) -> tuple[Floats, Floats]:
        masses = self._rectangles(rho, EVERY_ROW)[0]
        first, second = gradients = np.empty((2, 2, len(masses)))
        _fill_sides(self.first.bounds, self.first.heights, self.second.bounds, rho, first)
        _fill_sides(self.second.bounds, self.second.heights, self.first.bounds, rho, second)
        gradients /= masses
        return first, second

    def _rectangles(self, rho: float, span: slice) -> tuple[Floats, Floats]:
        first, second = self.first, self.second
        masses = first.masses[span] * second.masses[span]
        scores = 1.0 * ((first.codes[span] >= 0) & (second.codes[span] >= 0))
        _fill_rectangles(
            first.bounds[span],
            first.heights[span],
            second.bounds[span],
            second.heights[span],
            rho,
            masses,
            scores,
            np.empty((3, 1)),
        )
        return masses, scores


@kernel
def _fill_rectangles(
    first: Floats,
    first_heights: Floats,
    second: Floats,
    second_heights: Floats,
    rho: float,
    masses: Floats,
    scores: Floats,
    cell: Floats,
) -> None:
    """Turn `masses` from those at ρ = 0 to those at `rho`, and each 1 in `scores` to a score."""
    terms = series_length(rho)
    for row in range(len(first)):
        if scores[row] == 0.0:
            continue
        mass = slope = 0.0
        if terms <= TERMS:
            mass, slope = sum_series_once(
                first, first_heights, second, second_heights, row, terms, rho
            )
            mass += masses[row]
        if mass <= SMALLEST_SERIES_CELL:
            integrate(first[row : row + 1], second[row : row + 1], rho, cell)
            mass, slope = cell[0, 0], cell[1, 0]
        masses[row] = max(mass, 1e-280)
        # An answer that this ρ all but rules out must outweigh the rest.
        scores[row] = slope / mass if mass > 1e-280 else -1e9 * rho


@kernel
def _fill_sides(own: Floats, heights: Floats, other: Floats, rho: float, sides: Floats) -> None:
    """The derivatives of each rectangle's probability in its `own` two bounds."""
    spread = sqrt(1.0 - rho * rho)
    for row in range(len(own)):
        for side in range(2):
            mean = rho * own[row, side]
            mass = normal_mass((other[row, 0] - mean) / spread, (other[row, 1] - mean) / spread)
            sides[side, row] = (2 * side - 1) * heights[row, side] * mass
