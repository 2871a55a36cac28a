"""What columns' values say: their answer scales, and how they go together."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from math import log, sqrt

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.data.cleaning.codes import are_usual_codes
from efakit.data.cleaning.tally import BIN_VALUES, LOWEST_BIN, Tally

Columns = Sequence[int]
# A column is related to items if it correlates with them this much of what they do themselves.
RELATED, CLOSELY_RELATED = 0.6, 0.85
_TOP_RATING = 12
_CLOSEST = 3
_MOST_COMPARED = 200


class Evidence:
    """Columns with the `tally` of all their values, and their `first` rows."""

    def __init__(self, tally: Tally, first: Floats) -> None:
        self.tally, self.first, (self.rows, self.width) = tally, first, first.shape
        self._typical: dict[tuple[int, ...], float] = {}
        self._scores: dict[int, Floats] = {}
        self.usage = self._usage()
        used = self.usage > 0
        low, high = used.argmax(axis=1), used.shape[1] - 1 - used[:, ::-1].argmax(axis=1)
        points = self.usage[:, : _TOP_RATING + 1 - LOWEST_BIN].sum(axis=1)
        answers = tally.answered
        if tally.others[:, 1].any():
            answers = answers - (tally.end_counts * are_usual_codes(tally.ends)).sum(axis=1)
        answers = answers - (tally.bins - self.usage).sum(axis=1)
        # A rating may hold a few slips, or some means in place of missing answers.
        odd = answers - points - tally.fractions
        is_rating = (points >= 0.85 * answers) & (odd <= np.maximum(1, 0.01 * answers))
        is_rating &= (points > 0) & (high - low <= _TOP_RATING + 3)
        has_few_values = tally.distinct <= min(7, self.rows / 4)
        self.is_rating: list[bool] = is_rating.tolist()
        self.has_few_values: list[bool] = has_few_values.tolist()
        self.is_coarse: list[bool] = (is_rating | has_few_values).tolist()
        self.spans = list(
            zip((low + LOWEST_BIN).tolist(), (high + LOWEST_BIN).tolist(), strict=True)
        )

    def _usage(self) -> Ints:
        """The counts of small whole numbers, without any code or slip that stands apart."""
        usage = self.tally.bins.copy()
        used = usage > 0
        runs = (used[:, 1:] & ~used[:, :-1]).sum(axis=1) + used[:, 0]
        for j in np.flatnonzero((runs > 1) & (self.tally.others[:, 0] < usage.sum(axis=1))):
            places = np.flatnonzero(used[j])
            parts = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
            main = max(parts, key=lambda part: (len(part), usage[j, part].sum()))
            for part in (part for part in parts if part is not main and len(main) > 1):
                values = set(BIN_VALUES[part].tolist())
                is_far = min(abs(part[0] - main[-1]), abs(main[0] - part[-1])) > len(main)
                is_code = values <= {8, 9} or (
                    values <= {-1, -7, -8, -9} and main[0] >= -LOWEST_BIN
                )
                if is_code or (is_far and usage[j, part].sum() <= 0.02 * usage[j].sum() + 1):
                    usage[j, part] = 0
        return usage

    def usual(self, columns: Columns) -> list[int]:
        """The ratings among them that have the commonest range, or of those the widest."""
        spans = Counter(self.spans[j] for j in columns if self.is_rating[j])
        span = max(spans, key=lambda s: (spans[s], s[1] - s[0]), default=None)
        return [j for j in columns if self.is_rating[j] and self.spans[j] == span]

    def differ(self, first: Columns, second: Columns) -> bool:
        """Whether one set plainly lacks answers that are common in the other."""
        if {self.spans[j] for j in first} == {self.spans[j] for j in second}:
            return False
        one, other = (self.usage[list(columns)].sum(axis=0) for columns in (first, second))
        pairs = ((one, other), (other, one), (one[::-1], other[::-1]), (other[::-1], one[::-1]))
        return any(_ends_below(a.tolist(), b.tolist()) for a, b in pairs)

    def is_on_scale(self, j: int, ratings: Columns) -> bool:
        low = min(self.spans[k][0] for k in ratings) - LOWEST_BIN
        high = max(self.spans[k][1] for k in ratings) - LOWEST_BIN
        is_within = self.usage[j, low : high + 1].sum() >= 0.7 * self.tally.answered[j]
        is_whole = self.is_rating[j] or (is_within and not self.tally.fractions[j])
        return bool(is_whole) and not self.differ([j], ratings)

    def is_near_scale(self, j: int, ratings: Columns) -> bool:
        """The same, or with the range of some of them, or short of that by one answer."""
        (low, high), spans = self.spans[j], Counter(self.spans[k] for k in ratings)
        shortened = {(low - 1, high), (low, high + 1)} if high - low > 1 else set()
        is_alike = any(spans[span] > len(ratings) / 10 for span in ((low, high), *shortened))
        return (self.is_rating[j] and is_alike) or self.is_on_scale(j, ratings)

    def correlations(self, first: Columns, second: Columns) -> Floats:
        one, other = (np.array([self.scores(j) for j in each]) for each in (first, second))
        shared = (one != 0).astype(np.float32) @ (other != 0).T.astype(np.float32)
        found: Floats = np.where(shared >= 10, one @ other.T / np.maximum(shared, 1), 0)
        return found

    def scores(self, j: int) -> Floats:
        """A standardised column, with 0 for a gap or a code, and for nothing else."""
        if j not in self._scores:
            column, (low, high) = self.first[:, j], self.spans[j]
            given = (column >= low) & (column <= high) if self.is_rating[j] else np.isfinite(column)
            scores = np.zeros(self.rows)
            if given.any() and (spread := column[given].std()) > 0:
                scores[given] = (column[given] - column[given].mean()) / spread + 1e-12
            self._scores[j] = scores
        return self._scores[j]

    def strengths(self, columns: Columns, among: Columns) -> Floats:
        """For each column, the mean size of its three closest correlations with the others."""
        among = _thinned(among)
        sizes = np.abs(self.correlations(columns, among))
        sizes[np.equal.outer(columns, among)] = 0
        count = max(1, min(_CLOSEST, len(among) - (columns[0] in among)))
        found: Floats = np.sort(sizes, axis=1)[:, -count:].mean(axis=1)
        return found

    def typical(self, columns: Columns) -> float:
        """The median strength of columns among themselves."""
        key = tuple(_thinned(columns))
        if key not in self._typical:
            self._typical[key] = float(np.median(self.strengths(key, key)))
        return self._typical[key]

    def chance(self, among: Columns) -> float:
        """The strength that an unrelated column seldom passes."""
        return (1.1 + 0.45 * log(max(1, min(len(among), _MOST_COMPARED)))) / sqrt(self.rows)

    @cached_property
    def error(self) -> float:
        """The standard error of a small correlation."""
        return 1 / sqrt(self.rows)


def _thinned(columns: Columns) -> Columns:
    return columns[:: -(-len(columns) // _MOST_COMPARED)]


def _ends_below(counts: list[int], others: list[int]) -> bool:
    """Whether the answers in `counts` stop short, where those in `others` go on."""
    used = [place for place, count in enumerate(counts) if count]
    if not used:
        return False
    if used[1:] and counts[used[-1]] < 0.02 * counts[used[-2]]:
        used.pop()  # a few slips
    beyond = [count for count in others[used[-1] + 1 :] if count]
    last, before = counts[used[-1]], counts[used[-2]] if used[1:] else 1
    # A tail that tapers off may just not have reached the next answer.
    due = last * min(1.0, last / before)
    return sum(beyond) >= 0.03 * sum(others) > 0 and due >= (25 if len(beyond) == 1 else 10)
