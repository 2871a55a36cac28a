"""Rows of answers that are too many to hold, and are read a chunk at a time."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

from efakit.core.errors import EfakitError, OptionError
from efakit.data.cleaning.census import Census, ColumnPlan, first_rows
from efakit.data.cleaning.coding import Coding
from efakit.data.cleaning.footers import footer_note, footer_rows
from efakit.data.cleaning.in_memory import continued
from efakit.data.cleaning.items import Inspection, no_rows
from efakit.data.cleaning.respondents import RowFilter
from efakit.data.cleaning.roles import platform_of
from efakit.data.cleaning.weights import Weighting
from efakit.data.dataset import Dataset, Selection, Source
from efakit.data.faults import Cell, Place, Refusal
from efakit.data.options import ReadOptions
from efakit.data.streaming.counting import (
    Count,
    Reducer,
    Start,
    count_of,
    kept_chunks,
    places_in,
    start_of,
)
from efakit.data.streaming.passes import Pieces, merged
from efakit.data.streaming.pieces import Piece
from efakit.data.table import RawTable, stacked

IN_MEMORY = "Load the rows, or a sample of them, into a pandas table and give that."
_MOST_ITEMS_AHEAD = 1000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Stream:
    """A large file, a folder or a Dask DataFrame, whose rows were checked and not kept."""

    pieces: Pieces
    rows: RowFilter
    census: Census
    coding: Coding
    reductions: Mapping[Reducer, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        pieces: Pieces,
        request: ReadOptions,
        ahead: Reducer | None = None,
        earlier: "Stream | None" = None,
        has_ended: bool = False,
    ) -> "Stream":
        """Take the census. The reducer `ahead` shares that pass, which usually saves another."""
        first, plan, rows = _planned(pieces, request)
        parsed = plan.parse(first)
        trusted: Collection[str] = set(earlier.items) if earlier else ()
        glance = Inspection(first, parsed, plan, Census.of(first, plan, parsed), request, trusted)
        guess = _guess(glance) if ahead else None
        count = Count(earlier._census_for(plan, rows) if earlier else None)
        if count.census is None:
            count = pieces.reduced(partial(count_of, plan, rows, guess, ahead), Count.merged)
        assert count.census is not None
        if not (earlier or has_ended) and (shorter := _without_footer(pieces, first, plan, count)):
            return cls.of(shorter, request, ahead, has_ended=True)
        try:
            coding = replace(glance, census=count.census).coding()
        except Refusal as refusal:
            raise refusal.error(request, partial(_places, pieces, plan, rows)) from None
        notes = (*pieces.notes, *coding.source.notes)
        coding = replace(coding, source=replace(coding.source, name=pieces.name, notes=notes))
        reductions = {ahead: count.ahead} if ahead and guess and guess.equals(coding) else {}
        return cls(
            pieces=pieces, rows=rows, census=count.census, coding=coding, reductions=reductions
        )

    @property
    def items(self) -> tuple[str, ...]:
        return self.coding.items

    @property
    def source(self) -> Source:
        return self.coding.source

    @property
    def selection(self) -> Selection | None:
        return self.coding.selection

    def revised(self, request: ReadOptions) -> "Stream":
        """With further options, which act on the items as they were read."""
        earlier = replace(ReadOptions(**self.source.options), reverse=None, items=list(self.items))
        stream = self.of(self.pieces, earlier.then(request), earlier=self)
        source = continued(self.source, stream.source, request)
        coding = replace(
            stream.coding,
            source=source,
            reversed=source.reversed,
            identifiers=self.coding.identifiers,
        )
        return replace(stream, coding=coding)

    def chunks(self) -> Iterator[Dataset]:
        """Every chunk in order, with its identifiers."""
        done = 0
        for piece in self.pieces.local():
            for table, trials, unmet in _chunks(self.coding, self.rows, piece):
                if table.is_counted and not self.pieces.is_lazy:  # each chunk starts at 0
                    table.index = table.index + done
                done += len(table) + trials + unmet
                if len(table):
                    yield self.coding.apply(table, self.coding.plan.parse(table))

    def reduced(self, reducer: Reducer) -> Any:
        """What the reducer gives on each chunk, merged."""
        if reducer in self.reductions:
            return self.reductions[reducer]
        task = partial(_reduced, replace(self.coding, identifiers=()), self.rows, reducer)
        return self.pieces.reduced(task, merged)

    def _census_for(self, plan: ColumnPlan, rows: RowFilter) -> Census | None:
        own = self.coding.plan
        places = {name: j for j, name in enumerate(own.columns)}
        if rows != self.rows or not (places.keys() >= set(plan.columns) and plan.parses_as(own)):
            return None
        return self.census.of_columns([places[name] for name in plan.columns], plan.columns)

    def __repr__(self) -> str:
        origin = self.pieces.name or "a Dask DataFrame"
        return f"{len(self.items):,} items of {origin}, read in chunks"


def _planned(pieces: Pieces, request: ReadOptions) -> tuple[RawTable, ColumnPlan, RowFilter]:
    for option in ("weights", "frequencies"):
        if not isinstance(getattr(request, option), str | None):
            raise OptionError(f"For data that are read in chunks, {option} must name a column.")
    starts: list[Start] = []
    tables: list[RawTable] = []
    for start in filter(None, pieces.in_turn(partial(start_of, request))):
        starts.append(start)
        tables += [table for table in start.tables if len(table)]
        if sum(map(len, tables)) >= first_rows(len(start.given_names)):
            break
    if not tables:
        raise no_rows(request, sum(s.trials for s in starts), sum(s.unmet for s in starts))
    names = starts[0].given_names
    first = stacked(tables).first(first_rows(len(names)))
    plan = ColumnPlan.of(first, names, request, platform_of(names), Weighting.of(first, request))
    return first, plan, starts[0].rows


def _guess(glance: Inspection) -> Coding | None:
    """The coding that the first rows alone would get."""
    with suppress(Refusal, EfakitError):
        coding = replace(glance.coding(), identifiers=())
        return coding if len(coding.items) <= _MOST_ITEMS_AHEAD else None
    return None


def _without_footer(
    pieces: Pieces, first: RawTable, plan: ColumnPlan, count: Count
) -> Pieces | None:
    assert count.census is not None
    last = stacked([table for _, table in count.last])
    plan.parse(last)
    if not (footer := footer_rows(first, last, count.census.rows, plan.columns)):
        return None
    places = [(piece, int(row)) for piece, table in count.last for row in table.row_numbers]
    return replace(pieces.up_to(*places[-footer]), notes=(*pieces.notes, footer_note(footer)))


def _places(
    pieces: Pieces, plan: ColumnPlan, rows: RowFilter, cells: set[Cell]
) -> dict[Cell, Place]:
    places: dict[Cell, Place] = {}
    for found in pieces.in_turn(partial(places_in, plan, rows, cells)) if cells else ():
        if len(places := found | places) == len(cells):
            break
    return places


def _chunks(coding: Coding, rows: RowFilter, piece: Piece) -> Iterator[tuple[RawTable, int, int]]:
    return kept_chunks(piece, rows, [*coding.plan.columns, *coding.identifiers])


def _reduced(coding: Coding, rows: RowFilter, reducer: Reducer, piece: Piece) -> Any:
    def of_chunk(chunk: tuple[RawTable, int, int]) -> Any:
        table = chunk[0]
        return reducer(coding.apply(table, coding.plan.parse(table))) if len(table) else None

    return reduce(merged, map(of_chunk, _chunks(coding, rows, piece)), None)
