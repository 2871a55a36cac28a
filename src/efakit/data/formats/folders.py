"""Folders of CSV and Parquet files, which hold one table between them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from efakit.data.faults import RowError
from efakit.data.formats.files import PARQUET, load
from efakit.data.request import Request
from efakit.data.table import Table, from_frame, headed
from efakit.errors import DataError
from efakit.notes import Note, counted, listing

_SUFFIXES = {".csv", ".tsv", *PARQUET}


def files_in(folder: Path) -> list[Path]:
    """Its data files at any depth, with part-2 before part-10. Spark's _markers are not data."""
    files = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise DataError(
            f"Cannot read {folder}: it is a folder with no CSV or Parquet file. Give a file's name."
        )
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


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


@contextmanager
def joined(files: list[Path], request: Request) -> Iterator[Table]:
    """The files as one table. While it is in use, an error in a row is traced to its file."""
    tables: list[Table] = []
    frames = []
    for path in files:
        try:
            table = load(path, request)[0]
        except RowError as error:
            raise error.within(str(path), 0) from None
        if not isinstance(table, Table):
            raise DataError(f"{path} holds a matrix, not rows. Give that file by itself.")
        table.names = headed(table.names)
        tables.append(table)
        names = tables[0].names
        check_same_columns(files[0], names, path, table.names)
        frame = table.as_given(list(range(len(names))))
        frames.append(frame if table.names == names else frame[names])
    is_numbered = all(isinstance(frame.index, pd.RangeIndex) for frame in frames)
    whole = from_frame(pd.concat([f for f in frames if len(f)] or frames, ignore_index=is_numbered))
    whole.labels = tables[0].labels
    whole.notes = [files_note(files), *dict.fromkeys(n for table in tables for n in table.notes)]
    try:
        yield whole
    except RowError as error:
        start = 0
        for path, frame in zip(files, frames, strict=True):
            if error.position < start + len(frame):
                raise error.within(str(path), -start) from None
            start += len(frame)
        raise
