"""The categories of ordinal items, and every pair's contingency table."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from efakit.core.arrays import Floats, Ints, contiguous
from efakit.core.jit import kernel
from efakit.core.limits import MOST_CATEGORIES
from efakit.moments.counting import count_rows, sum_weights

AUTO_CATEGORIES = 7
# The most values that an item may have, for each method that takes all items as ordinal.
MOST_VALUES = {"auto": AUTO_CATEGORIES, "polychoric": MOST_CATEGORIES, "tetrachoric": 2}
_GLANCE_ROWS = 50
_SPAN = 128
_MOST_REPEATS = 4


@dataclass(frozen=True)
class Categories:
    """Answers as ranks among each item's observed `levels`, with −1 for a gap."""

    codes: Ints
    levels: tuple[Floats, ...]

    @classmethod
    def of(cls, values: Floats) -> "Categories":
        codes = np.empty(values.shape, np.int32)
        seen = np.zeros((values.shape[1], 2 * _SPAN), np.int32)
        whole = np.ones(values.shape[1], bool)
        _rank_whole_numbers(contiguous(values), codes, seen, whole)
        owners, places = np.nonzero(seen)
        found, ends = places - float(_SPAN), np.searchsorted(owners, range(len(seen) + 1)).tolist()
        levels = [found[start:stop] for start, stop in pairwise(ends)]
        for j in np.flatnonzero(~whole):
            answered = ~np.isnan(values[:, j])
            levels[j], codes[answered, j] = np.unique(values[answered, j], return_inverse=True)
        return cls(codes, tuple(levels))


def values_at_a_glance(values: Floats) -> Ints:
    """How many different values each column has in the first few rows."""
    steps = np.diff(np.sort(values[:_GLANCE_ROWS], axis=0), axis=0) > 0
    return np.asarray(1 + np.count_nonzero(steps, axis=0))


@kernel
def _rank_whole_numbers(values: Floats, codes: Ints, seen: Ints, whole: np.ndarray) -> None:
    """The usual case without sorting. `whole` is cleared for an item with any other value."""
    n, p = values.shape
    for row in range(n):
        for j in range(p):
            value, codes[row, j] = values[row, j], -1
            if abs(value) < _SPAN and value == int(value):
                codes[row, j] = int(value) + _SPAN
                seen[j, codes[row, j]] = 1
            elif not np.isnan(value):
                whole[j] = False
    for j in range(p):
        rank = 0
        for place in range(2 * _SPAN):
            rank += seen[j, place]
            seen[j, place] *= rank
    for row in range(n):
        for j in range(p):
            if codes[row, j] >= 0:
                codes[row, j] = seen[j, codes[row, j]] - 1


@dataclass(frozen=True)
class Tables:
    """All pairs' tables as one matrix, with a row and a column for each category of each item."""

    levels: tuple[Floats, ...]
    counts: Floats

    @classmethod
    def of(cls, categories: Categories, weights: Floats | None = None) -> "Tables":
        starts, codes = _starts(categories.levels), categories.codes
        if weights is None:
            return cls(categories.levels, count_rows(codes, starts))
        if weights.min() == weights.max():
            return cls(categories.levels, count_rows(codes, starts) * weights[0])
        if weights.mean() < _MOST_REPEATS and (weights == weights.round()).all():
            # As in a bootstrap: counting bits is so quick that repeating the rows pays.
            repeated = codes.repeat(weights.astype(int), axis=0)
            return cls(categories.levels, count_rows(repeated, starts))
        return cls(categories.levels, sum_weights(codes, starts, weights))

    def merged(self, other: "Tables") -> "Tables":
        """The tables of both sets of rows, over the levels that either has."""
        if np.array_equal(self.starts, other.starts) and np.array_equal(
            np.concatenate(self.levels), np.concatenate(other.levels)
        ):
            return Tables(self.levels, self.counts + other.counts)
        levels = tuple(map(np.union1d, self.levels, other.levels))
        starts = _starts(levels)
        counts = np.zeros((starts[-1], starts[-1]))
        for part in (self, other):
            ranks = np.concatenate(list(map(np.searchsorted, levels, part.levels)))
            places = ranks + np.repeat(starts[:-1], np.diff(part.starts))
            counts[np.ix_(places, places)] += part.counts
        return Tables(levels, counts)

    def subset(self, columns: list[int]) -> "Tables":
        places = np.concatenate([np.arange(self.starts[j], self.starts[j + 1]) for j in columns])
        return Tables(tuple(self.levels[j] for j in columns), self.counts[np.ix_(places, places)])

    @cached_property
    def starts(self) -> Ints:
        """Where each item's categories begin, and where the last end."""
        return _starts(self.levels)

    @cached_property
    def edges(self) -> Floats:
        """Each category's lower and upper normal threshold, of shape (categories, 2)."""
        from scipy.special import ndtri

        sizes, margins = np.diff(self.starts), self.counts.diagonal()
        shares = margins / np.repeat(np.add.reduceat(margins, self.starts[:-1]), sizes)
        below = shares.cumsum() - np.repeat(np.arange(len(sizes)), sizes)
        upper = np.clip(ndtri(np.clip(below, 0, 1)), -8.0, 8.0)
        upper[self.starts[1:] - 1] = FAR
        lower = np.roll(upper, 1)
        lower[self.starts[:-1]] = -FAR
        return np.column_stack([lower, upper])

    def means_and_deviations(self) -> tuple[Floats, Floats]:
        """Those of the answers as they were coded."""
        firsts = self.starts[:-1]
        margins = self.counts.diagonal()
        levels = np.concatenate(self.levels)
        totals = np.add.reduceat(margins, firsts)
        means = np.add.reduceat(margins * levels, firsts) / totals
        squares = margins * (levels - np.repeat(means, np.diff(self.starts))) ** 2
        return means, np.sqrt(np.add.reduceat(squares, firsts) / totals)

    def normal_score_moments(self) -> tuple[Floats, Floats]:
        """Each item's variance and kurtosis, if a category scores its mean on the latent normal.

        Near ρ = 0, a polychoric correlation is that of these scores over their two deviations.
        """
        firsts, margins = self.starts[:-1], self.counts.diagonal()
        shares = margins / np.repeat(np.add.reduceat(margins, firsts), np.diff(self.starts))
        lower, upper = heights(self.edges.T)
        squares = ((lower - upper) / shares) ** 2
        variances = np.add.reduceat(shares * squares, firsts)
        return variances, np.add.reduceat(shares * squares**2, firsts) / variances**2

    def blurred(self, shares: Floats) -> "Tables":
        """With each item's share of the rows spread as if it were unrelated to the others."""
        owners = np.repeat(np.arange(len(shares)), np.diff(self.starts))
        margins = np.add.reduceat(self.counts, self.starts[:-1], axis=1)[:, owners]
        unrelated = (
            margins * margins.T / np.maximum(self.pair_counts(), 1e-300)[np.ix_(owners, owners)]
        )
        mixed = np.maximum(shares[owners], shares[owners, None]) * (owners != owners[:, None])
        return Tables(self.levels, self.counts + mixed * (unrelated - self.counts))

    def pair_counts(self) -> Floats:
        """The rows that each pair of items shares."""
        shared = np.zeros((len(self.levels),) * 2)
        _sum_blocks(
            self.counts,
            np.repeat(np.arange(len(shared)), np.diff(self.starts)),
            self.starts,
            shared,
        )
        return shared


FAR = 40.0  # stands for infinity: the normal density there is exactly zero


def _starts(levels: tuple[Floats, ...]) -> Ints:
    return np.cumsum([0, *map(len, levels)])


@kernel
def _sum_blocks(counts: Floats, owners: Ints, starts: Ints, shared: Floats) -> None:
    for a in range(len(counts)):
        for j in range(len(shared)):
            total = 0.0
            for b in range(starts[j], starts[j + 1]):
                total += counts[a, b]
            shared[owners[a], j] += total


def heights(z: Floats) -> Floats:
    """The normal density."""
    density: Floats = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return density
