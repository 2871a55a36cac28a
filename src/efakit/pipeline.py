"""Correlate, extract, rotate, order and sign: the path of every exploratory estimate."""

from dataclasses import dataclass

import numpy as np

from efakit.arrays import Names, selected
from efakit.correlation.estimate import Estimate
from efakit.errors import ModelError
from efakit.extraction.methods import method_named
from efakit.extraction.solution import MIN_UNIQUENESS, Extraction, Request
from efakit.fit.model import FactorModel, free_parameters, most_factors
from efakit.fit.statistics import FitStatistics, normal_fit
from efakit.notes import Note, counted, listing
from efakit.rotation.base import Rotation
from efakit.rotation.families import GeneralizedOblimin
from efakit.rotation.search import STARTS, RotatedLoadings, rotate_loadings

_HIGH_FACTOR_CORRELATION = 0.9


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Every choice that turns a correlation matrix into a solution."""

    n_factors: int
    method: str
    rotation: Rotation
    min_uniqueness: float = MIN_UNIQUENESS
    starts: int = STARTS
    seed: int = 0


def extract(estimate: Estimate, recipe: Recipe) -> Extraction:
    p, k = len(estimate.matrix), recipe.n_factors
    if k > most_factors(p):
        remedy = (
            f"Use at most {counted(most_factors(p), 'factor')}" if p > 2 else "Use 3 items or more"
        )
        raise ModelError(
            f"{p} items cannot determine {counted(k, 'factor')}: the model would have more "
            f"parameters than there are correlations. {remedy}."
        )
    request = Request(estimate.matrix, k, recipe.min_uniqueness, seed=recipe.seed)
    return method_named(recipe.method).solve(request)


def rotate(extraction: Extraction, recipe: Recipe) -> RotatedLoadings:
    return rotate_loadings(extraction.loadings, recipe.rotation, recipe.starts, recipe.seed)


def assess(estimate: Estimate, extraction: Extraction) -> FitStatistics:
    """The fit, taken before rotation since no rotation changes it."""
    p, k = extraction.loadings.shape
    implied = FactorModel(extraction.loadings, np.eye(k), extraction.uniquenesses).implied()
    return normal_fit(
        estimate.matrix,
        implied,
        free_parameters(p, k),
        estimate.n_obs,
        n_factors=k,
        deviations=estimate.deviations,
    )


def extraction_notes(extraction: Extraction, recipe: Recipe, items: Names) -> list[Note]:
    notes = []
    if bound := selected(items, extraction.at_bound):
        message = (
            f"Heywood case: the uniqueness of {listing(bound)} is held at its lower bound, "
            f"{recipe.min_uniqueness:g}. Too many factors, too few items for one of them, or a "
            "small sample can cause this; read these loadings with care."
        )
        notes.append(Note("heywood", message, bound))
    if not extraction.converged:
        message = (
            f"The extraction did not converge in {len(extraction.history):,} sweeps, so the "
            "loadings are poorly determined. Try fewer factors."
        )
        notes.append(Note("not_converged", message))
    return notes


def rotation_notes(rotated: RotatedLoadings, recipe: Recipe, factors: Names) -> list[Note]:
    notes = []
    if not rotated.converged:
        message = "The rotation did not converge. Try another criterion or fewer factors."
        notes.append(Note("rotation_not_converged", message))
    if len(rotated.minima) > 1:
        best, second = rotated.minima[:2]
        message = (
            f"The rotation criterion has at least {len(rotated.minima)} local minima. The lowest, "
            f"{best.criterion:.5g}, is shown and was reached from {best.starts} of "
            f"{recipe.starts + 1} starts; the next is {second.criterion:.5g}."
        )
        notes.append(Note("local_minima", message))
    if isinstance(recipe.rotation, GeneralizedOblimin):
        message = (
            "Generalized oblimin does not seek simple structure, and can spread an item over all "
            "factors. For the oblimin of R and SPSS, use rotation='oblimin'."
        )
        notes.append(Note("generalized_oblimin", message))
    scales = np.sqrt(rotated.phi.diagonal())
    correlations = np.triu(rotated.phi / np.outer(scales, scales), 1)
    j, m = np.unravel_index(np.abs(correlations).argmax(), correlations.shape)
    if abs(correlations[j, m]) > _HIGH_FACTOR_CORRELATION:
        message = (
            f"{factors[j]} and {factors[m]} correlate at {correlations[j, m]:.2f} and can hardly "
            "be told apart. Try fewer factors or, with oblimin, a lower gamma."
        )
        notes.append(Note("high_factor_correlation", message))
    return notes
