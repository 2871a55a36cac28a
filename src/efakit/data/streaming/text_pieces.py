"""A delimited file as runs of whole lines."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from efakit import limits
from efakit.data.faults import RowError
from efakit.data.formats.files import opening, parsed_rows, table_from_text
from efakit.data.formats.layout import is_summary, squared
from efakit.data.formats.text import Text, decoded, decoded_text
from efakit.data.streaming.pieces import FEWEST_CHUNK_ROWS, Piece
from efakit.data.table import Table, from_frame, headed

_BYTES_PER_CELL = 4
_MOST_LINES_IN_A_CELL = 1000
_SAMPLE_BYTES = 1 << 20
_QUOTED = re.compile(rb'"[^"]*"')
_FILLED_LINE = re.compile(rb"^[,;| \t]*[^,;|\s]", re.MULTILINE)


def text_shape(path: Path) -> tuple[float, float]:
    """The rows and columns, estimated from the file's start."""
    with path.open("rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
    lines = sample.count(b"\n")
    if not lines or b"\0" in sample:  # UTF-16 cannot be cut at a byte
        return 0, 0
    marks = max(map(sample.count, (b",", b";", b"\t", b"|"))) or len(sample.split()) - lines
    return lines * path.stat().st_size / len(sample), marks / lines + 1


def text_pieces(path: Path) -> tuple[list[str], list[Piece]]:
    """The column names and the pieces."""
    with path.open("rb") as stream:
        head = b"".join(_next_block(stream, 0) for _ in range(FEWEST_CHUNK_ROWS))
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
        text = Text(decoded(content, self.path), self.delimiter)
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
