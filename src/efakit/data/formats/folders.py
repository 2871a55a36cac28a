"""Folders of CSV and Parquet files, which hold one table between them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from efakit.core.errors import DataError
from efakit.core.notes import Note, counted, listing
from efakit.data.faults import RowError
from efakit.data.formats.files import PARQUET, load
from efakit.data.naming import distinct_names
from efakit.data.options import ReadOptions
from efakit.data.table import RawTable, from_frame, stacked

_SUFFIXES = {".csv", ".tsv", *PARQUET}
# Their logs say which files count; the others hold rows that were deleted or replaced.
_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def files_in(folder: Path) -> list[Path]:
    """Its data files at any depth, with part-2 before part-10. Spark's _markers are not data."""
    _check_no_log(folder)
    files = [
        path
        for path in folder.rglob("*")
        if Path(path.name.lower().removesuffix(".gz")).suffix in _SUFFIXES
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise DataError(
            f"Cannot read {folder}: it is a folder with no CSV or Parquet file. Give a file's name."
        )
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def _check_no_log(folder: Path) -> None:
    root = folder.resolve()
    while "=" in root.name:  # one partition of a table
        root = root.parent
    for kind, log in _LOGS.items():
        above = root.parent if kind == "Iceberg" and root.name == "data" else root
        if any(folder.rglob(log)) or any(above.glob(log)):
            raise DataError(
                f"Cannot read {folder}: it holds a table in the {kind} format, whose files may "
                f"include deleted rows. Load it with a {kind} reader and give that table, or "
                "export it to Parquet."
            )


def partition_values(folder: Path, path: Path) -> dict[str, str]:
    """The columns that folders such as site=a/ give to the file's rows. A gap is empty text."""
    pairs = (part.partition("=") for part in path.relative_to(folder).parts[:-1])
    return {
        unquote(name): "" if value == _NO_VALUE else unquote(value)
        for name, mark, value in pairs
        if name and mark
    }


def with_constants(frame: pd.DataFrame, constants: Mapping[str, str]) -> pd.DataFrame:
    """With a last column for each constant that it does not hold already."""
    added = {name: value for name, value in constants.items() if name not in frame.columns}
    return pd.concat([frame, pd.DataFrame(added, index=frame.index)], axis=1) if added else frame


def files_note(files: Sequence[Path]) -> Note:
    names = listing((path.name for path in files), 5)
    return Note("folder", f"Read {counted(len(files), 'file')} as one table: {names}.")


def check_same_columns(first: Path, expected: list[str], path: Path, names: list[str]) -> None:
    if names == expected:
        return
    lacking, extra = Counter(expected) - Counter(names), Counter(names) - Counter(expected)
    faults = [
        f"{verb} {listing(those)}" for verb, those in (("lacks", lacking), ("adds", extra)) if those
    ]
    if faults:
        raise DataError(
            f"The columns of {path} differ from those of {first}: it "
            f"{' and '.join(faults)}. Give every file the "
            "same columns, or move this one out of the folder."
        )


def folder_table(
    files: list[Path], request: ReadOptions, folder: Path
) -> tuple[RawTable, list[tuple[str, int]]]:
    """The files as one table, and the name and number of rows of each."""
    tables: list[RawTable] = []
    for path in files:
        try:
            table = load(path, request)
        except RowError as error:
            raise error.within(str(path), 0) from None
        if not isinstance(table, RawTable):
            raise DataError(f"{path} holds a matrix, not rows. Give that file by itself.")
        table.names = distinct_names(table.names)
        if constants := partition_values(folder, path):
            more = from_frame(with_constants(table.as_given(range(len(table.names))), constants))
            table = replace(more, labels=table.labels, is_headed=table.is_headed, notes=table.notes)
        tables.append(table)
        check_same_columns(files[0], tables[0].names, path, table.names)
    whole = stacked(tables)
    whole.notes.insert(0, files_note(files))
    return whole, [(str(path), len(table)) for path, table in zip(files, tables, strict=True)]
