"""Each respondent's influence on a group's means and covariances, in several coordinates.

Cells are those of `np.triu_indices` on the constant, the covariates and the items.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.jit import kernel
from efakit.estimators.likelihood import Normal
from efakit.model.table import ParameterTable
from efakit.moments.groups import Group
from efakit.moments.sampling import Sampling


def modelled_cells(table: ParameterTable) -> tuple[Ints, Ints, Ints]:
    """Which cells the model accounts for, and their rows and columns."""
    return _cells(len(table.covariates), len(table.items), table.has_means)


@cache
def _cells(m: int, p: int, has_means: bool) -> tuple[Ints, Ints, Ints]:
    first, second = np.triu_indices(1 + m + p)
    chosen = np.flatnonzero((second > m) & ((first > 0) | has_means))
    return chosen, first[chosen], second[chosen]


def sampled(group: Group, influence: Callable[[slice], Floats], width: int) -> Sampling:
    """The group's rows, or its clusters, as the independent units."""
    assert group.rows is not None
    return clustered(group, group.rows.sampling(influence, group.size), width)


def clustered(group: Group, rows: Sampling, width: int) -> Sampling:
    if group.clusters is None:
        return rows
    assert group.rows is not None
    if group.rows.repeats and (weights := group.rows.weights) is not None:
        # The copies of a row are in one cluster, and so add up in full.
        influence = rows.influence
        rows = rows._replace(influence=lambda span: influence(span) * weights[span, None] ** 0.5)
    return rows.clustered(group.clusters, width)


def whitened_units(group: Group, table: ParameterTable) -> Floats:
    """What makes the squares of a whitened matrix's cells add up to the statistic."""
    _, first, second = modelled_cells(table)
    return np.asarray(np.sqrt(group.size * np.where(first == second, 0.5, 1.0)))


def whitened_rows(normal: Normal, table: ParameterTable) -> Sampling:
    """Complete rows, given their covariates, where `normal` has the identity for its Σ."""
    group, m, (_, first, second) = normal.group, len(table.covariates), modelled_cells(table)
    assert group.rows is not None
    values, whitener, units = group.rows.values, normal.whitener, whitened_units(group, table)
    slopes = np.linalg.solve(group.covariances[:m, :m], group.covariances[:m])
    unexplained = np.zeros(whitener.shape)
    unexplained[1:, 1:] = group.covariances - group.covariances[:, :m] @ slopes
    centre = (whitener @ unexplained @ whitener.T)[first, second]

    def whiten(centred: Floats) -> Floats:
        whitened = whitener[:, 1:] @ centred.T
        whitened[0] = 1
        return np.asarray(whitened)

    def influence(span: slice) -> Floats:
        centred = values[span] - group.means
        own = whiten(centred)
        fitted = whiten(centred[:, :m] @ slopes) if m else own[:0]
        return _products(own, fitted, first, second, centre, units, group.leverages[span]).T

    return sampled(group, influence, len(first))


@kernel
def _products(
    own: Floats,
    fitted: Floats,
    first: Ints,
    second: Ints,
    centre: Floats,
    units: Floats,
    weights: Floats,
) -> Floats:
    """For each cell, a row of the respondents' products, less those of any `fitted` values."""
    cells = np.empty((len(first), len(weights)))
    for cell in range(len(first)):
        a, b, out = own[first[cell]], own[second[cell]], cells[cell]
        for row in range(len(weights)):
            out[row] = (a[row] * b[row] - centre[cell]) * units[cell] * weights[row]
        if len(fitted):
            a, b = fitted[first[cell]], fitted[second[cell]]
            for row in range(len(weights)):
                out[row] -= a[row] * b[row] * units[cell] * weights[row]
    return cells


def scores(normal: Normal, cells: Ints) -> Sampling:
    """The derivatives of each row's log-likelihood, gaps or not, on some cells of Σ."""
    group, rows = normal.group, normal.rows
    weights = group.size * group.leverages[:, None]
    return sampled(group, lambda span: rows.scores(span)[:, cells] * weights[span], len(cells))


def margin_scores(baseline: Normal, m: int) -> Sampling:
    """Those on each item's mean and variance, in units of their standard errors."""
    group = baseline.group
    assert group.rows is not None
    scores = (group.rows.values - baseline.means)[:, m:] / np.sqrt(
        baseline.covariances.diagonal()[m:]
    )
    units = np.sqrt(group.size / (group.shares @ ~np.isnan(scores)))

    def influence(span: slice) -> Floats:
        both = np.hstack([scores[span] * units, (scores[span] ** 2 - 1) * units / np.sqrt(2)])
        return np.asarray(np.nan_to_num(both) * group.leverages[span, None])

    return sampled(group, influence, 2 * len(units))


def normal_weight(precision: Floats, first: Ints, second: Ints) -> Callable[[Floats], Floats]:
    """The weight ½(K ⊗ K) on some cells, as a function of vectors in rows."""
    size, halves = len(precision), np.where(first == second, 0.5, 1.0)
    places = np.full((size, size), len(first))
    places[first, second] = places[second, first] = np.arange(len(first))

    def weigh(vectors: Floats) -> Floats:
        matrices = np.vstack([vectors.T, np.zeros(len(vectors))])[places.ravel()]
        pulled = (precision @ matrices.reshape(size, -1)).reshape(size, size, -1)
        both = (precision @ pulled).reshape(size * size, -1)
        return np.asarray(both[first * size + second].T * halves)

    return weigh
