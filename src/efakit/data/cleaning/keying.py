"""Reverse keying."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import OptionError
from efakit.data.cleaning.roles import MOST_POINTS
from efakit.data.naming import select


def reversals(
    ranges: Floats, items: Sequence[str], columns: Sequence[str], wanted: list[str] | dict[str, Any]
) -> dict[str, list[float]]:
    """The ends of the scale of each wanted column that is an item, given the items' `ranges`."""
    positions = {item: j for j, item in enumerate(items)}
    if isinstance(wanted, dict):
        ends = {item: _ends(item, pair) for item, pair in wanted.items()}
        # Recorded ends may name items that new data do not have.
        if not ends.keys() & set(columns):
            select(ends, columns)
        return {item: pair for item, pair in ends.items() if item in positions}
    # An item whose lowest or highest answer nobody gave still has the others' scale.
    pairs, counts = np.unique(ranges[~np.isnan(ranges[:, 0])], axis=0, return_counts=True)
    ends = {}
    for item in (columns[j] for j in select(wanted, columns)):
        if item in positions and not np.isnan(ranges[positions[item], 0]):
            low, high = ranges[positions[item]]
            covers = (pairs[:, 0] <= low) & (pairs[:, 1] >= high)
            near = covers & (np.ptp(pairs, axis=1) <= min(high - low + 2, MOST_POINTS))
            scale = pairs[near][np.argmax(counts[near])] if near.any() else (low, high)
            ends[item] = [float(end) for end in scale]
    return ends


def reverse(values: Floats, items: Sequence[str], ends: Mapping[str, Sequence[float]]) -> None:
    for j, item in enumerate(items if ends else ()):
        if item in ends:
            values[:, j] = sum(ends[item]) - values[:, j]


def net_reversals(
    first: Mapping[str, list[float]], second: Mapping[str, list[float]]
) -> dict[str, list[float]]:
    """Those in one but not both, since reversing twice restores an item."""
    return {i: ends for i, ends in {**first, **second}.items() if (i in first) != (i in second)}


def _ends(item: str, pair: Any) -> list[float]:
    try:
        low, high = map(float, pair)
    except (TypeError, ValueError):
        raise OptionError(
            f"reverse= needs the two ends of the scale of {item}, such as (1, 5), not {pair!r}."
        ) from None
    return [low, high]
