"""The one way in: a path, a table or an array becomes a Dataset, a Stream or a Correlation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from os.path import isdir
from pathlib import Path
from typing import Any

from efakit.data.cleaning.items import dataset_from, revised
from efakit.data.dataset import Dataset
from efakit.data.formats.files import load
from efakit.data.formats.folders import files_in, files_note, joined
from efakit.data.matrices.matrix import Correlation
from efakit.data.matrices.typed import matrix_from_table
from efakit.data.request import Request, option, select
from efakit.data.streaming.stream import (
    Stream,
    is_dask_frame,
    is_tall,
    stream_files,
    stream_partitions,
)
from efakit.data.table import Table, from_object
from efakit.errors import OptionError
from efakit.notes import Note


def read(
    data: Any,
    *,
    items: Iterable[str] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing_codes: Iterable[float | str] | float | None = None,
    real_values: Iterable[float | str] | float | None = None,
    answer_order: Sequence[Any] | Mapping[str, Any] | None = None,
    reverse: Iterable[str] | Mapping[str, Sequence[float]] | None = None,
    weights: str | Iterable[float] | None = None,
) -> Dataset | Correlation | Stream:
    """Read rows of answers, or a correlation or covariance matrix.

    Parameters
    ----------
    data : path, table, array, Dataset or Correlation
        Text, a workbook, or a Parquet, SPSS, Stata or SAS file; a folder of CSV or Parquet
        files; a pandas, polars, Arrow or Dask table.
    items : str or sequence of str, optional
        Names, ranges (``"A1:O5"``) and patterns (``"Q1_*"``), in the order wanted. By default,
        every column that holds answers.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1. By default, the fullest.
    missing_codes : sequence of float or str, optional
        Numbers and words that mark a missing answer.
    real_values : sequence of float, optional
        Values that look like missing codes and are not.
    answer_order : sequence or mapping, optional
        Answers in words, lowest first; several such lists; or a mapping from each item to its
        list, or to the code of each answer.
    reverse : str, sequence of str or mapping, optional
        Items to reverse, or a mapping from each to the two ends of its scale.
    weights : str or sequence of float, optional
        The column of case weights, or the weights themselves.

    Returns
    -------
    Dataset, Correlation or Stream
        Its ``source`` records what was read, what was left out and why. A Stream stands for a
        large file or a Dask table, whose rows are read in chunks when they are analysed.
    """
    request = Request.of(
        items=items,
        sheet=sheet,
        encoding=encoding,
        decimal=decimal,
        missing_codes=missing_codes,
        real_values=real_values,
        answer_order=answer_order,
        reverse=reverse,
        weights=weights,
    )
    is_path = isinstance(data, str | PathLike)
    if sheet is not None and not is_path:
        raise OptionError(
            f"{option('sheet')} is for workbooks, and these data are not one. Omit it."
        )
    if isinstance(data, Dataset | Correlation | Stream):
        if request.record() in ({}, {"items": list(data.items)}):
            return data
        if isinstance(data, Stream):
            return data.revised(request)
        return revised(data, request) if isinstance(data, Dataset) else _revised(data, request)
    if is_dask_frame(data):
        return stream_partitions(data, request)
    if not is_path:
        return _in_memory(from_object(data), [], request, None)
    name = fspath(data)
    path = Path(name).expanduser()
    # An empty name is a slip, not the working folder.
    is_folder = bool(name) and isdir(path) and sheet is None
    files = files_in(path) if is_folder else [path]
    if sheet is None and is_tall(files):
        return stream_files(files, request, name, (files_note(files),) if is_folder else ())
    if is_folder:
        return _in_memory(joined(files, request, path)[0], [], request, name)
    return _in_memory(load(path, request), [], request, name)


def _in_memory(
    content: Table | Correlation, notes: list[Note], request: Request, name: str | None
) -> Dataset | Correlation:
    if isinstance(content, Table):
        content = matrix_from_table(content) or content
    if isinstance(content, Correlation):
        content.source = replace(content.source, name=name, notes=(*notes, *content.source.notes))
        return _revised(content, request)
    content.notes[:0] = notes
    dataset = dataset_from(content, request)
    return replace(dataset, source=replace(dataset.source, name=name))


def _revised(matrix: Correlation, request: Request) -> Correlation:
    """Apply the options that a matrix can take."""
    for name in ("weights", "reverse", "missing_codes", "answer_order"):
        if getattr(request, name):
            raise OptionError(
                f"{option(name)} is for rows of answers, but these data are a matrix. Omit it."
            )
    if request.items is None:
        return matrix
    subset = matrix.subset(select(request.items, matrix.items))
    chosen = set(subset.items)
    others = {item: "not chosen" for item in matrix.items if item not in chosen}
    subset.source = replace(
        matrix.source,
        left_out={**matrix.source.left_out, **others},
        options={**matrix.source.options, **request.record()},
    )
    return subset
