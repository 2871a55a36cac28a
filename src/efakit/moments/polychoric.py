"""Two-step polychoric correlations: thresholds from each item's margin, then ρ for each pair."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from efakit.core.arrays import Bools, Floats, Ints
from efakit.core.jit import inner_kernel, kernel, leaf_kernel
from efakit.core.threads import spans, thread_map
from efakit.moments.bivariate import (
    SMALLEST_SERIES_CELL,
    TERMS,
    hermite_coefficients,
    integrate,
    normal_mass,
    series_length,
    sum_series,
)
from efakit.moments.tables import Tables

LIMIT = 0.999
# No ρ has a variance above 1, however flat its likelihood is.
LEAST_INFORMATION = 1.0
_PAIRS_PER_TASK = 150


class Polychorics(NamedTuple):
    """`sparse` marks the pairs whose table says little about ρ."""

    matrix: Floats
    sparse: Bools


def polychorics(tables: Tables) -> Polychorics:
    p = len(tables.levels)
    matrix, sparse = np.eye(p), np.zeros((p, p), bool)
    pairs = np.column_stack(np.triu_indices(p, 1))
    shared = tables.counts, tables.starts, tables.edges, hermite_coefficients(tables.edges)
    size = max(_PAIRS_PER_TASK, len(pairs) // 32)
    thread_map(
        lambda span: _estimate_pairs(pairs[span], *shared, matrix, sparse), spans(len(pairs), size)
    )
    return Polychorics(matrix, sparse)


@inner_kernel
def _workspace(starts: Ints) -> tuple[Floats, Floats, Floats]:
    widest = 0
    for i in range(len(starts) - 1):
        widest = max(widest, starts[i + 1] - starts[i])
    return np.empty(widest**2), np.empty((3, widest**2)), np.empty((TERMS, widest**2))


@kernel
def _estimate_pairs(
    pairs: Ints,
    counts: Floats,
    starts: Ints,
    edges: Floats,
    coefficients: Floats,
    matrix: Floats,
    sparse: Bools,
) -> None:
    table, cells, products = _workspace(starts)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        first, second = slice(starts[i], starts[i + 1]), slice(starts[j], starts[j + 1])
        size, gaps = _copy_table(counts, starts, i, j, table, 0.5)
        rho = _maximise(
            table[:size],
            edges[first],
            edges[second],
            coefficients[first],
            coefficients[second],
            products,
            cells,
        )
        matrix[i, j] = matrix[j, i] = rho
        sparse[i, j] = abs(rho) >= LIMIT or (gaps > 0 if size == 4 else 2 * gaps >= size)


@leaf_kernel
def _copy_table(
    counts: Floats, starts: Ints, i: int, j: int, table: Floats, added: float
) -> tuple[int, int]:
    """Flatten one pair's table; return its number of cells and of empty ones."""
    size = gaps = gap = 0
    for a in range(starts[i], starts[i + 1]):
        for b in range(starts[j], starts[j + 1]):
            table[size] = counts[a, b]
            if counts[a, b] == 0.0:
                gaps, gap = gaps + 1, size
            size += 1
    # One empty cell of four would force |ρ| to 1. As lavaan does, add .5 and keep the margins.
    if size == 4 and gaps == 1:
        moved = min(added, 0.5 * table[gap ^ 1], 0.5 * table[gap ^ 2])
        for cell in range(4):
            table[cell] += moved if cell == gap or cell == 3 - gap else -moved
    return size, gaps


@leaf_kernel
def _maximise(
    table: Floats,
    rows: Floats,
    columns: Floats,
    first: Floats,
    second: Floats,
    products: Floats,
    cells: Floats,
) -> float:
    """Newton's method on the score, inside a bracket that it may never leave."""
    size, filled = table.size, 0
    total = cross = information = 0.0
    for a in range(len(rows)):
        for b in range(len(columns)):
            count = table[a * len(columns) + b]
            slope = first[a, 1] * second[b, 1]
            mass = first[a, 0] * second[b, 0]
            if mass > 0.0:
                total += count
                cross += count * slope / mass
                information += slope**2 / mass
    if not total * information > 0.0:
        return np.nan
    rho, low, high = max(-0.75, min(0.75, cross / (total * information))), -1.0, 1.0
    for _ in range(100):
        filled = _fill_cells(table, rows, columns, first, second, rho, products, filled, cells)
        score = curvature = 0.0
        for cell in range(size):
            if table[cell] > 0.0:
                if cells[0, cell] < 1e-280:  # an answer that this ρ all but rules out
                    score, curvature = -rho, 0.0
                    break
                ratio = cells[1, cell] / cells[0, cell]
                score += table[cell] * ratio
                curvature += table[cell] * (ratio * ratio - cells[2, cell] / cells[0, cell])
        if score > 0.0 or (score == 0.0 and rho > 0.0):
            low = rho
        else:
            high = rho
        if low >= LIMIT or high <= -LIMIT:
            return rho
        step = score / curvature if curvature > 0.0 else np.inf
        if abs(step) < 1e-5 * (1.0 - abs(rho)) or high - low < 1e-12:
            return max(-LIMIT, min(LIMIT, rho + step)) if abs(step) < 1.0 else rho
        rho = max(-LIMIT, min(LIMIT, rho + step if low < rho + step < high else 0.5 * (low + high)))
    return rho


@leaf_kernel
def _fill_cells(
    table: Floats,
    rows: Floats,
    columns: Floats,
    first: Floats,
    second: Floats,
    rho: float,
    products: Floats,
    filled: int,
    cells: Floats,
) -> int:
    """By the series where it is reliable. Takes and returns how many `products` are filled."""
    terms = series_length(rho)
    reliable = terms <= TERMS
    if reliable:
        for a in range(len(rows)):
            for b in range(len(columns)):
                for n in range(filled, terms):
                    products[n, a * len(columns) + b] = first[a, n] * second[b, n]
        filled = max(filled, terms)
        sum_series(products, terms, rho, table.size, cells)
        for cell in range(table.size):
            reliable &= (table[cell] == 0.0) | (cells[0, cell] > SMALLEST_SERIES_CELL)
    if not reliable:
        integrate(rows, columns, rho, cells)
    return filled


def influence_tables(tables: Tables, matrix: Floats, as_observed: bool = False) -> Floats:
    """How much one respondent in each cell moves each pair's ρ, thresholds included.

    Laid out like `tables.counts`, with a row and a column before each item's for "no answer".
    `as_observed` takes the information from a 2 × 2 table with its cell left empty, as in lavaan.
    """
    size = len(tables.counts) + len(matrix)
    effects = np.zeros((size, size))
    pairs = np.column_stack(np.triu_indices(len(matrix), 1))
    coefficients, added = hermite_coefficients(tables.edges), 0.0 if as_observed else 0.5
    shared = tables.counts, tables.starts, tables.edges, coefficients, added, matrix, effects
    thread_map(
        lambda span: _fill_influence(pairs[span], *shared), spans(len(pairs), _PAIRS_PER_TASK)
    )
    return effects


@kernel
def _fill_influence(
    pairs: Ints,
    counts: Floats,
    starts: Ints,
    edges: Floats,
    coefficients: Floats,
    added: float,
    matrix: Floats,
    effects: Floats,
) -> None:
    table, cells, products = _workspace(starts)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        first, second = slice(starts[i], starts[i + 1]), slice(starts[j], starts[j + 1])
        rows, columns, rho = edges[first], edges[second], matrix[i, j]
        size, width = _copy_table(counts, starts, i, j, table, added)[0], len(columns)
        _fill_cells(
            table[:size],
            rows,
            columns,
            coefficients[first],
            coefficients[second],
            rho,
            products,
            0,
            cells,
        )
        scores, pulls, information = cells[1], cells[2], 0.0
        for cell in range(size):
            inverse = 1.0 / cells[0, cell] if table[cell] > 0.0 and cells[0, cell] > 1e-280 else 0.0
            scores[cell] *= inverse
            pulls[cell] = table[cell] * scores[cell] * inverse
            information += table[cell] * scores[cell] ** 2
        if abs(rho) >= LIMIT:
            continue
        information = max(information, LEAST_INFORMATION)
        by_row = _through_thresholds(rows, columns, rho, pulls, width, 1, counts, starts[i])
        by_column = _through_thresholds(columns, rows, rho, pulls, 1, width, counts, starts[j])
        for a in range(len(rows) + 1):
            for b in range(width + 1):
                direct = scores[(a - 1) * width + b - 1] if a and b else 0.0
                effects[starts[i] + i + a, starts[j] + j + b] = (
                    direct - by_row[a] - by_column[b]
                ) / information


@inner_kernel
def _through_thresholds(
    own: Floats,
    other: Floats,
    rho: float,
    pulls: Floats,
    stride: int,
    other_stride: int,
    counts: Floats,
    start: int,
) -> Floats:
    """How an answer in each category shifts the pair's score by moving its item's thresholds."""
    shifts, spread, total, below = np.empty(len(own) + 1), sqrt(1.0 - rho * rho), 0.0, 0.0
    shifts[0] = 0.0
    for a in range(len(own)):
        shifts[a + 1] = 0.0
        total += counts[start + a, start + a]
    for cut in range(len(own) - 1):
        threshold, sensitivity = own[cut, 1], 0.0
        below += counts[start + cut, start + cut] / total
        for b in range(len(other)):
            # The threshold's density is in both ∂P/∂τ and 1/∂τ, and cancels.
            mass = normal_mass(
                (other[b, 0] - rho * threshold) / spread, (other[b, 1] - rho * threshold) / spread
            )
            cell = cut * stride + b * other_stride
            sensitivity += mass * (pulls[cell] - pulls[cell + stride])
        for a in range(len(own)):
            shifts[a + 1] += sensitivity * ((a <= cut) - below) / total
    return shifts
