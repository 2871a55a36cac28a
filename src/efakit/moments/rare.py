"""Keeping an answer that almost nobody gave from bending the other items' loadings.

The polychoric correlations of a nearly constant item are mostly noise, and least squares would
take them at face value. Its tables are blurred by half a respondent, so that an empty cell cannot
force a correlation to ±1. Then each is drawn towards what a factor structure predicts for it, as
far as it is less precise than a usual correlation. Unweighted least squares on the result is close
to least squares weighted by precision.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from efakit.core.arrays import Bools, Floats, Names, selected
from efakit.core.errors import DataError, Remedy
from efakit.core.linalg.dense import generalised_inverse, leading_eigenpairs
from efakit.core.notes import listing
from efakit.moments.polychoric import influence_tables
from efakit.moments.rows import AnswerRows
from efakit.moments.summary import Summary
from efakit.moments.tables import Tables

FEWEST_OTHER_ANSWERS = 5
_RARE_COUNT, _RARE_SHARE = 25, 0.1
_SWEEPS = 15


@dataclass(frozen=True)
class Steadying:
    """`weights` are the share of each correlation's own deviation that is kept."""

    weights: Floats
    is_rare: Bools
    n_factors: int

    @classmethod
    def of(
        cls, basis: AnswerRows | Summary, is_rare: Bools, matrix: Floats, n_obs: float
    ) -> "Steadying":
        p, doubtful = len(matrix), is_rare | is_rare[:, None]
        variances = _variances(basis.tables, basis.ordinal, matrix, n_obs)
        pairs = ~np.tri(p, dtype=bool)
        usual = np.median(variances[pairs & ~doubtful if (pairs & ~doubtful).any() else pairs])
        weights = np.where(doubtful & (p > 3), np.minimum(usual / variances, 1), 1.0)
        np.fill_diagonal(weights, 1)
        eigenvalues = np.linalg.eigvalsh(np.nan_to_num(basis.moments.correlations()))
        clear = int(np.count_nonzero(eigenvalues > 1 + np.sqrt(p / n_obs)))
        return cls(weights, is_rare, max(1, min(clear, p // 3)))

    def subset(self, columns: list[int]) -> "Steadying":
        weights = self.weights[np.ix_(columns, columns)]
        return Steadying(
            weights, self.is_rare[columns], min(self.n_factors, len(columns) // 3 or 1)
        )

    def applied(self, matrix: Floats) -> Floats:
        loadings = self._loadings(matrix)
        return np.asarray(matrix + (1 - self.weights) * (loadings @ loadings.T - matrix))

    def influence(self, matrix: Floats) -> Callable[[Floats], Floats]:
        """From rows' influence on the correlations to that on the steadied `matrix`, in place."""
        first, second = np.triu_indices(len(matrix), 1)
        touched = np.flatnonzero(self.is_rare[first] | self.is_rare[second])
        first, second, loadings = first[touched], second[touched], self._loadings(matrix)
        rare, kept = np.flatnonzero(self.is_rare), self.weights[first, second]
        slopes = np.hstack(
            [
                (first == item)[:, None] * loadings[second]
                + (second == item)[:, None] * loadings[first]
                for item in rare
            ]
            or [np.zeros((0, 0))]
        )
        weighted = slopes * kept[:, None]
        to_loadings = weighted @ generalised_inverse(slopes.T @ weighted)

        def moved(part: Floats) -> Floats:
            own = part[:, touched]
            part[:, touched] = kept * own + (1 - kept) * (own @ to_loadings @ slopes.T)
            return part

        return moved

    def _loadings(self, matrix: Floats) -> Floats:
        """Those that fit best under the weights, found one item at a time."""
        weights = self.weights - np.eye(len(matrix))
        values, vectors = leading_eigenpairs(matrix * self.weights, self.n_factors)
        loadings: Floats = vectors * np.sqrt(np.maximum(values - 0.5, 0.1))
        for _ in range(_SWEEPS):
            for row, own, line in zip(loadings, weights, matrix, strict=True):
                weighted = loadings.T * own
                ridge = 1e-3 * own.mean() * np.eye(self.n_factors)
                row[:] = np.linalg.solve(weighted @ loadings + ridge, weighted @ line)
                row /= max(1.0, float(np.linalg.norm(row)) / 0.98)
        return loadings


def blur_for(basis: AnswerRows | Summary, items: Names) -> Floats:
    """Half a respondent, as a share of those outside the commonest answer, for each rare item.

    An item is rare if it is nearly constant, or is binary but for a few stray answers.
    """
    if isinstance(basis, AnswerRows) and not basis.repeats:
        basis = replace(basis, weights=None)
    margins, firsts = basis.tables.counts.diagonal(), basis.tables.starts[:-1]
    totals = np.add.reduceat(margins, firsts)
    others = totals - np.maximum.reduceat(margins, firsts)
    if scarce := selected(selected(items, basis.ordinal), others < FEWEST_OTHER_ANSWERS):
        raise DataError(
            f"Fewer than {FEWEST_OTHER_ANSWERS} people gave any but the commonest answer to "
            f"{listing(scarce)}, too few to tell how it correlates with other items.",
            Remedy("To leave it out", "exclude", list(scarce)),
        )
    common = np.add.reduceat(1 * (margins >= FEWEST_OTHER_ANSWERS), firsts)
    is_rare = (common <= 2) & (np.diff(basis.tables.starts) > common)
    is_rare |= (others < _RARE_COUNT) & (others < _RARE_SHARE * totals)
    blur = np.zeros(len(items))
    blur[basis.ordinal] = is_rare * 0.5 / others
    return blur


def _variances(tables: Tables, ordinal: Bools, matrix: Floats, n_obs: float) -> Floats:
    """Each correlation's variance near 0, or at its estimate if its table shows that to be less."""
    shares = np.ones(len(matrix))
    shares[ordinal] = tables.normal_score_moments()[0]
    variances: Floats = 1 / (n_obs * shares * shares[:, None])
    block, sizes, firsts = np.ix_(ordinal, ordinal), np.diff(tables.starts), tables.starts[:-1]
    places = np.arange(sizes.sum()) + np.repeat(np.arange(len(sizes)), sizes) + 1
    squares = tables.counts * influence_tables(tables, matrix[block])[np.ix_(places, places)] ** 2
    own = np.add.reduceat(np.add.reduceat(squares, firsts), firsts, axis=1)
    own += own.T
    # Rare answers that go together prove a correlation; rare answers that never meet do not.
    is_shown = (own > 0) & (matrix[block] ** 2 > 4 * own) & (own < variances[block] / 4)
    variances[block] = np.where(is_shown, np.minimum(own, variances[block]), variances[block])
    return variances
