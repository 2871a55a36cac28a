"""Matrices that users pass to the single steps, checked and as arrays."""

from typing import Any

import numpy as np

from efakit.core.arrays import Floats, contiguous
from efakit.core.errors import DataError
from efakit.moments.checks import check_correlations
from efakit.moments.correlation import Correlation, as_numbers


def checked_correlations(R: Any) -> Floats:
    if isinstance(R, Correlation):
        return R.estimate.matrix
    matrix = (
        contiguous(R) if isinstance(R, np.ndarray) and R.dtype.kind == "f" else as_numbers(R, "R")
    )
    check_correlations(matrix, [str(name) for name in getattr(R, "columns", ())])
    return matrix


def finite_matrix(
    table: Any, name: str, shape: tuple[int | None, int | None] = (None, None)
) -> Floats:
    """A finite matrix of this shape, in which None is any size. A vector is one column."""
    is_vector = (
        np.array(table, dtype=object).ndim == 1 if isinstance(table, list) else np.ndim(table) == 1
    )
    values = as_numbers([[cell] for cell in table] if is_vector else table, name)
    wanted = tuple(
        have if want is None else want for have, want in zip(values.shape, shape, strict=True)
    )
    if values.shape != wanted or not values.size:
        raise DataError(f"{name} must have shape {wanted} and not be empty; it has {values.shape}.")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise DataError(
            f"{name} has {values[row, column]} in row {row + 1}, column {column + 1}. Give a "
            "number there."
        )
    return values
