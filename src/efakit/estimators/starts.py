"""Starting values for a constrained model. None depends on the items' order or units."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from efakit.core.arrays import Bools, Floats, Ints
from efakit.core.jit import kernel
from efakit.core.linalg.dense import standardised
from efakit.estimators.problem import Problem
from efakit.estimators.squares import moment_places
from efakit.model.structure import COVARIANCE, PATH, Layout
from efakit.moments.groups import Group


class Starts:
    """Each factor is the first principal axis of its indicators, scaled as the table requires."""

    def __init__(self, problem: Problem) -> None:
        self.problem, m = problem, len(problem.table.covariates)
        pooled = sum(g.size * g.covariances[m:, m:] for g in problem.groups) / problem.size
        guesses = [
            _guess(layout, group, np.asarray(pooled))
            for layout, group in zip(problem.layouts, problem.groups, strict=True)
        ]
        self.values, self.sizes = (self._free([each[part] for each in guesses]) for part in (0, 1))
        self.is_intercept = self._where(lambda e: (e.kind == PATH) & (e.source == 0))

    @cached_property
    def is_variance(self) -> Bools:
        return self._where(lambda each: each.is_variance)

    @cached_property
    def is_covariance(self) -> Bools:
        return self._where(lambda each: each.kind == COVARIANCE) & ~self.is_variance

    def _where(self, holds: Callable[[Layout], Bools]) -> Bools:
        return self._free([holds(layout) for layout in self.problem.layouts]) > 0

    def first(self) -> Floats:
        return self._usable(self.values)

    def random(self, random: np.random.Generator) -> Floats:
        """Proper values with no accidental zero or equality."""
        count = len(self.values)
        drawn = self.sizes * random.uniform(0.3, 0.8, count)
        signed = drawn * random.choice([-1.0, 1.0], count)
        shrink = 0.5 / max(1, len(self.problem.table.factors) - 1)
        values = np.select(
            [
                self._where(lambda e: (e.kind == PATH) & (e.source > 0)),
                self.is_covariance,
                self.is_variance,
            ],
            [signed, shrink * signed, drawn],
            self.values + 0.01 * signed,
        )
        return self._usable(values, self.is_intercept * signed)

    def _usable(self, values: Floats, nudge: Floats | float = 0.0) -> Floats:
        """With a valid Σ if larger variances can give one, and with the best intercepts."""
        with np.errstate(all="ignore"):
            for _ in range(8):
                if np.isfinite((point := self.problem.at(values)).value):
                    break
                values = values * np.select([self.is_variance, self.is_covariance], [3, 0.3], 1)
            else:
                return values
        if (chosen := self.is_intercept).any():
            sizes, values = self.sizes[chosen], values.copy()
            curvature = point.information[np.ix_(chosen, chosen)] * sizes * sizes[:, None]
            curvature += 1e-10 * np.eye(len(sizes))
            values[chosen] -= sizes * np.linalg.solve(curvature, sizes * point.gradient()[chosen])
        return values + nudge

    def _free(self, by_row: list[np.ndarray]) -> Floats:
        """The mean over the rows that share each free parameter."""
        layouts, count = self.problem.layouts, self.problem.table.n_free
        columns = self.problem.columns
        values = np.concatenate([v[each.own] for v, each in zip(by_row, layouts, strict=True)])
        return np.bincount(columns, values, count) / np.bincount(columns, minlength=count)


def _guess(layout: Layout, group: Group, pooled: Floats) -> tuple[Floats, Floats]:
    """A value for each row, and the size that such a parameter would have."""
    size, items, to = len(layout.names), layout.items, layout.to
    source = np.where(layout.kind <= COVARIANCE, layout.source, 0)
    is_fixed = layout.free < 0
    is_fixed[layout.derived] = False
    is_loading = layout.is_loading & (~is_fixed | (layout.fixed != 0))
    variances = np.full(size, np.nan)
    variances[to[layout.is_variance & is_fixed]] = layout.fixed[layout.is_variance & is_fixed]
    deviations, explained = np.ones(size), np.zeros(size)
    deviations[1 : items.stop] = np.sqrt(group.covariances.diagonal())
    deviations[items] = np.sqrt(pooled.diagonal())
    among, values = np.eye(size), np.zeros(len(to))
    among[items, items] = standardised(pooled)
    left = among - 0.5 * np.eye(size)

    axes = {f: np.flatnonzero(is_loading & (source == f)) for f in range(items.stop, size)}
    order: list[int] = []
    while waiting := [f for f in axes if f not in order]:
        ready = [f for f in waiting if set(waiting).isdisjoint(to[axes[f]].tolist())] or waiting
        for factor in sorted(ready, key=lambda f: -len(axes[f])):
            order.append(factor)
            if not len(own := to[axes[factor]]):
                continue
            values[axes[factor]] = axis = _principal_axis(left, among, own, factor)
            explained[own] += axis**2
    unexplained = np.maximum(1 - explained, 0.2)

    is_scaled = np.arange(size) >= items.stop
    is_scaled[layout.ordinal] = layout.table.theta
    is_scaled &= variances > 0
    deviations[is_scaled] = np.sqrt(variances[is_scaled] / unexplained[is_scaled])
    for factor in order if (is_loading & is_fixed).any() else ():
        rows = axes[factor]
        markers = np.where(is_fixed[rows], layout.fixed[rows], 0) / deviations[to[rows]]
        if markers.any():
            deviation = values[rows] @ markers / (markers @ markers)
            if deviation < 0:
                values[is_loading & ((source == factor) | (to == factor))] *= -1
                among[factor] *= -1
                among[:, factor] *= -1
            if not is_scaled[factor]:
                deviations[factor] = max(abs(deviation), 0.1 / np.linalg.norm(markers))

    is_path = layout.kind == PATH
    sizes = deviations[to] * np.where(is_path, 1 / deviations[source], deviations[source])
    is_between = (layout.kind == COVARIANCE) & (np.minimum(to, source) >= items.stop)
    is_between &= explained[to] + explained[source] == 0
    values[is_between] = among[to[is_between], source[is_between]]
    values[layout.is_variance] = unexplained[to[layout.is_variance]]
    if group.vector is not None:
        values[layout.thresholds] = group.vector[moment_places(layout).thresholds]
    values[layout.scales], sizes[layout.scales] = 1, 1
    return values * sizes, sizes


@kernel
def _principal_axis(left: Floats, among: Floats, own: Ints, factor: int) -> Floats:
    """A factor's loadings on its `own` indicators, from what earlier factors have `left`.

    Its correlations with all variables are entered `among` theirs.
    """
    block = np.empty((len(own), len(own)))
    for a, i in enumerate(own):
        for b, j in enumerate(own):
            block[a, b] = left[i, j]
    roots, vectors = np.linalg.eigh(block)
    axis, shared, variance = np.empty(len(own)), np.zeros(len(among)), 0.0
    length = np.copysign(np.sqrt(max(roots[-1], 0.1)), vectors[:, -1].sum())
    for a in range(len(own)):
        axis[a] = length * vectors[a, -1]
    for a, i in enumerate(own):
        for b, j in enumerate(own):
            left[i, j] -= 0.8 * axis[a] * axis[b]
            variance += axis[a] * axis[b] * among[i, j]
        for other in range(len(among)):
            shared[other] += among[other, i] * axis[a]
    for other in range(len(among)):
        value = shared[other] * np.sqrt(0.9 / max(variance, 1e-9))
        among[factor, other] = among[other, factor] = value
        left[factor, other] = left[other, factor] = value
    among[factor, factor], left[factor, factor] = 1.0, 0.5
    return axis
