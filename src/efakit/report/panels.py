"""Fitting a table to a printed page: column widths, and panels when it is too wide for one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import ceil
from unicodedata import east_asian_width

from efakit.report.model import Cell, Table, printable

# Lengths are in ems of the table's type.
GAP = 0.8
_WIDEST_HEADING = 7.0
_WIDEST_FIGURES = 16.0
_MOST_STRETCH = 2.5
_BOLD = 1.15
_EMS = dict.fromkeys(" .,:;'[]()|!ijlft²", 0.31) | dict.fromkeys("%&@−<>=+~mwMW", 0.85)

_LINES_KEPT_ON_ONE_PAGE = 30
_LINES_BEFORE_A_BREAK = 8
_SIGN = re.compile(r"(?<![^\s\[(])-(?=\.?\d)")


@dataclass(frozen=True)
class Panel:
    """Some of a table's columns. Only the last panel has the note; widths leave out the gaps."""

    table: Table
    widths: Sequence[float]
    continued: bool

    def stays_with_next(self, row: int) -> bool:
        """No page break may split a short table, or leave a first or last row alone."""
        count = len(self.table.rows)
        if row == count - 1:
            return bool(self.table.note)
        return self._lines <= _LINES_KEPT_ON_ONE_PAGE or row in (0, count - 2)

    @property
    def opening_lines(self) -> int:
        """About how many lines of rows must fit on the page where the panel starts."""
        return self._lines if self._lines <= _LINES_KEPT_ON_ONE_PAGE else _LINES_BEFORE_A_BREAK

    @cached_property
    def _lines(self) -> int:
        return sum(
            max(1, *(ceil(_ems(c.text) / width) for c, width in zip(row, self.widths, strict=True)))
            for row in self.table.rows
        )


def panels(table: Table, page: float) -> list[Panel]:
    """The table with true minus signs, in panels at most `page` wide that repeat the stubs."""
    table = replace(table, rows=[_with_minus_signs(row, table.stubs) for row in table.rows])
    needed = [_needed(table, column) for column in range(len(table.header))]
    stubs = range(table.stubs)
    # Row names may wrap to make room for the figures, but not into a sliver.
    least_for_stubs = min(sum(needed[: table.stubs]), 0.36 * page)
    groups = _groups(needed, table.stubs, page - least_for_stubs - GAP * (table.stubs - 1))
    result = []
    for group in groups:
        columns = [*stubs, *group]
        part = replace(
            table,
            header=[table.header[column] for column in columns],
            rows=[
                [row[column] for column in columns]
                for row in table.rows
                if not _shown_only_elsewhere(row, group, table.stubs)
            ],
            note=table.note if group is groups[-1] else "",
        )
        widths = _fitted([needed[column] for column in columns], table.stubs, page)
        result.append(Panel(part, widths, continued=group is not groups[0]))
    return result


def _with_minus_signs(row: Sequence[Cell], stubs: int) -> list[Cell]:
    return [*row[:stubs], *(replace(cell, text=_SIGN.sub("−", cell.text)) for cell in row[stubs:])]


def _shown_only_elsewhere(row: Sequence[Cell], group: Sequence[int], stubs: int) -> bool:
    """True of the rows above the diagonal in the later panels of a triangular table."""
    return any(cell.text for cell in row[stubs:]) and not any(row[n].text for n in group)


@lru_cache(maxsize=4096)
def _ems(text: str) -> float:
    """A generous guess, since the reader's program chooses the font."""
    return sum(
        1.0 if east_asian_width(letter) in "WF" else _EMS.get(letter, 0.5 + letter.isupper() / 4)
        for letter in printable(text)
    )


def _needed(table: Table, column: int) -> float:
    cells = [row[column] for row in table.rows]
    body = max((_ems(cell.text) * (_BOLD if cell.salient else 1) for cell in cells), default=0)
    title = table.header[column]
    if column < table.stubs:
        return max(body, _ems(title)) + 0.5
    longest_word = max(map(_ems, title.split()), default=0)
    heading = max(min(_ems(title), _WIDEST_HEADING), longest_word)
    return min(max(body, heading) + 0.2, _WIDEST_FIGURES)


def _groups(needed: Sequence[float], first: int, room: float) -> list[list[int]]:
    """The fewest runs of columns that fit, of like length so that the last is not a scrap."""

    def cut(most: int) -> list[list[int]]:
        groups: list[list[int]] = [[]]
        for column in range(first, len(needed)):
            width = sum(needed[n] + GAP for n in (*groups[-1], column))
            if groups[-1] and (width > room or len(groups[-1]) == most):
                groups.append([])
            groups[-1].append(column)
        return groups

    fullest = cut(len(needed))
    return min(cut(ceil((len(needed) - first) / len(fullest))), fullest, key=len)


def _fitted(needed: Sequence[float], stubs: int, page: float) -> list[float]:
    room = page - GAP * (len(needed) - 1)
    if sum(needed) <= room:
        stretch = min((room - sum(needed)) / len(needed), _MOST_STRETCH)
        return [width + stretch for width in needed]
    # Narrow stubs keep their width, and wide ones share what is left.
    widths, room = list(needed), room - sum(needed[stubs:])
    for done, column in enumerate(sorted(range(stubs), key=needed.__getitem__)):
        widths[column] = min(needed[column], room / (stubs - done))
        room -= widths[column]
    return widths
