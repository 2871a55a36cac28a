"""From rows of answers to a checked correlation matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from efakit.arrays import Floats, Names
from efakit.correlation.moments import Moments
from efakit.errors import DataError, check_choice
from efakit.linalg.dense import log_determinant
from efakit.notes import Note

CORRELATIONS = ("auto", "pearson")
MISSING_RULES = ("pairwise", "listwise")
_FEWEST_ROWS = 3


@dataclass(frozen=True)
class Estimate:
    """A correlation matrix and what is known of its origin."""

    matrix: Floats
    n_obs: float | None
    method: str = "given"
    missing: str | None = None
    rows_used: int | None = None
    means: Floats | None = None
    deviations: Floats | None = None
    notes: tuple[Note, ...] = ()

    @cached_property
    def log_determinant(self) -> float | None:
        """None unless the matrix is positive definite."""
        return log_determinant(self.matrix)


def estimate_correlations(values: Floats, items: Names, method: str, missing: str) -> Estimate:
    """Correlate the columns of `values`, in which NaN marks a missing answer."""
    check_choice("correlation", method, CORRELATIONS)
    check_choice("missing-data rule", missing, MISSING_RULES)
    gaps = np.isnan(values)
    if gaps.any():
        values = values[~(gaps.any(axis=1) if missing == "listwise" else gaps.all(axis=1))]
    if len(values) < _FEWEST_ROWS:
        raise DataError(
            f"Only {len(values)} rows are left under {missing} deletion, too few to correlate. "
            "Leave out the items with most gaps, or use missing='pairwise'."
        )
    moments = Moments.of(values)
    matrix = moments.correlations()
    _check_defined(matrix, moments, items)
    n_obs, notes = _sample_size(moments.counts)
    return Estimate(
        matrix, n_obs, "pearson", missing, len(values), moments.means(), moments.deviations(), notes
    )


def _check_defined(matrix: Floats, moments: Moments, items: Names) -> None:
    counts = np.broadcast_to(moments.counts, matrix.shape)
    undefined = np.isnan(matrix) | (counts < _FEWEST_ROWS)
    if not undefined.any():
        return
    for item, deviation in zip(items, moments.deviations(), strict=True):
        if not deviation > 0:
            raise DataError(f"{item} does not vary in the rows used. Leave it out.")
    np.fill_diagonal(undefined, False)
    i, j = np.argwhere(undefined)[0]
    if counts[i, j] == 0:
        cause = "were never answered together"
    else:
        cause = f"share only {counts[i, j]:.0f} rows, with too little variation"
    raise DataError(
        f"{items[i]} and {items[j]} {cause}, so they have no correlation. Leave out one of them."
    )


def _sample_size(counts: Floats) -> tuple[float, tuple[Note, ...]]:
    """N for tests: the harmonic mean of the pairs' counts."""
    pairs = counts[np.triu_indices(len(counts), 1)] if counts.shape[1] > 1 else counts[:, 0]
    if pairs.min() == pairs.max():
        return round(float(pairs[0])), ()
    n_obs = float(1 / np.mean(1 / pairs))
    message = (
        f"Missing answers were deleted pairwise. Pairs of items share {pairs.min():,.0f} to "
        f"{pairs.max():,.0f} rows; tests use their harmonic mean, N = {n_obs:,.1f}."
    )
    return n_obs, (Note("pairwise_n", message),)
