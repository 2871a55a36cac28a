"""The sampling covariance Γ = Z′Z of some moments, through each respondent's influence Z.

Every sandwich and every adjusted test is a sum over the rows of Z, which is made in chunks.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.linalg.dense import square_root
from efakit.core.threads import spans, thread_map
from efakit.model.tangent import Tangent

_CHUNK_CELLS = 1_000_000
# tr((UΓ)²) sums over pairs of rows. Past this much of Z, evenly spaced rows stand for the rest.
_KEPT_CELLS = 40_000_000
_BLOCK = 512
_MOST_COMPRESSED = 1500


class Sampling(NamedTuple):
    """`influence` gives a span of Z's `rows` rows."""

    influence: Callable[[slice], Floats]
    rows: int
    n_obs: float

    def parts(self, pairs: int, reduce: Callable[[Floats, slice], Floats]) -> Iterator[Floats]:
        """`reduce` of each chunk of Z, in order, with only a few in memory at a time."""
        count = 2 * round(self.rows * pairs / _CHUNK_CELLS + 0.4) or 1  # even, to share out
        chunks = spans(self.rows, max(8, -(-self.rows // count)))
        for batch in spans(len(chunks), 8):
            yield from thread_map(lambda span: reduce(self.influence(span), span), chunks[batch])

    def covariance(self, pairs: int, linear: Callable[[Floats], Floats]) -> Floats:
        """The covariance of a linear function of the correlations."""

        def gram(part: Floats, _: slice) -> Floats:
            image = linear(part).astype(float)
            return np.asarray(image.T @ image)

        parts = self.parts(pairs, gram)
        return np.asarray(sum(parts, next(parts)))

    def mapped(self, linear: Callable[[Floats], Floats]) -> "Sampling":
        return self._replace(influence=lambda span: linear(self.influence(span)))

    def clustered(self, bounds: Ints, width: int) -> "Sampling":
        """With a row for each cluster, whose own rows lie between two `bounds`."""
        count = len(bounds) - 1

        def influence(span: slice) -> Floats:
            sums, start = np.zeros((span.stop - span.start, width)), bounds[span.start]
            for chunk in spans(bounds[span.stop] - start, max(8, _CHUNK_CELLS // width)):
                rows = slice(start + chunk.start, start + chunk.stop)
                owners = bounds.searchsorted(np.arange(rows.start, rows.stop), "right") - 1
                present, firsts = np.unique(owners - span.start, return_index=True)
                sums[present] += np.add.reduceat(self.influence(rows), firsts)
            return np.asarray(sums * np.sqrt(count / (count - 1)))

        return Sampling(influence, count, self.n_obs)

    def compressed(self, width: int) -> "Sampling":
        """With the same Z′Z from fewer rows, if there are more rows than a few columns."""
        if not 1 < width < min(self.rows, _MOST_COMPRESSED):
            return self
        parts = self.parts(width, lambda part, _: part.T @ part)
        gram = sum(parts, np.zeros((width, width)))
        root = np.ascontiguousarray(square_root(gram).T)
        return Sampling(lambda span: root[span].copy(), len(root), self.n_obs)


def traces(
    tangent: Tangent, sampling: Sampling, q: int
) -> tuple[tuple[float, float], tuple[float, float]]:
    """tr(UΓ) and tr((UΓ)²), for the model and for the baseline, where U = I."""
    n = sampling.rows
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
    return (sums[0], square_traces[0] / n**4), (sums[1], square_traces[1] / n**4)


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
