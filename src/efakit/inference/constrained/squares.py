"""Inference for least squares on thresholds and polychoric correlations."""

from functools import cached_property
from typing import cast

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import log_determinant, smoothed
from efakit.estimators.likelihood import Normal
from efakit.estimators.squares import SquaresLoss, moment_places
from efakit.inference.constrained.base import Inference
from efakit.inference.constrained.influences import clustered, normal_weight
from efakit.inference.constrained.sandwich import (
    Linear,
    Reweighted,
    Sandwich,
    alone,
    reweighted_trace,
)
from efakit.inference.robust import Reproduced, Robust, affordable, robust_misfit
from efakit.moments.sampling import Sampling


class UnitFree(Inference):
    label = "unweighted least squares with sandwich standard errors (ULSMV)"

    @property
    def losses(self) -> list[SquaresLoss]:
        return cast("list[SquaresLoss]", self.point.losses)

    @cached_property
    def statistics(self) -> tuple[float, float]:
        baseline = sum(
            loss.size * (loss.weights * loss.observed**2)[self._is_pair].sum()
            for loss in self.losses
        )
        return self.problem.size * self.point.value, baseline

    @cached_property
    def sandwich(self) -> Sandwich:
        parts = []
        for loss, sampling in zip(self.losses, self._samplings, strict=True):
            roots = np.sqrt(loss.group.size * loss.weights)
            parts.append(Linear(loss.jacobian() * roots[:, None], sampling.mapped(roots.__mul__)))
        return Sandwich(parts, self.problem)

    @cached_property
    def baseline_sandwich(self) -> Sandwich:
        return Sandwich([alone(sampling, self._is_pair) for _, sampling in self.sandwich.parts])

    @property
    def covariance(self) -> Floats:
        return self.sandwich.covariance * self.problem.size / self.size

    @cached_property
    def _is_pair(self) -> np.ndarray:
        p, count = len(self.table.items), len(self.losses[0].weights)
        return np.arange(count) >= count - p * (p - 1) // 2

    @cached_property
    def _samplings(self) -> list[Sampling]:
        width = len(self._is_pair)
        return [
            clustered(g, g.vector_sampling(), width).compressed(width) for g in self.problem.groups
        ]

    @property
    def robust(self) -> Robust | None:
        """None if some of the misfit lies outside the covariances."""
        count = len(moment_places(self.problem.layouts[0]).first)
        if self.table.covariates or any(
            np.abs(loss.residuals[:-count] * loss.weights[:-count] ** 0.5).max(initial=0) > 1e-5
            for loss in self.losses
        ):
            return None
        groups = [Reproduced(x.group.size, x.group.covariances, x.covariances) for x in self.losses]
        if any(log_determinant(group.implied) is None for group in groups):
            return None
        return robust_misfit(groups, self._trace, self.baseline_sandwich.trace)

    @property
    def _trace(self) -> float:
        """What the likelihood's statistic on the covariances averages under a true model."""
        groups = []
        for loss, sampling in zip(self.losses, self._samplings, strict=True):
            _, _, first, second = moment_places(loss.implied.layout)
            chosen = np.arange(len(loss.weights)) >= len(loss.weights) - len(first)
            size, slopes = loss.group.size, loss.jacobian()[chosen]
            weigh = normal_weight(np.linalg.inv(loss.covariances) * size**0.5, first, second)
            weighted = size * loss.weights[chosen, None] * slopes
            rows = affordable(alone(sampling, chosen).sampling, len(loss.covariances))
            groups.append(Reweighted(slopes, weighted, rows, weigh))
        return reweighted_trace(groups, self.problem.joined, self.sandwich.inverse)


class Unweighted(UnitFree):
    is_lavaans = True

    @property
    def robust(self) -> Robust | None:
        """Savalei's (2021) as lavaan has it, which is for ordinal items alone."""
        table = self.table
        if table.covariates or len(table.thresholds) < len(table.items):
            return None
        statistic, baseline, baseline_trace, is_smoothed = 0.0, 0.0, 0.0, False
        for loss, sampling in zip(self.losses, self._samplings, strict=True):
            group, observed = loss.group, loss.group.covariances
            if log_determinant(observed) is None:
                observed, is_smoothed = smoothed(observed), True
            normal = Normal(
                group.with_moments(group.means, observed), group.means, loss.covariances
            )
            if not np.isfinite(normal.value):
                return None
            volume = float(np.linalg.slogdet(observed)[1])
            statistic += group.size * (normal.value - volume - len(observed))
            baseline -= group.size * volume
            baseline_trace += self.problem.size * Sandwich([alone(sampling, self._is_pair)]).trace
        # lavaan counts degrees of freedom among the correlations alone.
        used = {row.free for row in table.rows if row.free >= 0 and row.op not in ("|", "~1")}
        df = table.n_groups * int(self._is_pair.sum()) - len(used)
        return Robust(
            statistic, self._trace, baseline, baseline_trace, df if df > 0 else None, is_smoothed
        )


class DiagonallyWeighted(Unweighted):
    label = "diagonally weighted least squares with sandwich standard errors (WLSMV)"
