"""The normal likelihood of rows with gaps, and its derivatives, from one inverse of Σ.

Each row is led by a constant 1 and centred, so that the mean is a row of Σ. With K = Σ⁻¹, a row
that lacks the answers m has the precision Kᵢ = K − K·ₘ Kₘₘ⁻¹ Kₘ·, and only Kₘₘ is inverted.
"""

from functools import cached_property

import numpy as np

from efakit.core.arrays import Bools, Floats, Ints
from efakit.core.jit import inner_kernel, kernel
from efakit.core.linalg.small import add_multiple, assign, cholesky, invert
from efakit.core.threads import spans, thread_map

_CHUNK_CELLS = 250_000
# The saturated model's information has a row for each moment, and its inverse has no short cut.
MOST_SATURATED = 120


def with_constant(covariances: Floats) -> Floats:
    whole = np.zeros((len(covariances) + 1,) * 2)
    whole[0, 0], whole[1:, 1:] = 1.0, covariances
    return whole


class IncompleteRows:
    """`values` has NaN for gaps, `shares` sum to 1, and `precision` includes the constant."""

    def __init__(self, values: Floats, shares: Floats, means: Floats, precision: Floats) -> None:
        self.shares, self.precision = shares, np.ascontiguousarray(precision)
        self.filled = np.ones((len(values), len(precision)))
        np.subtract(values, means, out=self.filled[:, 1:])
        self.gaps = np.isnan(self.filled)
        self.filled[self.gaps] = 0
        self._uncertainty = np.zeros(precision.shape)
        self._log_volume = _fill(
            self.filled,
            self.filled @ self.precision,
            self.precision,
            self.gaps,
            shares,
            self._uncertainty,
        )

    @cached_property
    def _products(self) -> Floats:
        return np.asarray((self.filled.T * self.shares) @ self.filled)

    @property
    def expected_products(self) -> Floats:
        """What stands for the sample's second moments in the gradient."""
        return self._products + self._uncertainty

    def deviance(self, log_determinant: float) -> float:
        """The mean of ln|Σₒ| + d′Σₒ⁻¹d over the rows."""
        distance = np.vdot(self._products, self.precision) - 1
        return float(log_determinant + self._log_volume + distance)

    def log_likelihood(self, log_determinant: float) -> float:
        """The mean over the rows."""
        answers = self.shares @ (~self.gaps).sum(axis=1) - 1
        return float(self.deviance(log_determinant) + answers * np.log(2 * np.pi)) / -2

    def scores(self, span: slice) -> Floats:
        """Each row's ∂ℓ/∂σ, for the cells of `np.triu_indices`."""
        first, second = np.triu_indices(len(self.precision))
        precisions, products = self._terms(span)
        return np.asarray((products - precisions) * np.where(first == second, 0.5, 1.0))

    def curvature(self, is_observed: bool) -> Floats:
        """The saturated model's Hessian on those cells, or its expectation given the gaps."""
        size = len(self.precision)
        first, second = np.triu_indices(size)

        def part(span: slice) -> Floats:
            precisions, products = self._terms(span)
            other = 2 * products - precisions if is_observed else precisions
            return np.asarray((precisions.T * self.shares[span]) @ other)

        chunks = spans(len(self.shares), max(500, _CHUNK_CELLS // len(first)))
        sums = np.zeros((len(first), len(first)))
        for batch in spans(len(chunks), 2):
            for each in thread_map(part, chunks[batch]):
                sums += each
        places = np.zeros((size, size), np.int64)
        places[first, second] = places[second, first] = np.arange(len(first))
        return _paired(sums, places, first, second)

    def _terms(self, span: slice) -> tuple[Floats, Floats]:
        return _row_terms(self.filled[span] @ self.precision, self.precision, self.gaps[span])


@inner_kernel
def _block(precision: Floats, gaps: Bools, absent: Ints, memory: Floats) -> Floats:
    """Kₘₘ, in `memory`; `absent` is given the gaps' places."""
    size = 0
    for item in range(len(gaps)):
        if gaps[item]:
            absent[size] = item
            size += 1
    block = memory[: size * size].reshape(size, size)
    for a in range(size):
        for b in range(size):
            block[a, b] = precision[absent[a], absent[b]]
    return block


@kernel
def _fill(
    rows: Floats, pulls: Floats, precision: Floats, gaps: Bools, shares: Floats, spread: Floats
) -> float:
    """Put each gap's expectation in `rows` and add up their `spread`; return the mean ln|Kₘₘ|."""
    p, total, volume = len(precision), 0.0, 0.0
    absent, memory, spare = np.zeros(p, np.int64), np.empty(p * p), np.empty(p * p)
    block: Floats = memory[:0].reshape(0, 0)
    for row in range(len(rows)):
        is_new = row == 0
        for item in range(p):
            is_new |= gaps[row, item] != gaps[row - 1, item]
        if is_new:
            block, volume = _block(precision, gaps[row], absent, memory), 0.0
            root = spare[: block.size].reshape(block.shape)
            if not cholesky(block, root):
                return np.inf
            invert(block)
            for a in range(len(block)):
                volume += 2 * np.log(root[a, a])
        total += shares[row] * volume
        for a in range(len(block)):
            for b in range(len(block)):
                rows[row, absent[a]] -= block[a, b] * pulls[row, absent[b]]
                spread[absent[a], absent[b]] += shares[row] * block[a, b]
    return total


@inner_kernel
def lose_gaps(metric: Floats, pulled: Floats, precision: Floats, gaps: Bools) -> None:
    """Turn `metric` from B′KB to one row's B′KᵢB, where `pulled` is KB."""
    absent = np.zeros(len(gaps), np.int64)
    block = _block(precision, gaps, absent, np.empty(precision.size))
    root, lost = np.empty(block.shape), np.empty((len(block), len(metric)))
    cholesky(block, root)
    for a in range(len(block)):
        assign(lost[a], pulled[absent[a]])
        for b in range(a):
            add_multiple(lost[a], -root[a, b], lost[b])
        for i in range(len(metric)):
            lost[a, i] /= root[a, a]
        for i in range(len(metric)):
            add_multiple(metric[i], -lost[a, i], lost[a])


@kernel
def _row_terms(pulls: Floats, precision: Floats, gaps: Bools) -> tuple[Floats, Floats]:
    """The upper triangles of Kᵢ and of uu′, for each row's u = Kᵢd."""
    n, p = pulls.shape
    precisions, products = np.empty((n, p * (p + 1) // 2)), np.empty((n, p * (p + 1) // 2))
    own, line = np.empty((p, p)), np.empty(p)
    for row in range(n):
        for a in range(p):
            for b in range(p):
                own[a, b] = precision[a, b]
        for gap in range(p):  # sweeping out one gap at a time needs no inverse
            if gaps[row, gap]:
                for a in range(p):
                    line[a] = own[gap, a]
                for a in range(p):
                    ratio = line[a] / line[gap]
                    for b in range(p):
                        own[a, b] -= ratio * line[b]
        cell = 0
        for a in range(p):
            for b in range(a, p):
                precisions[row, cell] = own[a, b]
                products[row, cell] = pulls[row, a] * pulls[row, b]
                cell += 1
    return precisions, products


@kernel
def _paired(sums: Floats, places: Ints, first: Ints, second: Ints) -> Floats:
    """tr(K ∂Σ R ∂Σ) for two cells, from the sums of products of K's cells and R's."""
    result = np.empty(sums.shape)
    for m in range(len(first)):
        a, b = first[m], second[m]
        for n in range(m + 1):
            c, d = first[n], second[n]
            ac, ad, bc, bd = places[a, c], places[a, d], places[b, c], places[b, d]
            total = sums[ac, bd] + sums[bd, ac] + sums[ad, bc] + sums[bc, ad]
            result[m, n] = result[n, m] = (
                total * (0.5 if a == b else 1.0) * (0.5 if c == d else 1.0)
            )
    return result
