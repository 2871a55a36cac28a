"""Each item by itself, given the covariates: a probit regression or a normal one.

An item's parameters are its locations, its slopes and, if it is continuous, its variance. A row's
likelihood meets them only through two numbers, its *channels*: the two bounds of an ordinal
answer, or a continuous answer's standard score and the logarithm of its standard deviation.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.errors import DataError
from efakit.moments.polyserial import masses, threshold_influence
from efakit.moments.tables import FAR, heights

EVERY_ROW = slice(None)
_SINGULAR = 1e-11


class MomentError(DataError):
    """`items` and `covariates` are the positions of the culprits, for the caller to name."""

    def __init__(
        self, problem: str, *, items: Iterable[int] = (), covariates: Iterable[int] = ()
    ) -> None:
        super().__init__(problem)
        self.items, self.covariates = tuple(map(int, items)), tuple(map(int, covariates))


def dependent_columns(covariates: Floats, weights: Floats) -> Ints:
    """Those of the standardised covariates that are constant or collinear under these weights."""
    shares = weights / weights.sum()
    centred = covariates - shares @ covariates
    return _flat_directions(centred.T * shares @ centred)


def _flat_directions(matrix: Floats) -> Ints:
    """The coordinates that take part in the null space of a matrix of about unit size."""
    values, vectors = np.linalg.eigh(matrix)
    return np.flatnonzero((np.abs(vectors[:, values < _SINGULAR]) > 1e-3).any(axis=1))


@dataclass(frozen=True)
class Margin:
    """An item's estimates on standardised covariates. `weights` are 0 where it has a gap."""

    item: int
    locations: Floats
    slopes: Floats
    covariates: Floats
    weights: Floats

    def jacobians(self, span: slice) -> Floats:
        """The channels' derivatives in the parameters, of shape (2, rows, parameters)."""
        raise NotImplementedError

    def gradients(self, span: slice) -> Floats:
        """The log-likelihood's derivatives in the channels, of shape (2, rows); 0 at a gap."""
        raise NotImplementedError

    def influence(self, span: slice) -> Floats:
        """How much each row, at a weight of 1, moves each parameter."""
        return self._scores(span) @ self._bread

    def _scores(self, span: slice) -> Floats:
        scores: Floats = np.einsum("cr,crk->rk", self.gradients(span), self.jacobians(span))
        return scores

    def _information(self) -> Floats:
        scores = self._scores(EVERY_ROW)
        return np.asarray(scores.T * self.weights @ scores)

    @cached_property
    def _bread(self) -> Floats:
        products = self._information()
        if len(_flat_directions(products / self.weights.sum())):
            raise MomentError(
                "An item has too few different answers for standard errors. If it has only two "
                "values, take it as ordinal.",
                items=[self.item],
            )
        return np.linalg.inv(products)


@dataclass(frozen=True)
class Probit(Margin):
    codes: Ints

    def fitted(self) -> "Probit":
        """The maximum of the likelihood, by Newton's method from these estimates."""
        current, cuts, total = self, len(self.locations), self.weights.sum()
        for _ in range(100):
            jacobians, gradients = current.jacobians(EVERY_ROW), current.gradients(EVERY_ROW)
            scores = current._scores(EVERY_ROW)
            information = scores.T * self.weights @ scores
            for jacobian, bend in zip(jacobians, gradients * current.bounds.T, strict=True):
                information += jacobian.T * (self.weights * bend) @ jacobian
            # The likelihood is concave, so it turns flat only on its way to an infinite slope.
            if len(flat := _flat_directions(information / total)):
                raise MomentError(
                    "A covariate separates an item's answers, so that its slope is infinite. "
                    "Leave out the covariate or the item.",
                    items=[self.item],
                    covariates=flat[flat >= cuts] - cuts,
                )
            step = np.linalg.solve(information, self.weights @ scores)
            if np.abs(step).max() < 1e-7:
                return current._moved(step)
            least = current._likelihood - 1e-12 * total
            while (trial := current._moved(step))._likelihood < least:
                step /= 2
            current = trial
        raise MomentError(
            "An item's regression on the covariates did not converge. Merge its rarest answers, "
            "or use fewer covariates.",
            items=[self.item],
        )

    def _moved(self, step: Floats) -> "Probit":
        cuts = len(self.locations)
        return replace(
            self, locations=self.locations + step[:cuts], slopes=self.slopes + step[cuts:]
        )

    @cached_property
    def bounds(self) -> Floats:
        """The lower and upper bound of each row's residual. A gap bounds nothing."""
        lower = np.concatenate([[-np.inf], self.locations, [-np.inf]])
        upper = np.concatenate([self.locations, [np.inf, np.inf]])
        edges = np.column_stack([lower, upper])[self.codes]
        bounds: Floats = np.clip(edges - (self.covariates @ self.slopes)[:, None], -FAR, FAR)
        return bounds

    @cached_property
    def masses(self) -> Floats:
        return np.maximum(masses(*self.bounds.T), 1e-300)

    @cached_property
    def heights(self) -> Floats:
        return heights(self.bounds)

    @cached_property
    def _likelihood(self) -> float:
        return float(self.weights @ np.log(self.masses))

    def jacobians(self, span: slice) -> Floats:
        codes, cuts = self.codes[span, None], np.arange(len(self.locations))
        by_slopes = -self.covariates[span]
        return np.array([np.hstack([codes == cuts + shift, by_slopes]) for shift in (1, 0)])

    def gradients(self, span: slice) -> Floats:
        gradients: Floats = (self.heights[span] * [-1, 1]).T / self.masses[span]
        return gradients

    def influence(self, span: slice) -> Floats:
        if len(self.slopes):
            return super().influence(span)
        return self._by_category.take(self.codes[span], axis=0)

    @cached_property
    def _by_category(self) -> Floats:
        return threshold_influence(self.locations, self.codes, self.weights)


@dataclass(frozen=True)
class Regression(Margin):
    """`scores` are the standardised residuals, with NaN for gaps.

    Its influence is in units of `deviation`: the last is that on the deviation's logarithm.
    """

    scores: Floats
    deviation: float
    is_exact: bool = False  # whether its influence holds for any distribution

    @classmethod
    def of(cls, item: int, values: Floats, covariates: Floats, weights: Floats) -> "Regression":
        mean = weights @ np.nan_to_num(values) / weights.sum()
        centred = np.nan_to_num(values - mean)
        design = np.column_stack([-np.ones(len(values)), covariates])
        weighted = design.T * weights
        estimates = np.linalg.solve(weighted @ design, weighted @ centred)
        residuals = values - mean - design @ estimates
        squares = weights @ np.nan_to_num(residuals) ** 2
        if squares <= _SINGULAR * (weights @ centred**2):
            raise MomentError(
                "The covariates predict an item exactly. Leave out the item or a covariate.",
                items=[item],
            )
        deviation = float(np.sqrt(squares / weights.sum()))
        location, slopes = estimates[:1] - mean, estimates[1:]
        return cls(item, location, slopes, covariates, weights, residuals / deviation, deviation)

    def jacobians(self, span: slice) -> Floats:
        z = np.nan_to_num(self.scores[span])
        jacobians = np.zeros((2, len(z), len(self.slopes) + 2))
        jacobians[0] = np.column_stack([np.ones(len(z)), -self.covariates[span], -z])
        jacobians[1, :, -1] = 1.0
        return jacobians

    def gradients(self, span: slice) -> Floats:
        z = self.scores[span]
        return -np.array([np.nan_to_num(z), ~np.isnan(z)])

    def _information(self) -> Floats:
        if not self.is_exact:
            return super()._information()
        design = self.jacobians(EVERY_ROW)[0]
        information: Floats = design.T * self.weights @ design
        information[-1, -1] *= 2
        return information
