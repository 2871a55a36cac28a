"""The mean-and-variance adjusted test, for correlations that are not normal-theory ones.

The sum of squared residuals is distributed as a mixture of chi-squares, with weights that are
the eigenvalues of UΓ: Γ is the covariance of the correlations, and U projects off the model's
tangent. Scaling and shifting it to the mean and variance of one chi-square needs only tr(UΓ) and
tr((UΓ)²). With Γ = Z′Z for the respondents' influence Z, both follow without forming Γ.
"""

from collections.abc import Callable, Iterator
from math import sqrt
from typing import NamedTuple

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.threads import spans, thread_map
from efakit.inference.indices import Test
from efakit.inference.statistics import FitStatistics, with_test
from efakit.model.tangent import Tangent, orthonormal

_CHUNK_CELLS = 1_000_000
# tr((UΓ)²) sums over pairs of rows. Past this much of Z, evenly spaced rows stand for the rest.
_KEPT_CELLS = 40_000_000
_BLOCK = 512


class Sampling(NamedTuple):
    """`influence` gives a span of Z's `rows` rows."""

    influence: Callable[[slice], Floats]
    rows: int
    n_obs: float

    def parts(self, pairs: int, reduce: Callable[[Floats, slice], Floats]) -> Iterator[Floats]:
        """`reduce` of each chunk of Z, in order, with only a few in memory at a time."""
        chunks = spans(self.rows, max(8, _CHUNK_CELLS // pairs))
        for batch in spans(len(chunks), 8):
            yield from thread_map(lambda span: reduce(self.influence(span), span), chunks[batch])

    def covariance(self, pairs: int, linear: Callable[[Floats], Floats]) -> Floats:
        """The covariance of a linear function of the correlations."""

        def gram(part: Floats, _: slice) -> Floats:
            image = linear(part).astype(float)
            return np.asarray(image.T @ image)

        parts = self.parts(pairs, gram)
        return np.asarray(sum(parts, next(parts)))


def adjusted_fit(
    fit: FitStatistics, observed: Floats, implied: Floats, tangent: Tangent, sampling: Sampling
) -> FitStatistics:
    """Add lavaan's ULSMV statistic, and the indices that derive from it."""
    pairs = np.triu_indices(len(observed), 1)
    q = len(pairs[0])
    model, baseline = _traces(tangent, sampling, q)
    shrink = (sampling.n_obs - 1) / sampling.n_obs
    misfit = squared_misfit(observed - implied, tangent)
    chi_square = _scaled_and_shifted(shrink * misfit, fit.df, *model) if fit.df > 0 else 0.0
    independence = _scaled_and_shifted(shrink * float((observed[pairs] ** 2).sum()), q, *baseline)
    return with_test(fit, chi_square, Test(independence, q), sampling.n_obs - 1)


def squared_misfit(residuals: Floats, tangent: Tangent) -> float:
    """What least squares would leave of the residuals, so that any estimator can be tested."""
    vector = residuals[np.triu_indices(len(residuals), 1)]
    return max(0.0, float(vector @ vector - (tangent(vector[None]) ** 2).sum()))


def adjusted_difference(
    gain: float, df: int, wider: Tangent, narrower: Floats, sampling: Sampling
) -> Test:
    """Satorra's (2000) test of a fall in squared misfit. `narrower` is that model's Jacobian."""
    shared = orthonormal(wider(np.ascontiguousarray(narrower.T)).T)

    def freed(part: Floats) -> Floats:
        coordinates = wider(part)
        return coordinates - (coordinates @ shared) @ shared.T

    covariance = sampling.covariance(len(narrower), freed)
    gain *= (sampling.n_obs - 1) / sampling.n_obs
    return Test(_scaled_and_shifted(gain, df, covariance.trace(), (covariance**2).sum()), df)


def _scaled_and_shifted(statistic: float, df: int, trace: float, square_trace: float) -> float:
    return max(0.0, float(df + sqrt(df / max(square_trace, 1e-300)) * (statistic - trace)))


def _traces(
    tangent: Tangent, sampling: Sampling, q: int
) -> tuple[tuple[float, float], tuple[float, float]]:
    """tr(UΓ) and tr((UΓ)²), for the model and for the baseline, where U = I."""
    n = sampling.rows
    stride = -(-n * q // _KEPT_CELLS)
    width = tangent(np.zeros((1, q), np.float32)).shape[1]
    kept = np.empty((len(range(0, n, stride)), q + width), np.float32)

    def lengths(part: Floats, span: slice) -> Floats:
        part *= n  # near 1, where single precision is safe
        coordinates, skip, place = tangent(part), -span.start % stride, -(-span.start // stride)
        rows = slice(place, place + len(part[skip::stride]))
        kept[rows, :q], kept[rows, q:] = part[skip::stride], coordinates[skip::stride]
        whole = np.einsum("nq,nq->n", part, part).astype(float)
        return np.column_stack([whole - np.einsum("nm,nm->n", coordinates, coordinates), whole])

    squares = np.vstack(list(sampling.parts(q, lengths)))
    between = _gram_norms(kept[:, :q], kept[:, q:]) - (squares[::stride] ** 2).sum(axis=0)
    square_traces = (squares**2).sum(axis=0) + between * n * (n - 1) / (len(kept) * (len(kept) - 1))
    traces = squares.sum(axis=0) / n**2
    return (traces[0], square_traces[0] / n**4), (traces[1], square_traces[1] / n**4)


def _gram_norms(whole: Floats, inside: Floats) -> Floats:
    """‖ZZ′ − CC′‖² and ‖ZZ′‖², over whichever side of Z is shorter."""
    if whole.shape[1] + inside.shape[1] < len(whole):
        norms = thread_map(
            lambda sides: _squared(sides[0].T @ sides[1]),
            [(whole, whole), (whole, inside), (inside, inside)],
        )
        return np.array([norms[0] - 2 * norms[1] + norms[2], norms[0]])

    def block(rows_and_columns: tuple[slice, slice]) -> Floats:
        rows, columns = rows_and_columns
        gram = whole[rows] @ whole[columns].T
        norms = _squared(gram - inside[rows] @ inside[columns].T), _squared(gram)
        return np.array([norm * (1 if rows == columns else 2) for norm in norms])

    blocks = spans(len(whole), _BLOCK)
    total: Floats = np.sum(
        thread_map(block, [(a, b) for m, a in enumerate(blocks) for b in blocks[m:]]), axis=0
    )
    return total


def _squared(matrix: Floats) -> float:
    return float(np.einsum("ij,ij->i", matrix, matrix).sum(dtype=float))
