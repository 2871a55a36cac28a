"""Rows of answers, ready to analyse."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from efakit.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Source:
    """A record of what was read.

    Attributes
    ----------
    name : str or None
        The file, if there was one.
    rows_read : int or None
        None for a matrix.
    left_out : mapping of str to str
        Each column that is not an item, with the reason.
    """

    name: str | None = None
    rows_read: int | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dataset:
    """Numeric answers, with NaN for a missing one."""

    values: Floats
    items: tuple[str, ...]
    index: pd.Index
    source: Source

    def rows(self, chosen: Ints) -> "Dataset":
        source = replace(self.source, rows_read=len(chosen))
        return replace(self, values=self.values[chosen], index=self.index[chosen], source=source)
