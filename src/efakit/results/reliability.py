"""How reliable the sums of the items, and the factor scores, are."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from efakit.notes import Note
from efakit.results.plain import records
from efakit.results.printable import Printable


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Reliability(Printable):
    """What `reliability` returns. What is undefined is None, and `notes` says why.

    Attributes
    ----------
    omega_total, omega_hierarchical, alpha : float or None
        For the sum of all standardised items, with `reversed_items` reversed.
    reversed_items : tuple of str
        Those that load negatively on the general factor or, without one, on their main factor.
    table : DataFrame
        One row a factor: the `items` that load most on it, those `reversed` because they load
        negatively, the `omega` (total) and `alpha` of their sum, and the factor's `determinacy`.
    score_correlations : DataFrame
        The correlations of the regression scores, which differ from those of the factors.
    """

    omega_total: float | None
    omega_hierarchical: float | None
    alpha: float | None
    reversed_items: tuple[str, ...]
    table: pd.DataFrame
    score_correlations: pd.DataFrame
    notes: tuple[Note, ...]

    @property
    def determinacy(self) -> "pd.Series[float]":
        """Each factor's correlation with its regression scores."""
        return self.table["determinacy"].copy()

    def to_dict(self) -> dict[str, Any]:
        """The coefficients as plain lists and numbers."""
        return {
            "omega_total": self.omega_total,
            "omega_hierarchical": self.omega_hierarchical,
            "alpha": self.alpha,
            "reversed_items": list(self.reversed_items),
            "factors": records(self.table.reset_index(names="factor")),
            "score_correlations": [list(row.values()) for row in records(self.score_correlations)],
            "notes": [asdict(note) for note in self.notes],
        }
