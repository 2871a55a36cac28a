"""From a table's census and first rows to its items, their coding, and all that is wrong."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from efakit.core.arrays import Floats
from efakit.core.errors import DataError, Remedy
from efakit.data.cells import answer_of
from efakit.data.cleaning.blocks import find_items
from efakit.data.cleaning.census import Census, ColumnPlan
from efakit.data.cleaning.codes import Answers, code_faults, lone_values
from efakit.data.cleaning.coding import Coding, coded
from efakit.data.cleaning.evidence import Evidence
from efakit.data.cleaning.keying import reversals
from efakit.data.cleaning.offers import (
    ambiguous_names,
    no_items,
    repeated_items,
    several_questionnaires,
)
from efakit.data.cleaning.parsing import Parsed, Words
from efakit.data.cleaning.remarks import item_labels, reading_notes, renaming_notes
from efakit.data.cleaning.respondents import described
from efakit.data.cleaning.roles import IDENTIFIER, UNORDERED, excluded_by_values, role_of_words
from efakit.data.cleaning.scales import numbered_label
from efakit.data.cleaning.tally import Tally
from efakit.data.cleaning.word_faults import sharing_words, stray_faults, unordered_fault
from efakit.data.cleaning.words import WordedColumn, interpret, numerals_of
from efakit.data.dataset import ItemBlock, Selection, Source
from efakit.data.faults import Fault, Refusal
from efakit.data.naming import shorthand
from efakit.data.options import ReadOptions, Scale, numbers_in
from efakit.data.table import RawTable

_LONG_BLOCK = 5


@dataclass(frozen=True, eq=False)
class Inspection:
    """A table as its `census` and its `first` rows show it. `trusted` items were checked before."""

    first: RawTable
    parsed: Parsed
    plan: ColumnPlan
    census: Census
    request: ReadOptions
    trusted: Collection[str] = ()

    def coding(self) -> Coding:
        """Raises a Refusal with every fault."""
        plan, request = self.plan, self.request
        selection = self._selection() if plan.named is None else None
        blocks = selection.blocks if selection else (ItemBlock(tuple(plan.named or ()), ""),)
        reasons = {**plan.left_out, **(selection.left_out if selection else {})}
        left_out = {name: reasons[name] for name in self.first.names if name in reasons}
        items = tuple(item for block in blocks for item in block.items)
        if faults := list(self._faults(blocks, items, left_out)):
            raise Refusal(faults)

        columns = [self._worded[item] for item in items if item in self._worded]
        scales = {column.name: column.scale for column in columns if column.scale}
        options = request.record()
        if recorded := {c.name: c.scale for c in columns if c.scale and c.is_recorded}:
            options["answer_order"] = recorded
        ends = {}
        if request.reverse:
            ranges = np.column_stack(self._tally_of(list(items)).range)
            options["reverse"] = ends = reversals(ranges, items, self.first.names, request.reverse)
        labels = item_labels(self.first, items, request)
        if isinstance(request.labels, dict):
            options["labels"] = {item: labels[item] for item in items if item in request.labels}
        notes = [*reading_notes(self.census, plan, request, items, recorded, ends, selection)]
        notes += lone_values(items, self._tally_of(list(items))) if not self.trusted else ()
        notes += renaming_notes(self.first.names, plan.given_names, items)
        return Coding(
            plan=plan,
            items=items,
            scales=scales,
            reversed=ends,
            ordered=frozenset(c.name for c in columns if c.words.total or c.categories),
            identifiers=tuple(name for name, why in left_out.items() if why == IDENTIFIER),
            selection=selection and replace(selection, left_out=left_out),
            source=Source(
                rows_read=self.census.rows,
                left_out=left_out,
                labels=labels,
                options=options,
                notes=tuple(dict.fromkeys([*self.first.notes, *notes])),
            ),
        )

    def _selection(self) -> Selection:
        names = self.plan.columns
        values = excluded_by_values(
            self._tally, self.census.rows, self._values, self.first.is_array
        )
        reasons = {names[j]: reason for j, reason in values.items()}
        reasons |= {c.name: role_of_words(c.words, self.census.rows) for c in self._unordered}
        live = [n for n in names if n not in reasons and n not in self.plan.left_out]
        if not live:
            return Selection((), reasons)
        if self.request.items is not None or self.first.is_array:
            return Selection((ItemBlock(tuple(live), ""),), reasons)
        worded = {name for name, why in reasons.items() if why == UNORDERED}
        found = find_items(live, Evidence(*self._of(live)), self.first, worded)
        return replace(found, left_out={**reasons, **found.left_out})

    def _faults(
        self, blocks: Sequence[ItemBlock], items: tuple[str, ...], left_out: dict[str, str]
    ) -> Iterator[Fault]:
        plan, request, names = self.plan, self.request, self.first.names
        if len(blocks) > 1:
            yield several_questionnaires(blocks, names)
        unordered = [c for c in self._unordered if left_out.get(c.name, UNORDERED) == UNORDERED]
        # Beside enough items, a few columns that share their words are background.
        fewest = max(3, min(_LONG_BLOCK, len(items) / 2)) if plan.named is None else 1
        groups = [group for group in sharing_words(unordered) if len(group) >= fewest]
        for group in groups:
            yield unordered_fault(
                group, self.census.rows, shorthand([c.name for c in group], names)
            )
        if not items and not groups:
            yield no_items(left_out)
        if plan.named is None:
            yield from repeated_items(items, names, plan.given_names)
        elif request.items and not (request.repeated or self.trusted):
            yield from ambiguous_names(items, names, plan.given_names, request.items)
        yield from stray_faults([self._worded[item] for item in items if item in self._worded])
        settled = {
            *self.trusted,
            *(c.name for c in self._worded.values() if c.is_recorded and c.words.total),
        }
        for block in blocks:
            if unchecked := [item for item in block.items if item not in settled]:
                answers = Answers(unchecked, *self._of(unchecked), self._value_labels(unchecked))
                yield from code_faults(
                    answers, numbers_in(request.real_values), bool(request.decimal)
                )
        if plan.weighting and (name := plan.weighting.column):
            tally = self.census.tally.take(self._places([name]))
            yield from plan.weighting.faults(tally, self.census.words.get(name), self.census.rows)

    @cached_property
    def _worded(self) -> dict[str, WordedColumn]:
        """The columns that hold words or stand for them, each with what they mean."""
        first, census, columns = self.first, self.census, {}
        positions = {name: j for j, name in enumerate(first.names)} if first.texts else {}
        is_possible = census.words or first.value_labels or self.request.answer_order or positions
        for j, name in enumerate(self.plan.columns if is_possible else ()):
            labels, categories = (
                self._labels(name),
                _categories(first, positions.get(name), self.request),
            )
            is_worded = name in census.words or self.request.has_scale_for(name)
            if (is_worded or labels or categories) and name not in self.plan.left_out:
                columns[name] = WordedColumn(
                    name=name,
                    words=census.words.get(name, Words.none()),
                    levels=census.tally.levels(j),
                    n_numbers=int(census.tally.answered[j]),
                    categories=categories,
                    labels=labels,
                    is_boolean=is_worded and name not in census.words and _is_boolean(first, name),
                )
        interpret(list(columns.values()), self.request)
        return columns

    def _labels(self, name: str) -> dict[float, str]:
        labels = self.first.value_labels.get(name, {})
        return {float(v): text for v, text in labels.items() if isinstance(v, int | float)}

    def _value_labels(self, items: Sequence[str]) -> dict[int, dict[float, str]]:
        """By the items' places. Items with a label in common pool theirs, as some go unused."""
        found: dict[int, dict[float, str]] = {}
        pools: dict[tuple[float, str], dict[float, str]] = {}
        for j, column in enumerate(map(self._worded.get, items if self._worded else ())):
            if column is None or column.is_recorded:
                continue
            pairs = (numbered_label(column.words.spellings[a]) for a in column.scale or ())
            if labels := dict(pair for pair in pairs if pair):
                pool = next((pools[p] for p in labels.items() if p in pools), {})
                pool |= labels
                pools |= dict.fromkeys(labels.items(), pool)
                found[j] = pool
            elif column.labels:
                found[j] = dict(column.labels)
        return found

    @property
    def _unordered(self) -> list[WordedColumn]:
        return [c for c in self._worded.values() if c.words.total and c.scale is None]

    @cached_property
    def _scales(self) -> dict[str, Scale]:
        return {name: column.scale for name, column in self._worded.items() if column.scale}

    @cached_property
    def _tally(self) -> Tally:
        """Of the columns as they are coded."""
        changed = [
            name
            for name, scale in self._scales.items()
            if self._worded[name].words.total or any(v != c for v, c in numerals_of(scale).items())
        ]
        levels = (self._worded[name].coded_levels() for name in changed)
        return self.census.tally.recoded(dict(zip(self._places(changed), levels, strict=True)))

    @cached_property
    def _values(self) -> Floats:
        return coded(self.first, self.parsed, tuple(self.plan.columns), self._scales)

    def _places(self, names: Sequence[str]) -> list[int]:
        places = {name: j for j, name in enumerate(self.plan.columns)} if names else {}
        return [places[name] for name in names]

    def _tally_of(self, names: list[str]) -> Tally:
        return self._tally if names == self.plan.columns else self._tally.take(self._places(names))

    def _of(self, names: list[str]) -> tuple[Tally, Floats]:
        is_all = names == self.plan.columns
        return self._tally_of(names), self._values if is_all else self._values.take(
            self._places(names), axis=1
        )


def no_rows(request: ReadOptions, trials: int, unmet: int) -> DataError:
    if unmet and not trials:
        return DataError(f"No row has {described(request.where or [])}. Check that condition.")
    if trials:
        return DataError(
            "Qualtrics marks every row as a preview, a test or spam.",
            request.adding(Remedy("To analyse them all the same", "where", ["Status!=none"])),
        )
    return DataError("The data have no rows of answers. Give a header, then a row per respondent.")


def _categories(table: RawTable, j: int | None, request: ReadOptions) -> list[str] | None:
    kind = table.texts[j].dtype if j is not None and j in table.texts else None
    if not (isinstance(kind, pd.CategoricalDtype) and kind.ordered):
        return None
    answers = (answer_of(str(category)) for category in kind.categories)
    return [answer for answer in answers if answer not in request.missing_words]


def _is_boolean(table: RawTable, name: str) -> bool:
    return pd.api.types.is_bool_dtype(table.as_given([table.names.index(name)]).iloc[:, 0])
