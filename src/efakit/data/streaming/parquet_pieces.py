"""A Parquet file as runs of row groups."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from efakit.data.formats.files import opening
from efakit.data.streaming.pieces import Piece, chunk_rows
from efakit.data.table import Table, from_frame, headed

_CHUNKS_PER_PIECE = 8


def parquet_shape(path: Path) -> tuple[float, float]:
    metadata = _parquet_file(path).metadata
    return metadata.num_rows, metadata.num_columns


def parquet_pieces(path: Path) -> tuple[list[str], list[Piece]]:
    """The column names and the pieces."""
    file = _parquet_file(path)
    schema, metadata = file.schema_arrow, file.metadata
    index = [
        c for c in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(c, str)
    ]
    stored = [name for name in schema.names if name not in index]
    names = headed([name.strip() for name in stored])
    fields = dict(zip(names, stored, strict=True))
    enough = _CHUNKS_PER_PIECE * chunk_rows(len(names))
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
        stored = {self.fields[name]: pa.float64() for name in names}
        floats = pa.schema(stored)

        def numeric_table(batch: Any) -> Table:
            # Column by column, as Arrow holds them: one plain copy, with no transposition.
            cast = batch if batch.schema == floats else batch.cast(floats, safe=False)
            numbers = cast.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            return Table(names=names, numbers=numbers, index=pd.RangeIndex(len(batch)), batch=batch)

        with opening(self.path):
            file = _parquet_file(self.path)
            kinds = [field.type for field in file.schema_arrow if field.name in stored]
            batches = file.iter_batches(
                chunk_rows(len(names)),
                self.groups,
                list(stored),
                use_threads=False,
                use_pandas_metadata=self.has_index,
            )
            is_numeric = all(pa.types.is_floating(k) or pa.types.is_integer(k) for k in kinds)
            if wanted is not None and is_numeric and not self.has_index:
                yield from map(numeric_table, batches)
            else:
                yield from (from_frame(batch.to_pandas()) for batch in batches)

    def rows_before(self) -> int:
        return self.first_row


def _parquet_file(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    # Page by page: by default a whole row group is read ahead, and one may be gigabytes.
    return ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
