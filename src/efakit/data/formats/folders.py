"""Folders of CSV and Parquet files, which hold one table between them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from efakit.data.faults import RowError
from efakit.data.formats.files import PARQUET, load
from efakit.data.request import Request
from efakit.data.table import Table, from_frame, headed
from efakit.errors import DataError
from efakit.notes import Note, counted, listing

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
    if faults or len(set(names)) < len(names):
        raise DataError(
            f"The columns of {path} differ from those of {first}: it "
            f"{' and '.join(faults) or 'has repeated names in another order'}. Give every file the "
            "same columns, or move this one out of the folder."
        )


def joined(
    files: list[Path], request: Request, folder: Path
) -> tuple[Table, list[tuple[str, int]]]:
    """The files as one table, and the name and number of rows of each."""
    tables: list[Table] = []
    frames: list[pd.DataFrame] = []
    for path in files:
        try:
            table = load(path, request)
        except RowError as error:
            raise error.within(str(path), 0) from None
        if not isinstance(table, Table):
            raise DataError(f"{path} holds a matrix, not rows. Give that file by itself.")
        table.names = headed(table.names)
        tables.append(table)
        frame = table.as_given(list(range(len(table.names))))
        frame = with_constants(frame, partition_values(folder, path))
        names, expected = list(frame.columns), list((frames[0] if frames else frame).columns)
        check_same_columns(files[0], expected, path, names)
        frames.append(frame if names == expected else frame[expected])
    is_numbered = all(isinstance(f.index, pd.RangeIndex) and f.index.name is None for f in frames)
    whole = from_frame(pd.concat([f for f in frames if len(f)] or frames, ignore_index=is_numbered))
    whole.labels, whole.is_headed = tables[0].labels, tables[0].is_headed
    whole.notes = [files_note(files), *dict.fromkeys(n for table in tables for n in table.notes)]
    return whole, [(str(path), len(frame)) for path, frame in zip(files, frames, strict=True)]
