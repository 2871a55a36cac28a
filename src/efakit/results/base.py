"""What exploratory and constrained results have in common."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from efakit.arrays import Floats
from efakit.data.matrices.matrix import Correlation
from efakit.fit.model import FactorModel
from efakit.fit.statistics import FitStatistics
from efakit.fit.tangent import Tangent
from efakit.notes import Note
from efakit.results.fit import Fit
from efakit.results.follow_up import FollowUp
from efakit.rotation.search import explained_variance

if TYPE_CHECKING:
    from efakit.results.reliability import Reliability


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(FollowUp, ABC):
    """A fitted factor model. Each table is a fresh copy, so changing one changes nothing else."""

    correlation: Correlation
    factors: tuple[str, ...]
    statistics: FitStatistics

    @property
    @abstractmethod
    def model(self) -> FactorModel:
        """The standardised solution, as arrays."""

    @property
    @abstractmethod
    def label(self) -> str:
        """A short name for this solution, in a comparison."""

    @property
    def noun(self) -> str:
        """What the columns of the loadings are called."""
        return "factor"

    @property
    def fitted(self) -> FactorModel:
        """The solution on the scale of the observed correlations."""
        return self.model

    @abstractmethod
    def tangent(self) -> Tangent:
        """The directions in which the model can move the correlations."""

    @abstractmethod
    def jacobian(self) -> Floats:
        """The same directions, as columns."""

    @abstractmethod
    def misfit_to(self, matrix: Floats) -> float:
        """The largest residual when this kind of model is fitted to another matrix."""

    @abstractmethod
    def _own_notes(self) -> list[Note]: ...

    @property
    def items(self) -> tuple[str, ...]:
        return self.correlation.items

    @property
    def n_factors(self) -> int:
        return len(self.factors)

    @property
    def n_obs(self) -> float | None:
        return self.correlation.n_obs

    @property
    def loadings(self) -> pd.DataFrame:
        """The standardised pattern Λ: each item's regression on the factors."""
        return self.by_item(self.model.loadings)

    @property
    def structure(self) -> pd.DataFrame:
        """ΛΦ: each item's correlation with each factor."""
        return self.by_item(self.model.structure())

    @property
    def phi(self) -> pd.DataFrame:
        """Φ: the factor correlations."""
        return self.by_factor(self.model.phi)

    @property
    def communalities(self) -> "pd.Series[float]":
        """diag(ΛΦΛ′): the share of each item's variance that the factors explain."""
        return pd.Series(self.model.communalities(), list(self.items), name="communality")

    @property
    def uniquenesses(self) -> "pd.Series[float]":
        """The rest of each item's variance."""
        return pd.Series(self.model.uniquenesses, list(self.items), name="uniqueness", copy=True)

    @property
    def variance(self) -> pd.DataFrame:
        """Each factor's variance, diag(ΦΛ′Λ), and its proportion of the items' total."""
        variance = explained_variance(self.model.loadings, self.model.phi)
        proportion = variance / len(self.items)
        columns = {
            "variance": variance,
            "proportion": proportion,
            "cumulative": proportion.cumsum(),
        }
        return pd.DataFrame(columns, list(self.factors))

    @property
    def fit(self) -> Fit:
        """The implied matrix, the residuals, the tests and the indices."""
        return Fit(
            **vars(self.statistics),
            items=self.items,
            estimate=self.correlation.estimate,
            model=self.fitted,
        )

    @property
    def notes(self) -> tuple[Note, ...]:
        """What the reader must know. Every output shows these."""
        return (*self._own_notes(), *self.correlation.notes, *self.statistics.notes)

    def scores(self, data: Any, method: str = "regression") -> pd.DataFrame:
        """Factor scores, with the row index of `data`.

        Parameters
        ----------
        data : path, table, array or single row
            Matched by column name (an array by position), then coded and standardised as the
            original sample was. For a result from a matrix, its own means and deviations serve.
            A row with gaps is scored from the items answered, or is NaN if they are too few.
        method : {"regression", "bartlett", "ten_berge", "anderson_rubin"}
        """
        from efakit.api.scoring import scores

        return scores(self, data, method)

    def reliability(self) -> "Reliability":
        """Omega, alpha and determinacy, with items keyed by their loadings."""
        from efakit.api.reliability import reliability

        return reliability(self)

    def to_dict(self) -> dict[str, Any]:
        """The main results as plain lists and numbers, as `--json` prints them."""
        model = self.model
        return {
            "items": list(self.items),
            "factors": list(self.factors),
            "loadings": model.loadings.tolist(),
            "phi": model.phi.tolist(),
            "structure": model.structure().tolist(),
            "communalities": model.communalities().tolist(),
            "uniquenesses": model.uniquenesses.tolist(),
            "variance": self.variance.to_dict("list"),
            "fit": self.fit.to_dict(),
            "notes": [asdict(note) for note in self.notes],
            "data": self.correlation.record(),
        }

    def by_item(self, table: Floats) -> pd.DataFrame:
        return pd.DataFrame(table, list(self.items), list(self.factors), copy=True)

    def by_factor(self, table: Floats) -> pd.DataFrame:
        return pd.DataFrame(table, list(self.factors), list(self.factors), copy=True)
