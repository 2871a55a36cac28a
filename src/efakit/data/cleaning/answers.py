"""Columns of text or categories, turned into numbers."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from efakit.arrays import Ints
from efakit.data.cells import BLANKS, DATE, NON_ANSWER, TWO_READINGS, decimal_mark, number, tidy
from efakit.data.cleaning.roles import DATES, IDENTIFIER
from efakit.data.cleaning.scales import KNOWN_ANSWERS, LADDERS, Ladder, label_number
from efakit.data.faults import RowError
from efakit.data.request import Request, Scale, numbers_in, option
from efakit.data.table import Table
from efakit.errors import DataError
from efakit.notes import listing

_REMARK = re.compile(r"\d+ [\w ]+")
_MOST_ANSWERS = 12  # beyond this, a column of words is not a scale


@dataclass(eq=False)
class _Column:
    position: int
    name: str
    cells: Ints  # positions in `spellings`, or -1
    spellings: list[str]
    tidied: list[str]
    counts: Counter[str]  # of the tidy answers that are not missing
    categories: list[str] | None  # when they are ordered

    def share(self, answers: Collection[str]) -> float:
        return sum(n for a, n in self.counts.items() if a in answers) / self.counts.total()

    def stray(self, known: Collection[str], problem: str) -> DataError:
        at = next(i for i, a in enumerate(self.tidied) if a in self.counts and a not in known)
        return RowError(
            f"{self.name} holds {self.spellings[at]!r} in row ",
            int(np.argmax(self.cells == at)),
            f" of the answers, {problem}. Correct the cell, treat it as missing with "
            f"{option('missing_codes')}, give every answer's place with {option('answer_order')}, "
            f"or leave the column out with {option('items')}.",
        )


@dataclass
class Decoded:
    left_out: dict[int, str] = field(default_factory=dict)
    scales: dict[str, Scale] = field(default_factory=dict)  # of the items given as words
    ordered: set[str] = field(default_factory=set)
    emptied: list[str] = field(default_factory=list)  # items that held a word declared missing


def decode(
    table: Table, positions: Collection[int], request: Request, is_settled: bool = False
) -> Decoded:
    """Fill in `table.numbers` for the columns of text at these positions.

    If the coding `is_settled`, a column must keep to its scale in the request, or else to numbers.
    """
    decoded = Decoded()
    columns = [_column(table, j, request.missing_words) for j in positions]
    decoded.emptied = [c.name for c in columns if request.missing_words.intersection(c.tidied)]
    columns = [column for column in columns if column.counts]
    marks = {c: {decimal_mark(answer) for answer in c.counts} - {""} for c in columns}
    table_marks = set().union(*marks.values())

    def fill(column: _Column, scale: Scale) -> None:
        codes = [scale[a] if a in column.counts else np.nan for a in column.tidied]
        table.numbers[:, column.position] = np.array([*codes, np.nan])[column.cells]

    declared = numbers_in([*(request.missing_codes or ()), *(request.real_values or ())])
    worded = []
    for column in columns:
        scale: Scale | None
        if is_settled:
            scale = _as_settled(column, request, marks[column] or table_marks, declared)
        elif (scale := _declared(column, request)) is not None:
            decoded.scales[column.name] = scale
        elif (scale := _numeric(column, marks[column] or table_marks, declared)) is None:
            worded.append(column)
            continue
        if column.categories or any(number(answer) is None for answer in scale):
            decoded.ordered.add(column.name)
        fill(column, scale)
    for ladder, members in _by_ladder(worded).items():
        for column, scale in _shared_scales(ladder, members).items():
            decoded.scales[column.name] = scale
            decoded.ordered.add(column.name)
            fill(column, scale)
    unknown = [column for column in worded if column.name not in decoded.scales]
    for column in unknown:
        decoded.left_out[column.position] = _why_not(column, unknown, request.items is not None)
    return decoded


def _column(table: Table, position: int, missing: set[str]) -> _Column:
    series = table.texts[position]
    try:
        cells, distinct = pd.factorize(series)
    except TypeError:  # cells that hold lists
        cells, distinct = pd.factorize(series.astype(str))
    spellings = [str(value).strip() for value in distinct]
    tidied = list(map(tidy, spellings))
    counts: Counter[str] = Counter()
    for answer, count in zip(tidied, np.bincount(cells + 1)[1:].tolist(), strict=True):
        if answer not in BLANKS and answer not in missing:
            counts[answer] += count
    categories = None
    if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
        categories = [c for c in map(tidy, series.dtype.categories) if c not in missing]
    return _Column(position, table.names[position], cells, spellings, tidied, counts, categories)


def _as_settled(column: _Column, request: Request, marks: set[str], declared: list[float]) -> Scale:
    for given in request.scales_for(column.name):
        if column.share(given) < 1:
            raise column.stray(given, "which is not on the scale of its first rows")
        return given
    if (scale := _numeric(column, marks, declared)) is None:
        numbers = {answer for answer in column.counts if number(answer) is not None}
        raise column.stray(numbers, "which is not a number")
    return scale


def _declared(column: _Column, request: Request) -> Scale | None:
    """The codes that the user or an ordered type gives."""
    best = max(request.scales_for(column.name), key=column.share, default=None)
    if best is not None and column.share(best) > 0.5:
        if column.share(best) == 1:
            return best
        if not column.counts.keys() <= KNOWN_ANSWERS or isinstance(request.answer_order, dict):
            raise column.stray(best, "which is not in the order given")
    if column.categories is None or all(number(c) is not None for c in column.categories):
        return None
    answers = [answer for answer in column.categories if not NON_ANSWER.search(answer)]
    if column.share({*answers}) < 1:
        raise column.stray(answers, "which is not a point on a scale")
    return {answer: float(code) for code, answer in enumerate(answers, 1)}


def _numeric(column: _Column, marks: set[str], declared: list[float]) -> Scale | None:
    """The values of a column of numbers or numbered labels; None if it is mostly words."""
    mark = next(iter(marks)) if len(marks) == 1 else ""
    plain = {a: value for a in column.counts if (value := number(a, mark)) is not None}
    if len(plain) == len(column.counts):
        doubtful = {a for a in plain if "," in a and TWO_READINGS.fullmatch(a)}
        if not mark and 0 < len(doubtful) < len(plain):
            raise column.stray(
                plain.keys() - doubtful, "whose comma may mark decimals or thousands"
            )
        return plain
    labels = {
        answer: value
        for answer in column.counts.keys() - plain.keys()
        if (value := label_number(answer)) is not None
        and not (DATE.match(answer) or NON_ANSWER.search(answer))
    }
    # A label is the only spelling of its number, unlike a remark such as "3 I think".
    taken = set(plain.values())
    if len(plain) > len(labels):  # among bare numbers, one unpunctuated "6 maybe" is a remark too
        labels = {
            a: value
            for a, value in labels.items()
            if column.counts[a] > 1 or not _REMARK.fullmatch(a)
        }
    known = plain | {answer: value for answer, value in labels.items() if value not in taken}
    if column.share(known) < 0.5 or (not plain and len(labels) > _MOST_ANSWERS):
        return None
    # Nor does it lie far off the scale, unlike "30 minutes" among ratings.
    points = sorted(set(known.values()).difference(declared))
    if len(points) > 3 and points[-1] - points[-2] > 2 * (points[-2] - points[0]):
        known = {a: value for a, value in known.items() if a in plain or value != points[-1]}
    if len(known) < len(column.counts):
        raise column.stray(known, "which is not a number")
    return known


def _by_ladder(columns: list[_Column]) -> dict[Ladder, list[_Column]]:
    """Give each column the kind of scale that holds its answers and most other columns' too."""
    fits = {c: [x for x in LADDERS if c.counts.keys() <= x.rungs.keys()] for c in columns}
    votes = Counter(ladder for ladders in fits.values() for ladder in ladders)
    groups: dict[Ladder, list[_Column]] = {}
    for column, ladders in fits.items():
        if ladders:
            groups.setdefault(max(ladders, key=votes.__getitem__), []).append(column)
    return groups


def _shared_scales(ladder: Ladder, columns: list[_Column]) -> dict[_Column, Scale]:
    """Neighbours share their codes, so that an answer nobody gave to one item leaves a gap."""
    pooled = ladder.scale({answer for column in columns for answer in column.counts})
    used = {column: frozenset(pooled[answer] for answer in column.counts) for column in columns}
    alike = Counter(used.values())
    scales = {}
    for column, codes in used.items():
        # Several items that all skip the same inner answers were asked on a shorter scale.
        skipped = max(codes) - min(codes) + 1 - len(codes)
        shorter = skipped > 1 and alike[codes] >= 3 and column.counts.total() >= 30
        scales[column] = ladder.scale(column.counts) if shorter else pooled
    return scales


def _why_not(column: _Column, unknown: list[_Column], required: bool) -> str:
    """The reason to leave out a column of words. Raises if it seems to be an item."""
    answers = column.counts.keys()
    if column.share({answer for answer in answers if DATE.match(answer)}) > 0.5:
        if required:
            raise DataError(f"{column.name} holds dates. Take it out of {option('items')}.")
        return DATES
    nearest = max(LADDERS, key=lambda ladder: column.share(ladder.rungs))
    on_scale = answers & nearest.rungs.keys()
    few = len(answers) <= _MOST_ANSWERS
    if few and len(on_scale) > 1 and column.share(on_scale) > 0.6:
        raise column.stray(on_scale, "which is not on the scale of its other answers")
    sharing = sum(len(answers & other.counts.keys()) > len(answers) / 2 for other in unknown)
    if required or (few and len(answers) > 1 and sharing >= 3):
        shown = dict(zip(column.tidied, column.spellings, strict=True))
        raise DataError(
            f"The order of the answers to {column.name} is not known: "
            f"{listing(repr(shown[answer]) for answer in answers)}. List them, lowest first, in "
            f"{option('answer_order')}, or choose other columns with {option('items')}."
        )
    if len(answers) == len(column.cells) > 1 and all(a.count(" ") < 2 for a in answers):
        return IDENTIFIER
    if len(answers) == 1 and column.counts.total() == len(column.cells):
        return "constant"
    return "words with no known order" if few else "free text"
