"""All that Pearson and polychoric correlations need from rows, in a form that merges."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from efakit.core.arrays import Bools, Ints
from efakit.core.limits import check_dense
from efakit.moments.reservoir import Reservoir
from efakit.moments.rows import AnswerRows, usable
from efakit.moments.sums import PairwiseSums
from efakit.moments.tables import MOST_VALUES, Tables, values_at_a_glance
from efakit.moments.weights import WeightTotals

if TYPE_CHECKING:
    from efakit.data.dataset import Dataset

Part = TypeVar("Part", PairwiseSums, Reservoir, Tables, WeightTotals)


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The sums of any number of rows. With no usable row, every part is None.

    `sizes` count each item's values, until one has too many for the method: then the `tables` are
    dropped for good. `complete` covers the rows without a gap. The `sample` serves whatever needs
    rows.
    """

    method: str
    rows_read: int
    sizes: Ints
    rows_used: int = 0
    rows_complete: int = 0
    weights: WeightTotals | None = None
    pairwise: PairwiseSums | None = None
    complete: PairwiseSums | None = None
    counted: Tables | None = None
    sample: Reservoir | None = None

    @classmethod
    def of(cls, chunk: "Dataset", method: str, missing: str) -> "Summary":
        """The summary of one chunk."""
        read, p = chunk.values.shape
        empty = cls(method=method, rows_read=read, sizes=np.zeros(p, int))
        values, weights = usable(chunk.values, chunk.weights, missing)
        if not len(values):
            return empty
        rows = AnswerRows(values, np.ones(p, bool), weights)
        sizes = empty.sizes
        most = MOST_VALUES.get(method)
        if most is not None:
            is_hopeless = method == "auto" and values_at_a_glance(values).max() > most
            sizes = np.full(p, most + 1) if is_hopeless else rows.sizes
        is_counted = most is not None and sizes.max() <= most
        check_room(int(sizes.sum()) if is_counted else p, method, missing)
        return replace(
            empty,
            sizes=sizes,
            rows_used=len(values),
            rows_complete=rows.rows_complete,
            weights=None if weights is None else WeightTotals.of(weights, chunk.are_frequencies),
            pairwise=rows.moments,
            complete=rows.complete,
            counted=rows.tables if is_counted else None,
            sample=Reservoir.of(values, weights),
        )

    def merged(self, other: "Summary") -> "Summary":
        sizes, tables = np.maximum(self.sizes, other.sizes), None
        most = MOST_VALUES.get(self.method, 0)
        if sizes.max() <= most and (tables := _merged(self.counted, other.counted)):
            sizes = np.diff(tables.starts)
        return Summary(
            method=self.method,
            rows_read=self.rows_read + other.rows_read,
            sizes=sizes,
            rows_used=self.rows_used + other.rows_used,
            rows_complete=self.rows_complete + other.rows_complete,
            weights=_merged(self.weights, other.weights),
            pairwise=_merged(self.pairwise, other.pairwise),
            complete=_merged(self.complete, other.complete),
            counted=tables if sizes.max() <= most else None,
            sample=_merged(self.sample, other.sample),
        )

    def scaled(self, factor: float) -> "Summary":
        """As if every weight had been multiplied by `factor`."""
        tables = self.counted and replace(self.counted, counts=self.counted.counts * factor)
        return replace(self, pairwise=self.moments.scaled(factor), counted=tables)

    def subset(self, columns: list[int]) -> "Summary":
        return replace(
            self,
            sizes=self.sizes[columns],
            pairwise=self.moments.subset(columns),
            complete=self.complete and self.complete.subset(columns),
            counted=self.counted and self.counted.subset(columns),
            sample=self.sample and self.sample.subset(columns),
        )

    def sampled_rows(self) -> tuple[AnswerRows, float]:
        """The sample, and its share of all rows."""
        assert self.sample is not None
        (values, weights), totals = self.sample.rows(), self.weights
        rows = AnswerRows(values, self.ordinal)
        if totals is not None:
            rows = replace(rows, weights=weights * totals.scale, repeats=totals.frequencies)
        return rows, len(values) / self.rows_used

    # Under the names that AnswerRows has, so that either can be correlated.

    @property
    def moments(self) -> PairwiseSums:
        assert self.pairwise is not None
        return self.pairwise

    @property
    def tables(self) -> Tables:
        assert self.counted is not None
        return self.counted

    @property
    def ordinal(self) -> Bools:
        return np.full(len(self.sizes), self.counted is not None)


def _merged(first: Part | None, second: Part | None) -> Part | None:
    return first.merged(second) if first and second else first or second


def check_room(side: int, method: str, missing: str) -> None:
    check_dense(
        side,
        8,
        f"Correlating these items ({method}, {missing})",
        "Choose fewer items; or use correlation='pearson' and missing='listwise', which need no "
        "such matrix when items far outnumber rows.",
    )
