"""A delimited file as runs of whole lines."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from efakit.core import limits
from efakit.core.notes import Note
from efakit.data.formats.delimited import FIRST_RECORDS, TextLayout, first_records
from efakit.data.formats.files import opening
from efakit.data.formats.folders import with_constants
from efakit.data.formats.grids import check_filled
from efakit.data.formats.quotes import FEW_COLUMNS, cells_of, mended, usual_width
from efakit.data.formats.text import Text, check_encoding, decoded, decoded_text
from efakit.data.naming import distinct_names
from efakit.data.options import ReadOptions
from efakit.data.streaming.pieces import Piece
from efakit.data.table import RawTable

_BYTES_PER_CELL = 4
_MOST_LINES_IN_A_CELL = 1000
_SAMPLE_BYTES = 1 << 20


def text_shape(path: Path) -> tuple[float, float]:
    """The rows and columns, estimated from the file's start."""
    with path.open("rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
    lines = sample.count(b"\n")
    if not lines or b"\0" in sample:  # UTF-16 cannot be cut at a byte
        return 0, 0
    if b"rowtype_" in sample[: sample.index(b"\n")].lower():  # a matrix is needed whole
        return 0, 0
    marks = max(map(sample.count, (b",", b";", b"\t", b"|"))) or len(sample.split()) - lines
    return lines * path.stat().st_size / len(sample), marks / lines + 1


@dataclass(frozen=True)
class _File:
    """A text file, and what its start settles."""

    path: Path
    place: str
    encoding: str | None
    delimiter: str
    width: int
    block_bytes: int

    def spans(self) -> Iterator[tuple[int, int]]:
        with self.path.open("rb") as stream:
            start = 0
            while block := stream.read(self.block_bytes) + stream.readline():
                if b'"' in block:
                    self._leave_quotes(stream, block)
                yield start, (start := stream.tell())

    def _leave_quotes(self, stream: BinaryIO, block: bytes) -> None:
        """Go on to a line end that is not inside a quoted cell."""
        marks, even = block.count(b'"'), None
        end = stream.tell()
        for _ in range(_MOST_LINES_IN_A_CELL):
            if even is None and marks % 2 == 0:
                even = stream.tell()
            line = stream.readline()
            cells = cells_of(line.decode("latin-1"), self.delimiter)
            # One stray mark upsets the count, so a whole row is the surer sign.
            if not line or (len(cells) == self.width and line.count(b'"') % 2 == 0):
                if self.width > FEW_COLUMNS or marks % 2 == 0 or not line:
                    return
                end = stream.tell()
            marks += line.count(b'"')
        stream.seek(even or end)

    def text(self, start: int, stop: int) -> Text:
        with self.path.open("rb") as stream:
            stream.seek(start)
            raw = stream.read(stop - start)
        if start == 0:
            return mended(decoded_text(raw, self.place, self.encoding), self.place)
        content, notes = decoded(raw, self.place, self.encoding)
        return mended(Text(content, self.delimiter, notes), self.place, self.width)


def text_pieces(
    path: Path, request: ReadOptions, constants: Mapping[str, str] | None = None
) -> tuple[list[str], list[Piece]]:
    """The column names and the pieces. `constants` are further columns, each with one value."""
    check_encoding(request.encoding)
    with path.open("rb") as stream:
        head = b"".join(islice(stream, 2 * FIRST_RECORDS))
    text = decoded_text(head, str(path), request.encoding)
    size = max(len(head), _BYTES_PER_CELL * limits.CHUNK_CELLS)
    file = _File(
        path.resolve(), str(path), request.encoding, text.delimiter, usual_width(text), size
    )
    spans = list(file.spans())
    records = first_records(file.text(*spans[0])) if spans else []
    check_filled(records, str(path))
    plan = TextLayout.of(records, request, text.is_spaced)
    names = distinct_names(plan.header.names)
    added = {name: value for name, value in (constants or {}).items() if name not in names}
    return [*names, *added], [_Lines(file, plan, added, *span) for span in spans]


@dataclass(frozen=True)
class _Lines:
    """Bytes `start` to `stop` of a text file. The first piece holds the header."""

    file: _File
    plan: TextLayout
    constants: dict[str, str]
    start: int
    stop: int

    @property
    def place(self) -> str:
        return self.file.place

    def tables(self, wanted: Collection[str] | None) -> Iterator[RawTable]:
        with opening(self.file.path):
            frame, notes = self._rows(self.start, self.stop)
        table = self.plan.header.over(with_constants(frame, self.constants))
        table.notes[:0] = notes
        yield table

    def _rows(self, start: int, stop: int) -> tuple[pd.DataFrame, tuple[Note, ...]]:
        text = self.file.text(start, stop)
        return self.plan.rows(text if start else self.plan.body_of(text)), text.notes

    def rows_before(self) -> int:
        earlier = takewhile(lambda span: span[0] < self.start, self.file.spans())
        return sum(len(self._rows(*span)[0]) for span in earlier)
