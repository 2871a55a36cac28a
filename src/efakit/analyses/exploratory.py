"""An exploratory solution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from efakit.analyses.cautions import extraction_notes, rotation_notes
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats
from efakit.core.errors import ModelError, OptionError, check_choice
from efakit.core.linalg.dense import standardised
from efakit.core.notes import Note, counted, listing
from efakit.core.threads import serial_blas
from efakit.estimators.exploratory import (
    hierarchical_loadings,
    refit_exploratory,
    rotate_factors,
)
from efakit.extraction.minres import minres
from efakit.extraction.solution import Extraction, ExtractionTask
from efakit.inference.bootstrap import Refit
from efakit.model.factors import FactorModel
from efakit.model.parameters import Parameters
from efakit.model.tangent import Tangent, exploratory_tangent, jacobian
from efakit.presets import preset_named
from efakit.rotation.base import Rotation
from efakit.rotation.search import RotatedLoadings


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExploratoryRecord(SolutionRecord):
    """An exploratory solution."""

    extraction: Extraction
    rotated: RotatedLoadings
    # Each factor's number in the rotation's own order, from 1 and negative if it was flipped.
    arrangement: tuple[int, ...] | None = None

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
        return replace(
            self, recipe=recipe, rotated=rotated, factors=recipe.factor_names(), arrangement=None
        )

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

    def flip(self, factor: str) -> Self:
        """Reverse a factor's direction, so that "calm" becomes "anxious".

        Parameters
        ----------
        factor : str
            Its loadings, and its correlations with the other factors, change sign.

        Returns
        -------
        ExploratoryResult

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> print(result.flip("F1").loadings.loc["x4", "F1"].round(2))
        -0.85
        """
        check_choice("factor", factor, self.factors)
        return self.turned(np.diag([-1.0 if name == factor else 1.0 for name in self.factors]))

    def reorder(self, factors: Sequence[str]) -> Self:
        """Put the factors in another order. Each keeps its name.

        Parameters
        ----------
        factors : sequence of str
            Every factor's name, in the order wanted.

        Returns
        -------
        ExploratoryResult

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> result.reorder(["F3", "F1", "F2"]).factors
        ('F3', 'F1', 'F2')
        """
        if sorted(factors) != sorted(self.factors):
            raise OptionError(f"Name each factor once: {listing(self.factors)}.")
        turn = np.eye(self.n_factors)[:, list(map(self.factors.index, factors))]
        return replace(self.turned(turn), factors=tuple(factors))

    def turned(self, turn: Floats) -> Self:
        """With the factors' order and signs changed by a signed permutation matrix."""
        old, usual = self.rotated, tuple(range(1, self.n_factors + 1))
        rotated = replace(
            old,
            loadings=old.loadings @ turn,
            phi=turn.T @ old.phi @ turn,
            transform=old.transform @ turn,
        )
        numbers = tuple(map(round, np.array(self.arrangement or usual) @ turn))
        return replace(self, rotated=rotated, arrangement=None if numbers == usual else numbers)

    @property
    def general_factor(self) -> int | None:
        """Where a bifactor rotation's general factor is."""
        if not getattr(self.recipe.rotation, "general", False):
            return None
        return int(np.abs(self.arrangement or [1]).argmin())

    @property
    def as_rotated(self) -> RotatedLoadings:
        """In the rotation's own order, which its criterion may depend on."""
        if self.arrangement is None:
            return self.rotated
        numbers = np.array(self.arrangement)
        return self.turned(
            np.eye(len(numbers))[np.abs(numbers) - 1] * np.sign(numbers)[:, None]
        ).rotated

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
        return partial(refit_exploratory, self.recipe, self.extraction, self.as_rotated)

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
        if self.parallel is not None and self.parallel.n_factors > self.n_factors:
            message = (
                f"Parallel analysis suggested {counted(self.parallel.n_factors, self.noun)}, more "
                f"than the items can determine, so {self.n_factors} were extracted."
            )
            chosen.append(Note("parallel_analysis", message))
        return [
            *chosen,
            *extraction_notes(self.correlation.estimate, self.extraction, self.recipe, self.items),
            *rotation_notes(self.rotated, self.recipe, self.factors),
        ]
