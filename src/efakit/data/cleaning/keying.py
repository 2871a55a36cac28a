"""Reverse keying."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from efakit.arrays import Floats
from efakit.data.cleaning.codes import TOP_RATING
from efakit.data.request import select
from efakit.errors import OptionError


def reverse_items(
    values: Floats, items: Sequence[str], columns: Sequence[str], wanted: list[str] | dict[str, Any]
) -> dict[str, list[float]]:
    """Reverse in place those wanted columns that are items; return the ends of their scales."""
    positions = {item: j for j, item in enumerate(items)}
    if isinstance(wanted, dict):
        ends = {item: _ends(item, pair) for item, pair in wanted.items()}
        # Recorded ends may name items that new data do not have.
        if not ends.keys() & set(columns):
            select(ends, columns, "reverse")
    else:
        ranges = np.column_stack([np.fmin.reduce(values), np.fmax.reduce(values)])
        answered = ranges[~np.isnan(ranges[:, 0])]
        # An item whose lowest or highest answer nobody gave still has the others' scale.
        pairs, counts = np.unique(answered, axis=0, return_counts=True)
        ends = {}
        for item in (columns[j] for j in select(wanted, columns, "reverse")):
            if item in positions and not np.isnan(ranges[positions[item], 0]):
                low, high = ranges[positions[item]]
                covers = (pairs[:, 0] <= low) & (pairs[:, 1] >= high)
                near = covers & (np.ptp(pairs, axis=1) <= min(high - low + 2, TOP_RATING))
                scale = pairs[near][np.argmax(counts[near])] if near.any() else (low, high)
                ends[item] = [float(end) for end in scale]
    ends = {item: pair for item, pair in ends.items() if item in positions}
    for item, pair in ends.items():
        values[:, positions[item]] = sum(pair) - values[:, positions[item]]
    return ends


def _ends(item: str, pair: Any) -> list[float]:
    try:
        low, high = map(float, pair)
    except (TypeError, ValueError):
        raise OptionError(
            f"reverse= needs the two ends of the scale of {item}, such as (1, 5), not {pair!r}."
        ) from None
    return [low, high]
