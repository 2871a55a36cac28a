"""Codes for missing answers, reverse keying and case weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from efakit.arrays import Floats
from efakit.data.cells import NON_ANSWER, tidy
from efakit.data.faults import RowError
from efakit.data.request import option, select
from efakit.errors import DataError, OptionError

_LARGE: list[float] = [
    77,
    88,
    97,
    98,
    99,
    666,
    777,
    888,
    997,
    998,
    999,
    7777,
    8888,
    9997,
    9998,
    9999,
]
_LARGE += [99999, 999999, 9999999, 99.9, 99.99, 999.9, 999.99]
_USUAL_CODES = np.array([*_LARGE, *(-code for code in _LARGE), -66, -9, -8, -7])
_ODD_ENDS = frozenset([*_USUAL_CODES.tolist(), 9, -1, np.inf, -np.inf])
_ENOUGH_ROWS = 20  # for a column to show its own range
_TOP_RATING = 11


def blank_out(values: Floats, codes: Sequence[float]) -> list[int]:
    """Set these codes to NaN in place, and return the columns that held any."""
    if not codes:
        return []
    hit = np.isin(values, codes)
    values[hit] = np.nan
    return list(np.flatnonzero(hit.any(axis=0)))


def has_odd_ends(values: Floats) -> bool:
    """Whether `check_values` could find anything: it looks only at each item's extremes."""
    ends = np.concatenate([np.fmin.reduce(values), np.fmax.reduce(values)])
    return not _ODD_ENDS.isdisjoint(ends.tolist())


def check_values(values: Floats, items: Sequence[str], real: Sequence[float]) -> None:
    """Stop on an infinite value, or on a usual missing code far outside its item's answers."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isinf(low).any() or np.isinf(high).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise RowError(
            f"{items[column]} is infinite in row ", row, ". Correct it or leave it empty."
        )
    codes = np.array([code for code in _USUAL_CODES.tolist() if code not in real])
    suspects = np.flatnonzero((np.stack([low, high])[..., None] == codes).any(axis=(0, 2)))
    if suspects.size:
        few = len(values) < _ENOUGH_ROWS
        block = values if few else values[:, suspects]
        others = np.where(np.isin(block, _USUAL_CODES), np.nan, block)
        axis = None if few else 0
        least, most = np.fmin.reduce(others, axis=axis), np.fmax.reduce(others, axis=axis)
        for ends in (low[suspects], high[suspects]):
            gap = np.maximum(least - ends, ends - most)
            far = gap > np.maximum(2 * (most - least), np.abs(ends) / 2)
            # A skewed count can reach 99 once; a rating cannot.
            repeated = (values[:, suspects] == ends).sum(axis=0) > 1
            far &= repeated | (most <= _TOP_RATING) | (ends < 0) | (ends > 100)
            far |= (ends < 0) & (least >= 0) & (not few)
            for at in np.flatnonzero(far & np.isin(ends, codes))[:1]:
                _stop(values, items, suspects[at], ends[at], "far outside its other answers")
    if len(values) >= _ENOUGH_ROWS:
        _check_digit(values, items, 9, high, (7, 8), real)
        _check_digit(values, items, -1, low, (0, -2), real)
        _check_slips(values, items, high, real)


def _check_slips(values: Floats, items: Sequence[str], high: Floats, real: Sequence[float]) -> None:
    """Stop on a value such as 33 in an item whose other answers are the ratings that most have."""
    top = np.median(high)
    if not (2 <= top <= _TOP_RATING and top == round(top) and np.mean(high == top) > 0.5):
        return
    for column in np.flatnonzero(high > 2 * top).tolist():
        answers = values[:, column]
        beyond = answers[answers > top]
        if (
            beyond.min() > 2 * top
            and len(beyond) <= 0.02 * len(answers)
            and high[column] not in real
        ):
            _stop(values, items, column, high[column], "far outside its other answers")


def _check_digit(
    values: Floats,
    items: Sequence[str],
    code: int,
    ends: Floats,
    neighbours: tuple[int, int],
    real: Sequence[float],
) -> None:
    """Stop on 9 or −1 among ratings from 1 to 6 at most, if no item comes near it."""
    suspects = np.flatnonzero(ends == code)
    if code in real or not suspects.size:
        return
    block = values[:, suspects]
    rated = (np.isin(block, (1, 2, 3, 4, 5, 6, code)) | np.isnan(block)).all(axis=0)
    rated &= np.isin(block, (2, 3)).any(axis=0)  # −1 and 1 alone are a coding of two answers
    if rated.all() and not np.isin(block, neighbours).any():
        column = suspects[0]
        if code > 0 or not (values[:, column] == -3).any():
            _stop(values, items, column, code, "apart from its other answers")


def check_labels(
    values: Floats,
    items: Sequence[str],
    value_labels: Mapping[str, Mapping[Any, str]],
    real: Sequence[float],
) -> None:
    """Stop on a code in use that is labelled as no answer, yet not declared missing."""
    for column, item in enumerate(items if value_labels else ()):
        for code, label in value_labels.get(item, {}).items():
            suspect = isinstance(code, int | float) and NON_ANSWER.search(tidy(label))
            if suspect and code not in real and (values[:, column] == code).any():
                _stop(values, items, column, code, f"labelled {label!r}")


def _stop(values: Floats, items: Sequence[str], column: int, code: float, why: str) -> None:
    shown = f"{code:.10g}"
    raise RowError(
        f"{items[column]} holds {shown} (first in row ",
        int(np.argmax(values[:, column] == code)),
        f" of the answers), {why}. If it marks a "
        f"missing answer, give missing_codes=[{shown}] (--missing-codes={shown}). If it is a real "
        f"value, give real_values=[{shown}] (--real-values={shown}).",
    )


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
                near = covers & (np.ptp(pairs, axis=1) <= min(high - low + 2, _TOP_RATING))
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


def checked_weights(given: Any, rows: int, name: str) -> Floats:
    remedy = f"Correct it, or give {option('weights')} another column."
    try:
        weights = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError(f"{name} must hold numbers only. {remedy}") from None
    if weights.shape != (rows,):
        raise OptionError(f"{option('weights')} must name a column, or hold {rows:,} numbers.")
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        raise RowError(
            f"{name} is {weights[row]:g} in row ",
            row,
            f", but a weight must be finite and not negative. {remedy}",
        )
    return weights
