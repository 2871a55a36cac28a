"""Checks on a correlation matrix. Each failure names the items at fault."""

import numpy as np

from efakit.core.arrays import Floats, Names, selected
from efakit.core.errors import DataError, Remedy
from efakit.core.jit import kernel
from efakit.core.linalg.dense import SINGULAR, smoothed
from efakit.core.notes import Note, listing

# Entries that differ by less than this differ by rounding alone.
_ROUNDING = 1e-6


def check_correlations(matrix: Floats, items: Names | None = None) -> None:
    """Refuse a matrix that is not finite and symmetric, with a unit diagonal and entries in ±1."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < 2:
        raise DataError(
            f"A correlation matrix must be square, with two items or more; this one has shape "
            f"{matrix.shape}. For rows of answers, use efa or correlate."
        )
    i, j = _first_fault(matrix)
    if i < 0:
        return
    first, second = (items[n] if items else f"item {n + 1}" for n in (i, j))
    if not abs(matrix[j, i]) <= 1 + _ROUNDING:
        i, j = j, i
    entry = matrix[i, j]
    if i == j:
        problem = f"The diagonal entry of {first} is {entry:g}, not 1. Standardise the matrix."
    elif not np.isfinite(entry):
        problem = (
            f"The correlation of {first} and {second} is {entry}. Supply it, or drop one item."
        )
    elif abs(entry) > 1 + _ROUNDING:
        problem = (
            f"The correlation of {first} and {second} is {entry:g}, outside −1 to 1. Correct it."
        )
    else:
        problem = (
            f"The matrix is not symmetric: the correlation of {first} and {second} is {entry:g} "
            f"in one place and {matrix[j, i]:g} in the other. Correct one of them."
        )
    raise DataError(problem)


@kernel
def _first_fault(matrix: Floats) -> tuple[int, int]:
    size, tile = len(matrix), 32  # tiles keep the transposed reads in the cache
    for top in range(0, size, tile):
        for left in range(0, top + 1, tile):
            for i in range(top, min(top + tile, size)):
                for j in range(left, min(left + tile, i + 1)):
                    entry = matrix[i, j]
                    mirror = 1.0 if i == j else matrix[j, i]
                    if not (abs(entry - mirror) <= _ROUNDING and abs(entry) <= 1 + _ROUNDING):
                        return j, i
    return -1, -1


def check_independent(matrix: Floats, items: Names, deviations: Floats | None = None) -> None:
    """Refuse a matrix in which some items are an exact linear function of others."""
    values, vectors = np.linalg.eigh(matrix)
    null_space = vectors[:, np.abs(values) < SINGULAR]
    if not null_space.size:
        return
    if deviations is not None and np.abs(matrix @ deviations).max() < 1e-6 * deviations.sum():
        raise DataError(
            "Every row has the same sum, as rankings and shares of a fixed total do. Such ipsative "
            "data force negative correlations, and a factor analysis of them is not valid. Use "
            "ratings that were given independently."
        )
    involved = selected(items, np.linalg.norm(null_space, axis=1) > 1e-4)
    # Copies and totals tend to come last, so eliminate from the end.
    derived = []
    for j in range(len(items) - 1, -1, -1):
        if (size := np.linalg.norm(null_space[j])) > 1e-4:
            direction = null_space[j] / size
            null_space = null_space - np.outer(null_space @ direction, direction)
            derived.append(items[j])
    raise _dependency_error(involved, derived[::-1])


def check_no_copies(matrix: Floats, items: Names, counts: Floats) -> None:
    """Refuse a perfect correlation, if it rests on too many rows to be chance."""
    copies = np.triu((np.abs(matrix) > 1 - SINGULAR) & (counts >= 30), 1)
    if copies.any():
        involved = selected(items, np.logical_or.reduce(copies | copies.T))
        raise _dependency_error(involved, selected(items, np.logical_or.reduce(copies)))


def _dependency_error(items: Names, derived: Names) -> DataError:
    return DataError(
        f"The correlation matrix is singular: {listing(items)} are linearly dependent, as when an "
        "item is copied or a total score stands among its items.",
        Remedy("To leave out what the others determine", "exclude", list(derived)),
    )


def smoothing_note(matrix: Floats) -> Note:
    """The disclosure for a method that had to run on `smoothed(matrix)`."""
    return Note(
        "smoothed",
        "This method needs a positive definite matrix, so the correlations were smoothed by "
        "raising their small eigenvalues. The largest change is "
        f"{np.abs(smoothed(matrix) - matrix).max():.3f}.",
    )
