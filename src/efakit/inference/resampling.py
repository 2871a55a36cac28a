"""Replicates of a correlation matrix: from resampled rows, or from normal theory."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.errors import DataError, ModelError
from efakit.core.jit import kernel
from efakit.core.linalg.gram import sums_and_products
from efakit.inference.approaches import MOST_ADJUSTED_ITEMS
from efakit.model.tangent import symmetric
from efakit.moments.kinds import Found, find
from efakit.moments.rows import AnswerRows
from efakit.moments.sample import SampleMoments
from efakit.moments.sampling import Sampling
from efakit.moments.sums import PairwiseSums
from efakit.moments.wishart import sample_correlations

# Takes a generator and a count; returns a stack in which a failed replicate holds NaN.
Resampler: TypeAlias = Callable[[np.random.Generator, int], Floats]
_MOST_PRODUCT_CELLS = 10_000_000
# Taking gaps off the totals would lose the digits of a pair with a smaller share of the rows.
_LEAST_SHARE = 0.25


def check_resamplable(estimate: SampleMoments) -> None:
    if estimate.basis is not None:
        return
    if estimate.n_obs is None:
        raise ModelError("To bootstrap a matrix, its sample size is needed. Give n_obs (--n-obs).")
    if estimate.method not in ("given", "pearson"):
        raise ModelError(
            f"To bootstrap {estimate.method} correlations the rows are needed, and this result "
            "holds none. Refit it to the data in memory."
        )


def resampler(estimate: SampleMoments, implied: Floats) -> Resampler:
    if (rows := estimate.rows) is not None:
        if estimate.method == "pearson" and estimate.missing != "fiml" and rows.copies == 1:
            counts = rows.moments.counts
            if counts.min() >= _LEAST_SHARE * counts.max():
                return _PearsonReplicates.of(rows)
        return partial(_one_by_one, estimate)
    if estimate.has_sampling and estimate.n_items <= MOST_ADJUSTED_ITEMS:
        return partial(_large_sample, estimate.matrix, influence_rows(estimate.sampling))
    assert estimate.n_obs is not None
    root = np.linalg.cholesky(implied if estimate.log_determinant is None else estimate.matrix)
    return partial(sample_correlations, p=len(root), n_obs=estimate.n_obs, root=root)


def draw_weights(random: np.random.Generator, count: int, rows: AnswerRows) -> Floats:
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


def _one_by_one(estimate: SampleMoments, random: np.random.Generator, count: int) -> Floats:
    assert estimate.rows is not None
    matrices = np.full((count, *estimate.matrix.shape), np.nan)
    for matrix in matrices:
        with suppress(DataError), np.errstate(all="ignore"):
            rows = estimate.rows.one_copy(random)
            matrix[:] = replicate_of(
                estimate, rows.reweighted(draw_weights(random, 1, rows)[0])
            ).matrix
    return matrices


def replicate_of(estimate: SampleMoments, drawn: AnswerRows) -> Found:
    """The same kind of correlations, from resampled rows."""
    found = find(drawn, estimate.method, estimate.missing, estimate.matrix)
    if estimate.steadying is None or not np.isfinite(found.matrix).all():
        return found
    return replace(found, matrix=estimate.steadying.applied(found.matrix))


def influence_rows(sampling: Sampling) -> Floats:
    """Z itself, or as much of it as is worth holding."""
    width = sampling.influence(slice(0, 1)).shape[1]
    kept = sampling.compressed(width).thinned(_MOST_PRODUCT_CELLS // width)
    return kept.influence(slice(0, kept.rows))


def _large_sample(
    matrix: Floats, influences: Floats, random: np.random.Generator, count: int
) -> Floats:
    """A stream has so many rows that its correlations are normal, whatever the answers are."""
    moves = random.standard_normal((count, len(influences)), influences.dtype) @ influences
    return np.asarray(matrix + symmetric(moves, len(matrix)))


@dataclass(frozen=True)
class _PearsonReplicates:
    """The moments of many replicates are their weights times one matrix, less what gaps lose.

    `terms` holds, for each row, which items it answers, the centred answers and their squares.
    """

    rows: AnswerRows
    terms: Floats
    gaps: list[Ints]
    products: Floats | None  # of each pair of items in each row, unless they are too many

    @classmethod
    def of(cls, rows: AnswerRows) -> "_PearsonReplicates":
        n, p = rows.values.shape
        absent = np.isnan(rows.values)
        centred = np.where(absent, 0.0, rows.values - rows.moments.means())
        products = None
        if n * p * p < 2 * _MOST_PRODUCT_CELLS:
            columns = centred.T.copy()
            products = np.vstack([columns[i] * columns[i:] for i in range(p)])
        terms = np.hstack([~absent, centred, centred**2])
        return cls(rows, terms, list(map(np.flatnonzero, absent.T)), products)

    def __call__(self, random: np.random.Generator, count: int) -> Floats:
        weights, p = draw_weights(random, count, self.rows), len(self.gaps)
        totals = (weights @ self.terms)[:, :, None]
        if any(map(len, self.gaps)):
            totals = totals - np.stack([weights[:, at] @ self.terms[at] for at in self.gaps], 2)
        counts, sums, squares = totals[:, :p], totals[:, p : 2 * p], totals[:, 2 * p :]
        moments = PairwiseSums(
            self.rows.moments.means(), counts, sums, squares, self._crossed(weights)
        )
        return np.ascontiguousarray(moments.correlations())

    def _crossed(self, weights: Floats) -> Floats:
        p = len(self.gaps)
        crossed = np.empty((len(weights), p, p))
        if self.products is not None:
            first, second = np.triu_indices(p)
            crossed[:, first, second] = crossed[:, second, first] = weights @ self.products.T
            return crossed
        for matrix, own in zip(crossed, weights, strict=True):
            drawn = own > 0
            matrix[:] = sums_and_products(self.terms[drawn, p : 2 * p], np.zeros(p), own[drawn])[1]
        return crossed
