"""What screening found in the items and the respondents."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from efakit.correlation.diagnostics import Mardia
from efakit.data.matrices.matrix import Correlation
from efakit.notes import Note
from efakit.results.plain import records
from efakit.results.printable import Printable

OUTLIER_LEVEL = 0.001


@dataclass(frozen=True)
class Dependency:
    """Items of which a weighted sum hardly varies. An `eigenvalue` of 0 marks an exact one."""

    items: tuple[str, ...]
    eigenvalue: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Screening(Printable):
    """What `screen` returns. What cannot be computed is None, and `notes` says why.

    Attributes
    ----------
    items : DataFrame
        One row an item: `missing`, `mean`, `sd`, `skew`, `floor`, `ceiling`, `categories`,
        `smallest_category`, `kmo` and `smc`. A matrix has the last two only.
    kmo : float
        The Kaiser–Meyer–Olkin measure of sampling adequacy.
    bartlett_chi_square, bartlett_df, bartlett_p_value
        Bartlett's test of sphericity, on Pearson correlations.
    close_pairs : DataFrame
        `item_1`, `item_2` and `correlation`, where that is .9 or more in size.
    dependencies : tuple of Dependency
        One for each eigenvalue within .02 of zero.
    complete_rows : int
        The number of rows behind `mardia` and `outliers`.
    mardia : Mardia
    outliers : DataFrame
        The squared Mahalanobis `distance` and `p_value` where p < .001, by row index.
    straight_liners : Index
        The rows with the same answer to every item answered.
    """

    correlation: Correlation
    items: pd.DataFrame
    kmo: float | None
    bartlett_chi_square: float | None
    bartlett_df: int | None
    bartlett_p_value: float | None
    close_pairs: pd.DataFrame
    dependencies: tuple[Dependency, ...] | None
    complete_rows: int | None
    mardia: Mardia | None
    outliers: pd.DataFrame | None
    straight_liners: pd.Index | None
    notes: tuple[Note, ...]

    @property
    def kmo_items(self) -> pd.Series | None:
        """Each item's KMO."""
        return None if self.kmo is None else self.items["kmo"]

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain lists and numbers."""
        outliers, liners, sets = self.outliers, self.straight_liners, self.dependencies
        return {
            "data": self.correlation.record(),
            "items": list(self.items.index),
            "item_statistics": records(self.items.reset_index(names="item")),
            "kmo": self.kmo,
            "bartlett_chi_square": self.bartlett_chi_square,
            "bartlett_df": self.bartlett_df,
            "bartlett_p_value": self.bartlett_p_value,
            "close_pairs": records(self.close_pairs),
            "dependencies": None if sets is None else [asdict(each) for each in sets],
            "complete_rows": self.complete_rows,
            "mardia": None if self.mardia is None else asdict(self.mardia),
            "outliers": None
            if outliers is None
            else records(outliers.assign(row=_labels(outliers.index))),
            "straight_liners": None if liners is None else _labels(liners),
            "notes": [asdict(note) for note in self.notes],
        }


def _labels(index: pd.Index) -> list[int | str]:
    return [label if isinstance(label, int) else str(label) for label in index.tolist()]
