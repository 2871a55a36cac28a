"""Writing a table that arrives in chunks. A user's text never becomes a spreadsheet formula."""

import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import pandas as pd

from efakit.core.errors import OptionError, check_choice
from efakit.core.output import check_destination, replacing

Chunks: TypeAlias = Iterable[pd.DataFrame]

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384


def check_output(path: str, inputs: Iterable[str | None]) -> Callable[[Chunks, Path], None]:
    """The writer for `path`, unless it is an input or of an unknown kind."""
    check_destination(path, inputs)
    return _WRITERS[check_choice("output format", Path(path).suffix.lower(), _WRITERS)]


def write_table(chunks: Chunks, path: str | None, inputs: list[str | None]) -> None:
    """Write to `path`, in the format of its suffix, or as CSV to standard output."""
    if path is None:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # a legacy code page would mangle IDs
        _delimited(chunks, sys.stdout, ",")
        return
    writer = check_output(path, inputs)
    with replacing(path, inputs) as draft:
        writer(chunks, draft)


def _inert(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value):
        value = f"'{value}"
    # A lone carriage return is not always quoted, and would then start a new row.
    return value.replace("\r\n", "\n").replace("\r", "\n")


def _delimited(chunks: Chunks, stream: TextIO, separator: str) -> None:
    for number, chunk in enumerate(chunks):
        texts = [name for name, dtype in chunk.dtypes.items() if dtype.kind == "O"]
        safe = chunk.assign(**{str(name): chunk[name].map(_inert) for name in texts})
        safe.rename(columns=_inert).to_csv(
            stream, sep=separator, index=False, header=number == 0, lineterminator="\n"
        )


def _text_file(chunks: Chunks, path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        _delimited(chunks, stream, separator)


def _parquet(chunks: Chunks, path: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    def as_arrow(chunk: pd.DataFrame) -> Any:
        # Arrow refuses a column that mixes numbers and words, as IDs can.
        texts = {name: "string" for name, dtype in chunk.dtypes.items() if dtype.kind == "O"}
        return pa.Table.from_pandas(chunk.astype(texts), preserve_index=False)

    tables = map(as_arrow, chunks)
    first = next(tables)
    with ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _workbook(chunks: Chunks, path: Path) -> None:
    from xlsxwriter import Workbook

    with path.open("wb") as stream, Workbook(stream, {"constant_memory": True}) as book:
        sheet, row = book.add_worksheet("Scores"), 0
        for chunk in chunks:
            header = [] if row else [tuple(chunk.columns)]
            for values in (*header, *chunk.itertuples(index=False, name=None)):
                if row >= _SHEET_ROWS or len(values) > _SHEET_COLUMNS:
                    raise OptionError("The table is too large for a sheet. Use .csv or .parquet.")
                for column, value in enumerate(values):
                    if pd.isna(value):
                        continue
                    # Excel keeps 15 digits, so a longer ID must be text.
                    if isinstance(value, int | float) and abs(value) < 1e15:
                        sheet.write_number(row, column, value)
                    else:
                        sheet.write_string(row, column, str(value))
                row += 1


_WRITERS: dict[str, Callable[[Chunks, Path], None]] = {
    ".csv": partial(_text_file, separator=","),
    ".tsv": partial(_text_file, separator="\t"),
    ".parquet": _parquet,
    ".xlsx": _workbook,
}
