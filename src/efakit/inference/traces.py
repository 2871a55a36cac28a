"""The mean and the variance of a sum of squared residuals, from the rows of Z."""

from math import sqrt

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.threads import spans, thread_map
from efakit.model.tangent import Tangent
from efakit.moments.sampling import Sampling

# tr((UΓ)²) sums over pairs of rows. Past this much of Z, evenly spaced rows stand for the rest.
_KEPT_CELLS = 40_000_000
_BLOCK = 512


def traces(
    tangent: Tangent, sampling: Sampling, q: int
) -> tuple[tuple[float, float], tuple[float, float]]:
    """tr(UΓ) and tr((UΓ)²), for the model and for the baseline, where U = I."""
    n, draws, sampling = sampling.rows, sampling.between, sampling._replace(between=None)
    stride = -(-n * q // _KEPT_CELLS)
    probe = tangent(np.zeros((1, q), np.float32))
    kept = np.empty((len(range(0, n, stride)), q + probe.shape[1]), probe.dtype)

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
    sums = squares.sum(axis=0) / n**2
    square_traces /= n**4
    if draws is not None:
        more = _between_traces(np.hstack([draws, tangent(draws)]), kept / sqrt(n * len(kept)), q)
        sums, square_traces = sums + more[0], square_traces + more[1]
    return (sums[0], square_traces[0]), (sums[1], square_traces[1])


def _between_traces(draws: Floats, rows: Floats, q: int) -> tuple[Floats, Floats]:
    """What imputations add to each trace. Both arrays hold q moments and then their projection.

    A few draws stand for a matrix of full rank, so its square needs the unbiased estimate.
    """
    both = np.vstack([draws, rows])
    whole = both[:, :q] @ draws[:, :q].T
    grams = np.stack([whole - both[:, q:] @ draws[:, q:].T, whole])
    own, crossed, df = grams[:, : len(draws)], grams[:, len(draws) :], len(draws) - 1
    sums = own.trace(axis1=1, axis2=2)
    squares = ((own**2).sum(axis=(1, 2)) - sums**2 / df) * df**2 / ((df - 1) * (df + 2))
    return sums, squares + 2 * (crossed**2).sum(axis=(1, 2))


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

    blocks = spans(len(whole), min(_BLOCK, max(100, -(-len(whole) // 2))))
    total: Floats = np.sum(
        thread_map(block, [(a, b) for m, a in enumerate(blocks) for b in blocks[m:]]), axis=0
    )
    return total


def _squared(matrix: Floats) -> float:
    return float(np.einsum("ij,ij->i", matrix, matrix).sum(dtype=float))
