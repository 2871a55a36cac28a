"""Passes over the pieces of a table: in turn, on threads, or on a cluster's workers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from efakit.core.cluster import active_client
from efakit.core.notes import Note
from efakit.core.threads import alone, serial_blas, spans, thread_map
from efakit.data.faults import RowError
from efakit.data.streaming.pieces import Piece, Shortened
from efakit.data.table import RawTable

T = TypeVar("T")
_PIECES_AT_ONCE = 4  # each holds a page of every column, so this bounds the memory


@dataclass(frozen=True)
class Pieces:
    """Those of a Dask DataFrame are delayed, and so `is_lazy`."""

    pieces: Sequence[Any]
    is_lazy: bool = False
    name: str | None = None
    notes: tuple[Note, ...] = ()

    def in_turn(self, task: Callable[[Piece], T]) -> Iterator[T]:
        """The task's result on each piece, computed only when it is asked for."""
        for piece in self.pieces:
            yield _delayed(task)(piece).compute() if self.is_lazy else task(piece)

    def local(self) -> Iterator[Piece]:
        return (piece.compute() if self.is_lazy else piece for piece in self.pieces)

    def reduced(self, task: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        task, client = partial(_of_piece, task), active_client()
        if client is None and not self.is_lazy:
            batches = (self.pieces[span] for span in spans(len(self.pieces), _PIECES_AT_ONCE))
            return merge_in_tree((p for batch in batches for p in thread_map(task, batch)), merge)
        # Dask holds the whole recipe, so it recomputes whatever a lost worker took with it.
        if self.is_lazy:
            parts = list(map(_delayed(task), self.pieces))
        else:
            parts = [_delayed(partial(task, piece))() for piece in self.pieces]
        total: T = merge_in_tree(parts, _delayed(merge)).compute(scheduler=client)
        return total

    def up_to(self, piece: int, row: int) -> "Pieces":
        shortened = _delayed(Shortened) if self.is_lazy else Shortened
        return replace(self, pieces=[*self.pieces[:piece], shortened(self.pieces[piece], row)])


def chunks_of(piece: Piece, wanted: Collection[str] | None) -> Iterator[RawTable]:
    """The chunks that have rows, each with its rows' numbers in the piece."""
    done = 0
    try:
        for table in piece.tables(wanted):
            if size := len(table):
                table.is_counted = isinstance(table.index, pd.RangeIndex) and not table.index.name
                table.kept = table.row_numbers + done
                yield table
                done += size
            del table  # the next chunk can then take its memory, which is still in the cache
    except RowError as error:
        raise error.within(piece.place, piece.rows_before() + done) from None


def merge_in_tree(parts: Iterable[T], merge: Callable[[T, T], T]) -> T:
    """Merge neighbours pairwise, holding only log₂ n parts at a time.

    The tree depends on the number of parts alone, so threads and clusters round alike.
    """
    pending: list[T] = []
    for count, part in enumerate(parts, 1):
        while count % 2 == 0:
            part, count = merge(pending.pop(), part), count // 2
        pending.append(part)
    total = pending.pop()
    while pending:
        total = merge(pending.pop(), total)
    return total


def merged(first: Any, second: Any) -> Any:
    """For parts that have a method of this name, or are None where there were no rows."""
    return second if first is None else first if second is None else first.merged(second)


def _of_piece(task: Callable[[Piece], T], piece: Piece) -> T:
    with serial_blas, alone():
        return task(piece)


def _delayed(function: Callable[..., Any]) -> Any:
    from dask.delayed import delayed

    return delayed(function)
