"""From a table's columns to checked items."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from efakit.data.cleaning.answers import decode
from efakit.data.cleaning.codes import blank_out, check_labels, check_values
from efakit.data.cleaning.keying import reverse_items
from efakit.data.cleaning.roles import IDENTIFIER, excluded_by_name, excluded_by_values
from efakit.data.cleaning.weights import weights_from
from efakit.data.dataset import Dataset, Source
from efakit.data.matrices.matrix import item_names
from efakit.data.request import Request, numbers_in, option, select
from efakit.data.table import Table, headed
from efakit.errors import DataError
from efakit.notes import Note, listing

WEIGHTS = "the case weights"


def dataset_from(table: Table, request: Request, checked: bool = False) -> Dataset:
    """Choose, decode and check the items. `checked` values have been through here before."""
    if not table.numbers.size:
        raise DataError(
            "The data have no rows of answers. Give a header, then a row per respondent."
        )
    reasons = {} if checked else excluded_by_name(table)
    names = table.names = headed(table.names)
    weights, weight_column = weights_from(table, request)
    if weights is not None and not weights.any():
        name = "The weight" if weight_column is None else names[weight_column]
        raise DataError(
            f"{name} is zero in every row. Correct it, or give {option('weights')} another column."
        )
    if request.items is None:
        chosen = [j for j in range(len(names)) if j not in reasons and j != weight_column]
    else:
        chosen = [j for j in select(request.items, names) if j != weight_column]
        check_unambiguous(names, chosen)
        picked = set(chosen)
        reasons = {j: reasons.get(j, "not chosen") for j in range(len(names)) if j not in picked}
    if weight_column is not None:
        reasons[weight_column] = WEIGHTS

    decoded = decode(table, [j for j in chosen if j in table.texts], request)
    codes = numbers_in(request.missing_codes)
    emptied = {*decoded.emptied, *(names[j] for j in blank_out(table.numbers, codes))}
    if request.items is None and not checked:
        reasons = excluded_by_values(table.numbers) | decoded.left_out | reasons
        chosen = [j for j in chosen if j not in reasons]
    left_out = {names[j]: reasons[j] for j in sorted(reasons)}
    if not chosen:
        raise DataError(
            f"No column holds answers: {listing(f'{n} ({why})' for n, why in left_out.items())}. "
            f"Name the items with {option('items')}, and order words with {option('answer_order')}."
        )
    items = item_names([names[j] for j in chosen], len(chosen))
    everything = chosen == list(range(len(names)))
    values = table.numbers if everything else np.take(table.numbers, chosen, axis=1)
    if not checked:
        real = numbers_in(request.real_values)
        check_labels(values, items, table.value_labels, real)
        check_values(values, items, real)

    options, notes = request.record(), list(table.notes)
    if affected := tuple(filter(emptied.__contains__, items)):
        message = (
            f"Treated {listing(request.missing_codes or ())} as missing in {listing(affected)}."
        )
        notes.append(Note("missing_codes", message, affected))
    if scales := {item: decoded.scales[item] for item in items if item in decoded.scales}:
        options["answer_order"] = scales
        notes += _scale_notes(scales)
    if request.reverse:
        options["reverse"] = ends = reverse_items(values, items, names, request.reverse)
        shown = listing(f"{item} ({low:g} to {high:g})" for item, (low, high) in ends.items())
        notes += [Note("reversed", f"Reversed {shown}.", tuple(ends))] if ends else []
    identifiers = [j for j in sorted(reasons) if reasons[j] == IDENTIFIER]
    return Dataset(
        values=values,
        items=items,
        index=table.index,
        source=Source(
            rows_read=len(values),
            left_out=left_out,
            labels={item: table.labels[item] for item in items if item in table.labels},
            options=options,
            notes=tuple(notes),
        ),
        weights=weights,
        ordered=frozenset(decoded.ordered.intersection(items)),
        identifiers=table.as_given(identifiers) if identifiers else None,
    )


def revised(dataset: Dataset, request: Request) -> Dataset:
    """Apply further options to data that have been read."""
    before = dataset.source
    table = Table(
        names=list(dataset.items),
        numbers=dataset.values.copy(),
        index=dataset.index,
        labels=dict(before.labels),
        notes=list(before.notes),
    )
    after = dataset_from(table, request, checked=True)
    options = {**before.options, **after.source.options}
    if request.missing_codes:
        options["missing_codes"] = [
            *before.options.get("missing_codes", ()),
            *request.missing_codes,
        ]
    if request.reverse:
        # Reversing twice restores an item.
        old, new = before.options.get("reverse", {}), after.source.options["reverse"]
        options["reverse"] = {
            i: ends for i, ends in (old | new).items() if (i in old) != (i in new)
        }
    left_out = {**before.left_out, **after.source.left_out}
    return replace(
        after,
        source=replace(after.source, name=before.name, left_out=left_out, options=options),
        weights=dataset.weights if after.weights is None else after.weights,
        ordered=dataset.ordered.intersection(after.items),
        identifiers=dataset.identifiers,
    )


def check_unambiguous(names: list[str], chosen: list[int]) -> None:
    times = Counter(names)
    if repeated := [names[j] for j in chosen if times[names[j]] > 1]:
        raise DataError(f"More than one column is called {listing(set(repeated))}. Rename them.")


def _scale_notes(scales: dict[str, dict[str, Any]]) -> list[Note]:
    groups: dict[str, list[str]] = {}
    for item, scale in scales.items():
        coding = ", ".join(f"{code:g} = {answer}" for answer, code in scale.items())
        groups.setdefault(coding, []).append(item)
    return [
        Note(
            "answer_order", f"The answers to {listing(items, 3)} were coded {coding}.", tuple(items)
        )
        for coding, items in groups.items()
    ]
