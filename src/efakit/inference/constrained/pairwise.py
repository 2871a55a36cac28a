"""Likelihood estimates from moments that have no likelihood: pairwise, weighted or clustered.

The test is that of the residuals, once least squares has taken what it could of them.
"""

from functools import cached_property
from typing import cast

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import generalised_inverse, standardised
from efakit.estimators.likelihood import NormalLoss
from efakit.inference.constrained.base import Inference
from efakit.inference.constrained.influences import modelled_cells, normal_weight, pairwise_rows
from efakit.inference.constrained.sandwich import Linear, Sandwich, alone
from efakit.inference.sampling import Sampling
from efakit.moments.incomplete import with_constant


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
        cells, first, second = modelled_cells(self.table)
        parts = []
        for loss, sampling in zip(self._losses, self._samplings, strict=True):
            unit, stretch = self._chain(loss.covariances)
            slopes = loss.jacobian()[cells] / unit[:, None]
            logs = slopes[first == second]
            slopes -= stretch[:, None] * (logs[first - 1] + logs[second - 1])
            root = np.sqrt(loss.group.size)
            parts.append(Linear(root * slopes, sampling.mapped(root.__mul__)))
        return Sandwich(parts, self.problem)

    @cached_property
    def baseline_sandwich(self) -> Sandwich:
        _, first, second = modelled_cells(self.table)
        return Sandwich([alone(s, (first > 0) & (first != second)) for _, s in self.sandwich.parts])

    @property
    def covariance(self) -> Floats:
        (cells, first, second), meats = modelled_cells(self.table), []
        for loss, sampling in zip(self._losses, self._samplings, strict=True):
            unit, stretch = self._chain(loss.group.covariances)
            weigh = normal_weight(loss.precision, first, second)
            effects = loss.group.size * unit[:, None] * weigh(loss.jacobian()[cells].T).T
            # A wider item raises its whole row and column of covariances.
            carried = stretch[:, None] * effects
            for side in (first, second):
                np.add.at(effects, np.flatnonzero(first == second)[side - 1], carried)
            meats.append(sampling.covariance(len(cells), effects.__rmatmul__))
        inverse = generalised_inverse(self.problem.size / 2 * self.point.information)
        return inverse @ self.problem.joined(meats) @ inverse

    def _chain(self, covariances: Floats) -> tuple[Floats, Floats]:
        """A cell moves by `unit` × (its coordinate + `stretch` × its two log deviations)."""
        _, first, second = modelled_cells(self.table)
        whole = with_constant(covariances)
        deviations = np.sqrt(whole.diagonal())
        unit = deviations[first] * deviations[second]
        return unit * (1 + (first == second)), whole[first, second] / unit * (first != second)

    @property
    def _losses(self) -> list[NormalLoss]:
        return cast("list[NormalLoss]", self.point.losses)

    @cached_property
    def _samplings(self) -> list[Sampling]:
        width = len(modelled_cells(self.table)[0])
        return [pairwise_rows(g, self.table).compressed(width) for g in self.problem.groups]
