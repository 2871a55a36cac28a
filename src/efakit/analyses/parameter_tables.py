"""A constrained model's parameters, raw and standardised, with their errors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from efakit.core.arrays import Bools, Floats
from efakit.estimators.problem import Point
from efakit.inference.intervals import critical_value
from efakit.model.expressions import evaluate, names_in
from efakit.model.standardising import standardised_rows, standardised_slopes
from efakit.model.structure import Implied, Layout
from efakit.model.table import Row

_OPERATORS = ("=~", "~", "~~", "|", "~*~", "~1")


class Estimates(NamedTuple):
    """Both have two rows: raw and standardised."""

    rows: list[Row]
    values: Floats
    errors: Floats


def estimates_of(point: Point, covariance: Floats | None) -> Estimates:
    """The rows that are free or not zero, in reading order, and then the defined parameters."""
    table, rows, values, errors = point.problem.table, [], [], []
    labelled: dict[str, tuple[Floats, Floats]] = {}
    for implied in (loss.implied for loss in point.losses):
        layout, shown = implied.layout, shown_rows(implied.layout)
        rows += [layout.rows[j] for j in shown]
        own = _both(implied)
        values.append(own[:, shown])
        slopes = np.stack([implied.row_slopes(), standardised_slopes(implied)])
        part = None if covariance is None else covariance[np.ix_(layout.columns, layout.columns)]
        errors.append(_errors(slopes[:, shown], part))
        for j, row in enumerate(layout.rows if table.defined else ()):
            if row.label and row.label not in labelled:
                whole = np.zeros((table.n_free, 2))
                np.add.at(whole, layout.columns, slopes[:, j].T)
                labelled[row.label] = own[:, j], whole.T
    for name, expression in table.defined:
        value, slopes = labelled[name] = _defined(expression, labelled, table.n_free)
        rows.append(Row(name, ":=", expression, -1, name, -1, np.nan))
        values.append(value[:, None])
        errors.append(_errors(slopes[:, None], covariance))
    return Estimates(rows, np.hstack(values), np.hstack(errors))


def values_of(point: Point, shown: list[list[int]]) -> Floats:
    """The values of `estimates_of` alone, given each group's `shown_rows`."""
    both = [_both(loss.implied) for loss in point.losses]
    values = [own[:, rows] for own, rows in zip(both, shown, strict=True)]
    if defined := point.problem.table.defined:
        labels = [row.label for layout in point.problem.layouts for row in layout.rows]
        known = dict(zip(labels[::-1], np.hstack(both).T[::-1], strict=True))
        for name, expression in defined:
            known[name] = evaluate(expression, known) + np.zeros(2)
            values.append(known[name][:, None])
    return np.hstack(values)


def shown_rows(layout: Layout) -> list[int]:
    def place(j: int) -> tuple[int, bool, int, int]:
        op, ends = layout.rows[j].op, (int(layout.to[j]), int(layout.source[j]))
        first, second = (
            sorted(ends, reverse=True) if op == "~~" else ends[:: -1 if op == "=~" else 1]
        )
        return _OPERATORS.index(op), bool(layout.is_variance[j]), first, second

    return sorted((j for j, row in enumerate(layout.rows) if row.free >= 0 or row.value), key=place)


def parameter_table(
    estimates: Estimates, groups: list[str | None], leverage: float | None
) -> pd.DataFrame:
    """With a `leverage`, the intervals allow for a small sample; otherwise they are lavaan's."""
    from scipy.special import ndtr

    rows, (raw, standard), (errors, standard_errors) = estimates
    lhs, op, rhs, group, label, free, _ = zip(*rows, strict=True)
    reach = critical_value(0.95, leverage)
    is_bounded = np.array(
        [row.op == "=~" or (row.op == "~~" and row.lhs != row.rhs) for row in rows]
    )
    is_bounded &= (np.abs(standard) + standard_errors < 1) & (leverage is not None)
    columns: dict[str, Any] = {"lhs": lhs, "op": op, "rhs": rhs}
    return pd.DataFrame(
        columns
        | {
            "free": np.array(free) >= 0,
            "estimate": raw,
            "se": errors,
            "z": raw / errors,
            "p_value": 2 * ndtr(-np.abs(raw / errors)),
            "standardized": standard,
            "standardized_se": standard_errors,
            "group": [None if g < 0 else groups[g] for g in group],
            "label": label,
        }
        | dict(_intervals("", raw, reach * errors, np.zeros(len(raw), bool)))
        | dict(_intervals("standardized_", standard, reach * standard_errors, is_bounded))
    )


def _intervals(
    prefix: str, values: Floats, reaches: Floats, is_bounded: Bools
) -> Iterator[tuple[str, Floats]]:
    """Those of a loading or a correlation, which vary less near ±1, are made on Fisher's z."""
    inside = values * is_bounded
    for name, moves in (("lower", -reaches), ("upper", reaches)):
        bounded = np.tanh(np.arctanh(inside) + moves / (1 - inside**2))
        yield prefix + name, np.where(is_bounded, bounded, values + moves)


def _both(implied: Implied) -> Floats:
    return np.stack([implied.values, standardised_rows(implied)])


def _errors(slopes: Floats, covariance: Floats | None) -> Floats:
    """NaN for what cannot vary. The standardised slopes of such a row are rounding error."""
    if covariance is None:
        return np.full(slopes.shape[:2], np.nan)
    errors = np.sqrt(np.maximum(((slopes @ covariance) * slopes).sum(axis=2), 0))
    return np.where(errors > [[0], [1e-8]], errors, np.nan)


def _defined(
    expression: str, labelled: dict[str, tuple[Floats, Floats]], n_free: int
) -> tuple[Floats, Floats]:
    """Its values and slopes, by a step along the imaginary axis, which loses no digits."""
    values = {name: labelled[name][0] + 0j for name in names_in(expression)}
    slopes = np.zeros((2, n_free))
    with np.errstate(all="ignore"):
        for name in values:
            moved = evaluate(expression, values | {name: values[name] + 1e-30j})
            slopes += 1e30 * np.imag(moved)[:, None] * labelled[name][1]
        real = {name: value.real for name, value in values.items()}
        return evaluate(expression, real) + np.zeros(2), slopes
