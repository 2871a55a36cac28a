"""One group's weighted sum of squared residuals, and its derivatives.

The moments are the locations (thresholds, or minus the intercept), the slopes on any covariates,
the continuous items' variances, and the covariances, all given the covariates.
"""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.model.structure import PATH, THRESHOLD, Implied, Layout
from efakit.moments.groups import Group


class _Places(NamedTuple):
    owners: Ints  # the item of each location
    thresholds: Ints  # the location of each threshold row
    first: Ints  # the two items of each variance and covariance
    second: Ints


@lru_cache(64)
def moment_places(layout: Layout) -> _Places:
    table, start = layout.table, layout.items.start
    counts = np.array([table.thresholds.get(item, int(table.has_means)) for item in table.items])
    offsets = (counts.cumsum() - counts)[layout.to[layout.thresholds] - start]
    continuous = np.flatnonzero([item not in table.thresholds for item in table.items])
    first, second = (np.concatenate([continuous, side]) for side in np.triu_indices(len(counts), 1))
    owners = np.repeat(np.arange(len(counts)), counts)
    return _Places(owners, offsets + layout.source[layout.thresholds], first, second)


class SquaresLoss:
    def __init__(self, group: Group, implied: Implied) -> None:
        assert group.vector is not None
        assert group.weights is not None
        self.group, self.implied = group, implied
        self.observed, self.weights = group.vector, group.weights
        self.size, layout = group.size - 1, implied.layout
        items, (owners, thresholds, first, second) = layout.items, moment_places(layout)
        self.scales = scales = np.ones(len(layout.table.items))
        scales[layout.ordinal - items.start] = implied.values[layout.scales]
        locations = -implied.means[items][owners]
        locations[thresholds] += implied.values[layout.thresholds]
        self.covariances = implied.conditional[items, items] * scales * scales[:, None]
        self._parts = (
            locations * scales[owners],
            (implied.effects[items, layout.given] * scales[:, None]).ravel(),
            self.covariances[first, second],
        )
        self.vector = np.concatenate(self._parts)
        self.residuals = group.vector - self.vector
        value = float(self.weights @ self.residuals**2)
        self.value = value if np.isfinite(value) and (scales > 0).all() else np.inf

    def gradient(self) -> Floats:
        return np.asarray(-2 * (self.weights * self.residuals) @ self.jacobian())

    def information(self) -> Floats:
        # Thresholds move only their own locations, so the long product leaves them out.
        slopes, roots = self.jacobian(), np.sqrt(2 * self.weights)[:, None]
        count, others = len(self._parts[0]), self._others
        top, rest = slopes[:count] * roots[:count], slopes[count:, others] * roots[count:]
        information: Floats = top.T @ top
        information[np.ix_(others, others)] += rest.T @ rest
        return information

    expected_information = hessian = information

    def jacobian(self) -> Floats:
        """With a row for each moment."""
        return self._jacobian

    @cached_property
    def _others(self) -> Ints:
        layout = self.implied.layout
        return np.flatnonzero(layout.kind[layout.own] != THRESHOLD)

    @cached_property
    def _jacobian(self) -> Floats:
        implied, layout, scales = self.implied, self.implied.layout, self.scales[:, None]
        items, (owners, thresholds, first, second) = layout.items, moment_places(layout)
        rows, ordinal = layout.own[self._others], layout.ordinal - items.start
        left, right = (side[items] * scales for side in implied.sides(rows, implied.conditional))
        is_path = layout.kind[rows] == PATH
        reach = implied.effects[np.where(is_path, layout.source[rows], 0), : items.start].T
        shifts = left[:, None, :] * (reach * is_path)
        stretch = np.zeros(left.shape)  # of the logarithm of each item's scale
        spread = left[first] * right[second] + right[first] * left[second]
        if layout.table.theta and len(ordinal):
            stretch[ordinal] = implied.derived_slopes[:, self._others] / scales[ordinal]
        elif len(ordinal):
            stretch[ordinal] = (layout.scales[:, None] == rows) / scales[ordinal]
            if np.isin(layout.ordinal, layout.sources).any():  # its residual passes on to others
                passed = implied.effects[items, layout.ordinal] * scales
                spread += passed[first] * passed[second] @ implied.derived_slopes[:, self._others]
        moved = np.vstack([-shifts[owners, 0], shifts[:, 1:].reshape(-1, len(rows)), spread])
        if stretch.any():
            by_slope = np.repeat(stretch, items.start - 1, axis=0)
            stretches = np.vstack([stretch[owners], by_slope, stretch[first] + stretch[second]])
            moved += self.vector[:, None] * stretches
        slopes = np.zeros((len(moved), len(layout.own)))
        slopes[:, self._others] = moved
        is_free = layout.free[layout.thresholds] >= 0
        columns = layout.own.searchsorted(layout.thresholds[is_free])
        slopes[thresholds[is_free], columns] = self.scales[owners[thresholds[is_free]]]
        return slopes
