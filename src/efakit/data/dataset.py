"""Rows of answers, ready to analyse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from efakit.arrays import Floats, Ints
from efakit.notes import Note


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
    labels : mapping of str to str
        The wording of those items that have one.
    options : mapping
        The options that were given to `read`, as plain JSON values.
    notes : tuple of Note
        What the reader must know about the reading.
    """

    name: str | None = None
    rows_read: int | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    half: Sequence[int] | None = None  # after `split`: its seed, and which half this is


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dataset:
    """Numeric answers, with NaN for a missing one."""

    values: Floats
    items: tuple[str, ...]
    index: pd.Index
    source: Source
    weights: Floats | None = None  # case weights
    ordered: frozenset[str] = frozenset()  # items given as words or as ordered categories
    identifiers: pd.DataFrame | None = None  # the columns that name a respondent, as given

    def rows(self, chosen: Ints, half: Sequence[int] | None = None) -> "Dataset":
        source = replace(self.source, rows_read=len(chosen), half=half)
        return replace(
            self,
            values=self.values[chosen],
            index=self.index[chosen],
            source=source,
            weights=None if self.weights is None else self.weights[chosen],
            identifiers=None if self.identifiers is None else self.identifiers.iloc[chosen],
        )
