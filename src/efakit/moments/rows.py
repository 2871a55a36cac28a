"""The rows behind a correlation matrix, and each one's influence on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from efakit.core.arrays import Bools, Floats, Ints
from efakit.core.jit import kernel
from efakit.moments.polychoric import Polychorics, influence_tables, polychorics
from efakit.moments.polyserial import Polyserial
from efakit.moments.sums import PairwiseSums
from efakit.moments.tables import Categories, Tables


def usable(values: Floats, weights: Floats | None, missing: str) -> tuple[Floats, Floats | None]:
    """The rows that count under this missing-data rule, and their weights."""
    # A row with no answer at all has a gap in its first column too.
    if weights is not None or np.isnan(values if missing == "listwise" else values[:, 0]).any():
        gaps = np.isnan(values)
        kept = ~(gaps.any(axis=1) if missing == "listwise" else gaps.all(axis=1))
        if weights is not None:
            kept &= weights > 0
            weights = weights[kept]
        values = values if kept.all() else values[kept]
    return values, weights


def pair_places(p: int) -> Ints:
    """Each pair's position in the order of `np.triu_indices`, as a symmetric matrix."""
    first, second = np.triu_indices(p, 1)
    places = np.zeros((p, p), int)
    places[first, second] = places[second, first] = np.arange(len(first))
    return places


@dataclass(frozen=True)
class AnswerRows:
    """Answers with NaN for gaps. `ordinal` marks the items taken as cut from a normal variable.

    `weights` are frequencies if `repeats`, and otherwise sampling weights that sum to Kish's
    effective sample size.
    """

    values: Floats
    ordinal: Bools
    weights: Floats | None = None
    repeats: bool = True

    def subset(self, columns: list[int]) -> "AnswerRows":
        return replace(self, values=self.values[:, columns], ordinal=self.ordinal[columns])

    def reweighted(self, weights: Floats) -> "AnswerRows":
        """These rows under `weights`, which replace their own."""
        drawn = weights > 0
        return replace(self, values=self.values[drawn], weights=weights[drawn])

    @cached_property
    def moments(self) -> PairwiseSums:
        return PairwiseSums.of(self.values, self.weights)

    @cached_property
    def categories(self) -> Categories:
        return Categories.of(self.values if self.ordinal.all() else self.values[:, self.ordinal])

    @property
    def sizes(self) -> Ints:
        """How many values each ordinal item has."""
        return np.array([len(levels) for levels in self.categories.levels])

    @property
    def rows_complete(self) -> int:
        return len(self._complete_values)

    @property
    def complete(self) -> PairwiseSums | None:
        """The unweighted moments of the rows without a gap, if there are any."""
        if self.weights is None and self.rows_complete == len(self.values):
            return self.moments
        return PairwiseSums.of(self._complete_values) if self.rows_complete else None

    @cached_property
    def _complete_values(self) -> Floats:
        if self.moments.counts.shape[1] == 1:
            return self.values
        return self.values[~np.isnan(self.values).any(axis=1)]

    @cached_property
    def tables(self) -> Tables:
        return Tables.of(self.categories, self.weights)

    @property
    def polychorics(self) -> Polychorics:
        """Those of the ordinal items, computed once."""
        # Before Python 3.12, cached_property would make a bootstrap's threads take turns.
        cache: dict[str, Polychorics] = vars(self)
        if "_polychorics" not in cache:
            cache["_polychorics"] = polychorics(self.tables)
        return cache["_polychorics"]

    def polyserials(self) -> list[Polyserial]:
        """One for each ordinal item, against all continuous ones."""
        scores, starts = self._scores[:, ~self.ordinal], self.tables.starts
        weights = np.ones(len(scores)) if self.weights is None else self.weights
        return [
            Polyserial(scores, codes, self.tables.edges[starts[j] : starts[j + 1]], weights)
            for j, codes in enumerate(self.categories.codes.T)
        ]

    def influence(self, matrix: Floats) -> Callable[[slice], Floats]:
        """A function from a span of rows to their part of Z, where Z′Z estimates Cov(r).

        Z has a column for each pair, in the order of `np.triu_indices`.
        """
        p, ordinal = len(matrix), np.flatnonzero(self.ordinal)
        first, second = np.triu_indices(p, 1)
        places = pair_places(p)
        kinds = self.ordinal[first].astype(int) + self.ordinal[second]
        continuous = np.flatnonzero(kinds == 0)
        if len(ordinal):
            effects = self._effects
        serials = []
        if 0 < len(ordinal) < p:
            serials = [
                serial.influence(matrix[j, ~self.ordinal])
                for j, serial in zip(ordinal, self.polyserials(), strict=True)
            ]
        ordinal_pairs = np.flatnonzero(kinds == 2)

        def of_span(span: slice) -> Floats:
            part = np.empty((span.stop - span.start, len(first)), np.float32)
            if len(ordinal):
                self.look_up(effects, span, ordinal_pairs, part)
            if len(continuous):
                i, j = first[continuous], second[continuous]
                x, y = self._scores[span][:, i], self._scores[span][:, j]
                counts = np.broadcast_to(self.moments.counts, (p, p))[i, j]
                part[:, continuous] = (
                    np.nan_to_num(x * y - matrix[i, j] * (x**2 + y**2) / 2) / counts
                )
            for item, serial in zip(ordinal, serials, strict=False):
                part[:, places[item, ~self.ordinal]] = serial[span]
            return self.weighted(part, span)

        return of_span

    def scale_influence(self, span: slice) -> Floats:
        """The same for the logarithm of each item's standard deviation."""
        part = np.nan_to_num(self._scores[span] ** 2 - 1) / (2 * self.moments.answers)
        return self.weighted(part, span)

    def mean_influence(self, span: slice) -> Floats:
        """The same for each item's mean, in standard deviations."""
        return self.weighted(np.nan_to_num(self._scores[span]) / self.moments.answers, span)

    def look_up(self, effects: Floats, span: slice, places: Ints, part: Floats) -> None:
        """Write each ordinal pair's entry of `influence_tables` to its place in `part`."""
        starts = self.tables.starts[:-1]
        slots = self.categories.codes[span] + (starts + np.arange(len(starts)) + 1)
        _look_up(effects, slots, places, part)

    def weighted(self, part: Floats, span: slice) -> Floats:
        """Scale, in place, the influence that these rows would have at a weight of 1."""
        if self.weights is not None:
            part *= self.weights[span, None] ** (0.5 if self.repeats else 1)
        return part

    @cached_property
    def _effects(self) -> Floats:
        return influence_tables(self.tables, self.polychorics.matrix)

    @cached_property
    def _scores(self) -> Floats:
        return (self.values - self.moments.means()) / self.moments.deviations()


@kernel
def _look_up(effects: Floats, slots: Ints, places: Ints, part: Floats) -> None:
    p, pair = slots.shape[1], 0
    for i in range(p):
        for row in range(len(slots)):
            line = effects[slots[row, i]]
            for j in range(i + 1, p):
                part[row, places[pair + j - i - 1]] = line[slots[row, j]]
        pair += p - i - 1
