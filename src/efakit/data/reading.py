"""From a path, a table or an array to checked rows, or to a matrix."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike, fspath
from os.path import isdir
from pathlib import Path
from typing import Any

from efakit.data.cleaning.in_memory import dataset_from, revised
from efakit.data.dataset import Dataset
from efakit.data.formats.files import load
from efakit.data.formats.folders import files_in, folder_table
from efakit.data.formats.grids import noted
from efakit.data.matrices.given import GivenMatrix
from efakit.data.matrices.typed import matrix_from_table
from efakit.data.options import ReadOptions
from efakit.data.streaming.counting import Reducer
from efakit.data.streaming.sources import is_dask_frame, is_tall, of_files, of_partitions
from efakit.data.streaming.stream import Stream
from efakit.data.table import RawTable, from_object


def read_source(
    data: Any, request: ReadOptions, ahead: Reducer | None
) -> Dataset | GivenMatrix | Stream:
    """The reducer `ahead` shares the first pass over a stream."""
    if isinstance(data, Dataset | Stream):
        return data.revised(request) if isinstance(data, Stream) else revised(data, request)
    if is_dask_frame(data):
        return Stream.of(of_partitions(data), request, ahead)
    if not isinstance(data, str | PathLike):
        return _in_memory(from_object(data), request, None)
    name = fspath(data)
    path = Path(name).expanduser()
    # An empty name is a slip, not the working folder.
    folder = path if name and isdir(path) and request.sheet is None else None
    files = files_in(path) if folder else [path]
    if request.sheet is None and is_tall(files):
        return Stream.of(of_files(files, request, name, folder), request, ahead)
    content, parts = folder_table(files, request, folder) if folder else (load(path, request), [])
    return _in_memory(content, request, name, parts)


def _in_memory(
    content: RawTable | GivenMatrix,
    request: ReadOptions,
    name: str | None,
    parts: Sequence[tuple[str, int]] = (),
) -> Dataset | GivenMatrix:
    if isinstance(content, RawTable) and (matrix := matrix_from_table(content)):
        content = noted(matrix, content.notes)
    found = dataset_from(content, request, parts) if isinstance(content, RawTable) else content
    return replace(found, source=replace(found.source, name=name)) if name else found
