"""Cells of text into numbers, gaps and words, alike in every chunk of a table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from math import nan

import numpy as np
import pandas as pd

from efakit.core.arrays import Ints
from efakit.data.cells import BLANKS, TWO_READINGS, answer_of, decimal_mark, number
from efakit.data.cleaning.scales import numbered_label
from efakit.data.options import ReadOptions, numbers_in
from efakit.data.table import RawTable

GLANCE_ROWS = 500
_MOST_WORDS = 200  # far more than any scale has


@dataclass(frozen=True)
class Words:
    """A column's cells that are neither numbers nor gaps. Only the first distinct ones are kept."""

    counts: Counter[str]
    spellings: dict[str, str]  # as each answer was first typed
    total: int

    @classmethod
    def none(cls) -> "Words":
        return cls(Counter(), {}, 0)

    def merged(self, other: "Words") -> "Words":
        counts = Counter(dict(islice((self.counts + other.counts).items(), _MOST_WORDS)))
        spellings = other.spellings | self.spellings
        return Words(counts, {a: spellings[a] for a in counts}, self.total + other.total)


@dataclass(frozen=True)
class WordedCells:
    """`cells` holds each row's place among the `spellings` of words, or −1."""

    cells: Ints
    spellings: list[str]

    @property
    def answers(self) -> list[str]:
        return list(map(answer_of, self.spellings))

    def words(self) -> Words:
        counts: Counter[str] = Counter()
        spellings: dict[str, str] = {}
        times = np.bincount(self.cells + 1, minlength=len(self.spellings) + 1)[1:].tolist()
        for answer, spelling, count in zip(self.answers, self.spellings, times, strict=True):
            if answer in counts or len(counts) < _MOST_WORDS:
                counts[answer] += count
                spellings.setdefault(answer, spelling.strip())
        return Words(counts, spellings, sum(times))


@dataclass(frozen=True)
class Parsed:
    worded: dict[str, WordedCells]
    emptied: frozenset[str]  # the columns that held a declared missing code


@dataclass(frozen=True, kw_only=True)
class Parser:
    blanks: frozenset[str] = BLANKS
    missing_words: frozenset[str] = frozenset()
    missing_numbers: tuple[float, ...] = ()
    decimal: str = ""  # where that is known
    decimals: Mapping[str, str] | None = None  # of the columns that prove their own

    @classmethod
    def of(cls, first: RawTable, columns: Iterable[int], request: ReadOptions) -> "Parser":
        """The parser for a table with these first rows."""
        texts = {first.names[j]: first.texts[j] for j in columns if j in first.texts}
        listed = (a for name in texts for scale in request.scales_for(name) for a in scale)
        marks = {} if request.decimal else _decimal_marks(texts)
        common = set(marks.values())
        return cls(
            blanks=BLANKS.difference(listed) | {""},
            missing_words=request.missing_words,
            missing_numbers=tuple(numbers_in(request.missing_codes)),
            decimal=request.decimal or (common.pop() if len(common) == 1 else ""),
            decimals=marks,
        )

    def mark(self, column: str) -> str:
        return (self.decimals or {}).get(column, self.decimal)

    def parse(self, table: RawTable, columns: Sequence[int], spared: int | None = None) -> Parsed:
        """Fill in `table.numbers`. Missing codes do not apply to the `spared` column."""
        worded, emptied = {}, set()
        for j in (j for j in columns if j in table.texts) if table.texts else ():
            name = table.names[j]
            cells, distinct = _factorized(table.texts[j])
            entries = [self._entry(cell, self.mark(name)) for cell in distinct]
            values = [entry if isinstance(entry, float) else nan for entry in entries]
            table.numbers[:, j] = np.array([*values, nan])[cells]
            if None in entries:
                emptied.add(name)
            is_word = np.array([isinstance(entry, str) for entry in entries] + [False])
            if is_word.any():
                places = np.where(is_word, is_word.cumsum() - 1, -1)
                worded[name] = WordedCells(
                    places[cells], [e for e in entries if isinstance(e, str)]
                )
        if self.missing_numbers:
            coded = np.isin(table.numbers, self.missing_numbers)
            if spared is not None:
                coded[:, spared] = False
            table.numbers[coded] = nan
            emptied.update(table.names[j] for j in np.flatnonzero(coded.any(axis=0)))
        return Parsed(worded, frozenset(emptied))

    def _entry(self, cell: object, mark: str) -> float | str | None:
        """A number, NaN for a gap, None for a declared missing answer, or else the words."""
        if isinstance(cell, int | float | np.number) and not isinstance(cell, bool):
            return float(cell)
        answer = answer_of(spelling := str(cell))
        if answer in self.missing_words:
            return None
        if answer in self.blanks:
            return nan
        if (value := _number(answer, mark)) is not None:
            return value
        label = numbered_label(answer) if self.missing_numbers else None
        return None if label and label[0] in self.missing_numbers else spelling


@lru_cache(maxsize=4096)
def _number(answer: str, mark: str) -> float | None:
    is_doubtful = not mark and "," in answer and TWO_READINGS.fullmatch(answer)
    return None if is_doubtful else number(answer, mark)


def _factorized(column: "pd.Series[str]") -> tuple[Ints, list[object]]:
    try:
        cells, distinct = pd.factorize(column)
    except TypeError:  # cells that hold lists
        cells, distinct = pd.factorize(column.astype(str))
    return cells, list(distinct.tolist())


def _decimal_marks(texts: Mapping[str, "pd.Series[str]"]) -> dict[str, str]:
    """The mark that each column proves. Failing any proof, "3,125" throughout is a decimal."""
    proven, likely = {}, {}
    for name, column in texts.items():
        cells = (cell for cell in _factorized(column)[1][:GLANCE_ROWS] if isinstance(cell, str))
        answers = [answer for answer in map(answer_of, cells) if answer not in BLANKS]
        marks = {decimal_mark(a) for a in answers if "," in a or "." in a} - {""}
        if len(marks) == 1:
            proven[name] = marks.pop()
        elif answers and all("," in a and TWO_READINGS.fullmatch(a) for a in answers):
            likely[name] = ","
    return proven or likely
