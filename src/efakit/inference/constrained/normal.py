"""Inference for estimates that maximise the normal likelihood, with gaps or without."""

from functools import cached_property
from math import log, pi
from typing import cast

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import generalised_inverse, square_root
from efakit.estimators.likelihood import Normal, NormalLoss
from efakit.inference.constrained.base import Inference, Scaling
from efakit.inference.constrained.influences import (
    margin_scores,
    modelled_cells,
    normal_weight,
    scores,
    whitened_rows,
    whitened_units,
)
from efakit.inference.constrained.sandwich import (
    Linear,
    Reweighted,
    Sandwich,
    alone,
    reweighted_trace,
)
from efakit.inference.indices import LIKELIHOOD_RATIO, SHIFTED
from efakit.inference.robust import Robust
from efakit.moments.groups import Group
from efakit.moments.incomplete import MOST_SATURATED
from efakit.moments.sampling import Sampling


class Likelihood(Inference):
    label, test, is_scaled, has_likelihood = "maximum likelihood", LIKELIHOOD_RATIO, False, True
    is_lavaans = True

    @property
    def losses(self) -> list[NormalLoss]:
        return cast("list[NormalLoss]", self.point.losses)

    @cached_property
    def saturated(self) -> list[Normal]:
        return [Normal(group, group.means, group.covariances) for group in self.problem.groups]

    @cached_property
    def baselines(self) -> list[Normal]:
        """Each item by itself, beside the covariates as they are."""
        return [_independent(group, len(self.table.covariates)) for group in self.problem.groups]

    @cached_property
    def statistics(self) -> tuple[float, float]:
        least = _deviance(self.saturated)
        return max(0.0, _deviance(self.losses) - least), _deviance(self.baselines) - least

    @property
    def log_likelihood(self) -> float:
        """That of the items, given the covariates."""
        m, total = len(self.table.covariates), _deviance(self.losses)
        for group in self.problem.groups:
            answers = float(len(self.table.items))
            if group.is_incomplete and group.rows is not None:
                answers -= group.shares @ np.isnan(group.rows.values).sum(axis=1)
            given = m and m + np.linalg.slogdet(group.covariances[:m, :m])[1]
            total += group.size * (answers * log(2 * pi) - given)
        return total / -2

    @property
    def covariance(self) -> Floats:
        point = self.point
        curvature = point.hessian if self.problem.is_incomplete else point.information
        return generalised_inverse(self.problem.size / 2 * curvature)

    @cached_property
    def sandwich(self) -> Sandwich:
        cells = modelled_cells(self.table)[0]
        parts = [
            Linear(
                loss.jacobian(loss.whitener)[cells]
                * whitened_units(loss.group, self.table)[:, None],
                whitened_rows(loss, self.table),
            )
            for loss in self.losses
        ]
        return Sandwich(parts, self.problem)

    @cached_property
    def baseline_sandwich(self) -> Sandwich:
        _, first, second = modelled_cells(self.table)
        is_pair = (first > 0) & (first != second)
        return Sandwich(
            [alone(whitened_rows(each, self.table), is_pair) for each in self.baselines]
        )

    @property
    def robust(self) -> Robust | None:
        """Under FIML, that of Zhang and Savalei (2023)."""
        if not self.problem.is_incomplete or len(self.problem.groups[0].means) > MOST_SATURATED:
            return None
        cells, first, second = modelled_cells(self.table)
        whole = [
            group.with_moments(group.means, group.covariances) for group in self.problem.groups
        ]
        best = [Normal(group, group.means, group.covariances) for group in whole]

        def misfit(normals: list[Normal] | list[NormalLoss]) -> float:
            pairs = zip(whole, normals, strict=True)
            return _deviance([Normal(g, n.means, n.covariances) for g, n in pairs]) - _deviance(
                best
            )

        def judged(group: int, slopes: Floats) -> Reweighted:
            weigh = normal_weight(best[group].precision * whole[group].size ** 0.5, first, second)
            return Reweighted(slopes, self._weights[group] @ slopes, self._moments[group], weigh)

        groups = [judged(g, loss.jacobian()[cells]) for g, loss in enumerate(self.losses)]
        information = self.problem.joined(each.slopes.T @ each.weighted for each in groups)
        trace = reweighted_trace(groups, self.problem.joined, generalised_inverse(information))
        margins, baseline_trace = np.eye(len(cells))[:, (first == 0) | (first == second)], 0.0
        for each in (judged(g, margins) for g in range(len(groups))):
            inverse = generalised_inverse(margins.T @ each.weighted)
            baseline_trace += reweighted_trace([each], lambda blocks: blocks[0], inverse)
        return Robust(misfit(self.losses), trace, misfit(self.baselines), baseline_trace)

    @cached_property
    def _weights(self) -> list[Floats]:
        """The observed information of each group's EM moments."""
        cells = modelled_cells(self.table)[0]
        return [
            each.group.size / 2 * each.rows.curvature(True)[np.ix_(cells, cells)]
            for each in self.saturated
        ]

    @cached_property
    def _moments(self) -> list[Sampling]:
        """How those moments vary, for normal data."""

        def of_group(weight: Floats, group: Group) -> Sampling:
            return Sampling.held(square_root(generalised_inverse(weight)).T, group.size)

        return list(map(of_group, self._weights, self.problem.groups))


class MeanScaled(Likelihood):
    label = "maximum likelihood with sandwich standard errors (MLM)"
    test, is_scaled = "Satorra-Bentler", True

    @property
    def covariance(self) -> Floats:
        return self.sandwich.covariance


class Shifted(MeanScaled):
    label, test = "maximum likelihood with sandwich standard errors (MLMV)", SHIFTED


class HuberWhite(Likelihood):
    label = "maximum likelihood with Huber-White standard errors (MLR)"
    test, is_scaled = "Yuan-Bentler", True

    @property
    def covariance(self) -> Floats:
        return self._inverse @ self._meat @ self._inverse

    @cached_property
    def scalings(self) -> tuple[Scaling, Scaling]:
        if self.problem.is_incomplete:
            whole: float = sum(
                float(np.vdot(weight, moments.covariance(len(weight), np.asarray)))
                for weight, moments in zip(self._weights, self._moments, strict=True)
            )
        else:
            every = np.ones(len(modelled_cells(self.table)[0]), bool)
            whole = Sandwich(
                [alone(whitened_rows(s, self.table), every) for s in self.saturated]
            ).trace
        m, p = len(self.table.covariates), len(self.table.items)
        # Without a mean structure, means are in neither trace.
        chosen = (np.arange(2 * p) >= p) | self.table.has_means
        margins = Sandwich([alone(margin_scores(each, m), chosen) for each in self.baselines]).trace
        return Scaling(float(whole - np.vdot(self._inverse, self._meat))), Scaling(whole - margins)

    @property
    def difference_parts(self) -> tuple[Floats, Floats]:
        bread = self.problem.size / 2 * self.point.hessian
        if not self.problem.is_incomplete:
            return bread, self.sandwich.meat
        cells, meats = modelled_cells(self.table)[0], []
        for loss, moments in zip(self.losses, self._moments, strict=True):
            weighted = (loss.group.size / 2 * loss.rows.curvature(False) @ loss.jacobian())[cells]
            meats.append(moments.covariance(len(cells), weighted.__rmatmul__))
        return bread, self.problem.joined(meats)

    @cached_property
    def _inverse(self) -> Floats:
        return generalised_inverse(self.problem.size / 2 * self.point.hessian)

    @cached_property
    def _meat(self) -> Floats:
        cells = modelled_cells(self.table)[0]
        return self.problem.joined(
            scores(loss, cells).covariance(len(cells), loss.jacobian()[cells].__rmatmul__)
            for loss in self.losses
        )

    @cached_property
    def _moments(self) -> list[Sampling]:
        """How the EM moments vary, whatever the distribution."""
        cells = modelled_cells(self.table)[0]
        return [
            scores(each, cells)
            .compressed(len(cells))
            .mapped(generalised_inverse(weight).__rmatmul__)
            for each, weight in zip(self.saturated, self._weights, strict=True)
        ]


def _deviance(normals: list[Normal] | list[NormalLoss]) -> float:
    return sum(each.group.size * each.value for each in normals)


def _independent(group: Group, m: int) -> Normal:
    means, variances = group.means, group.covariances.diagonal()
    if group.is_incomplete and group.rows is not None:
        means, variances = group.rows.moments.means(), group.rows.moments.deviations() ** 2
    covariances = np.diag(variances)
    covariances[:m, :m] = group.covariances[:m, :m]
    return Normal(group, means, covariances)
