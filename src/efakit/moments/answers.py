"""The answers as they were coded, beside correlations that are not Pearson's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from efakit.core.arrays import Bools, Floats
from efakit.moments.bivariate import TERMS, hermite_coefficients
from efakit.moments.tables import FAR, Tables


@dataclass(frozen=True)
class Answers:
    """Their Pearson correlations, and each ordinal item's `levels` and `thresholds`.

    Both are empty for a continuous item.
    """

    matrix: Floats
    levels: tuple[Floats, ...]
    thresholds: tuple[Floats, ...]

    @classmethod
    def of(cls, matrix: Floats, ordinal: Bools, tables: Tables | None) -> "Answers":
        levels: list[Floats] = [np.empty(0)] * len(matrix)
        thresholds = levels.copy()
        for rank, item in enumerate(np.flatnonzero(ordinal)):
            assert tables is not None
            levels[item] = tables.levels[rank]
            thresholds[item] = tables.edges[tables.starts[rank] : tables.starts[rank + 1] - 1, 1]
        return cls(matrix, tuple(levels), tuple(thresholds))

    def subset(self, columns: list[int]) -> "Answers":
        return Answers(
            self.matrix[np.ix_(columns, columns)],
            tuple(self.levels[j] for j in columns),
            tuple(self.thresholds[j] for j in columns),
        )

    @property
    def slopes(self) -> Floats:
        """Each answer's correlation with the normal variable behind it."""
        return self._series[:, 0]

    def correlations(self, latent: Floats) -> Floats:
        """The answers' correlations, if the variables behind them correlate so.

        A diagonal entry below 1 gives the item's correlation with a parallel one.
        """
        total, bounded = np.zeros(latent.shape), np.clip(latent, -1, 1)
        for term in self._series.T[::-1]:
            total = (total + term * term[:, None]) * bounded
        return total

    def matrix_from(self, latent: Floats) -> Floats:
        """The same for a whole correlation matrix, whose diagonal stays 1."""
        matrix = self.correlations(latent)
        np.fill_diagonal(matrix, 1)
        return matrix

    @cached_property
    def _series(self) -> Floats:
        """Each standardised answer in the Hermite polynomials of its variable, from the first."""
        series = np.zeros((len(self.levels), TERMS - 1))
        for terms, levels, cuts in zip(series, self.levels, self.thresholds, strict=True):
            if not len(levels):
                terms[0] = 1
                continue
            cells = hermite_coefficients(np.column_stack([[-FAR, *cuts], [*cuts, FAR]]))
            centred = levels - levels @ cells[:, 0]
            terms[:] = centred @ cells[:, 1:] / np.sqrt(centred**2 @ cells[:, 0])
        return series
