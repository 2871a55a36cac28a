"""One pass over the rows, whose counts merge across chunks.

Every rule for reading looks only at this census and at the first rows. So a table gives the same
items and refusals whether it is held in memory or streamed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isnan

import numpy as np

from efakit.core import limits
from efakit.core.notes import Note
from efakit.data.cleaning.parsing import GLANCE_ROWS, Parsed, Parser, Words
from efakit.data.cleaning.roles import IDENTIFIER, excluded_by_name, role_of_words
from efakit.data.cleaning.scales import numbered_label
from efakit.data.cleaning.tally import Tally
from efakit.data.cleaning.weights import Weighting
from efakit.data.faults import Cell
from efakit.data.naming import select, unknown
from efakit.data.options import ALL, ReadOptions
from efakit.data.table import RawTable, from_frame

_MANY_WORDS = 60
_FEWEST_FIRST_ROWS, _MOST_FIRST_CELLS = 500, 5_000_000


def first_rows(width: int) -> int:
    return min(limits.FIRST_ROWS, max(_FEWEST_FIRST_ROWS, _MOST_FIRST_CELLS // width))


@dataclass(frozen=True, kw_only=True, eq=False)
class ColumnPlan:
    """Which columns to count, and how to parse them. `named` items were chosen by the user."""

    given_names: list[str]  # of all columns, before repeated ones were told apart
    columns: list[str]
    named: list[str] | None
    left_out: dict[str, str]
    parser: Parser
    weighting: Weighting | None

    @classmethod
    def of(
        cls,
        first: RawTable,
        given_names: list[str],
        request: ReadOptions,
        platform: str | None,
        weighting: Weighting | None,
    ) -> "ColumnPlan":
        names = first.names
        reasons = {} if first.is_array else excluded_by_name(first, given_names, platform)
        named = _named(names, request)
        if named is not None:
            picked = set(named)
            others = (j for j in range(len(names)) if j not in picked)
            reasons = {j: reasons.get(j, "not chosen") for j in others}
        for j in select(request.exclude or (), names):
            reasons[j] = IDENTIFIER if reasons.get(j) == IDENTIFIER else "excluded on request"
        weight = names.index(weighting.column) if weighting and weighting.column else None
        if named is None:
            reasons |= _free_text(
                first, [j for j in first.texts if j not in reasons and j != weight]
            )
        if weight is not None:
            reasons[weight] = "the case weights"
        chosen = [j for j in (range(len(names)) if named is None else named) if j not in reasons]
        counted = chosen if weight is None else [*chosen, weight]
        return cls(
            given_names=given_names,
            columns=[names[j] for j in counted],
            named=None if named is None else [names[j] for j in chosen],
            left_out={names[j]: reason for j, reason in reasons.items()},
            parser=Parser.of(first, counted, request),
            weighting=weighting,
        )

    def parses_as(self, other: "ColumnPlan") -> bool:
        own, others = (replace(plan.parser, decimals=None) for plan in (self, other))
        marks_agree = all(self.parser.mark(n) == other.parser.mark(n) for n in self.columns)
        return own == others and marks_agree and self.weighting == other.weighting

    def places(self, table: RawTable) -> list[int]:
        if table.names == self.columns:
            return list(range(len(self.columns)))
        places = {name: j for j, name in enumerate(table.names)}
        return [places[name] for name in self.columns]

    def parse(self, table: RawTable) -> Parsed:
        places = self.places(table)
        is_weighted = self.weighting is not None and self.weighting.column is not None
        return self.parser.parse(table, places, places[-1] if is_weighted else None)


def _named(names: list[str], request: ReadOptions) -> list[int] | None:
    if request.items is None or (request.items == [ALL] and ALL not in names):
        return None
    if not request.repeated:
        return select(request.items, names, "item")
    places = {name: j for j, name in enumerate(names)}
    for item in (item for item in request.items if item not in places):
        raise unknown(item, names, "item")
    return [places[item] for item in request.items]


def _free_text(first: RawTable, columns: list[int]) -> dict[int, str]:
    """Columns so plainly of remarks, names or dates that the rest need not be parsed."""
    reasons = {}
    for j in columns:
        cells = first.texts[j].iloc[:GLANCE_ROWS]
        if cells.dtype.kind not in "OMm" or len(set(map(str, cells.tolist()))) <= _MANY_WORDS:
            continue
        glance = from_frame(cells.to_frame(""))
        worded = Parser(decimal=".").parse(glance, [0]).worded
        words = worded[""].words() if worded else Words.none()
        if len(words.counts) > _MANY_WORDS and words.total > np.isfinite(glance.numbers).sum():
            reasons[j] = role_of_words(words, len(cells))
    return reasons


@dataclass(frozen=True, kw_only=True, eq=False)
class Census:
    """The `tally` has a row for each of the plan's columns."""

    rows: int
    tally: Tally
    words: Mapping[str, Words]
    emptied: frozenset[str]
    trials: int = 0  # rows that a platform marks as no respondent's
    unmet: int = 0  # rows that `where` left out
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, table: RawTable, plan: ColumnPlan, parsed: Parsed) -> "Census":
        tally = Tally.of(table.numbers)
        return cls(
            rows=len(table),
            tally=tally if table.names == plan.columns else tally.take(plan.places(table)),
            words={name: cells.words() for name, cells in parsed.worded.items()},
            emptied=parsed.emptied,
            notes=tuple(table.notes),
        )

    def of_columns(self, places: list[int], names: list[str]) -> "Census":
        words = {name: self.words[name] for name in names if name in self.words}
        return replace(self, tally=self.tally.take(places), words=words)

    def merged(self, other: "Census") -> "Census":
        both = {n: w.merged(other.words[n]) for n, w in self.words.items() if n in other.words}
        return replace(
            self,
            rows=self.rows + other.rows,
            tally=self.tally.merged(other.tally),
            words={**self.words, **other.words, **both},
            emptied=self.emptied | other.emptied,
            trials=self.trials + other.trials,
            unmet=self.unmet + other.unmet,
            notes=tuple(dict.fromkeys(self.notes + other.notes)),
        )


def first_rows_with(cells: set[Cell], table: RawTable, parsed: Parsed) -> dict[Cell, int]:
    """The number, among all the table's rows, of the first that holds each cell, if any does."""
    found = {}
    for name, value in cells:
        column, worded = table.numbers[:, table.names.index(name)], parsed.worded.get(name)
        if isinstance(value, str):
            places = [at for at, a in enumerate(worded.answers if worded else ()) if a == value]
            holds = np.isin(worded.cells, places) if worded else np.zeros(0, bool)
        else:
            holds = np.isnan(column) if isnan(value) else column == value
            if not holds.any() and worded:
                holds = np.isin(worded.cells, _labelled_with(value, worded.answers))
        if holds.any():
            found[name, value] = int(table.row_numbers[holds.argmax()])
    return found


def _labelled_with(value: float, answers: list[str]) -> list[int]:
    return [at for at, a in enumerate(answers) if (numbered_label(a) or [None])[0] == value]
