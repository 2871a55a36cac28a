"""A Parquet file as runs of row groups."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from efakit.data.formats.files import opening
from efakit.data.formats.folders import with_constants
from efakit.data.formats.parquet import UNNAMED_INDEX, indexed
from efakit.data.naming import distinct_names
from efakit.data.streaming.pieces import Piece, chunk_rows
from efakit.data.table import RawTable, from_frame

_CHUNKS_PER_PIECE = 8


def parquet_shape(path: Path) -> tuple[float, float]:
    metadata = _parquet_file(path).metadata
    return metadata.num_rows, metadata.num_columns


def parquet_pieces(
    path: Path, constants: Mapping[str, str] | None = None
) -> tuple[list[str], list[Piece]]:
    """The column names and the pieces. `constants` are further columns, each with one value."""
    file = _parquet_file(path)
    schema, metadata = file.schema_arrow, file.metadata
    levels = (schema.pandas_metadata or {}).get("index_columns", ())
    index = [name for name in schema.names if name in levels or UNNAMED_INDEX.fullmatch(name)]
    counter = _named_range(levels, metadata.num_rows)
    stored = [name for name in schema.names if name not in index]
    names = distinct_names([name.strip() for name in stored])
    fields = dict(zip(names, stored, strict=True))
    added = {name: value for name, value in (constants or {}).items() if name not in names}
    enough = _CHUNKS_PER_PIECE * chunk_rows(len(names))
    pieces: list[Piece] = []
    first_group = first_row = rows = 0
    for end in range(1, metadata.num_row_groups + 1):
        rows += metadata.row_group(end - 1).num_rows
        if rows - first_row >= enough or end == metadata.num_row_groups:
            groups = range(first_group, end)
            pieces.append(
                _RowGroups(
                    path.resolve(), str(path), groups, first_row, fields, index, counter, added
                )
            )
            first_group, first_row = end, rows
    return [*names, *added], pieces


def _named_range(levels: list[Any], rows: int) -> pd.RangeIndex | None:
    """An index that counts is stored as its ends, and not as a column."""
    for level in levels:
        if isinstance(level, dict) and level["name"] is not None:
            index = pd.RangeIndex(level["start"], level["stop"], level["step"], name=level["name"])
            return index if len(index) == rows else None
    return None


@dataclass(frozen=True)
class _RowGroups:
    path: Path
    place: str
    groups: range
    first_row: int
    fields: dict[str, str]  # a column's name: its name in the file
    index: list[str]
    counter: pd.RangeIndex | None
    constants: dict[str, str]

    def tables(self, wanted: Collection[str] | None) -> Iterator[RawTable]:
        import pyarrow as pa

        asked = [*self.fields, *self.constants] if wanted is None else wanted
        names = [name for name in asked if name not in self.constants]
        constants = {name: value for name, value in self.constants.items() if name in asked}
        stored = {self.fields[name]: pa.float64() for name in names}
        floats = pa.schema(stored)

        def numeric_table(batch: Any) -> RawTable:
            # Column by column, as Arrow holds them: one plain copy, with no transposition.
            cast = batch if batch.schema == floats else batch.cast(floats, safe=False)
            numbers = cast.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            return RawTable(
                names=names, numbers=numbers, index=pd.RangeIndex(len(batch)), batch=batch
            )

        with opening(self.path):
            file = _parquet_file(self.path)
            kinds = [field.type for field in file.schema_arrow if field.name in stored]
            batches = file.iter_batches(
                chunk_rows(len(names)), self.groups, [*stored, *self.index], use_threads=False
            )
            is_numeric = all(pa.types.is_floating(k) or pa.types.is_integer(k) for k in kinds)
            is_bare = not (self.index or constants) and self.counter is None
            if wanted is not None and is_numeric and is_bare:
                yield from map(numeric_table, batches)
                return
            row = self.first_row
            for batch in batches:
                frame = indexed(batch.to_pandas())
                if self.counter is not None:
                    frame.index = self.counter[row : row + len(frame)]
                row += len(frame)
                yield from_frame(with_constants(frame, constants))

    def rows_before(self) -> int:
        return self.first_row


def _parquet_file(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    # Page by page: by default a whole row group is read ahead, and one may be gigabytes.
    return ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
