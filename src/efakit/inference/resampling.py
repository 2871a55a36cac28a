"""Replicates of a correlation matrix: from resampled rows, or from normal theory."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from efakit.arrays import Floats, Ints
from efakit.correlation.estimate import Estimate
from efakit.correlation.kinds import find
from efakit.correlation.moments import Moments
from efakit.correlation.rows import Rows
from efakit.correlation.wishart import sample_correlations
from efakit.errors import DataError, ModelError
from efakit.jit import kernel

# Takes a generator and a count; returns a stack in which a failed replicate holds NaN.
Resampler: TypeAlias = Callable[[np.random.Generator, int], Floats]
_MOST_PRODUCT_CELLS = 10_000_000


def resampler(estimate: Estimate, implied: Floats) -> Resampler:
    if (rows := estimate.rows) is not None:
        n, p = rows.values.shape
        is_plain = estimate.method == "pearson" and not np.isnan(rows.values).any()
        if is_plain and n * p * p < 2 * _MOST_PRODUCT_CELLS:
            return _ByOneProduct.of(rows)
        return partial(_one_by_one, rows, estimate.method, estimate.missing)
    if estimate.n_obs is None:
        raise ModelError("To bootstrap a matrix, its sample size is needed. Give n_obs (--n-obs).")
    if estimate.method not in ("given", "pearson"):
        raise ModelError(
            f"To bootstrap {estimate.method} correlations the rows are needed, and this result "
            "holds none. Refit it to the data in memory."
        )
    root = np.linalg.cholesky(implied if estimate.log_determinant is None else estimate.matrix)
    return partial(sample_correlations, p=len(root), n_obs=estimate.n_obs, root=root)


def _draw_weights(random: np.random.Generator, count: int, rows: Rows) -> Floats:
    """Each row's weight in each replicate: how often it is drawn, times any sampling weight."""
    n = len(rows.values)
    if rows.weights is not None and rows.repeats:
        total = rows.weights.sum()
        return random.multinomial(round(total), rows.weights / total, count).astype(float)
    counts = np.zeros((count, n))
    _tally(random.integers(n, size=(count, n), dtype=np.uint32), counts)
    return counts if rows.weights is None else counts * rows.weights


@kernel
def _tally(drawn: Ints, counts: Floats) -> None:
    for replicate in range(len(drawn)):
        for row in drawn[replicate]:
            counts[replicate, row] += 1.0


def _one_by_one(
    rows: Rows, method: str, missing: str | None, random: np.random.Generator, count: int
) -> Floats:
    p = rows.values.shape[1]
    matrices = np.full((count, p, p), np.nan)
    for matrix in matrices:
        with suppress(DataError), np.errstate(all="ignore"):
            matrix[:] = find(
                rows.reweighted(_draw_weights(random, 1, rows)[0]), method, missing
            ).matrix
    return matrices


@dataclass(frozen=True)
class _ByOneProduct:
    """For complete rows, the moments of many replicates are their counts times one matrix."""

    rows: Rows
    products: Floats
    places: Ints

    @classmethod
    def of(cls, rows: Rows) -> "_ByOneProduct":
        terms = np.vstack([np.ones(len(rows.values)), (rows.values - rows.moments.means()).T])
        first, second = np.triu_indices(len(terms))
        places = np.empty((len(terms),) * 2, int)
        places[first, second] = places[second, first] = np.arange(len(first))
        return cls(rows, np.vstack([terms[i] * terms[i:] for i in range(len(terms))]), places)

    def __call__(self, random: np.random.Generator, count: int) -> Floats:
        sums = (_draw_weights(random, count, self.rows) @ self.products.T)[:, self.places]
        squares = sums.diagonal(axis1=1, axis2=2)[:, 1:, None]
        moments = Moments(
            self.rows.moments.means(), sums[:, :1, :1], sums[:, 1:, :1], squares, sums[:, 1:, 1:]
        )
        return np.ascontiguousarray(moments.correlations())
