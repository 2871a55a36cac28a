"""What exploratory and constrained solutions have in common."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from efakit.analyses.fit import FitRecord
from efakit.core.arrays import Floats
from efakit.core.deferred import Deferred
from efakit.core.errors import check_choice
from efakit.core.notes import Note
from efakit.inference.retention.parallel import ParallelAnalysis
from efakit.inference.statistics import FitStatistics
from efakit.model.factors import FactorModel
from efakit.model.tangent import Tangent
from efakit.moments.correlation import Correlation
from efakit.options import BASES, Options
from efakit.rotation.search import explained_variance


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SolutionRecord(ABC):
    """A fitted factor model. Each table is a fresh copy."""

    is_constrained: ClassVar[bool] = False
    correlation: Correlation
    factors: tuple[str, ...]
    assessment: Deferred[FitStatistics]
    recipe: Options
    parallel: ParallelAnalysis | None = None  # the one that chose the number of factors

    @property
    def statistics(self) -> FitStatistics:
        return self.assessment.value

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
        return self.recipe.noun

    @property
    def title(self) -> str:
        kind = "Confirmatory" if self.is_constrained else "Exploratory"
        return (
            "Principal component analysis"
            if self.noun == "component"
            else f"{kind} factor analysis"
        )

    @property
    def fitted(self) -> FactorModel:
        """The solution on the scale of the observed correlations."""
        return self.model

    @property
    def scoring_model(self) -> FactorModel:
        """The standardised solution, with each item's whole relation to the factors in Λ."""
        return self.model

    @property
    def doubts(self) -> tuple[Note, ...]:
        """The notes that a constrained solution is improper or unconverged, for each part of it."""
        return ()

    @property
    def general_factor(self) -> int | None:
        """Where the general factor is, if this is a bifactor model."""
        model = self.model
        is_general = (model.loadings != 0).all(axis=0) & (np.count_nonzero(model.phi, axis=0) == 1)
        return int(is_general.argmax()) if is_general.sum() == 1 < self.n_factors else None

    @property
    def one_group(self) -> Self:
        """This result or, if it has several groups, the part of it that is the first's."""
        return self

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
    def covariates(self) -> tuple[str, ...]:
        """Observed predictors that are not among the items."""
        return ()

    @property
    def structural_paths(self) -> list[tuple[str, str, str, float]] | None:
        """A structural model's standardised paths, other than the items' loadings.

        Each is (source, "->", target, value) or (a, "<->", b, correlation).
        """
        return None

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
        return self.per_item(self.model.communalities(), "communality")

    @property
    def uniquenesses(self) -> "pd.Series[float]":
        """The rest of each item's variance."""
        return self.per_item(self.model.uniquenesses, "uniqueness")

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
    def fit(self) -> FitRecord:
        """The implied matrix, the residuals, the tests and the indices."""
        return FitRecord(
            **vars(replace(self.statistics, notes=(*self.doubts, *self.statistics.notes))),
            items=self.items,
            estimate=self.one_group.correlation.estimate,
            model=self.fitted,
        )

    @property
    def notes(self) -> tuple[Note, ...]:
        """What the reader must know. Every output shows these."""
        return (*self._own_notes(), *self.correlation.notes, *self.statistics.notes)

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

    def on_basis(self, basis: str | None) -> Self:
        """For scores and reliability that describe the "answers" or the "correlations"."""
        if basis is None:
            return self
        check_choice("basis", basis, BASES)
        return replace(self, recipe=replace(self.recipe, basis=basis))

    def per_item(self, values: Floats, name: str | None = None) -> "pd.Series[float]":
        return pd.Series(values, list(self.items), name=name, copy=True)

    def by_item(self, table: Floats) -> pd.DataFrame:
        return pd.DataFrame(table, list(self.items), list(self.factors), copy=True)

    def by_factor(self, table: Floats) -> pd.DataFrame:
        return pd.DataFrame(table, list(self.factors), list(self.factors), copy=True)
