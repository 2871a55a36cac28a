"""Bootstrap intervals and analytic standard errors."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from efakit.arrays import Floats
from efakit.inference.bootstrap import Replicates, centred_intervals, percentile_intervals
from efakit.notes import Note
from efakit.output import Location
from efakit.results.printable import Printable

if TYPE_CHECKING:
    from efakit.results.base import Result


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Bootstrap(Printable):
    """Intervals, from replicates aligned with the estimate in order and sign.

    `loadings`, `phi` and `communalities` each have a `_lower`, an `_upper` and an `_se` table.

    Attributes
    ----------
    result : Result
        The estimate.
    n, n_failed : int
        The replicates drawn, and those that could not be fitted and were left out.
    level : float
    replicates : Replicates
        The aligned `loadings` and `phi`, as stacks of arrays.
    """

    result: "Result"
    n: int
    seed: int
    level: float
    replicates: Replicates

    @property
    def n_failed(self) -> int:
        return self.n - len(self.replicates.phi)

    @property
    def is_parametric(self) -> bool:
        return self.result.correlation.estimate.rows is None

    @property
    def loadings_lower(self) -> pd.DataFrame:
        return self.result.by_item(self._loadings[0])

    @property
    def loadings_upper(self) -> pd.DataFrame:
        return self.result.by_item(self._loadings[1])

    @property
    def loadings_se(self) -> pd.DataFrame:
        return self.result.by_item(self._loadings[2])

    @property
    def phi_lower(self) -> pd.DataFrame:
        return self.result.by_factor(self._phi[0])

    @property
    def phi_upper(self) -> pd.DataFrame:
        return self.result.by_factor(self._phi[1])

    @property
    def phi_se(self) -> pd.DataFrame:
        return self.result.by_factor(self._phi[2])

    @property
    def communalities_lower(self) -> "pd.Series[float]":
        return self._per_item(self._communalities[0])

    @property
    def communalities_upper(self) -> "pd.Series[float]":
        return self._per_item(self._communalities[1])

    @property
    def communalities_se(self) -> "pd.Series[float]":
        return self._per_item(self._communalities[2])

    @property
    def stability(self) -> "pd.Series[float]":
        """The share of replicates in which each item keeps its main factor."""
        main = np.abs(self.result.model.loadings).argmax(axis=1)
        return self._per_item(
            (np.abs(self.replicates.loadings).argmax(axis=2) == main).mean(axis=0)
        )

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = []
        if self.is_parametric:
            notes.append(
                Note(
                    "parametric_bootstrap",
                    "Without the rows, replicates were drawn from a normal population with this "
                    "matrix. The intervals assume normal data.",
                )
            )
        if self.n_failed:
            notes.append(
                Note(
                    "failed_replicates",
                    f"{self.n_failed:,} of {self.n:,} bootstrap replicates could not be fitted, "
                    "and were left out.",
                )
            )
        return tuple(notes)

    def input_files(self) -> list[Location | None]:
        return self.result.input_files()

    def to_dict(self) -> dict[str, Any]:
        """The intervals as plain lists and numbers."""
        names = [
            f"{table}_{part}"
            for table in ("loadings", "phi", "communalities")
            for part in ("lower", "upper", "se")
        ]
        tables = {name: getattr(self, name).to_numpy().tolist() for name in [*names, "stability"]}
        return {
            "n": self.n,
            "n_failed": self.n_failed,
            "level": self.level,
            **tables,
            "notes": [asdict(note) for note in self.notes],
        }

    @cached_property
    def _loadings(self) -> Floats:
        return percentile_intervals(self.replicates.loadings, self.level)

    @cached_property
    def _phi(self) -> Floats:
        return centred_intervals(self.replicates.phi, self.result.model.phi, self.level)

    @cached_property
    def _communalities(self) -> Floats:
        loadings, phi = self.replicates
        return percentile_intervals(((loadings @ phi) * loadings).sum(axis=2), self.level)

    def _per_item(self, values: Floats) -> "pd.Series[float]":
        return pd.Series(values, list(self.result.items), copy=True)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StandardErrors(Printable):
    """Delta-method standard errors of the standardised solution.

    Attributes
    ----------
    loadings, phi : DataFrame
    robust : bool
        Whether they are of the sandwich form, which does not assume normal data.
    """

    loadings: pd.DataFrame
    phi: pd.DataFrame
    robust: bool
    notes: tuple[Note, ...] = ()
