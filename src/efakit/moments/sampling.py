"""The sampling covariance Γ = Z′Z of some moments, through each respondent's influence Z.

Every sandwich and every adjusted test is a sum over the rows of Z, which is made in chunks.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.linalg.dense import square_root
from efakit.core.threads import spans, thread_map

_CHUNK_CELLS = 1_000_000
_MOST_COMPRESSED = 1500
_RUN = 10


class Sampling(NamedTuple):
    """`influence` gives a span of Z's `rows` rows. Imputations add a few rows `between` them."""

    influence: Callable[[slice], Floats]
    rows: int
    n_obs: float
    between: Floats | None = None

    @classmethod
    def pooled(
        cls, influence: Callable[[slice], Floats], rows: int, n_obs: float, copies: int
    ) -> "Sampling":
        """Rubin's rules, from the influence of `rows` rows that are `copies` completed samples."""
        if copies == 1:
            return cls(influence, rows, n_obs)
        count, width = rows // copies, influence(slice(0, 1)).shape[1]

        def shift(copy: int) -> Floats:
            own = cls(lambda at: influence(_moved(at, copy * count)), count, n_obs)
            return own.total(width, lambda part: part.sum(axis=0, dtype=float))

        shifts = copies * np.array(thread_map(shift, range(copies)))
        between = (shifts - shifts.mean(axis=0)) * np.sqrt((1 + 1 / copies) / (copies - 1))
        return cls(lambda span: influence(span) * copies, count, n_obs, between)

    @classmethod
    def held(cls, influences: Floats, n_obs: float, between: Floats | None = None) -> "Sampling":
        return cls(lambda span: influences[span].copy(), len(influences), n_obs, between)

    def parts(self, pairs: int, reduce: Callable[[Floats, slice], Floats]) -> Iterator[Floats]:
        """`reduce` of each chunk of Z, in order, with only a few in memory at a time."""
        count = 2 * round(self.rows * pairs / _CHUNK_CELLS + 0.4) or 1  # even, to share out
        chunks = spans(self.rows, max(8, -(-self.rows // count)))
        for batch in spans(len(chunks), 8):
            yield from thread_map(lambda span: reduce(self.influence(span), span), chunks[batch])
        if self.between is not None:
            yield reduce(self.between.copy(), slice(self.rows, self.rows + len(self.between)))

    def total(self, pairs: int, reduce: Callable[[Floats], Floats]) -> Floats:
        """The sum of `reduce` over the chunks."""
        parts = self.parts(pairs, lambda part, _: reduce(part))
        return np.asarray(sum(parts, next(parts).astype(float)))

    def covariance(self, pairs: int, linear: Callable[[Floats], Floats]) -> Floats:
        """The covariance of a linear function of the correlations."""

        def gram(part: Floats) -> Floats:
            image = linear(part).astype(float)
            return np.asarray(image.T @ image)

        return self.total(pairs, gram)

    def mapped(self, linear: Callable[[Floats], Floats]) -> "Sampling":
        between = None if self.between is None else linear(self.between.copy())
        return self._replace(influence=lambda span: linear(self.influence(span)), between=between)

    def thinned(self, most: int) -> "Sampling":
        """With about the same Z′Z, from evenly spaced rows if there are over `most`."""
        if self.rows <= max(most, _MOST_COMPRESSED):  # compressed rows are no random sample
            return self
        starts = np.linspace(0, self.rows - _RUN, -(-most // _RUN)).astype(int).tolist()
        kept = np.vstack([self.influence(slice(start, start + _RUN)) for start in starts])
        return self.held(kept * (self.rows / len(kept)) ** 0.5, self.n_obs, self.between)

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

        return self._replace(influence=influence, rows=count)

    def compressed(self, width: int) -> "Sampling":
        """With the same Z′Z from fewer rows, if there are many more rows than a few columns."""
        if not 1 < width < min(self.rows / 1.5, _MOST_COMPRESSED):
            return self
        gram = self._replace(between=None).total(width, lambda part: part.T @ part)
        return self.held(np.ascontiguousarray(square_root(gram).T), self.n_obs, self.between)


def _moved(span: slice, by: int) -> slice:
    return slice(span.start + by, span.stop + by)
