"""Reading, correlating and splitting data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from efakit.analyses.confirming import halves
from efakit.analyses.correlating import correlations
from efakit.data.dataset import Dataset
from efakit.data.options import ReadOptions
from efakit.data.streaming.stream import Stream
from efakit.moments.correlation import Correlation
from efakit.moments.reading import read_as
from efakit.options import Options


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
        The column of sampling weights, or the weights themselves. ``"none"`` ignores the weights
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
    options = dict(locals())
    return read_as(options.pop("data"), ReadOptions.of(**options))


def correlate(
    data: Any,
    method: str = "auto",
    missing: str = "auto",
    *,
    items: Sequence[str] | None = None,
) -> Correlation:
    """Correlate the items.

    Parameters
    ----------
    data : path, table or array
        Rows of answers, as `read` takes them.
    method : {"auto", "pearson", "spearman", "kendall", "polychoric", "tetrachoric", "mixed"}
        "auto" is polychoric if every item has at most seven values, "mixed" if measurements stand
        beside items with up to four, and otherwise Pearson. With under 100 rows or over 500 items
        it is Pearson from five values up.
        "mixed" takes items with at most 11 values, and ordered categories, as ordinal.
    missing : {"auto", "pairwise", "listwise", "fiml", "impute"}
        "fiml" is the EM estimate of the normal covariance matrix, and "impute" is multiple
        imputation. "auto" is pairwise while no item lacks over 5% of its answers. Beyond that it
        is FIML for Pearson correlations and, if the gaps are related to other answers, imputation
        for ordinal items.
    items : sequence of str, optional
        The columns to analyse, as in `read`. By default they are found.

    Returns
    -------
    Correlation
        The matrix with its sample size. Any analysis takes it in place of the data.

    Examples
    --------
    >>> import efakit as ek
    >>> print(ek.correlate(ek.example("holzinger")).matrix.loc["x1", "x2"].round(3))
    0.297
    """
    options = Options.of(correlation=method, missing=missing)
    return correlations(data, items, replace(options.rules, steadied=False))


def split(data: Any, seed: int = 0) -> tuple[Dataset, Dataset]:
    """Split rows at random into two halves: one to explore, and one to confirm.

    Parameters
    ----------
    data : path, table, array or Dataset
        Rows of answers, as `read` takes them.
    seed : int
        The same seed gives the same halves.

    Returns
    -------
    tuple of Dataset
        The two halves, each ready for an analysis.

    Examples
    --------
    >>> import efakit as ek
    >>> [len(half.values) for half in ek.split(ek.example("holzinger"))]
    [151, 150]
    """
    return halves(data, seed)
