"""The bivariate normal over a table's cells.

`rows` and `columns` hold each category's lower and upper threshold. `cells` has three rows, for
the probabilities and their first and second derivatives in ρ, and a column for each cell.
"""

from math import erfc, exp, log, pi, sqrt

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.jit import kernel, leaf_kernel

TERMS = 128
# The series is good to about 1e-13 in absolute terms, which is too little for a smaller cell.
SMALLEST_SERIES_CELL = 1e-7
_SERIES_DIGITS = log(1e-12)
# The recurrence of the normalised Hermite polynomials is hₙ = x·hₙ₋₁·scaleₙ − hₙ₋₂·backₙ.
_SCALES = 1 / np.sqrt(np.maximum(np.arange(TERMS), 1))
_BACKS = np.sqrt(np.maximum(np.arange(TERMS) - 1, 0)) * _SCALES
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)
_REACH = 9.0


def hermite_coefficients(edges: Floats) -> Floats:
    """α of shape (categories, TERMS), such that a cell's probability is Σₙ ρⁿ αₐₙ αᵦₙ."""
    from scipy.special import ndtr

    coefficients = np.empty((len(edges), TERMS))
    coefficients[:, 0] = ndtr(edges[:, 1]) - ndtr(edges[:, 0])
    _fill_coefficients(edges, coefficients)
    return coefficients


@kernel
def _fill_coefficients(edges: Floats, coefficients: Floats) -> None:
    for a in range(len(edges)):
        low, high = edges[a, 0], edges[a, 1]
        at_low, at_high, before_low, before_high = density(low), density(high), 0.0, 0.0
        for n in range(1, TERMS):
            coefficients[a, n] = (at_low - at_high) * _SCALES[n]
            before_low, at_low = at_low, _next_hermite(n, low, at_low, before_low)
            before_high, at_high = at_high, _next_hermite(n, high, at_high, before_high)


@leaf_kernel
def _next_hermite(n: int, x: float, last: float, before: float) -> float:
    following: float = x * _SCALES[n] * last - _BACKS[n] * before
    return following


@leaf_kernel
def series_length(rho: float) -> int:
    return int(_SERIES_DIGITS / log(max(abs(rho), 0.01))) + 3


@leaf_kernel
def density(z: float) -> float:
    return exp(-0.5 * z * z) / sqrt(2.0 * pi)


@leaf_kernel
def normal_mass(low: float, high: float) -> float:
    """Φ(high) − Φ(low), taken from the nearer tail to keep its digits."""
    if low > 0.0:
        low, high = -high, -low
    return 0.5 * (erfc(-high / sqrt(2.0)) - erfc(-low / sqrt(2.0)))


@leaf_kernel
def sum_series(products: Floats, terms: int, rho: float, size: int, cells: Floats) -> None:
    """Horner's rule on `products[n, cell]` = αₐₙαᵦₙ."""
    for cell in range(size):
        cells[0, cell] = cells[1, cell] = cells[2, cell] = 0.0
    for n in range(terms - 1, -1, -1):
        for cell in range(size):
            value, slope = cells[0, cell], cells[1, cell]
            cells[2, cell] = cells[2, cell] * rho + 2.0 * slope
            cells[1, cell] = slope * rho + value
            cells[0, cell] = value * rho + products[n, cell]


@leaf_kernel
def sum_series_once(
    rows: Floats,
    row_heights: Floats,
    columns: Floats,
    column_heights: Floats,
    cell: int,
    terms: int,
    rho: float,
) -> tuple[float, float]:
    """The series after its first term, and its derivative, for a cell with thresholds of its own.

    The heights are the normal densities at the thresholds.
    """
    a, b = row_heights[cell, 0], row_heights[cell, 1]
    c, d = column_heights[cell, 0], column_heights[cell, 1]
    before_a = before_b = before_c = before_d = mass = slope = 0.0
    power = 1.0
    for n in range(1, terms):
        term = power * (a - b) * (c - d)
        slope += term
        mass += term * _SCALES[n] ** 2
        power *= rho
        before_a, a = a, _next_hermite(n, rows[cell, 0], a, before_a)
        before_b, b = b, _next_hermite(n, rows[cell, 1], b, before_b)
        before_c, c = c, _next_hermite(n, columns[cell, 0], c, before_c)
        before_d, d = d, _next_hermite(n, columns[cell, 1], d, before_d)
    return rho * mass, slope


@leaf_kernel
def integrate(rows: Floats, columns: Floats, rho: float, cells: Floats) -> None:
    """Quadrature, which keeps the relative accuracy of tiny cells and holds up to |ρ| = .999."""
    spread = sqrt(1.0 - rho * rho)
    for a in range(len(rows)):
        low, high = max(rows[a, 0], -_REACH), min(rows[a, 1], _REACH)
        panels = int((high - low) / min(1.5, 2.0 * spread)) + 1
        half = 0.5 * (high - low) / panels
        for b in range(len(columns)):
            mass = slope = bend = 0.0
            for panel in range(panels):
                for node in range(len(_NODES)):
                    x = low + half * (2 * panel + 1 + _NODES[node])
                    inner = normal_mass(
                        (columns[b, 0] - rho * x) / spread, (columns[b, 1] - rho * x) / spread
                    )
                    mass += half * _WEIGHTS[node] * density(x) * inner
            # The derivative in ρ is the density at the cell's corners.
            for corner in range(4):
                x, y = rows[a, corner // 2], columns[b, corner % 2]
                form = (x * x - 2.0 * rho * x * y + y * y) / spread**2
                height = exp(-0.5 * form) / (2.0 * pi * spread) * (1 if corner % 3 == 0 else -1)
                slope += height
                bend += height * (rho + x * y - rho * form) / spread**2
            cell = a * len(columns) + b
            cells[0, cell], cells[1, cell], cells[2, cell] = mass, slope, bend
