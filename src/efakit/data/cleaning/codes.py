"""Codes for missing answers: blanking those declared, and stopping on those that are not."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from efakit.arrays import Floats
from efakit.data.cells import NON_ANSWER, tidy
from efakit.data.faults import RowError

_LARGE: list[float] = [77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 7777, 8888]
_LARGE += [9997, 9998, 9999, 99999, 999999, 9999999, 99.9, 99.99, 999.9, 999.99]
_USUAL_CODES = np.array([*_LARGE, *(-code for code in _LARGE), -66, -9, -8, -7])
_ODD_ENDS = frozenset([*_USUAL_CODES.tolist(), 9, -1, np.inf, -np.inf])
_ENOUGH_ROWS = 20  # for a column to show its own range
TOP_RATING = 11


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
            far &= repeated | (most <= TOP_RATING) | (ends < 0) | (ends > 100)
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
    if not (2 <= top <= TOP_RATING and top == round(top) and np.mean(high == top) > 0.5):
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
