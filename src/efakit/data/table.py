"""Named columns as they came, before any is judged to be an item."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from efakit.core.arrays import Floats, Ints, numbered
from efakit.core.errors import DataError
from efakit.core.notes import Note

Grid = list[list[str]]


@dataclass(kw_only=True, eq=False)
class RawTable:
    names: list[str]
    numbers: Floats  # a private copy; NaN in the columns that are still `texts`
    index: pd.Index
    texts: dict[int, pd.Series] = field(default_factory=dict)
    frame: pd.DataFrame | None = None
    batch: Any = None  # Arrow's, in place of a frame
    labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[Any, str]] = field(default_factory=dict)
    nominal: frozenset[str] = frozenset()  # the columns that an SPSS file calls so
    weighted_by: str | None = None  # the column of an SPSS file's WEIGHT BY
    is_headed: bool = True  # or else the names are ours: x1, x2, …
    is_array: bool = False
    is_counted: bool = False  # whether its index merely counts the rows
    notes: list[Note] = field(default_factory=list)
    kept: Ints | None = None  # where its rows stood, if some were left out

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def row_numbers(self) -> Ints:
        return np.arange(len(self)) if self.kept is None else self.kept

    def rows(self, chosen: Ints | slice) -> "RawTable":
        batch = self.batch
        if batch is not None:
            batch = batch[chosen] if isinstance(chosen, slice) else batch.take(chosen)
        return replace(
            self,
            numbers=np.array(self.numbers[chosen], order="C"),
            index=self.index[chosen],
            texts={j: column.iloc[chosen] for j, column in self.texts.items()},
            frame=None if self.frame is None else self.frame.iloc[chosen],
            batch=batch,
            kept=self.row_numbers[chosen],
        )

    def first(self, count: int) -> "RawTable":
        return self if count >= len(self) else self.rows(slice(count))

    def last(self, count: int) -> "RawTable":
        return self.rows(slice(max(0, len(self) - count), None))

    def as_given(self, columns: Iterable[int]) -> pd.DataFrame:
        columns = list(columns)
        if self.batch is not None:
            given: pd.DataFrame = self.batch.select(columns).to_pandas(ignore_metadata=True)
            return given.set_axis([self.names[j] for j in columns], axis=1)
        frame = pd.DataFrame(self.numbers) if self.frame is None else self.frame
        return frame.iloc[:, columns].set_axis([self.names[j] for j in columns], axis=1).copy()


def stacked(tables: Sequence[RawTable]) -> RawTable:
    """The rows of tables with the same distinct columns, in any order, as one."""
    first = tables[0]
    if len(tables) == 1:
        return first
    frames = [table.as_given(range(len(table.names)))[first.names] for table in tables]
    is_numbered = all(isinstance(f.index, pd.RangeIndex) and f.index.name is None for f in frames)
    whole = from_frame(pd.concat([f for f in frames if len(f)] or frames, ignore_index=is_numbered))
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    return replace(whole, labels=first.labels, is_headed=first.is_headed, notes=notes)


def from_frame(frame: pd.DataFrame) -> RawTable:
    headings = frame.columns.tolist()
    names = [str(heading).strip() for heading in headings]
    dtypes = frame.dtypes.tolist()
    kinds = set(dtypes)
    other = {dtype for dtype in kinds if dtype.kind not in "biuf"}
    texts = {j: frame.iloc[:, j] for j, dtype in enumerate(dtypes) if other and dtype in other}
    is_nullable = not all(isinstance(dtype, np.dtype) for dtype in kinds - other)
    if texts:
        numeric = [j for j in range(len(names)) if j not in texts]
        numbers = np.full(frame.shape, np.nan)
        numbers[:, numeric] = _floats(frame.iloc[:, numeric], is_nullable)
    else:
        numbers = _floats(frame, is_nullable)
    return RawTable(names=names, numbers=numbers, index=frame.index, texts=texts, frame=frame)


def _floats(frame: pd.DataFrame, is_nullable: bool) -> Floats:
    values = frame.to_numpy(np.float64, na_value=np.nan) if is_nullable else frame.to_numpy()
    return np.array(values, dtype=np.float64, order="C")


def from_object(data: Any) -> RawTable:
    """Take in any table, array or list of rows."""
    if not isinstance(data, pd.DataFrame | np.ndarray | list | tuple):
        data = _in_pandas(data)
    if isinstance(data, pd.DataFrame):
        return from_frame(data)
    try:
        array = np.asarray(data)
    except ValueError:
        raise DataError("The rows differ in length. Give None for a missing answer.") from None
    if array.ndim == 1 and array.size and (array.dtype.names or isinstance(array[0], dict)):
        return from_frame(pd.DataFrame(data))
    if array.ndim != 2:
        raise DataError(
            f"The data must have rows and columns; this {type(data).__name__} has shape "
            f"{array.shape}. Give a path, a table or a two-dimensional array."
        )
    names = list(numbered("x", array.shape[1]))
    if array.dtype.kind not in "biuf":
        return replace(from_frame(pd.DataFrame(array, columns=names)), is_array=True)
    numbers = np.array(array, dtype=np.float64, order="C")
    if isinstance(data, np.ma.MaskedArray):
        numbers[np.ma.getmaskarray(data)] = np.nan
    return RawTable(names=names, numbers=numbers, index=pd.RangeIndex(len(numbers)), is_array=True)


def _in_pandas(data: Any) -> Any:
    if isinstance(data, dict):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise DataError(f"The columns do not form a table: {error}.") from None
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return frame.to_pandas() if isinstance(frame, nw.DataFrame) else data
