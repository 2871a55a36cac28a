"""One group's model as paths A and covariances S, with total effects B = (I − A)⁻¹.

The variables are a constant, the covariates, the items and the factors, in that order, and an
intercept is a path from the constant. A group's own parameters are its free rows; several of them
may be one free parameter of the table.
"""

from functools import cached_property

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.jit import kernel
from efakit.model.table import ParameterTable

PATH, COVARIANCE, THRESHOLD, SCALE = range(4)
_KINDS = {"=~": PATH, "~": PATH, "~1": PATH, "~~": COVARIANCE, "|": THRESHOLD, "~*~": SCALE}


class Layout:
    """Where each of a group's rows goes. `means` and `covariances` are the covariates'."""

    def __init__(
        self, table: ParameterTable, group: int, means: Floats, covariances: Floats
    ) -> None:
        self.table, self.rows = table, [row for row in table.rows if row.group == group]
        self.names = ("", *table.covariates, *table.items, *table.factors)
        places = {name: place for place, name in enumerate(self.names)}
        self.given = slice(1, 1 + len(table.covariates))
        self.items = slice(self.given.stop, self.given.stop + len(table.items))
        self.factors = slice(self.items.stop, len(self.names))
        self.given_means, self.given_covariances = means, covariances
        cells = [
            (_KINDS[op], places[rhs], places[lhs], free)
            if op == "=~"
            else (_KINDS[op], places[lhs], int(rhs[1:]) - 1 if op == "|" else places[rhs], free)
            for lhs, op, rhs, _, _, free, _ in self.rows
        ]
        # A threshold's `source` is its number.
        self.kind, self.to, self.source, self.free = np.array(cells).T.copy()
        self.fixed = np.array([row.value for row in self.rows], float)
        self.own = np.flatnonzero(self.free >= 0)
        self.columns: Ints = self.free[self.own]
        self.paths, self.covariances, self.thresholds, self.scales = (
            np.flatnonzero(self.kind == kind) for kind in range(4)
        )
        self.is_loading = np.array([row.op == "=~" for row in self.rows])
        self.is_variance = (self.kind == COVARIANCE) & (self.to == self.source)
        self.sources = np.array(sorted({0, *self.source[self.paths].tolist()}))
        self.ordinal: Ints = self.to[self.scales]
        variances = np.zeros(len(self.names), int)
        variances[self.to[self.is_variance]] = np.flatnonzero(self.is_variance)
        self.ordinal_variances = variances[self.ordinal]
        self.derived = self.scales if table.theta else self.ordinal_variances
        self.fixed[self.derived] = 1
        size = len(self.names)
        self.path_cells = self.to[self.paths] * size + self.source[self.paths]
        i, j = self.to[self.covariances], self.source[self.covariances]
        self.covariance_cells = np.stack([i * size + j, j * size + i])
        self.half = np.where(self.is_variance, 0.5, 1.0)

    @cached_property
    def directions(self) -> tuple[Ints, Ints, Floats]:
        """u, v and s in ∂Σ = s(uv′ + vu′). u and v are columns of the likelihood's basis."""
        source = self.source[self.own]
        of_path = len(self.names) + self.sources.searchsorted(source)
        is_path = self.kind[self.own] == PATH
        return self.to[self.own], np.where(is_path, of_path, source), self.half[self.own]


class Implied:
    """A group's model at some values of the free parameters."""

    def __init__(self, layout: Layout, parameters: Floats) -> None:
        self.layout, size = layout, len(layout.names)
        self.values = values = layout.fixed.copy()
        values[layout.own] = parameters[layout.columns]
        self.paths, self.residuals = np.zeros((size, size)), np.zeros((size, size))
        self.paths[layout.given, 0] = layout.given_means
        self.paths.put(layout.path_cells, values[layout.paths])
        self.residuals.put(layout.covariance_cells, values[layout.covariances])
        self.effects = _total_effects(self.paths, layout.sources)
        if len(layout.ordinal):
            self._derive()

    def _derive(self) -> None:
        """An ordinal item's variance is one over its squared scale, which settles one of them."""
        layout, ordinal = self.layout, self.layout.ordinal
        effects = self.effects[ordinal]
        variances = ((effects @ self.residuals) * effects).sum(axis=1)
        if layout.table.theta:
            self.values[layout.scales] = variances**-0.5
            return
        lacking = self.values[layout.scales] ** -2 - variances
        self.values[layout.derived] += np.linalg.solve(effects[:, ordinal] ** 2, lacking)
        self.residuals[ordinal, ordinal] = self.values[layout.derived]

    @property
    def means(self) -> Floats:
        return self.effects[:, 0]

    @cached_property
    def conditional(self) -> Floats:
        """The covariances of all variables, given the covariates."""
        return np.asarray(self.effects @ self.residuals @ self.effects.T)

    @cached_property
    def total(self) -> Floats:
        if not self.layout.table.covariates:
            return self.conditional
        slopes = self.effects[:, self.layout.given]
        return np.asarray(self.conditional + slopes @ self.layout.given_covariances @ slopes.T)

    def sides(self, rows: Ints, covariances: Floats) -> tuple[Floats, Floats]:
        """u and v, with a column for each of `rows`, where ∂`covariances` = uv′ + vu′."""
        layout = self.layout
        kind, to = layout.kind[rows], layout.to[rows]
        source = np.where(kind <= COVARIANCE, layout.source[rows], 0)
        right = np.where(kind == PATH, covariances[:, source], self.effects[:, source])
        return self.effects[:, to], right * (layout.half[rows] * (kind <= COVARIANCE))

    @cached_property
    def derived_slopes(self) -> Floats:
        """Those of the derived rows, on the group's own parameters."""
        layout, ordinal = self.layout, self.layout.ordinal
        left, right = self.sides(layout.own, self.conditional)
        variances, scales = 2 * left[ordinal] * right[ordinal], self.values[layout.scales, None]
        if layout.table.theta:
            return np.asarray(-(scales**3) / 2 * variances)
        wanted = -2 * scales**-3 * (layout.scales[:, None] == layout.own)
        return np.linalg.solve(self.effects[np.ix_(ordinal, ordinal)] ** 2, wanted - variances)

    def row_slopes(self) -> Floats:
        """Those of every row."""
        layout = self.layout
        slopes = np.zeros((len(layout.rows), len(layout.own)))
        slopes[layout.own, np.arange(len(layout.own))] = 1
        if len(layout.ordinal):
            slopes[layout.derived] = self.derived_slopes
        return slopes


@kernel
def _total_effects(paths: Floats, sources: Ints) -> Floats:
    """Routes through one more variable at a time, as in Gauss-Jordan elimination."""
    size = len(paths)
    effects, onward = paths.copy(), np.empty(size)
    for via in sources:
        loop = 1.0 - effects[via, via]
        scale = np.nan if loop == 0 else 1.0 / loop
        for column in sources:
            onward[column] = scale * effects[via, column]
        for row in range(size):
            reach = effects[row, via]
            if reach != 0:
                for column in sources:
                    effects[row, column] += reach * onward[column]
    for row in range(size):
        effects[row, row] += 1
    return effects
