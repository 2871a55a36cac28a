"""Inference for least squares on thresholds and polychoric correlations."""

from functools import cached_property
from typing import cast

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import log_determinant, smoothed
from efakit.estimators.likelihood import Normal
from efakit.estimators.squares import SquaresLoss
from efakit.inference.constrained.base import Inference, Robust
from efakit.inference.constrained.influences import normal_weight, sampled
from efakit.inference.constrained.sandwich import (
    Linear,
    Reweighted,
    Sandwich,
    alone,
    reweighted_trace,
)
from efakit.inference.sampling import Sampling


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
            sampled(g, g.vector_influence(), width).compressed(width) for g in self.problem.groups
        ]


class Unweighted(UnitFree):
    is_lavaans = True

    @property
    def robust(self) -> Robust | None:
        """Savalei's (2021), which is for ordinal items alone."""
        table, pairs = self.table, self._is_pair
        if table.covariates or len(table.thresholds) < len(table.items):
            return None
        first, second = (side + 1 for side in np.triu_indices(len(table.items), 1))
        groups, statistic, baseline, baseline_trace, is_smoothed = [], 0.0, 0.0, 0.0, False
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
            part = alone(sampling, pairs)
            baseline_trace += self.problem.size * Sandwich([part]).trace
            slopes = loss.jacobian()[pairs]
            weigh = normal_weight(normal.precision * group.size**0.5, first, second)
            weighted = group.size * loss.weights[pairs, None] * slopes
            groups.append(Reweighted(slopes, weighted, part.sampling, weigh))
        trace = reweighted_trace(groups, self.problem.joined, self.sandwich.inverse)
        # lavaan counts degrees of freedom among the correlations alone.
        used = {row.free for row in table.rows if row.free >= 0 and row.op not in ("|", "~1")}
        df = table.n_groups * len(first) - len(used)
        return Robust(
            statistic, trace, baseline, baseline_trace, df if df > 0 else None, is_smoothed
        )


class DiagonallyWeighted(Unweighted):
    label = "diagonally weighted least squares with sandwich standard errors (WLSMV)"
