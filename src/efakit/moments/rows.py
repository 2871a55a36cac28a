"""The rows behind a correlation matrix, and each one's influence on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from efakit.core.arrays import Bools, Floats, Ints
from efakit.core.errors import DataError
from efakit.core.jit import kernel
from efakit.moments.polychoric import Polychorics, influence_tables, polychorics
from efakit.moments.polyserial import Polyserial
from efakit.moments.sampling import Sampling
from efakit.moments.sums import PairwiseSums
from efakit.moments.tables import Categories, Tables

_MOST_EXPANDED_CELLS = 50_000_000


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


def each_case(frequencies: Floats, n_items: int) -> Ints:
    """The row of each person that a frequency table stands for."""
    if frequencies.sum() * n_items > _MOST_EXPANDED_CELLS:
        raise DataError(
            f"The frequencies stand for {frequencies.sum():,.0f} cases, too many to shuffle or "
            "impute. Give n_factors and missing='pairwise', or a correlation matrix with n_obs."
        )
    return np.repeat(np.arange(len(frequencies)), frequencies.astype(int))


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
    effective sample size. After imputation the rows are several completed `copies` of the sample,
    one below another, which share each respondent's weight.
    """

    values: Floats
    ordinal: Bools
    weights: Floats | None = None
    repeats: bool = True
    copies: int = 1
    before: "AnswerRows | None" = None  # the rows with their gaps, if these are imputed
    blur: Floats | None = None  # each item's, which keeps a rare answer from forcing ρ to ±1

    def subset(self, columns: list[int]) -> "AnswerRows":
        return replace(
            self,
            values=self.values[:, columns],
            ordinal=self.ordinal[columns],
            before=self.before and self.before.subset(columns),
            blur=None if self.blur is None else self.blur[columns],
        )

    @property
    def answered(self) -> "AnswerRows":
        """Without anything that was imputed."""
        return self.before or self

    def reweighted(self, weights: Floats) -> "AnswerRows":
        """These rows under `weights`, which replace their own."""
        drawn = weights > 0
        return replace(self, values=self.values[drawn], weights=weights[drawn])

    def one_copy(self, random: np.random.Generator) -> "AnswerRows":
        """One of the completed samples, so that a bootstrap also varies what was imputed."""
        if self.before is None:
            return self
        copies = self.values.reshape(self.copies, *self.before.values.shape)
        return replace(self.before, values=copies[random.integers(self.copies)])

    def one_row_a_case(self) -> "AnswerRows":
        """For steps that treat the people who share a row of a frequency table differently."""
        if self.weights is None or not self.repeats:
            return self
        cases = each_case(self.weights, len(self.ordinal))
        return replace(self, values=self.values[cases], weights=None)

    def sampling(self, influence: Callable[[slice], Floats], n_obs: float) -> Sampling:
        return Sampling.pooled(influence, len(self.values), n_obs, self.copies)

    @cached_property
    def shares(self) -> Floats:
        """Each row's weight, as a share of them all."""
        weights = np.ones(len(self.values)) if self.weights is None else self.weights
        return np.asarray(weights / weights.sum())

    @cached_property
    def leverages(self) -> Floats:
        """What multiplies a row's score, so that their squares sum to the variance of a mean."""
        if self.weights is None or not self.repeats:
            return self.shares
        return np.asarray(np.sqrt(self.shares / self.weights.sum()))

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
        tables = Tables.of(self.categories, self.weights)
        return tables if self.blur is None else tables.blurred(self.blur[self.ordinal])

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
        if len(continuous):
            i, j = first[continuous], second[continuous]
            shares = 1 / np.broadcast_to(self.moments.counts, (p, p))[i, j]
            pearson = matrix[i, j], shares, continuous
            scores = np.ascontiguousarray(self._scores[:, ~self.ordinal])

        def of_span(span: slice) -> Floats:
            part = np.empty((span.stop - span.start, len(first)), np.float32)
            if len(ordinal):
                self.look_up(effects, span, ordinal_pairs, part)
            if len(continuous):
                _pearson_influence(scores[span], *pearson, part)
            for item, serial in zip(ordinal, serials, strict=False):
                part[:, places[item, ~self.ordinal]] = serial[span]
            return self.weighted(part, span)

        return of_span

    def margin_influence(self, span: slice) -> Floats:
        """The same for each item's mean, in standard deviations, and then its log deviation."""
        scores = self._scores[span]
        both = np.nan_to_num(np.hstack([scores, (scores**2 - 1) / 2]))
        return self.weighted(both / np.tile(self.moments.answers, 2), span)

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


@kernel
def _pearson_influence(
    scores: Floats, correlations: Floats, shares: Floats, places: Ints, part: Floats
) -> None:
    for row in range(len(scores)):
        pair = 0
        for i in range(scores.shape[1]):
            x = scores[row, i]
            for y in scores[row, i + 1 :]:
                moved = (x * y - correlations[pair] * (x * x + y * y) / 2) * shares[pair]
                part[row, places[pair]] = 0.0 if np.isnan(moved) else moved
                pair += 1
