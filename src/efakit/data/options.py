"""The options of `read`, checked and in one form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from efakit.core.errors import OptionError, Remedy, check_choice
from efakit.core.option import option
from efakit.data.cells import answer_of, number, tidy

Scale = dict[str, float]  # answer: code
ALL, NO_WEIGHTS = "all", "none"
_list = partial(option, None, kind=list[str])
_values = partial(_list, may_be_negative=True)
_CUMULATIVE = ("exclude", "where", "missing_codes", "real_values")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options that were given, as plain values.

    A `repeated` request reads new data as earlier data were read: its items are exact names, and
    an option that is about a column which the new data lack does not apply.
    """

    items: list[str] | None = _list("The items: names, numbers, ranges (A1:O5), patterns, or all.")
    exclude: list[str] | None = _list("Columns to leave out, likewise.")
    where: list[Any] | None = _list("Keep only these rows, such as wave=2. Can be repeated.")
    labels: dict[str, str] | str | None = option(None, "A file of items' names and wording.")
    sheet: str | int | None = option(None, "A workbook's sheet, by name or number.")
    encoding: str | None = option(None, "The file's code page, such as cp1251.")
    decimal: str | None = option(None, "The decimal mark: a dot or a comma.")
    missing_codes: list[Any] | None = _values("Numbers or words that mark a missing answer.")
    real_values: list[Any] | None = _values("Values that only look like missing codes.")
    answer_order: Any = _values("Answers in words, lowest first. Repeat for each scale.")
    reverse: list[str] | dict[str, Any] | None = _list("Items to reverse.")
    weights: str | list[float] | None = option(None, "The column of sampling weights, or none.")
    frequencies: str | list[float] | None = option(None, "The column of each row's frequency.")
    repeated: bool = False

    @classmethod
    def of(cls, **options: Any) -> "ReadOptions":
        given = {name: _plain(value) for name, value in options.items() if value is not None}
        for name in ("items", "exclude", "reverse"):
            if name in given and not (name == "reverse" and isinstance(given[name], dict)):
                given[name] = [str(entry) for entry in _listed(given[name])]
        for name in ("missing_codes", "real_values"):
            if isinstance(given.get(name), dict):
                raise OptionError(f"{name} takes a list of values, such as [-99, 999].")
            if name in given:
                given[name] = list(dict.fromkeys(map(_code, _parts(given[name]))))
        if "where" in given and not isinstance(given["where"], list):
            given["where"] = [given["where"]]
        if "labels" in given and not isinstance(given["labels"], dict):
            given["labels"] = str(given["labels"])
        if "decimal" in given:
            check_choice("decimal mark", given["decimal"], (".", ","))
        if given.get("items") == []:
            raise OptionError("The list of items is empty. Name the items, or leave it out.")
        if "frequencies" in given and given.get("weights", NO_WEIGHTS) != NO_WEIGHTS:
            raise OptionError("Give either weights or frequencies, not both.")
        return cls(**given)

    def record(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if value is not None and name != "repeated"
        }

    def then(self, later: "ReadOptions") -> "ReadOptions":
        """With further options. Codes and conditions add up, and the rest replace the earlier."""
        changes = later.record()
        for name in changes.keys() & _CUMULATIVE:
            earlier = getattr(self, name) or []
            changes[name] = earlier + [entry for entry in changes[name] if entry not in earlier]
        if changes.keys() & {"weights", "frequencies"}:
            changes = {"weights": None, "frequencies": None} | changes
        return replace(self, **changes, repeated=self.repeated or later.repeated)

    def adding(self, remedy: Remedy) -> Remedy:
        """The remedy, with what this request already has for its option."""
        if remedy.option not in _CUMULATIVE or remedy.value is None:
            return remedy
        combined = self.then(ReadOptions(**{remedy.option: remedy.value}))
        return replace(remedy, value=getattr(combined, remedy.option))

    @property
    def missing_words(self) -> frozenset[str]:
        return frozenset(answer_of(c) for c in self.missing_codes or () if isinstance(c, str))

    def scales_for(self, item: str) -> list[Scale]:
        """The orders of answers that the user gave, and that may apply to this item."""
        order = self.answer_order
        if self.has_scale_for(item):
            return [_scale(order[item])]
        if isinstance(order, dict):
            are_codes = order and all(isinstance(code, int | float) for code in order.values())
            return [_scale(order)] if are_codes else []
        if not order:
            return []
        several = isinstance(order, list) and all(isinstance(each, list) for each in order)
        return [_scale(each) for each in (order if several else [order])]

    def has_scale_for(self, item: str) -> bool:
        """Whether an order of answers was given for this very item."""
        order = self.answer_order
        return isinstance(order, dict) and isinstance(order.get(item), list | dict | str)


NO_OPTIONS = ReadOptions()


def numbers_in(codes: Iterable[Any] | None) -> list[float]:
    return [code for code in codes or () if isinstance(code, int | float)]


def split_answers(text: str) -> list[str]:
    """Answers are separated by commas or, where they hold commas, by bars."""
    return [part.strip() for part in text.split("|" if "|" in text else ",") if part.strip()]


def plain_number(value: float) -> float:
    """Without the ".0" of a whole number."""
    return int(value) if float(value).is_integer() else value


def _scale(order: Any) -> Scale:
    if isinstance(order, dict):
        return {answer_of(str(answer)): float(code) for answer, code in order.items()}
    answers = [answer_of(str(answer)) for answer in _parts(order)]
    if len(answers) < 2 or len(set(answers)) < len(answers):
        raise OptionError(
            "answer_order must list two answers or more, each once and the lowest first, not "
            f"{order!r}."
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
    return str(value) if parsed is None else plain_number(parsed)
