"""The tasks that take a stream's census: its first rows, its counts, and the rows at fault."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from efakit.data.cleaning.census import Census, ColumnPlan, first_rows, first_rows_with
from efakit.data.cleaning.coding import Coding
from efakit.data.cleaning.footers import LAST_ROWS
from efakit.data.cleaning.respondents import RowFilter
from efakit.data.cleaning.roles import platform_of
from efakit.data.dataset import Dataset
from efakit.data.faults import Cell, Place
from efakit.data.naming import distinct_names
from efakit.data.options import ReadOptions
from efakit.data.streaming.passes import chunks_of, merged
from efakit.data.streaming.pieces import Piece
from efakit.data.table import RawTable

Reducer = Callable[[Dataset], Any]  # what it gives has a method `merged`


@dataclass(frozen=True)
class Start:
    """The first rows that a piece keeps, with the names that its columns were given."""

    tables: list[RawTable]
    given_names: list[str]
    rows: RowFilter
    trials: int
    unmet: int


def start_of(request: ReadOptions, piece: Piece) -> Start | None:
    start = None
    for table in chunks_of(piece, None):
        given, table.names = table.names, distinct_names(table.names)
        start = start or Start([], given, RowFilter.of(table, request, platform_of(given)), 0, 0)
        kept, trials = start.rows.apply(table)
        unmet, enough = len(table) - len(kept) - trials, first_rows(len(given))
        start = replace(start, trials=start.trials + trials, unmet=start.unmet + unmet)
        start.tables.append(kept.first(enough))
        if sum(map(len, start.tables)) >= enough:
            break
    return start


def kept_chunks(
    piece: Piece, rows: RowFilter, columns: list[str]
) -> Iterator[tuple[RawTable, int, int]]:
    """Each chunk's kept rows, with how many were trial runs and how many were not asked for."""
    for table in chunks_of(piece, list(dict.fromkeys([*columns, *rows.columns]))):
        table.names = distinct_names(table.names)
        kept, trials = rows.apply(table)
        yield kept, trials, len(table) - len(kept) - trials
        del table, kept


@dataclass(frozen=True)
class Count:
    """The census of some pieces, their `last` rows by piece, and what was reduced `ahead`."""

    census: Census | None = None
    last: tuple[tuple[int, RawTable], ...] = ()
    ahead: Any = None
    pieces: int = 0

    def merged(self, other: "Count") -> "Count":
        last = [*self.last, *((self.pieces + piece, table) for piece, table in other.last)]
        while sum(len(table) for _, table in last[1:]) >= LAST_ROWS:
            del last[0]
        with np.errstate(all="ignore"):
            ahead = merged(self.ahead, other.ahead)
        return Count(
            merged(self.census, other.census), tuple(last), ahead, self.pieces + other.pieces
        )


def count_of(
    plan: ColumnPlan, rows: RowFilter, guess: Coding | None, reducer: Reducer | None, piece: Piece
) -> Count:
    """The `reducer` works on each chunk as it would be coded by the `guess`."""

    def of_chunk(chunk: tuple[RawTable, int, int]) -> Count:
        table, trials, unmet = chunk
        parsed, ahead = plan.parse(table), None
        census = replace(Census.of(table, plan, parsed), trials=trials, unmet=unmet)
        if not len(table):
            return Count(census)
        if guess and reducer:
            with np.errstate(all="ignore"):  # the values have yet to be checked
                ahead = reducer(guess.apply(table, parsed))
        return Count(census, ((0, table.last(LAST_ROWS)),), ahead)

    total = reduce(Count.merged, map(of_chunk, kept_chunks(piece, rows, plan.columns)), Count())
    return replace(total, pieces=1)


def places_in(
    plan: ColumnPlan, rows: RowFilter, cells: set[Cell], piece: Piece
) -> dict[Cell, Place]:
    found: dict[Cell, int] = {}
    for table, _, _ in kept_chunks(piece, rows, plan.columns):
        found = first_rows_with(cells, table, plan.parse(table)) | found
        if len(found) == len(cells):
            break
    before = piece.rows_before() if found else 0
    return {cell: (piece.place, before + row) for cell, row in found.items()}
