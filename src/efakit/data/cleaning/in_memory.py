"""A table that is held whole, as one chunk."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from efakit.data.cleaning.census import Census, ColumnPlan, first_rows, first_rows_with
from efakit.data.cleaning.footers import footer_note, footer_rows
from efakit.data.cleaning.items import Inspection, no_rows
from efakit.data.cleaning.keying import net_reversals
from efakit.data.cleaning.parsing import Parsed
from efakit.data.cleaning.respondents import RowFilter
from efakit.data.cleaning.roles import platform_of
from efakit.data.cleaning.weights import Weighting
from efakit.data.dataset import Dataset, Source
from efakit.data.faults import Cell, Place, Refusal
from efakit.data.naming import distinct_names
from efakit.data.options import ReadOptions
from efakit.data.table import RawTable


def dataset_from(
    whole: RawTable,
    request: ReadOptions,
    parts: Sequence[tuple[str, int]] = (),
    trusted: Collection[str] = (),
) -> Dataset:
    """Choose, decode and check the items. `parts` are the files of a folder, with their sizes."""
    given_names, whole.names = whole.names, distinct_names(whole.names)
    platform, weighting = platform_of(given_names), Weighting.of(whole, request)
    table, trials = RowFilter.of(whole, request, platform).apply(whole)
    unmet = len(whole) - len(table) - trials
    if not table.numbers.size:
        raise no_rows(request, trials, unmet)

    def planned(table: RawTable) -> tuple[RawTable, ColumnPlan, Parsed]:
        first = table.first(first_rows(len(table.names)))
        plan = ColumnPlan.of(first, given_names, request, platform, weighting)
        return first, plan, plan.parse(first)

    first, plan, first_parsed = planned(table)
    parsed = first_parsed if first is table else plan.parse(table)
    if not trusted and (footer := footer_rows(first, table, len(table), plan.columns)):
        table, emptied = table.first(len(table) - footer), parsed.emptied
        table.notes = [*table.notes, footer_note(footer)]
        first, plan, first_parsed = planned(table)
        parsed = replace(first_parsed if first is table else plan.parse(table), emptied=emptied)
    census = replace(Census.of(table, plan, parsed), trials=trials, unmet=unmet)
    try:
        coding = Inspection(first, first_parsed, plan, census, request, trusted).coding()
    except Refusal as refusal:
        raise refusal.error(request, partial(_places, table, parsed, parts)) from None
    dataset = coding.apply(table, parsed)
    return replace(dataset, table=table) if dataset.source.left_out or unmet else dataset


def _places(
    table: RawTable, parsed: Parsed, parts: Sequence[tuple[str, int]], cells: set[Cell]
) -> dict[Cell, Place]:
    starts = np.cumsum([0, *(size for _, size in parts)])
    places: dict[Cell, Place] = {}
    for cell, row in first_rows_with(cells, table, parsed).items():
        part = int(np.searchsorted(starts, row, "right")) - 1
        places[cell] = (parts[part][0] if parts else None, row - int(starts[part]))
    return places


def revised(dataset: Dataset, request: ReadOptions) -> Dataset:
    """Apply further options to data that have been read. They may name any column of the table."""
    before, items = dataset.source, list(dataset.items)
    table = RawTable(names=items, numbers=dataset.values.copy(), index=dataset.index)
    if (whole := dataset.table) is not None:
        places = {name: j for j, name in enumerate(whole.names)}
        coded = {places[item] for item in items}
        table = replace(
            whole,
            numbers=whole.numbers.copy(),
            texts={j: column for j, column in whole.texts.items() if j not in coded},
            value_labels={n: v for n, v in whole.value_labels.items() if places[n] not in coded},
            weighted_by=None,
            kept=None,
        )
        table.numbers[:, [places[item] for item in items]] = dataset.values
    table.labels, table.notes = {**table.labels, **before.labels}, []
    after = dataset_from(table, replace(request, items=request.items or items), trusted=set(items))
    rows = slice(None) if after.table is None else after.table.row_numbers
    is_reweighted = request.weights is not None or request.frequencies is not None
    return replace(
        after,
        source=continued(before, after.source, request),
        weights=after.weights
        if is_reweighted or dataset.weights is None
        else dataset.weights[rows],
        are_frequencies=(after if is_reweighted else dataset).are_frequencies,
        ordered=(dataset.ordered | after.ordered).intersection(after.items),
        identifiers=None if dataset.identifiers is None else dataset.identifiers.iloc[rows],
    )


def continued(before: Source, after: Source, request: ReadOptions) -> Source:
    """The record of two readings in turn, the second by `request`."""
    options = ReadOptions(**before.options).then(ReadOptions(**after.options)).record()
    for name in ("answer_order", "labels"):
        if all(isinstance(source.options.get(name), dict) for source in (before, after)):
            options[name] = before.options[name] | after.options[name]
    if request.reverse:
        options["reverse"] = net_reversals(before.reversed, options["reverse"])
    return replace(
        after,
        name=before.name,
        half=before.half,
        whole=before.whole,
        left_out={
            name: before.left_out.get(name, why) if why == "not chosen" else why
            for name, why in after.left_out.items()
        },
        options=options,
        notes=tuple(dict.fromkeys(before.notes + after.notes)),
    )
