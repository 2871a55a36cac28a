"""Pairwise sums from which Pearson correlations follow."""

from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.gram import sums_and_products

_GLANCE_ROWS = 200


@dataclass(frozen=True)
class PairwiseSums:
    """Sums of x − `shift`. Entry (i, j) covers the rows in which both items were answered.

    Without gaps, `counts`, `sums` and `squares` do not depend on j and have a single column.
    """

    shift: Floats
    counts: Floats
    sums: Floats
    squares: Floats
    products: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "PairwiseSums":
        """The moments of rows in which NaN marks a gap."""
        # Shifting by a value from the data keeps the digits of items with a huge mean.
        if not np.isnan(values[:_GLANCE_ROWS]).any():
            shift = values[0].copy()
            sums, products = sums_and_products(values, shift, weights)
            if not np.isnan(sums).any():  # quicker than to search every row for a gap
                total = len(values) if weights is None else weights.sum()
                counts = np.full((len(shift), 1), float(total))
                return cls(shift, counts, sums[:, None], products.diagonal()[:, None], products)
        gaps = np.isnan(values)
        roots = np.ones(len(values)) if weights is None else np.sqrt(weights)
        shift = np.nan_to_num(values[gaps.argmin(axis=0), np.arange(values.shape[1])])
        centred, answered = np.where(gaps, 0.0, values - shift), ~gaps * roots[:, None]
        weighted = centred * roots[:, None]
        sums, squares = weighted.T @ answered, (weighted * centred).T @ answered
        return cls(shift, answered.T @ answered, sums, squares, weighted.T @ weighted)

    def merged(self, other: "PairwiseSums") -> "PairwiseSums":
        """The moments of both sets of rows."""
        # An item with no answer so far has no shift worth keeping.
        shift = np.where(_own(self.counts) > 0, self.shift, other.shift)
        first, second = self._about(shift), other._about(shift)
        return PairwiseSums(
            shift,
            first.counts + second.counts,
            first.sums + second.sums,
            first.squares + second.squares,
            first.products + second.products,
        )

    def _about(self, shift: Floats) -> "PairwiseSums":
        step = (self.shift - shift)[:, None]
        if not step.any():
            return self
        sums = self.sums + step * self.counts
        cross = step * (self.sums + sums).T / 2
        squares = self.squares + step * (self.sums + sums)
        return PairwiseSums(shift, self.counts, sums, squares, self.products + (cross + cross.T))

    def scaled(self, factor: float) -> "PairwiseSums":
        parts = self.counts, self.sums, self.squares, self.products
        return PairwiseSums(self.shift, *(part * factor for part in parts))

    def subset(self, columns: list[int]) -> "PairwiseSums":
        parts = [part[columns] for part in (self.counts, self.sums, self.squares, self.products)]
        return PairwiseSums(
            self.shift[columns],
            *(part if part.shape[1] == 1 else part[:, columns] for part in parts),
        )

    @property
    def answers(self) -> Floats:
        """How many each item has."""
        return _own(self.counts)

    def correlations(self) -> Floats:
        """Each pair's correlation over its own rows; NaN where that is undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            variation = self._variation()
            spread = np.sqrt(np.where(variation > 1e-13 * self.squares, variation, np.nan))
            covariation = self.products - self.sums * self.sums.mT / self.counts
            matrix: Floats = np.clip(covariation / (spread * spread.mT), -1, 1)
        diagonal = np.arange(matrix.shape[-1])
        matrix[..., diagonal, diagonal] = 1.0
        return matrix

    def means(self) -> Floats:
        return self.shift + _own(self.sums) / _own(self.counts)

    def deviations(self) -> Floats:
        """Each item's standard deviation, with divisor N."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.sqrt(np.maximum(_own(self._variation()), 0) / _own(self.counts))

    def _variation(self) -> Floats:
        return self.squares - self.sums**2 / self.counts


def _own(pairwise: Floats) -> Floats:
    """Each item's entry over all of its own rows."""
    return pairwise[:, 0] if pairwise.shape[1] == 1 else pairwise.diagonal()
