"""The one way in: a path, a table or an array becomes a Dataset, a Stream or a Correlation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from os.path import isdir
from pathlib import Path
from typing import Any

from efakit.data.cleaning.in_memory import dataset_from, revised
from efakit.data.dataset import Dataset
from efakit.data.formats.files import load, load_labels
from efakit.data.formats.folders import files_in, joined
from efakit.data.matrices.matrix import Correlation
from efakit.data.matrices.options import with_options
from efakit.data.matrices.typed import matrix_from_table
from efakit.data.request import Request
from efakit.data.streaming.sources import is_dask_frame, is_tall, of_files, of_partitions
from efakit.data.streaming.stream import Stream
from efakit.data.streaming.summarising import DEFAULT_SUMMARY
from efakit.data.table import Table, from_object
from efakit.errors import OptionError


def read(
    data: Any,
    *,
    items: Iterable[str | int] | None = None,
    exclude: Iterable[str | int] | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    labels: Mapping[str, str] | str | PathLike[str] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing_codes: Iterable[float | str] | float | None = None,
    real_values: Iterable[float | str] | float | None = None,
    answer_order: Sequence[Any] | Mapping[str, Any] | None = None,
    reverse: Iterable[str] | Mapping[str, Sequence[float]] | None = None,
    weights: str | Iterable[float] | None = None,
    frequencies: str | Iterable[float] | None = None,
) -> Dataset | Correlation | Stream:
    """Read rows of answers, or a correlation or covariance matrix.

    The items are found among the other columns, and checked. Whatever is unclear comes in one
    error, with the options that settle it.

    Parameters
    ----------
    data : path, table, array, Dataset or Correlation
        Text, a workbook, or a Parquet, SPSS, Stata or SAS file, which may be compressed; a folder
        of CSV or Parquet files; a pandas, polars, Arrow or Dask table.
    items : str or sequence, optional
        Names, column numbers from 1, ranges (``"A1:O5"``) and patterns (``"Q1_*"``), in the order
        wanted. ``"all"`` takes every column that holds numbers or ordered answers.
    exclude : str or sequence, optional
        Columns to leave out, given in the same ways.
    where : str, sequence of str or mapping, optional
        Keep only the rows that meet each condition, such as ``"wave=2"`` or ``"age>=18"``.
    labels : mapping or path, optional
        The items' wording: a mapping from names, or a file with a name and a wording in each row.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1. By default, the fullest visible one.
    encoding : str, optional
        The code page of a file that is not Unicode, such as ``"cp1251"``.
    decimal : {".", ","}, optional
        The decimal mark, if the file leaves it open. The other mark then groups thousands.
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
        The column of case weights, or the weights themselves. ``"none"`` ignores the weights
        that an SPSS file declares.
    frequencies : str or sequence of int, optional
        The same for the number of people that each row stands for.

    Returns
    -------
    Dataset, Correlation or Stream
        Its ``source`` records what was read, what was left out and why. A Stream stands for a
        large file or a Dask table, whose rows are read in chunks and not kept.

    Examples
    --------
    >>> import efakit as ek
    >>> pupils = ek.example("holzinger").assign(sex=[1, 2] * 150 + [1])
    >>> ek.read(pupils, exclude="x9").source.left_out
    {'x9': 'excluded on request', 'sex': 'background, by its name'}
    """
    request = Request.of(
        items=items,
        exclude=exclude,
        where=where,
        labels=labels,
        sheet=sheet,
        encoding=encoding,
        decimal=decimal,
        missing_codes=missing_codes,
        real_values=real_values,
        answer_order=answer_order,
        reverse=reverse,
        weights=weights,
        frequencies=frequencies,
    )
    return read_as(data, request)


def read_as(data: Any, request: Request) -> Dataset | Correlation | Stream:
    is_path = isinstance(data, str | PathLike)
    if request.sheet is not None and not is_path:
        raise OptionError(
            "A sheet was chosen, but these data are not a workbook. Omit that option."
        )
    if isinstance(request.labels, str):
        request = replace(request, labels=load_labels(request.labels, request.encoding))
    if isinstance(data, Dataset | Correlation | Stream):
        if request.record() in ({}, {"items": list(data.items)}):
            return data
        if isinstance(data, Stream):
            return data.revised(request)
        return revised(data, request) if isinstance(data, Dataset) else with_options(data, request)
    ahead = None if request.repeated else DEFAULT_SUMMARY
    if is_dask_frame(data):
        return Stream.of(of_partitions(data), request, ahead)
    if not is_path:
        return _in_memory(from_object(data), request, None)
    name = fspath(data)
    path = Path(name).expanduser()
    # An empty name is a slip, not the working folder.
    folder = path if name and isdir(path) and request.sheet is None else None
    files = files_in(path) if folder else [path]
    if request.sheet is None and is_tall(files):
        return Stream.of(of_files(files, request, name, folder), request, ahead)
    if folder:
        table, parts = joined(files, request, folder)
        return _in_memory(table, request, name, parts)
    return _in_memory(load(path, request), request, name)


def _in_memory(
    content: Table | Correlation,
    request: Request,
    name: str | None,
    parts: Sequence[tuple[str, int]] = (),
) -> Dataset | Correlation:
    notes = content.notes if isinstance(content, Table) else ()
    if isinstance(content, Table):
        content = matrix_from_table(content) or content
    if isinstance(content, Correlation):
        content.source = replace(content.source, name=name, notes=(*notes, *content.source.notes))
        return with_options(content, request)
    dataset = dataset_from(content, request, parts)
    return replace(dataset, source=replace(dataset.source, name=name)) if name else dataset
