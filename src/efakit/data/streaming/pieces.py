"""Parts of a large table that a thread or a worker can read by itself, a chunk at a time."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from efakit import limits
from efakit.data.table import Table, from_frame
from efakit.threads import spans

FEWEST_CHUNK_ROWS = 100


class Piece(Protocol):
    @property
    def place(self) -> str:
        """Its file or partition, as an error names it."""

    def tables(self, wanted: Collection[str] | None) -> Iterator[Table]:
        """Its chunks, with at least the `wanted` columns."""

    def rows_before(self) -> int:
        """The rows of its `place` that come earlier. Only an error needs this."""


def chunk_rows(width: int) -> int:
    return max(FEWEST_CHUNK_ROWS, limits.CHUNK_CELLS // max(1, width))


@dataclass(frozen=True)
class FramePiece:
    frame: pd.DataFrame
    place: str

    def tables(self, wanted: Collection[str] | None) -> Iterator[Table]:
        for span in spans(len(self.frame), chunk_rows(self.frame.shape[1])):
            yield from_frame(self.frame.iloc[span])

    def rows_before(self) -> int:
        return 0
