"""The default inference for likelihood estimates, which assumes no distribution.

The test is that of the residuals, once least squares has taken what it could of them.
"""

from functools import cached_property
from typing import cast

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.linalg.dense import generalised_inverse, standardised
from efakit.estimators.likelihood import NormalLoss
from efakit.inference.constrained.base import Inference
from efakit.inference.constrained.influences import clustered, modelled_cells, normal_weight
from efakit.inference.constrained.normal import HuberWhite
from efakit.inference.constrained.sandwich import (
    Linear,
    Reweighted,
    Sandwich,
    alone,
    reweighted_trace,
)
from efakit.inference.robust import Reproduced, Robust, affordable, robust_misfit
from efakit.model.table import ParameterTable
from efakit.moments.groups import Group
from efakit.moments.incomplete import with_constant
from efakit.moments.rows import pair_places
from efakit.moments.sampling import Sampling


class ResidualBased(Inference):
    """Its coordinates have no units: means in deviations, log deviations and correlations."""

    label = "maximum likelihood with sandwich standard errors"

    @cached_property
    def statistics(self) -> tuple[float, float]:
        _, first, second = modelled_cells(self.table)
        pull, own, baseline = np.zeros(self.table.n_free), 0.0, 0.0
        for loss, (directions, _) in zip(self._losses, self.sandwich.parts, strict=True):
            group = loss.group
            observed, implied = (with_constant(standardised(x.covariances)) for x in (group, loss))
            residuals, variances = observed - implied, loss.covariances.diagonal()
            residuals[0, 1:] = (group.means - loss.means) / np.sqrt(variances)
            np.fill_diagonal(
                residuals[1:, 1:], np.log(group.covariances.diagonal() / variances) / 2
            )
            vector = residuals[first, second] * np.sqrt(group.size)
            np.add.at(pull, loss.implied.layout.columns, vector @ directions)
            own += vector @ vector
            baseline += group.size * (np.triu(observed, 1) ** 2).sum()
        shrink = self.size / self.problem.size
        return shrink * max(
            0.0, float(own - pull @ self.sandwich.inverse @ pull)
        ), shrink * baseline

    @cached_property
    def sandwich(self) -> Sandwich:
        parts = []
        for loss, sampling in zip(self._losses, self._samplings, strict=True):
            slopes = _Chain(self.table, loss.covariances).coordinates(self._slopes(loss))
            root = np.sqrt(loss.group.size)
            parts.append(Linear(root * slopes, sampling.mapped(root.__mul__)))
        return Sandwich(parts, self.problem)

    @cached_property
    def baseline_sandwich(self) -> Sandwich:
        _, first, second = modelled_cells(self.table)
        return Sandwich([alone(s, (first > 0) & (first != second)) for _, s in self.sandwich.parts])

    @property
    def covariance(self) -> Floats:
        if self.problem.is_incomplete:
            return HuberWhite(self.point).covariance
        meats = (
            each.sampling.covariance(len(each.slopes), each.weighted.__rmatmul__)
            for each in self._reweighted
        )
        return self._inverse @ self.problem.joined(meats) @ self._inverse

    @property
    def robust(self) -> Robust | None:
        groups = [
            Reproduced(x.group.size, x.group.covariances, x.covariances, x.group.means - x.means)
            for x in self._losses
        ]
        p = len(self.table.items)
        parts = [each._replace(sampling=affordable(each.sampling, p)) for each in self._reweighted]
        trace = reweighted_trace(parts, self.problem.joined, self._inverse)
        return robust_misfit(
            groups, trace, self.baseline_sandwich.trace, len(self.table.covariates)
        )

    @cached_property
    def _inverse(self) -> Floats:
        return generalised_inverse(self.problem.size / 2 * self.point.information)

    @cached_property
    def _reweighted(self) -> list[Reweighted]:
        """On the raw scale, under the likelihood's weight."""
        (_, first, second), groups = modelled_cells(self.table), []
        for loss, sampling in zip(self._losses, self._samplings, strict=True):
            weigh = normal_weight(loss.precision * loss.group.size**0.5, first, second)
            raw = sampling.mapped(_Chain(self.table, loss.group.covariances).cells)
            slopes = self._slopes(loss)
            groups.append(Reweighted(slopes, weigh(slopes.T).T, raw, weigh))
        return groups

    def _slopes(self, loss: NormalLoss) -> Floats:
        return loss.jacobian()[modelled_cells(self.table)[0]]

    @property
    def _losses(self) -> list[NormalLoss]:
        return cast("list[NormalLoss]", self.point.losses)

    @cached_property
    def _samplings(self) -> list[Sampling]:
        width = len(modelled_cells(self.table)[0])
        return [_given_covariates(g, self.table).compressed(width) for g in self.problem.groups]


class _Chain:
    """A cell moves by `unit` × (its coordinate + `stretch` × its two log deviations)."""

    def __init__(self, table: ParameterTable, covariances: Floats) -> None:
        _, first, second = modelled_cells(table)
        whole, is_variance = with_constant(covariances), first == second
        deviations = np.sqrt(whole.diagonal())
        unit = deviations[first] * deviations[second]
        self.unit = unit * (1 + is_variance)
        self.stretch = whole[first, second] / unit * ~is_variance
        # The constant and the covariates have no variance among the cells, and take a spare one.
        places = np.full(len(whole), len(first))
        places[first[is_variance]] = np.flatnonzero(is_variance)
        self.sides = places[first], places[second]

    def coordinates(self, columns: Floats) -> Floats:
        scaled = columns / self.unit[:, None]
        return np.asarray(scaled - self._carried(scaled.T).T)

    def cells(self, rows: Floats) -> Floats:
        return np.asarray((rows + self._carried(rows)) * self.unit)

    def _carried(self, rows: Floats) -> Floats:
        padded = np.pad(rows, ((0, 0), (0, 1)))
        return np.asarray(self.stretch * (padded[:, self.sides[0]] + padded[:, self.sides[1]]))


def _given_covariates(group: Group, table: ParameterTable) -> Sampling:
    """Each row's influence on the modelled cells, less what follows from the covariates' own."""
    m, p = len(table.covariates), len(group.means)

    def places(first: Ints, second: Ints) -> Ints:
        pairs = 2 * p + pair_places(p)[first - 1, second - 1]
        return np.select([first == 0, first == second], [second - 1, p + second - 1], pairs)

    cells, first, second = modelled_cells(table)
    assert group.variables is not None
    whole = clustered(group, group.variables.sampling_of(margins=True), p * (p + 3) // 2)
    own = places(first, second)
    if not m:
        return whole.mapped(lambda part: part[:, own])
    given = tuple(side[1:] for side in np.triu_indices(1 + m))
    theirs, following = places(*given), _following(group.covariances, m, *given)[:, cells]
    return whole.mapped(lambda part: part[:, own] - part[:, theirs] @ following)


def _following(covariances: Floats, m: int, first: Ints, second: Ints) -> Floats:
    """How every coordinate follows each of the covariates', if the regressions on them stay."""
    matrix = with_constant(standardised(covariances))
    slopes = np.linalg.solve(matrix[: 1 + m, : 1 + m], matrix[: 1 + m]).T
    moves = np.zeros((len(first), 1 + m, 1 + m))
    for move, a, b in zip(moves, first, second, strict=True):
        move[a, b] = 1
        if a == b:
            move[a] = matrix[a, : 1 + m]
    moved = slopes @ (moves + moves.mT) @ slopes.T
    logs = moved.diagonal(axis1=1, axis2=2) / 2
    moved = moved - matrix * (logs[:, :, None] + logs[:, None])
    moved[:, range(len(matrix)), range(len(matrix))] = logs
    return np.asarray(moved[:, *np.triu_indices(len(matrix))])
