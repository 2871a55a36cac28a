"""How often each column holds each value, in a form that merges exactly across chunks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from efakit.core.arrays import Floats, Ints, contiguous
from efakit.core.jit import kernel
from efakit.core.threads import spans, thread_map

LOWEST_BIN, BINS = -10, 32
BIN_VALUES = np.arange(LOWEST_BIN, LOWEST_BIN + BINS, dtype=np.float64)
_ENDS = 8
_BLOCK_ROWS = 256
_FEWEST_COLUMNS, _CELLS_PER_TASK = 64, 400_000
_ONCE = np.empty(0)


@dataclass(frozen=True, eq=False)
class Tally:
    """Small whole numbers are counted in `bins`, and all the rest in `others`.

    Of the rest, only the lowest and highest few are kept, rising, in `ends`, with their counts.
    Each array has a row for each column.
    """

    bins: Ints
    ends: Floats
    end_counts: Ints
    others: Ints  # all of them, and the whole numbers among them

    @classmethod
    def of(cls, values: Floats) -> "Tally":
        tally = cls._empty(values.shape[1])
        tally._add(values, _ONCE)
        return tally

    @classmethod
    def _empty(cls, p: int) -> "Tally":
        bins, counts, others = (np.zeros((p, size), np.int64) for size in (BINS, 2 * _ENDS, 2))
        return cls(bins, np.full((p, 2 * _ENDS), np.nan), counts, others)

    def _add(self, values: Floats, times: Floats) -> None:
        # Flat, so that one compiled kernel serves rows and columns alike.
        n, p = values.shape
        down, across = (1, n) if np.isfortran(values) else (p, 1)
        flat = contiguous(values.T if np.isfortran(values) else values).reshape(-1)

        def count(part: slice) -> None:
            start = part.start * across
            bins, ends, counts = self.bins[part], self.ends[part], self.end_counts[part]
            _count(
                flat[start:], times[start:], n, down, across, bins, ends, counts, self.others[part]
            )

        thread_map(count, spans(p, max(_FEWEST_COLUMNS, _CELLS_PER_TASK // max(1, n))))

    def merged(self, other: "Tally") -> "Tally":
        tally = self.take(range(len(self.bins)))
        tally._add(other.ends.T, contiguous(other.end_counts).reshape(-1))
        return Tally(
            self.bins + other.bins, tally.ends, tally.end_counts, self.others + other.others
        )

    def take(self, columns: Sequence[int]) -> "Tally":
        chosen = np.asarray(columns, np.intp)
        return Tally(
            self.bins[chosen], self.ends[chosen], self.end_counts[chosen], self.others[chosen]
        )

    def recoded(self, counts: Mapping[int, Mapping[float, int]]) -> "Tally":
        """With these columns' values replaced."""
        if not counts:
            return self
        tally = self.take(range(len(self.bins)))
        for j, levels in counts.items():
            one = self._empty(1)
            one._add(np.array([*levels], float)[:, None], np.array([*levels.values()], float))
            for name in ("bins", "ends", "end_counts", "others"):
                getattr(tally, name)[j] = getattr(one, name)[0]
        return tally

    def levels(self, j: int) -> dict[float, int]:
        """The values of column j that were kept, rising, with their counts."""
        values = BIN_VALUES.tolist() + self.ends[j].tolist()
        counts = self.bins[j].tolist() + self.end_counts[j].tolist()
        return dict(sorted((v, count) for v, count in zip(values, counts, strict=True) if count))

    @cached_property
    def answered(self) -> Ints:
        total: Ints = self.bins.sum(axis=1) + self.others[:, 0]
        return total

    @cached_property
    def fractions(self) -> Ints:
        """How many values are not whole."""
        return self.others[:, 0] - self.others[:, 1]

    @cached_property
    def distinct(self) -> Ints:
        """How many values there are, or at least 16 if some were not kept."""
        count: Ints = (self.bins > 0).sum(axis=1) + (self.end_counts > 0).sum(axis=1)
        return count

    @cached_property
    def range(self) -> tuple[Floats, Floats]:
        """The lowest and the highest value; NaN for an empty column."""
        kept = np.hstack([np.where(self.bins > 0, BIN_VALUES, np.nan), self.ends])
        return np.fmin.reduce(kept, axis=1), np.fmax.reduce(kept, axis=1)


@kernel
def _count(
    flat: Floats,
    times: Floats,
    n: int,
    row_step: int,
    column_step: int,
    bins: Ints,
    ends: Floats,
    end_counts: Ints,
    others: Ints,
) -> None:
    last = 2 * _ENDS - 1
    for start in range(0, n, _BLOCK_ROWS):
        for j in range(len(bins)):
            # Between these lie the values that are not kept. While there is room, one is NaN.
            below, above = ends[j, _ENDS - 1], ends[j, _ENDS] if end_counts[j, last] else np.nan
            count = whole = 0
            for i in range(start, min(start + _BLOCK_ROWS, n)):
                at = np.uint64(i * row_step + j * column_step)
                value, weight = flat[at], int(times[at]) if len(times) else 1
                if value == np.floor(value):
                    if LOWEST_BIN <= value < LOWEST_BIN + BINS:
                        bins[j, np.uint64(value - LOWEST_BIN)] += weight
                        continue
                    whole += weight
                elif value != value:
                    continue
                count += weight
                if below < value < above:
                    continue
                place = 0
                while place <= last and ends[j, place] < value:
                    place += 1
                if place > last or ends[j, place] != value:
                    # Make room by dropping an empty slot, or else the innermost on this side.
                    is_full = end_counts[j, last] > 0
                    gap = last if not is_full else _ENDS - 1 if place < _ENDS else _ENDS
                    place -= place > gap
                    step = 1 if place > gap else -1
                    for slot in range(gap, place, step):
                        ends[j, slot] = ends[j, slot + step]
                        end_counts[j, slot] = end_counts[j, slot + step]
                    ends[j, place], end_counts[j, place] = value, 0
                end_counts[j, place] += weight
                below = ends[j, _ENDS - 1]
                above = ends[j, _ENDS] if end_counts[j, last] else np.nan
            others[j, 0] += count
            others[j, 1] += whole
