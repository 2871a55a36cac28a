"""What every estimator says about a solution."""

from abc import ABC, abstractmethod
from functools import cached_property
from math import sqrt
from typing import ClassVar, NamedTuple

import numpy as np

from efakit.core.arrays import Floats
from efakit.estimators.problem import Point
from efakit.inference.adjusted import scaled_and_shifted
from efakit.inference.constrained.sandwich import Sandwich
from efakit.inference.indices import SHIFTED
from efakit.inference.robust import Robust


class Scaling(NamedTuple):
    """A statistic's mean under a true model and, if its test is shifted too, half its variance."""

    trace: float
    square_trace: float | None = None

    def applied(self, statistic: float, df: int) -> float:
        if df <= 0:
            return statistic
        if self.square_trace is None:
            return statistic * df / self.trace
        return scaled_and_shifted(statistic, df, self.trace, self.square_trace)

    def unit(self, df: int) -> float:
        return self.trace / df if self.square_trace is None else sqrt(self.square_trace / df)


class Inference(ABC):
    """`statistics` and `scalings` are the model's and then the baseline's."""

    label: ClassVar[str]
    test: str = SHIFTED
    is_scaled: ClassVar[bool] = True
    has_likelihood: ClassVar[bool] = False
    is_lavaans: ClassVar[bool] = False  # whether lavaan has an estimator of its name

    def __init__(self, point: Point) -> None:
        self.point, self.problem, self.table = point, point.problem, point.problem.table

    @property
    @abstractmethod
    def statistics(self) -> tuple[float, float]: ...

    @property
    @abstractmethod
    def sandwich(self) -> Sandwich: ...

    @property
    @abstractmethod
    def baseline_sandwich(self) -> Sandwich: ...

    @property
    def covariance(self) -> Floats:
        return self.sandwich.covariance

    @property
    def difference_parts(self) -> tuple[Floats, Floats]:
        """The bread and the meat of a scaled test against a narrower model."""
        return self.sandwich.information, self.sandwich.meat

    @cached_property
    def scalings(self) -> tuple[Scaling, Scaling]:
        own, baseline = (
            Scaling(each.trace, each.square_trace if self.test == SHIFTED else None)
            for each in (self.sandwich, self.baseline_sandwich)
        )
        return own, baseline

    @property
    def robust(self) -> Robust | None:
        """None where the scaled test itself gives the robust indices, or nothing does."""
        return None

    @property
    def baseline_df(self) -> int:
        p, m = len(self.table.items), len(self.table.covariates)
        return self.table.n_groups * (p * (p - 1) // 2 + p * m * (not self.problem.is_squares))

    @property
    def size(self) -> float:
        """The N behind the statistics."""
        return self.problem.size - self.table.n_groups * (not self.has_likelihood)


def root_mean_square_residual(point: Point) -> float:
    """SRMR, with Bentler's scaling and any means, averaged over the groups."""
    problem, total = point.problem, 0.0
    m, has_means = len(problem.table.covariates), problem.table.has_means
    for loss in point.losses:
        observed = loss.group.covariances[m:, m:] if problem.is_squares else loss.group.covariances
        deviations, p = np.sqrt(observed.diagonal()), len(observed)
        squares = np.triu(((observed - loss.covariances) / deviations / deviations[:, None]) ** 2)
        count, summed = p * (p + 1) / 2, squares.sum()
        if problem.is_squares:
            summed -= squares.trace()
        elif has_means:
            means = loss.implied.means[1 : p + 1]
            count, summed = (
                count + p,
                summed + (((loss.group.means - means) / deviations) ** 2).sum(),
            )
        total += loss.group.size * sqrt(max(summed, 0) / count)
    return total / problem.size
