"""Exploratory factor analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from efakit.analyses.cautions import extraction_notes, rotation_notes
from efakit.analyses.correlating import analysable
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats
from efakit.core.errors import ModelError, OptionError, check_choice, check_count
from efakit.core.linalg.dense import standardised
from efakit.core.notes import Note, counted
from efakit.core.threads import serial_blas
from efakit.estimators.exploratory import (
    extract_factors,
    hierarchical_loadings,
    refit_exploratory,
    rotate_factors,
)
from efakit.extraction.minres import minres
from efakit.extraction.solution import Extraction, ExtractionTask
from efakit.inference.assessment import assess_extraction
from efakit.inference.bootstrap import Refit
from efakit.inference.retention.parallel import parallel_analysis
from efakit.model.factors import FactorModel, most_factors
from efakit.model.parameters import Parameters
from efakit.model.tangent import Tangent, exploratory_tangent, jacobian
from efakit.moments.correlation import Correlation
from efakit.options import Options
from efakit.presets import preset_named
from efakit.rotation.base import Rotation
from efakit.rotation.search import RotatedLoadings


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExploratoryRecord(SolutionRecord):
    """An exploratory solution."""

    extraction: Extraction
    rotated: RotatedLoadings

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
    def rotate(self, rotation: str | Rotation | None) -> Self:
        """The same fit under another rotation, with no refit.

        Parameters
        ----------
        rotation : str, Rotation or None
            As in `efa`.

        Returns
        -------
        ExploratoryResult

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> result.rotate("varimax").fit.df == result.fit.df
        True
        """
        chosen = preset_named(self.recipe.preset).resolve(rotation).for_items(self.items)
        recipe = replace(self.recipe, rotation=chosen)
        rotated = rotate_factors(self.extraction, recipe)
        return replace(self, recipe=recipe, rotated=rotated, factors=recipe.factor_names())

    def rename(self, names: Sequence[str] | Mapping[str, str]) -> Self:
        """Name the factors.

        Parameters
        ----------
        names : sequence of str or mapping
            A name for each factor in order, or new names for some by their present ones.

        Returns
        -------
        ExploratoryResult

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> result.rename({"F1": "verbal"}).factors
        ('verbal', 'F2', 'F3')
        """
        if isinstance(names, Mapping):
            known = {check_choice("factor", old, self.factors): new for old, new in names.items()}
            names = [known.get(factor, factor) for factor in self.factors]
        factors = (names,) if isinstance(names, str) else tuple(map(str, names))
        if not len(factors) == len(set(factors)) == self.n_factors:
            raise OptionError(
                f"Give {counted(self.n_factors, 'different name')}, one for each factor."
            )
        return replace(self, factors=factors)

    def schmid_leiman(self) -> pd.DataFrame:
        """Loadings on a general factor, G, and on what is left of each factor beside it.

        G is the one factor behind the factor correlations, so the rotation must be oblique.
        With two factors, their loadings on G are taken to be equal in size.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> list(result.schmid_leiman())
        ['G', 'F1', 'F2', 'F3']
        """
        if self.n_factors < 2 or not self.recipe.rotation.is_oblique:
            raise ModelError(
                "Schmid-Leiman needs two or more correlated factors. Use an oblique rotation, "
                "such as oblimin."
            )
        table = hierarchical_loadings(self.model)
        return pd.DataFrame(table, list(self.items), ["G", *self.factors])

    def refit(self) -> Refit:
        return partial(refit_exploratory, self.recipe, self.extraction, self.rotated)

    def tangent(self) -> Tangent:
        return exploratory_tangent(self.extraction.loadings)

    def jacobian(self) -> Floats:
        return jacobian(
            self.model, Parameters.exploratory(len(self.items), self.n_factors, oblique=False)
        )

    def misfit_to(self, matrix: Floats) -> float:
        loadings = minres(ExtractionTask(standardised(matrix), self.n_factors, 0.0)).loadings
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


@serial_blas
def explore(data: Any, items: Sequence[str] | None, options: Options) -> ExploratoryRecord:
    sample, options = analysable(data, items, options)
    if options.n_factors is not None:
        return _fitted(sample, options)
    if sample.n_obs is None:
        raise OptionError(
            "Give the number of factors (-k), or the sample size (n_obs, --n-obs) so that "
            "parallel analysis can choose it."
        )
    parallel = parallel_analysis(sample.estimate, seed=options.seed, factors=False)
    if parallel.n_factors == 0:
        raise ModelError(
            "Parallel analysis found no factor: these items correlate no more than random data "
            "would. Check the items or, to extract factors anyway, give n_factors (-k)."
        )
    chosen = max(1, min(parallel.n_factors, most_factors(len(sample.items))))
    return replace(_fitted(sample, replace(options, n_factors=chosen)), parallel=parallel)


@serial_blas
def without(
    result: ExploratoryRecord, items: list[str], n_factors: int | None
) -> ExploratoryRecord:
    dropped = {check_choice("item", item, result.items) for item in items}
    kept = [item for item in result.items if item not in dropped]
    k = result.n_factors if n_factors is None else check_count("n_factors", n_factors, 1)
    # From the rows, since dropping an item can bring back rows that listwise deletion lost.
    return explore(
        result.correlation.dataset or result.correlation, kept, replace(result.recipe, n_factors=k)
    )


def _fitted(sample: Correlation, recipe: Options) -> ExploratoryRecord:
    recipe = replace(recipe, rotation=recipe.rotation.for_items(sample.items))
    extraction = extract_factors(sample.estimate, recipe)
    return ExploratoryRecord(
        correlation=sample,
        factors=recipe.factor_names(),
        statistics=assess_extraction(sample.estimate, extraction, recipe),
        recipe=recipe,
        extraction=extraction,
        rotated=rotate_factors(extraction, recipe),
    )
