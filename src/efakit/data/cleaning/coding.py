"""What the first chunk settles about the columns, applied to every chunk."""

from dataclasses import dataclass, replace

import numpy as np

from efakit.arrays import Floats
from efakit.data.cleaning.answers import decode
from efakit.data.cleaning.codes import blank_out, check_values, has_odd_ends
from efakit.data.cleaning.items import WEIGHTS, check_unambiguous, dataset_from
from efakit.data.cleaning.keying import reverse_items
from efakit.data.cleaning.weights import checked_weights
from efakit.data.dataset import Dataset, Source
from efakit.data.faults import RowError
from efakit.data.request import Request, numbers_in, option
from efakit.data.table import Table, headed
from efakit.errors import OptionError

_REFERENCE_ROWS = 50


@dataclass(frozen=True, kw_only=True, eq=False)
class Coding:
    """`reference` holds a few checked rows, so that a chunk of nothing but -99 still stands out.

    `idle` has the value, or NaN, of each column that was left out for never varying.
    """

    items: tuple[str, ...]
    source: Source
    weights: str | None
    identifiers: tuple[str, ...]
    idle: dict[str, float]
    reference: Floats

    @classmethod
    def settled_by(cls, table: Table, request: Request) -> "Coding":
        if not isinstance(request.weights, str | None):
            raise OptionError(
                f"For data that are read in chunks, {option('weights')} must name a column."
            )
        first = dataset_from(table, request)
        left_out, values = first.source.left_out, first.values.copy()
        reverse_items(values, first.items, table.names, first.source.options.get("reverse", {}))
        idle = {
            name: float(np.fmax.reduce(table.numbers[:, j]))
            for j, name in enumerate(table.names)
            if left_out.get(name) == "empty"
            or (left_out.get(name) == "constant" and not np.isnan(table.numbers[:, j]).all())
        }
        coding = cls(
            items=first.items,
            source=replace(first.source, rows_read=None),
            weights=next((name for name, why in left_out.items() if why == WEIGHTS), None),
            identifiers=() if first.identifiers is None else tuple(first.identifiers.columns),
            idle=idle,
            reference=np.vstack(
                [np.fmin.reduce(values), np.fmax.reduce(values), values[:_REFERENCE_ROWS]]
            ),
        )
        check_unambiguous(table.names, [table.names.index(name) for name in coding.columns])
        return coding

    @property
    def columns(self) -> list[str]:
        """Those that a chunk must have."""
        weights = [] if self.weights is None else [self.weights]
        return [*self.items, *weights, *self.idle, *self.identifiers]

    def apply(self, table: Table) -> Dataset:
        table.names = headed(table.names)
        places = {name: j for j, name in enumerate(table.names)}
        options = self.source.options
        request = Request(**{**options, "answer_order": options.get("answer_order", {})})
        self._decode(table, places, request)
        blank_out(table.numbers, numbers_in(request.missing_codes))
        self._check_idle(table, places)
        chosen = [places[item] for item in self.items]
        is_leading = chosen == list(range(len(chosen)))
        values = table.numbers[:, : len(chosen)] if is_leading else table.numbers[:, chosen]
        if has_odd_ends(values):
            check_values(
                np.vstack([values, self.reference]), self.items, numbers_in(request.real_values)
            )
        if request.reverse:
            reverse_items(values, self.items, self.items, request.reverse)
        weights = None
        if self.weights is not None:
            weights = checked_weights(
                table.numbers[:, places[self.weights]], len(values), self.weights
            )
        return Dataset(
            values=values, items=self.items, index=table.index, source=self.source, weights=weights
        )

    def _decode(self, table: Table, places: dict[str, int], request: Request) -> None:
        scales = request.answer_order if isinstance(request.answer_order, dict) else {}
        for name in scales:
            if places[name] not in table.texts:  # numbers where there were words
                table.texts[places[name]] = table.as_given([places[name]]).iloc[:, 0]
        coded = [places[name] for name in self.columns if name not in self.identifiers]
        decode(table, [j for j in coded if j in table.texts], request, is_settled=True)

    def _check_idle(self, table: Table, places: dict[str, int]) -> None:
        for name, value in self.idle.items():
            column = table.numbers[:, places[name]]
            for row in np.flatnonzero(~np.isnan(column) & (column != value))[:1]:
                raise RowError(
                    f"{name} was left out as {self.source.left_out[name]} in the first rows, but "
                    f"holds {column[row]:g} in row ",
                    row,
                    f". Name the items, with or without it, in {option('items')}.",
                )
