"""Parts of a large table that a thread or a worker can read by itself, a chunk at a time."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np
import pandas as pd

from efakit import limits
from efakit.data.faults import RowError
from efakit.data.files import PARQUET, opening, parsed_rows, table_from_text
from efakit.data.layout import is_summary, squared
from efakit.data.table import Table, from_frame, headed
from efakit.data.text import Text, decoded_text
from efakit.threads import spans

_CHUNKS_PER_PIECE = 8
_FEWEST_CHUNK_ROWS = 100
_BYTES_PER_CELL = 4
_MOST_LINES_IN_A_CELL = 1000
_SAMPLE_BYTES = 1 << 20
_QUOTED = re.compile(rb'"[^"]*"')
_FILLED_LINE = re.compile(rb"^[,;| \t]*[^,;|\s]", re.MULTILINE)


class Piece(Protocol):
    @property
    def place(self) -> str:
        """Its file or partition, as an error names it."""

    def tables(self, wanted: Collection[str] | None) -> Iterator[Table]:
        """Its chunks, with at least the `wanted` columns."""

    def rows_before(self) -> int:
        """The rows of its `place` that come earlier. Only an error needs this."""


def chunk_rows(width: int) -> int:
    return max(_FEWEST_CHUNK_ROWS, limits.CHUNK_CELLS // max(1, width))


def shape_of(path: Path) -> tuple[float, float]:
    """A file's rows and columns. Those of text are estimated from its start."""
    with opening(path):
        if path.suffix.lower() in PARQUET:
            metadata = _parquet_file(path).metadata
            return metadata.num_rows, metadata.num_columns
        with path.open("rb") as stream:
            sample = stream.read(_SAMPLE_BYTES)
        lines = sample.count(b"\n")
        if not lines or b"\0" in sample:  # UTF-16 cannot be cut at a byte
            return 0, 0
        marks = max(map(sample.count, (b",", b";", b"\t", b"|"))) or len(sample.split()) - lines
        return lines * path.stat().st_size / len(sample), marks / lines + 1


def pieces_of(path: Path) -> tuple[list[str], list[Piece]]:
    """A file's column names and its pieces."""
    with opening(path):
        return _parquet_pieces(path) if path.suffix.lower() in PARQUET else _text_pieces(path)


@dataclass(frozen=True)
class FramePiece:
    frame: pd.DataFrame
    place: str

    def tables(self, wanted: Collection[str] | None) -> Iterator[Table]:
        for span in spans(len(self.frame), chunk_rows(self.frame.shape[1])):
            yield from_frame(self.frame.iloc[span])

    def rows_before(self) -> int:
        return 0


@dataclass(frozen=True)
class _RowGroups:
    path: Path
    place: str
    groups: range
    first_row: int
    fields: dict[str, str]  # a column's name: its name in the file
    has_index: bool

    def tables(self, wanted: Collection[str] | None) -> Iterator[Table]:
        import pyarrow as pa

        names = list(self.fields if wanted is None else wanted)
        with opening(self.path):
            for batch in _parquet_file(self.path).iter_batches(
                chunk_rows(len(names)),
                self.groups,
                [self.fields[name] for name in names],
                use_threads=False,
                use_pandas_metadata=self.has_index,
            ):
                is_numeric = all(
                    pa.types.is_floating(kind) or pa.types.is_integer(kind)
                    for kind in set(batch.schema.types)
                )
                if wanted is None or self.has_index or not is_numeric:
                    yield from_frame(batch.to_pandas())
                    continue
                # Column by column, as Arrow holds them: one plain copy, with no transposition.
                numbers = np.empty((len(batch), len(names)), order="F")
                for target, column in zip(numbers.T, batch.columns, strict=True):
                    target[:] = column.to_numpy(zero_copy_only=False)
                index = pd.RangeIndex(len(batch))
                yield Table(names=names, numbers=numbers, index=index, batch=batch)

    def rows_before(self) -> int:
        return self.first_row


def _parquet_file(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    # Page by page: by default a whole row group is read ahead, and one may be gigabytes.
    return ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)


def _parquet_pieces(path: Path) -> tuple[list[str], list[Piece]]:
    file = _parquet_file(path)
    schema, metadata = file.schema_arrow, file.metadata
    index = [
        c for c in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(c, str)
    ]
    stored = [name for name in schema.names if name not in index]
    names = headed([name.strip() for name in stored])
    fields, enough = (
        dict(zip(names, stored, strict=True)),
        _CHUNKS_PER_PIECE * chunk_rows(len(names)),
    )
    pieces: list[Piece] = []
    first_group = first_row = rows = 0
    for end in range(1, metadata.num_row_groups + 1):
        rows += metadata.row_group(end - 1).num_rows
        if rows - first_row >= enough or end == metadata.num_row_groups:
            groups = range(first_group, end)
            pieces.append(
                _RowGroups(path.resolve(), str(path), groups, first_row, fields, bool(index))
            )
            first_group, first_row = end, rows
    return names, pieces


@dataclass(frozen=True)
class _Lines:
    """Bytes `start` to `stop` of a text file. The first piece holds the header."""

    path: Path
    place: str
    start: int
    stop: int
    names: list[str]
    delimiter: str
    header_lines: int

    def tables(self, wanted: Collection[str] | None) -> Iterator[Table]:
        with opening(self.path), self.path.open("rb") as stream:
            stream.seek(self.start)
            content = stream.read(self.stop - self.start)
            if self.start == 0:
                table = table_from_text(decoded_text(content, self.path))
            else:
                table = self._body(content)
        yield table

    def _body(self, content: bytes) -> Table:
        try:
            text = Text(content.decode(), self.delimiter)
        except UnicodeDecodeError:
            text = Text(content.decode("cp1252"), self.delimiter)
        frame = None if self.delimiter == " " else parsed_rows(text, self.names, 0)
        if frame is None:
            grid = [row for row in text.records() if any(map(str.strip, row))]
            frame = squared(grid, self.names, self.delimiter == " ")
        if len(frame) and is_summary(last := str(frame.iat[-1, 0])):
            raise RowError(
                "Row ", len(frame) - 1, f" starts with {last!r}. Delete such summary rows."
            )
        return from_frame(frame)

    def rows_before(self) -> int:
        lines = 0
        with self.path.open("rb") as stream:
            while stream.tell() < self.start:
                block = _next_block(stream, _SAMPLE_BYTES)
                lines += _filled_lines(block[: len(block) - max(0, stream.tell() - self.start)])
        return max(0, lines - self.header_lines)


def _text_pieces(path: Path) -> tuple[list[str], list[Piece]]:
    with path.open("rb") as stream:
        head = b"".join(_next_block(stream, 0) for _ in range(_FEWEST_CHUNK_ROWS))
        text = decoded_text(head, path)
        table = table_from_text(text)
        stream.seek(0)
        size, cuts = max(len(head), _BYTES_PER_CELL * limits.CHUNK_CELLS), [0]
        while _next_block(stream, size):
            cuts.append(stream.tell())
    names, header_lines = headed(table.names), _filled_lines(head) - len(table.numbers)
    return names, [
        _Lines(path.resolve(), str(path), start, stop, names, text.delimiter, header_lines)
        for start, stop in pairwise(cuts)
    ]


def _next_block(stream: BinaryIO, size: int) -> bytes:
    """About `size` bytes, up to a line end that is not inside a quoted cell."""
    block = stream.read(size) + stream.readline()
    if b'"' in block and block.count(b'"') % 2:
        end, rest = stream.tell(), b""
        for _ in range(_MOST_LINES_IN_A_CELL):
            rest += (line := stream.readline())
            if line.count(b'"') % 2:
                return block + rest
        stream.seek(end)  # it was a lone mark, as in 5'11"
    return block


def _filled_lines(block: bytes) -> int:
    return len(_FILLED_LINE.findall(_QUOTED.sub(b"q", block)))
