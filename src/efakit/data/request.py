"""The options of `read`, checked and in one form, and the columns that they name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from efakit.data.cells import number, tidy
from efakit.errors import OptionError, suggestion
from efakit.notes import listing

Scale = dict[str, float]  # tidy answer: code


def option(name: str) -> str:
    """An option as both kinds of user write it."""
    return f"{name}= (--{name.replace('_', '-')})"


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options that were given, as plain values."""

    items: list[str] | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    decimal: str | None = None
    missing_codes: list[Any] | None = None
    real_values: list[Any] | None = None
    answer_order: Any = None
    reverse: list[str] | dict[str, Any] | None = None
    weights: str | list[float] | None = None

    @classmethod
    def of(cls, **options: Any) -> "Request":
        given = {name: _plain(value) for name, value in options.items() if value is not None}
        for name in ("items", "reverse"):
            if name in given and not (name == "reverse" and isinstance(given[name], dict)):
                given[name] = [str(entry) for entry in _listed(given[name])]
        for name in ("missing_codes", "real_values"):
            if isinstance(given.get(name), dict):
                raise OptionError(f"{option(name)} takes a list of values, such as [-99, 999].")
            if name in given:
                given[name] = [_code(part) for x in _listed(given[name]) for part in _parts(x)]
        if given.get("items") == []:
            raise OptionError(f"{option('items')} is empty. Name the items, or leave it out.")
        return cls(**given)

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def missing_words(self) -> set[str]:
        return {tidy(code) for code in self.missing_codes or () if isinstance(code, str)}

    def scales_for(self, item: str) -> list[Scale]:
        """The orders of answers that the user gave, and that may apply to this item."""
        order = self.answer_order
        if isinstance(order, dict):
            if order and all(isinstance(code, int | float) for code in order.values()):
                return [_scale(order)]
            return [_scale(order[item])] if item in order else []
        if not order:
            return []
        several = isinstance(order, list) and all(isinstance(each, list) for each in order)
        return [_scale(each) for each in (order if several else [order])]


def numbers_in(codes: Iterable[Any] | None) -> list[float]:
    return [code for code in codes or () if isinstance(code, int | float)]


def split_answers(text: str) -> list[str]:
    """Answers are separated by commas or, where they hold commas, by bars."""
    return [part.strip() for part in text.split("|" if "|" in text else ",")]


def _scale(order: Any) -> Scale:
    if isinstance(order, dict):
        return {tidy(answer): float(code) for answer, code in order.items()}
    answers = [tidy(answer) for answer in _parts(order)]
    if len(answers) < 2 or len(set(answers)) < len(answers):
        raise OptionError(
            f"{option('answer_order')} must list two answers or more, each once and the lowest "
            f"first, not {order!r}."
        )
    return {answer: float(code) for code, answer in enumerate(answers, 1)}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_plain(entry) for entry in value]
    return value


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | dict) else [value]


def _parts(value: Any) -> list[Any]:
    return split_answers(value) if isinstance(value, str) else _listed(value)


def _code(value: Any) -> Any:
    parsed = number(tidy(value))
    return str(value) if parsed is None else int(parsed) if parsed.is_integer() else parsed


def select(wanted: Iterable[str], names: Sequence[str], name: str = "items") -> list[int]:
    """The positions that names, ranges and patterns pick, in the order given."""
    positions = {column: j for j, column in enumerate(names)}

    def resolve(entry: str) -> list[int]:
        entry = entry if entry in positions else entry.strip()
        if entry in positions:
            return [positions[entry]]
        if "," in entry:
            return [j for part in entry.split(",") if part.strip() for j in resolve(part)]
        for colon in re.finditer(":", entry):
            first, last = entry[: colon.start()].strip(), entry[colon.end() :].strip()
            if first in positions and last in positions:
                step = 1 if positions[first] <= positions[last] else -1
                return list(range(positions[first], positions[last] + step, step))
        if matches := [j for j, column in enumerate(names) if fnmatchcase(column, entry)]:
            return matches
        unknown = next((end for end in entry.split(":") if end not in positions), entry)
        raise OptionError(
            f"Unknown {'item' if name == 'items' else 'column'} {unknown!r}."
            f"{suggestion(unknown, names)} {option(name)} can name {listing(names, 30)}."
        )

    return list(dict.fromkeys(j for entry in wanted for j in resolve(entry)))
