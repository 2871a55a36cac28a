"""Eigenvalues of many small matrices at once.

LAPACK spends most of its time on a small matrix waiting for the previous step. The kernels take
the draws as their last axis instead, so each step runs on all of them in vector registers.
"""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.jit import kernel
from efakit.core.linalg.dense import SINGULAR, smoothed, squared_multiple_correlations

_MOST_ITEMS = 60
_FEWEST_DRAWS = 16
_HALVINGS = 30  # of an interval a few units wide: far finer than any simulation


def eigenvalues(stack: Floats) -> Floats:
    """Those of each symmetric matrix, descending, of shape (draws, items)."""
    if not _suits_kernels(stack):
        return np.linalg.eigvalsh(stack)[:, ::-1]
    diagonal, squares = np.zeros((2, stack.shape[1], len(stack)))
    _tridiagonalise(_draws_last(stack), diagonal, squares, *np.zeros((2, *diagonal.shape)))
    return tridiagonal_eigenvalues(diagonal, squares)


def tridiagonal_eigenvalues(diagonal: Floats, squares: Floats) -> Floats:
    """The same from arrays of shape (items, draws). `squares[i]` couples rows i − 1 and i."""
    radius = 2 * np.sqrt(squares.max(axis=0))
    lowest, highest = diagonal.min(axis=0) - radius, diagonal.max(axis=0) + radius
    values = np.tile((lowest + highest) / 2, (len(diagonal), 1))
    _bisect(diagonal, squares + 1e-100, (highest - lowest) / 4, values)
    return values.T


def reduced(stack: Floats, smallest_eigenvalues: Floats) -> Floats:
    """The matrices with squared multiple correlations on their diagonals."""
    invertible, result = stack.copy(), stack.copy()
    # A draw with gaps or sparse tables can be indefinite though the observed matrix is not.
    for draw in np.flatnonzero(smallest_eigenvalues < SINGULAR):
        invertible[draw] = smoothed(stack[draw])
    diagonal = np.arange(stack.shape[1])
    if _suits_kernels(stack):
        swept = _draws_last(invertible)
        _sweep(swept, *np.zeros((2, *swept.shape[1:])))
        result[:, diagonal, diagonal] = 1 + 1 / swept[diagonal, diagonal].T
    else:
        result[:, diagonal, diagonal] = squared_multiple_correlations(invertible)
    return result


def _suits_kernels(stack: Floats) -> bool:
    return len(stack) >= _FEWEST_DRAWS and stack.shape[1] <= _MOST_ITEMS


def _draws_last(stack: Floats) -> Floats:
    return stack.transpose(1, 2, 0).copy()


@kernel
def _tridiagonalise(a: Floats, diagonal: Floats, squares: Floats, v: Floats, w: Floats) -> None:
    """Householder's reduction of the lower triangles."""
    p, draws = diagonal.shape
    inner = np.empty(draws)
    for last in range(p - 1, 0, -1):
        for j in range(last):
            for d in range(draws):
                squares[last, d] += a[last, j, d] ** 2
        # The reflection is I − vv′, with v′v = 2.
        for d in range(draws):
            norm, pivot = np.sqrt(squares[last, d]), a[last, last - 1, d]
            a[last, last - 1, d] += norm if pivot > 0 else -norm
            inner[d] = 1 / np.sqrt(norm * (norm + abs(pivot)) + 1e-300)
        for j in range(last):
            for d in range(draws):
                v[j, d] = a[last, j, d] * inner[d]
        for i in range(last):
            for d in range(draws):
                w[i, d] = a[i, i, d] * v[i, d]
            for j in range(i):
                for d in range(draws):
                    w[i, d] += a[i, j, d] * v[j, d]
                for d in range(draws):
                    w[j, d] += a[i, j, d] * v[i, d]
        for d in range(draws):
            inner[d] = 0.0
        for i in range(last):
            for d in range(draws):
                inner[d] += v[i, d] * w[i, d] / 2
        for i in range(last):
            for d in range(draws):
                w[i, d] -= inner[d] * v[i, d]
            for j in range(i + 1):
                for d in range(draws):
                    a[i, j, d] -= v[i, d] * w[j, d] + w[i, d] * v[j, d]
    for i in range(p):
        for d in range(draws):
            diagonal[i, d] = a[i, i, d]


@kernel
def _bisect(diagonal: Floats, squares: Floats, first_steps: Floats, values: Floats) -> None:
    """Sturm's bisection: T − xI has as many positive pivots as T has eigenvalues above x."""
    p, draws = diagonal.shape
    pivots, above = np.empty(draws), np.empty(draws)
    for rank in range(p):
        for halving in range(_HALVINGS):
            for d in range(draws):
                pivots[d], above[d] = 1.0, 0.0
            for i in range(p):
                for d in range(draws):
                    pivot = diagonal[i, d] - values[rank, d] - squares[i, d] / pivots[d]
                    pivots[d] = pivot
                    above[d] += 1.0 if pivot >= 0 else 0.0
            share = 0.5**halving
            for d in range(draws):
                values[rank, d] += first_steps[d] * (share if above[d] > rank else -share)


@kernel
def _sweep(a: Floats, column: Floats, scaled: Floats) -> None:
    """Sweep every pivot, which leaves minus the inverse in the lower triangles."""
    p, draws = column.shape
    for k in range(p):
        for i in range(p):
            high, low = max(i, k), min(i, k)
            for d in range(draws):
                column[i, d] = a[high, low, d]
                scaled[i, d] = a[high, low, d] / a[k, k, d]
        for i in range(p):
            for j in range(i + 1):
                for d in range(draws):
                    a[i, j, d] -= column[i, d] * scaled[j, d]
        for i in range(p):
            high, low = max(i, k), min(i, k)
            for d in range(draws):
                a[high, low, d] = scaled[i, d]
        for d in range(draws):
            a[k, k, d] = -1 / column[k, d]
