"""The one way in: a path, a table or an array becomes a Dataset or a Correlation."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd

from efakit.data.dataset import Dataset, Source
from efakit.data.matrix import Correlation, as_numbers, item_names, looks_like_matrix
from efakit.errors import DataError, check_choice


def read(data: Any, *, items: Sequence[str] | None = None) -> Dataset | Correlation:
    """Read rows of answers or a matrix."""
    if isinstance(data, Dataset | Correlation):
        if items is None or tuple(items) == data.items:
            return data
        columns = [data.items.index(check_choice("item", item, data.items)) for item in items]
        if isinstance(data, Correlation):
            return data.subset(columns)
        return replace(data, values=data.values[:, columns], items=tuple(items))
    name = None
    if isinstance(data, str | PathLike):
        name = fspath(data)
        try:
            data = pd.read_csv(name)
        except (OSError, ValueError) as error:
            raise DataError(f"Cannot read {name}: {error}") from None
        if list(data.iloc[:, 0]) == list(data.columns[1:]):
            data = data.iloc[:, 1:]
    values = as_numbers(data, "The data")
    names = item_names(getattr(data, "columns", None), values.shape[1])
    chosen = tuple(check_choice("item", item, names) for item in items or names)
    columns = [names.index(item) for item in chosen]
    if looks_like_matrix(values):
        matrix = Correlation(values[np.ix_(columns, columns)], items=chosen)
        matrix.source = replace(matrix.source, name=name)
        return matrix
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise DataError(
            f"{names[column]} is infinite in row {row + 1}. Correct it or leave it empty."
        )
    index = getattr(data, "index", pd.RangeIndex(len(values)))
    source = Source(name=name, rows_read=len(values))
    return Dataset(values=values[:, columns], items=chosen, index=index, source=source)
