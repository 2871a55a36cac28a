"""Which rows are to be analysed: those that `where` asks for, and no platform's trial runs."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from efakit.core.arrays import Bools
from efakit.core.errors import OptionError
from efakit.data.cells import BLANKS, answer_of, number
from efakit.data.cleaning.roles import name_key
from efakit.data.naming import unknown
from efakit.data.options import ReadOptions, split_answers
from efakit.data.table import RawTable

_RELATION = re.compile(r"==|!=|<=|>=|=|<|>")
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# Qualtrics' previews, tests and spam, in words and as codes.
_TRIALS = {
    "status": "survey preview|survey test|spam|survey preview spam|imported spam|1|2|8|9|12|17",
    "distributionchannel": "preview|test",
}


@dataclass(frozen=True)
class Condition:
    """A column's value must equal one of `values`, or none, or stand in order to the one."""

    column: str
    relation: str
    values: frozenset[float | str]

    @classmethod
    def of(cls, column: str, relation: str, given: list[Any], table: RawTable) -> "Condition":
        values = set(map(_value, given))
        labels = table.value_labels.get(column, {})
        values |= {_value(code) for code, label in labels.items() if _value(label) in values}
        if relation in _ORDERS:
            bounds = {v for v in values if isinstance(v, float) or _DAY.match(v)}
            if len(values := bounds) != 1:
                raise OptionError(
                    f"{column}{relation} must be followed by one number, or a date such as "
                    "2024-01-31."
                )
        return cls(column, relation, frozenset(values))

    def holds(self, table: RawTable) -> Bools:
        j = table.names.index(self.column)
        column = table.texts[j].astype(str) if j in table.texts else table.numbers[:, j]
        cells, distinct = pd.factorize(column)
        return np.array([self._holds(_value(cell)) for cell in [*distinct.tolist(), ""]])[cells]

    def _holds(self, value: float | str) -> bool:
        if self.relation not in _ORDERS:
            return (value in self.values) != (self.relation == "!=")
        (bound,) = self.values
        if isinstance(bound, str):
            value = value[: len(bound)] if isinstance(value, str) and _DAY.match(value) else 0.0
        return type(value) is type(bound) and _ORDERS[self.relation](value, bound)


def _value(cell: object) -> float | str:
    if isinstance(cell, float):
        return cell
    answer = answer_of("" if cell is None else str(cell))
    value = {"true": 1.0, "false": 0.0}.get(answer, number(answer))
    return value if value is not None else "" if answer in BLANKS else answer


@dataclass(frozen=True)
class RowFilter:
    asked: tuple[Condition, ...] = ()
    genuine: tuple[Condition, ...] = ()

    @classmethod
    def of(cls, table: RawTable, request: ReadOptions, platform: str | None) -> "RowFilter":
        asked = tuple(
            Condition.of(column, relation, values, table)
            for entry in request.where or ()
            for column, relation, values in _parsed(entry, table.names)
            if _is_present(column, table.names, request)
        )
        genuine = tuple(
            Condition.of(name, "!=", _TRIALS[name_key(name)].split("|"), table)
            for name in (table.names if platform == "Qualtrics" else ())
            if name_key(name) in _TRIALS
        )
        # Whoever chooses rows by these columns has taken the matter over.
        is_overruled = {c.column for c in asked} & {c.column for c in genuine}
        return cls(asked, () if is_overruled else genuine)

    @property
    def columns(self) -> list[str]:
        return [condition.column for condition in (*self.asked, *self.genuine)]

    def apply(self, table: RawTable) -> tuple[RawTable, int]:
        """The rows that are kept, and the number of trial runs among the others."""
        if not self.columns:
            return table, 0
        asked, genuine = (
            np.logical_and.reduce([np.ones(len(table), bool), *(c.holds(table) for c in each)])
            for each in (self.asked, self.genuine)
        )
        kept = np.flatnonzero(asked & genuine)
        return table if len(kept) == len(table) else table.rows(kept), int(np.sum(asked & ~genuine))


def described(where: list[Any]) -> str:
    """Conditions as they were given, for a sentence."""
    parts = [
        " and ".join(f"{name}={value}" for name, value in entry.items())
        if isinstance(entry, Mapping)
        else str(entry)
        for entry in where
    ]
    return " and ".join(parts)


def _parsed(entry: Any, names: list[str]) -> Iterator[tuple[str, str, list[Any]]]:
    """The column, the relation and the values of each condition. Nothing is run as code."""
    if isinstance(entry, Mapping):
        for column, value in entry.items():
            yield column, "=", value if isinstance(value, list) else [value]
        return
    text = str(entry)
    found = list(_RELATION.finditer(text))
    if not found:
        raise OptionError(
            f"The condition {text!r} needs a column, one of =, !=, <, <=, > and >=, and a value, "
            "as in 'wave=2'."
        )
    relation = next((each for each in found if text[: each.start()].strip() in names), found[0])
    value = text[relation.end() :].strip()
    if any(
        text[: each.start()].rstrip().endswith(tuple(names))
        for each in found[found.index(relation) + 1 :]
    ):
        raise OptionError(f"{text!r} holds more than one condition. Give each by itself.")
    is_list = relation[0] not in _ORDERS and ("," in value or "|" in value)
    values = split_answers(value) if is_list else []
    if not all(number(part) is not None for part in values or ["text"]):
        values.append(value)  # the commas may be part of one answer
    yield text[: relation.start()].strip(), relation[0], [part.strip("'\"") for part in values]


def _is_present(column: str, names: list[str], request: ReadOptions) -> bool:
    if column not in names and not request.repeated:
        raise unknown(column, names)
    return column in names
