"""From a square of numbers, perhaps one triangle or with reliabilities, to a whole matrix."""

from dataclasses import replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import DataError
from efakit.core.notes import Note
from efakit.data.matrices.given import GivenMatrix


def completed_matrix(
    values: Floats, names: list[str], named: bool, bracketed: bool = False, printed: bool = False
) -> GivenMatrix | None:
    """Complete a square table. Unless its labels show it to be a matrix, its numbers must."""
    above = np.triu(np.ones(values.shape, dtype=bool), 1)
    given = values[np.isfinite(values)]
    whole = bool((given == np.round(given)).all())
    triangle = False
    for side in (values, values.T):
        unused = np.isnan(side[above]).all() or (not side[above].any() and (named or not whole))
        if unused and not triangle:
            side[above], triangle = side.T[above], True
    if named and not triangle:  # a triangle whose items were reordered lies on both sides
        values = np.where(np.isnan(values), values.T, values)
    diagonal = values.diagonal().copy()
    shown = diagonal[~np.isnan(diagonal)]
    correlations = np.mean(np.abs(values[above]) < 1) > 0.8
    # Reliabilities are printed to two or three decimals, and are seldom under a half.
    rounded = printed and (given == np.round(given, 3)).all()
    modest = rounded and ((shown >= 0.5) & (shown <= 1)).all()
    reliabilities = correlations and (shown != 1).any() and (bracketed or modest)
    np.fill_diagonal(values, 1.0 if reliabilities else np.nan_to_num(diagonal, nan=1.0))
    mirrored = np.isclose(values, values.T)[above].mean()
    if not named:
        if reliabilities and mirrored < 0.8:
            return None
        if not _looks_like_matrix(values) or (shown.size < len(values) and mirrored < 0.8):
            return None
        # Rows of whole-number answers can be symmetric by chance.
        if whole and not (triangle and len(values) > 3) and not _is_covariance(values, mirrored):
            return None
    ones = values.diagonal() == 1
    if correlations and 0.75 <= ones.mean() < 1:
        slip = int(np.argmin(ones))
        raise DataError(
            f"The diagonal entry of {names[slip]} is {diagonal[slip]:g}, while others are 1. "
            "Correct it or, for covariances, use efakit.Correlation."
        )
    matrix = GivenMatrix(values, names)
    if reliabilities:
        add_note(
            matrix,
            "reliabilities",
            "The diagonal was taken for reliabilities and set to 1. If it holds variances, pass "
            "the matrix through efakit.Correlation.",
        )
    return matrix


def _is_covariance(values: Floats, mirrored: float) -> bool:
    if mirrored < 1 or not np.isfinite(values).all() or np.linalg.eigvalsh(values)[0] <= 1e-9:
        return False
    return len(values) > 3 or bool(values.min() <= 0 or values.max() > 10)


def add_note(matrix: GivenMatrix, code: str, message: str) -> None:
    matrix.source = replace(matrix.source, notes=(*matrix.source.notes, Note(code, message)))


def _looks_like_matrix(values: Floats) -> bool:
    """Whether a square of numbers holds correlations or covariances, even with a slip in them."""
    mirrored = np.isclose(values, values.T, equal_nan=True)[np.triu_indices(len(values), 1)]
    unit_diagonal = np.allclose(values.diagonal(), 1) and np.mean(np.abs(values) < 1) > 0.4
    return bool(unit_diagonal or (mirrored.mean() >= 0.9 and (values.diagonal() > 0).all()))
