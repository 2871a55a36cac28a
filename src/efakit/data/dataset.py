"""Rows of answers, ready to analyse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from efakit.core.arrays import Floats, Ints
from efakit.core.notes import Note
from efakit.data.options import ReadOptions
from efakit.data.table import RawTable

WITHHELD = True
_WITHHELD_OPTIONS = [("weights", WITHHELD), ("frequencies", WITHHELD)]


@dataclass(frozen=True)
class Whole:
    """The rows of a sample that was split, and how many different answers each item had."""

    rows: int
    sizes: Mapping[str, int]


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
    whole: "Whole | None" = None  # and what it is half of

    @property
    def reversed(self) -> dict[str, list[float]]:
        return dict(self.options.get("reverse", {}))

    @property
    def shareable_options(self) -> dict[str, Any]:
        """The options, with WITHHELD for weights that were given as a number for each row."""
        return {
            name: WITHHELD if name in ("weights", "frequencies") and not isinstance(v, str) else v
            for name, v in self.options.items()
        }

    def repeated(self, items: Sequence[str]) -> ReadOptions:
        """The request that reads these items of new data as they were read here."""
        kept = {
            name: value
            for name, value in self.shareable_options.items()
            if name not in ("sheet", "exclude") and (name, value) not in _WITHHELD_OPTIONS
        }
        kept["reverse"] = {i: ends for i, ends in self.reversed.items() if i in items} or None
        return replace(ReadOptions(**kept), items=list(items), repeated=True)


@dataclass(frozen=True)
class ItemBlock:
    """Columns that belong in one analysis.

    Attributes
    ----------
    items : tuple of str
    scale : str
        Their answers in a few words, such as "1 to 5".
    families : tuple of tuple of str
        The sets of numbered names among them, such as A1 to A5.
    """

    items: tuple[str, ...]
    scale: str
    families: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class Selection:
    """How the items were found, when they were not named.

    Attributes
    ----------
    blocks : tuple of ItemBlock
        One for each questionnaire in the table.
    left_out : mapping of str to str
        Every other column, with the reason.
    doubtful : tuple of str
        Items that were kept although the evidence for them is weak.
    """

    blocks: tuple[ItemBlock, ...]
    left_out: Mapping[str, str]
    doubtful: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dataset:
    """Rows of answers, as `read` gives them. Any analysis takes this in place of a file.

    Attributes
    ----------
    values : ndarray of shape (rows, items)
        The coded answers, with NaN for a missing one.
    items : tuple of str
    index : Index
        The rows' labels in the table, or their numbers in the file from 0.
    source : Source
        What was read and what was left out.
    selection : Selection or None
        How the items were found, unless they were named.
    """

    values: Floats
    items: tuple[str, ...]
    index: pd.Index
    source: Source
    weights: Floats | None = None  # case weights
    are_frequencies: bool = False  # whether a weight counts people, or is a sampling weight
    covariates: Floats | None = None  # other columns, which may explain the gaps
    smallest_share: float = 1.0  # of the rows, among groups that will be analysed apart
    ordered: frozenset[str] = frozenset()  # items given as words or as ordered categories
    ordinal: tuple[str, ...] | None = None  # exactly these are ordinal, if the caller says so
    identifiers: pd.DataFrame | None = None  # the columns that name a respondent, as given
    selection: Selection | None = None
    table: RawTable | None = None  # every column, if some are not items

    @classmethod
    def bare(
        cls,
        values: Floats,
        items: Sequence[str],
        weights: Floats | None = None,
        are_frequencies: bool = False,
    ) -> "Dataset":
        """Rows that are coded already, and come from no file."""
        return cls(
            values=values,
            items=tuple(items),
            index=pd.RangeIndex(len(values)),
            source=Source(rows_read=len(values)),
            weights=weights,
            are_frequencies=are_frequencies,
        )

    def rows(self, chosen: Ints, half: Sequence[int] | None = None) -> "Dataset":
        source = replace(self.source, rows_read=len(chosen), half=half)
        return replace(
            self,
            values=self.values[chosen],
            index=self.index[chosen],
            source=source,
            weights=None if self.weights is None else self.weights[chosen],
            covariates=None if self.covariates is None else self.covariates[chosen],
            identifiers=None if self.identifiers is None else self.identifiers.iloc[chosen],
            table=None if self.table is None else self.table.rows(chosen),
        )
