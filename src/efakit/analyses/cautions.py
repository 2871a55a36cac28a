"""What a reader must know about an exploratory solution."""

import numpy as np

from efakit.core.arrays import Names, selected
from efakit.core.linalg.dense import standardised
from efakit.core.notes import Note, listing
from efakit.estimators.exploratory import needs_smoothing
from efakit.extraction.solution import Extraction
from efakit.moments.checks import smoothing_note
from efakit.moments.sample import SampleMoments
from efakit.options import Options
from efakit.rotation.families import GeneralizedOblimin
from efakit.rotation.search import RotatedLoadings

_HIGH_FACTOR_CORRELATION = 0.9


def extraction_notes(
    estimate: SampleMoments, extraction: Extraction, recipe: Options, items: Names
) -> list[Note]:
    notes = [smoothing_note(estimate.matrix)] if needs_smoothing(estimate, recipe) else []
    if bound := selected(items, extraction.at_bound):
        message = (
            f"Heywood case: the uniqueness of {listing(bound)} is held at its lower bound, "
            f"{extraction.uniquenesses.min():z.4f}. Too many factors, too few items for one of "
            "them, or a small sample can cause this; read these loadings with care."
        )
        notes.append(Note("heywood", message, bound))
    if not extraction.converged:
        message = (
            f"The extraction did not converge in {len(extraction.history):,} sweeps, so the "
            "loadings are poorly determined. Try fewer factors."
        )
        notes.append(Note("not_converged", message))
    return notes


def rotation_notes(rotated: RotatedLoadings, recipe: Options, factors: Names) -> list[Note]:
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
    correlations = np.triu(standardised(rotated.phi), 1)
    j, m = divmod(int(np.abs(correlations).argmax()), len(correlations))
    if abs(correlations[j, m]) > _HIGH_FACTOR_CORRELATION:
        message = (
            f"{factors[j]} and {factors[m]} correlate at {correlations[j, m]:.2f} and can hardly "
            "be told apart. Try fewer factors or, with oblimin, a lower gamma."
        )
        notes.append(Note("high_factor_correlation", message))
    return notes
