"""The result of an exploratory analysis."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from efakit import pipeline
from efakit.arrays import Floats
from efakit.errors import ModelError, OptionError, check_choice, check_number
from efakit.extraction.minres import minres
from efakit.extraction.solution import Extraction, Request
from efakit.fit.model import SALIENT, FactorModel
from efakit.fit.parameters import Parameters
from efakit.fit.tangent import Tangent, exploratory_tangent, jacobian
from efakit.linalg.dense import standardised
from efakit.notes import Note, counted
from efakit.pipeline import Recipe
from efakit.presets import preset_named
from efakit.results.base import Result
from efakit.results.cautions import extraction_notes, rotation_notes
from efakit.results.review import Review
from efakit.results.uncertainty import StandardErrors
from efakit.retention.parallel import ParallelAnalysis
from efakit.rotation.base import Rotation
from efakit.rotation.search import RotatedLoadings
from efakit.threads import serial_blas

if TYPE_CHECKING:
    from efakit.results.comparison import Confirmation


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExploratoryResult(Result):
    """What `efa` returns.

    Attributes
    ----------
    recipe : Recipe
        The choices made.
    extraction : Extraction
        The unrotated arrays, with the objective and its history.
    rotated : RotatedLoadings
        The rotated arrays, with the transform and the local minima found.
    parallel : ParallelAnalysis or None
        The analysis that chose the number of factors, if it was not given.
    """

    recipe: Recipe
    extraction: Extraction
    rotated: RotatedLoadings
    parallel: ParallelAnalysis | None = None

    @property
    def model(self) -> FactorModel:
        return FactorModel(self.rotated.loadings, self.rotated.phi, self.extraction.uniquenesses)

    @property
    def label(self) -> str:
        return (
            f"{counted(self.n_factors, self.recipe.noun)}, {self.recipe.method}, "
            f"{self.recipe.rotation.name}"
        )

    @property
    def noun(self) -> str:
        return self.recipe.noun

    @property
    def unrotated(self) -> pd.DataFrame:
        """The loadings before rotation."""
        return pd.DataFrame(
            self.extraction.loadings,
            list(self.items),
            list(replace(self.recipe, rotation=Rotation()).factor_names()),
            copy=True,
        )

    @property
    def variance(self) -> pd.DataFrame:
        """Variance explained.

        `variance`, `proportion` and `cumulative` describe the rotated factors. `extracted` is
        the variance of the unrotated factor of the same rank, and `initial` the eigenvalue of
        the correlation matrix.
        """
        initial = self.correlation.estimate.eigenvalues()[: self.n_factors]
        extracted = (self.extraction.loadings**2).sum(axis=0)
        return super().variance.assign(extracted=extracted, initial=initial)

    @serial_blas
    def rotate(self, rotation: str | Rotation | None) -> "ExploratoryResult":
        """The same fit under another rotation, with no refit."""
        chosen = preset_named(self.recipe.preset).resolve(rotation).for_items(self.items)
        recipe = replace(self.recipe, rotation=chosen)
        rotated = pipeline.rotate(self.extraction, recipe)
        return replace(self, recipe=recipe, rotated=rotated, factors=recipe.factor_names())

    def rename(self, names: Sequence[str] | Mapping[str, str]) -> "ExploratoryResult":
        """Name the factors: all of them in order, or some by their present names."""
        if isinstance(names, Mapping):
            known = {check_choice("factor", old, self.factors): new for old, new in names.items()}
            names = [known.get(factor, factor) for factor in self.factors]
        factors = (names,) if isinstance(names, str) else tuple(map(str, names))
        if not len(factors) == len(set(factors)) == self.n_factors:
            raise OptionError(
                f"Give {counted(self.n_factors, 'different name')}, one for each factor."
            )
        return replace(self, factors=factors)

    def review(self, threshold: float = SALIENT) -> Review:
        """Find weak items, cross-loadings, and factors with fewer than three salient items."""
        has_general = getattr(self.recipe.rotation, "general", False)
        return Review.of(self.loadings, check_number("threshold", threshold, 0, 1), has_general)

    def drop(self, items: str | Iterable[str], n_factors: int | None = None) -> "ExploratoryResult":
        """Refit without these items, with the same choices and, by default, number of factors."""
        from efakit.api.exploring import without

        return without(self, [items] if isinstance(items, str) else list(items), n_factors)

    def standard_errors(self, robust: bool | None = None) -> StandardErrors:
        """Delta-method standard errors of the loadings and Φ, for ML and MINRES.

        `robust` asks for the sandwich form, which does not assume normal data. It is the default
        wherever the test of fit is adjusted, as on ordinal data.
        """
        from efakit.api.inferring import standard_errors

        return standard_errors(self, robust)

    def schmid_leiman(self) -> pd.DataFrame:
        """Loadings on a general factor, G, and on what is left of each factor beside it.

        G is the one factor behind the factor correlations, so the rotation must be oblique.
        With two factors, their loadings on G are taken to be equal in size.
        """
        if self.n_factors < 2 or not self.recipe.rotation.is_oblique:
            raise ModelError(
                "Schmid-Leiman needs two or more correlated factors. Use an oblique rotation, "
                "such as oblimin."
            )
        table = pipeline.hierarchical_loadings(self.model)
        return pd.DataFrame(table, list(self.items), ["G", *self.factors])

    def confirm(self, data: Any, *, threshold: float = SALIENT) -> "Confirmation":
        """Fit the salient pattern to new data, with orthogonal and with oblique factors.

        Each item loads on its main factor, and on any other where its loading is `threshold` or
        more in size. All other loadings are fixed at zero.
        """
        from efakit.api.confirming import confirm

        return confirm(self, data, threshold)

    def tangent(self) -> Tangent:
        return exploratory_tangent(self.extraction.loadings)

    def jacobian(self) -> Floats:
        return jacobian(
            self.model, Parameters.exploratory(len(self.items), self.n_factors, oblique=False)
        )

    def misfit_to(self, matrix: Floats) -> float:
        loadings = minres(Request(standardised(matrix), self.n_factors, 0.0)).loadings
        return float(np.abs(np.triu(standardised(matrix) - loadings @ loadings.T, 1)).max())

    def to_dict(self) -> dict[str, Any]:
        choices = {"method": self.recipe.method, "rotation": self.recipe.rotation.describe()}
        return {**super().to_dict(), "n_factors": self.n_factors, **choices}

    def _own_notes(self) -> list[Note]:
        chosen = []
        if self.parallel is not None:
            suggested = counted(self.parallel.n_factors, self.noun)
            message = (
                f"The number of {self.noun}s was not given. Parallel analysis of "
                f"{self.parallel.draws:,} random data sets suggested {suggested}"
            )
            message += (
                "."
                if self.parallel.n_factors == self.n_factors
                else f", more than the items can determine, so {self.n_factors} were extracted."
            )
            chosen.append(Note("parallel_analysis", message))
        return [
            *chosen,
            *extraction_notes(self.correlation.estimate, self.extraction, self.recipe, self.items),
            *rotation_notes(self.rotated, self.recipe, self.factors),
        ]
