"""The result of an exploratory analysis."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from efakit import pipeline
from efakit.arrays import numbered
from efakit.extraction.solution import Extraction
from efakit.fit.model import FactorModel
from efakit.notes import Note, counted
from efakit.pipeline import Recipe
from efakit.results.base import Result
from efakit.rotation.base import Rotation
from efakit.rotation.search import RotatedLoadings
from efakit.rotation.table import as_rotation
from efakit.threads import serial_blas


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
    """

    recipe: Recipe
    extraction: Extraction
    rotated: RotatedLoadings

    @property
    def model(self) -> FactorModel:
        return FactorModel(self.rotated.loadings, self.rotated.phi, self.extraction.uniquenesses)

    @property
    def label(self) -> str:
        return f"{counted(self.n_factors, 'factor')}, {self.recipe.method}, {self.recipe.rotation.name}"

    @property
    def unrotated(self) -> pd.DataFrame:
        """The loadings before rotation."""
        return pd.DataFrame(
            self.extraction.loadings,
            list(self.items),
            list(numbered("F", self.n_factors)),
            copy=True,
        )

    @property
    def variance(self) -> pd.DataFrame:
        """Variance explained.

        `variance`, `proportion` and `cumulative` describe the rotated factors. `extracted` is
        the variance of the unrotated factor of the same rank, and `initial` the eigenvalue of
        the correlation matrix.
        """
        initial = np.linalg.eigvalsh(self.correlation.estimate.matrix)[::-1][: self.n_factors]
        extracted = (self.extraction.loadings**2).sum(axis=0)
        return super().variance.assign(extracted=extracted, initial=initial)

    @serial_blas
    def rotate(self, rotation: str | Rotation | None) -> "ExploratoryResult":
        """The same fit under another rotation, with no refit."""
        recipe = replace(self.recipe, rotation=as_rotation(rotation))
        rotated = pipeline.rotate(self.extraction, recipe)
        return replace(self, recipe=recipe, rotated=rotated, factors=numbered("F", self.n_factors))

    def to_dict(self) -> dict[str, Any]:
        choices = {"method": self.recipe.method, "rotation": self.recipe.rotation.describe()}
        return {**super().to_dict(), "n_factors": self.n_factors, **choices}

    def _own_notes(self) -> list[Note]:
        return [
            *pipeline.extraction_notes(self.extraction, self.recipe, self.items),
            *pipeline.rotation_notes(self.rotated, self.recipe, self.factors),
        ]
