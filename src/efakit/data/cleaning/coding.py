"""What was settled about a table, ready to apply to its rows or to any chunk of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Floats
from efakit.data.cleaning.census import ColumnPlan
from efakit.data.cleaning.keying import reverse
from efakit.data.cleaning.parsing import Parsed
from efakit.data.cleaning.words import recode
from efakit.data.dataset import Dataset, Selection, Source
from efakit.data.options import Scale
from efakit.data.table import RawTable


@dataclass(frozen=True, kw_only=True, eq=False)
class Coding:
    plan: ColumnPlan
    items: tuple[str, ...]
    scales: Mapping[str, Scale]
    reversed: Mapping[str, list[float]]
    ordered: frozenset[str]
    identifiers: tuple[str, ...]
    selection: Selection | None
    source: Source

    def equals(self, other: "Coding") -> bool:
        return (self.items, self.scales, self.reversed) == (
            other.items,
            other.scales,
            other.reversed,
        )

    def apply(self, table: RawTable, parsed: Parsed) -> Dataset:
        """The answers in a parsed table, with whichever identifiers it has."""
        values = coded(table, parsed, self.items, self.scales, bool(self.reversed))
        reverse(values, self.items, self.reversed)
        identifiers = [table.names.index(name) for name in self.identifiers if name in table.names]
        return Dataset(
            values=values,
            items=self.items,
            index=table.index,
            source=self.source,
            weights=self.plan.weighting.values(table) if self.plan.weighting else None,
            are_frequencies=bool(self.plan.weighting and self.plan.weighting.counts_people),
            ordered=self.ordered,
            identifiers=table.as_given(identifiers) if identifiers else None,
            selection=self.selection,
        )


def coded(
    table: RawTable,
    parsed: Parsed,
    columns: tuple[str, ...],
    scales: Mapping[str, Scale],
    copy: bool = False,
) -> Floats:
    """These columns as numbers. Unless they change, they may share the table's memory."""
    if columns == tuple(table.names):
        values = table.numbers.copy(order="K") if copy or scales else table.numbers
    else:
        places = {name: j for j, name in enumerate(table.names)}
        chosen = [places[name] for name in columns]
        is_by_column = np.isfortran(table.numbers)
        values = table.numbers[:, chosen] if is_by_column else table.numbers.take(chosen, axis=1)
    for j, name in enumerate(columns if scales else ()):
        if name in scales:
            recode(values[:, j], parsed.worded.get(name), scales[name])
    return values
