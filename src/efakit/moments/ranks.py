"""Spearman's and Kendall's correlations, each pair ranked over the rows that answer both items.

Answers become integer codes once, so no pair needs a sort. A weight counts as a frequency.
"""

from collections.abc import Callable

import numpy as np

from efakit.core.arrays import Floats, Ints, contiguous
from efakit.core.jit import inner_kernel, kernel, leaf_kernel
from efakit.core.threads import thread_map

_GAP = -1


def spearman(values: Floats, weights: Floats | None = None) -> Floats:
    """The correlations of mid-ranks. NaN marks a gap in `values`, and an undefined result."""
    codes, levels, weights = _coded(values, weights)
    if (codes == _GAP).any():
        return _by_item(lambda item: _spearman_row(codes, levels, weights, item), len(codes))
    ranks = np.array(
        [_centred_ranks(contiguous(np.bincount(code, weights)))[code] for code in codes]
    )
    ranks *= np.sqrt(weights)
    products = ranks @ ranks.T
    spread = np.sqrt(products.diagonal())
    with np.errstate(invalid="ignore"):
        return _finished(products / np.outer(spread, spread))


def mid_ranks(values: Floats, weights: Floats | None = None) -> Floats:
    """Each answer's centred rank among all answers to its item."""
    codes, _, weights = _coded(values, weights)
    ranks = [
        np.append(_centred_ranks(contiguous(np.bincount(code + 1, weights)[1:])), np.nan)[code]
        for code in codes
    ]
    return np.column_stack(ranks)


def kendall(values: Floats, weights: Floats | None = None) -> Floats:
    """Kendall's tau-b. NaN marks a gap in `values`, and an undefined result."""
    codes, levels, weights = _coded(values, weights)

    def row(item: int) -> Floats:
        order = np.argsort(codes[item], kind="stable")
        return _kendall_row(codes, levels, weights, item, order[codes[item, order] != _GAP])

    return _by_item(row, len(codes))


def _coded(values: Floats, weights: Floats | None) -> tuple[Ints, Ints, Floats]:
    """Each answer's place among its item's distinct values (p × N), their number, the weights."""
    weights = np.ones(len(values)) if weights is None else contiguous(weights)
    codes = np.full(values.shape[::-1], _GAP, np.int32)
    for code, column in zip(codes, values.T, strict=True):
        answered = ~np.isnan(column)
        code[answered] = np.unique(column[answered], return_inverse=True)[1]
    return codes, codes.max(axis=1, initial=_GAP) + 1, weights


def _by_item(row: Callable[[int], Floats], count: int) -> Floats:
    lower = np.array(thread_map(row, range(count)))
    return _finished(lower + lower.T)


def _finished(matrix: Floats) -> Floats:
    np.fill_diagonal(matrix, 1.0)
    return np.clip(matrix, -1, 1)


@kernel
def _centred_ranks(totals: Floats) -> Floats:
    """Each level's mid-rank less the mean rank: half of the weight below, less the weight above."""
    ranks = np.zeros(len(totals))
    below = above = 0.0
    for level in range(len(totals)):
        mirror = len(totals) - 1 - level
        ranks[level] += below / 2
        ranks[mirror] -= above / 2
        below += totals[level]
        above += totals[mirror]
    return ranks


@inner_kernel
def _shared_totals(x: Ints, y: Ints, weights: Floats, levels: int) -> Floats:
    """The weight at each level of x, over the rows that also answer y."""
    totals = np.zeros(levels)
    for n in range(len(x)):
        if x[n] != _GAP and y[n] != _GAP:
            totals[x[n]] += weights[n]
    return totals


@kernel
def _spearman_row(codes: Ints, levels: Ints, weights: Floats, item: int) -> Floats:
    """The correlations of `item` with the items before it."""
    row = np.zeros(len(codes))
    for other in range(item):
        x, y = codes[item], codes[other]
        x_ranks = _centred_ranks(_shared_totals(x, y, weights, levels[item]))
        y_ranks = _centred_ranks(_shared_totals(y, x, weights, levels[other]))
        xy = xx = yy = 0.0
        for n in range(len(x)):
            if x[n] != _GAP and y[n] != _GAP:
                x_rank, y_rank = x_ranks[x[n]], y_ranks[y[n]]
                xy += weights[n] * x_rank * y_rank
                xx += weights[n] * x_rank * x_rank
                yy += weights[n] * y_rank * y_rank
        row[other] = xy / np.sqrt(xx * yy)
    return row


@kernel
def _kendall_row(codes: Ints, levels: Ints, weights: Floats, item: int, order: Ints) -> Floats:
    """Tau-b of `item` with the items before it. `order` lists its answered rows, ascending.

    Each run of ties in x is compared with all earlier rows, whose y a Fenwick tree holds.
    """
    row = np.zeros(len(codes))
    x = codes[item]
    for other in range(item):
        y = codes[other]
        tree, y_totals = np.zeros(levels[other] + 1), np.zeros(levels[other])
        x_totals = np.zeros(levels[item])
        earlier = surplus = 0.0  # surplus: concordant less discordant pairs
        start = 0
        while start < len(order):
            level, stop = x[order[start]], start
            while stop < len(order) and x[order[stop]] == level:
                n = order[stop]
                if y[n] != _GAP:
                    surplus += weights[n] * (2 * _below(tree, y[n]) + y_totals[y[n]] - earlier)
                stop += 1
            for place in range(start, stop):
                n = order[place]
                if y[n] != _GAP:
                    _add(tree, y[n], weights[n])
                    y_totals[y[n]] += weights[n]
                    x_totals[level] += weights[n]
            earlier += x_totals[level]
            start = stop
        untied = _untied_pairs(x_totals) * _untied_pairs(y_totals)
        row[other] = surplus / np.sqrt(untied) if untied > 0 else np.nan
    return row


@leaf_kernel
def _below(tree: Floats, level: int) -> float:
    total = 0.0
    while level > 0:
        total += tree[level]
        level &= level - 1
    return total


@leaf_kernel
def _add(tree: Floats, level: int, weight: float) -> None:
    node = level + 1
    while node < len(tree):
        tree[node] += weight
        node += node & -node


@leaf_kernel
def _untied_pairs(totals: Floats) -> float:
    pairs = below = 0.0
    for level in range(len(totals)):
        pairs += totals[level] * below
        below += totals[level]
    return pairs
