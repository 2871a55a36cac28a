"""Parts of a large table that a thread or a worker can read by itself, a chunk at a time."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pandas as pd

from efakit.core import limits
from efakit.core.errors import DataError
from efakit.core.threads import spans
from efakit.data.table import RawTable, from_frame

FEWEST_CHUNK_ROWS = 100


class Piece(Protocol):
    @property
    def place(self) -> str:
        """Its file or partition, as an error names it."""

    def tables(self, wanted: Collection[str] | None) -> Iterator[RawTable]:
        """Its chunks, with at least the `wanted` columns."""

    def rows_before(self) -> int:
        """The rows of its `place` that come earlier. Only an error needs this."""


def chunk_rows(width: int) -> int:
    return max(FEWEST_CHUNK_ROWS, limits.CHUNK_CELLS // max(1, width))


@dataclass(frozen=True)
class FramePiece:
    frame: pd.DataFrame
    place: str

    def tables(self, wanted: Collection[str] | None) -> Iterator[RawTable]:
        for span in spans(len(self.frame), chunk_rows(self.frame.shape[1])):
            yield from_frame(self.frame.iloc[span])

    def rows_before(self) -> int:
        return 0


@dataclass(frozen=True)
class _Wrapped:
    piece: Piece

    @property
    def place(self) -> str:
        return self.piece.place

    def rows_before(self) -> int:
        return self.piece.rows_before()


@dataclass(frozen=True)
class Shortened(_Wrapped):
    """Only the first `rows` of a piece."""

    rows: int

    def tables(self, wanted: Collection[str] | None) -> Iterator[RawTable]:
        left = self.rows
        for table in self.piece.tables(wanted):
            yield table.first(max(left, 0))
            left -= len(table)


@dataclass(frozen=True)
class Unchanged(_Wrapped):
    """A piece of a file, which must be as it was when the stream was opened."""

    path: Path
    stamp: tuple[int, int] | None

    def tables(self, wanted: Collection[str] | None) -> Iterator[RawTable]:
        self._check()
        yield from self.piece.tables(wanted)
        self._check()

    def _check(self) -> None:
        if stamp_of(self.path) != self.stamp:
            raise DataError(f"The file {self.place} has changed since it was read. Read it again.")


def stamp_of(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
