"""Whether a solution's factors share a general one, and the items' loadings on it."""

from typing import NamedTuple

import numpy as np

from efakit.analyses.exploratory import ExploratoryRecord
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats
from efakit.core.linalg.dense import leading_eigenpairs, log_determinant, standardised
from efakit.core.notes import Note
from efakit.estimators.exploratory import hierarchical_loadings
from efakit.model.factors import FactorModel

# The factors' mean correlation, and the least mean correlation of one with the others.
_SHARED, _EACH = 0.2, 0.1


class General(NamedTuple):
    """`keys` say which items a total reverses. Unless it `is_shared`, a total means little."""

    loadings: Floats | None
    keys: Floats
    is_shared: bool
    notes: tuple[Note, ...] = ()


def signs(loadings: Floats) -> Floats:
    return np.where(loadings < 0, -1.0, 1.0)


def general_factor_of(result: SolutionRecord) -> General:
    is_checked, column = result.recipe.basis == "answers", result.general_factor

    def undefined(reason: str, code: str = "no_omega_hierarchical") -> General:
        is_shared = result.n_factors == 1 or not is_checked
        return General(
            None, _main_signs(result.model), is_shared, (Note(code, reason),) * bool(reason)
        )

    if result.noun == "component":
        reason = "Omega needs common factors, and these are components. Use method='minres'."
        return undefined(reason, "no_omega")
    if result.n_factors == 1:
        return undefined("")
    model, notes = result.model, []
    if isinstance(result, ExploratoryRecord) and (
        column is not None or not result.recipe.rotation.is_oblique
    ):
        model = result.rotate("oblimin").model
        message = "Omega hierarchical needs correlated factors, so it uses an oblimin rotation."
        notes = [Note("omega_rerotated", message)]
    if column is not None and (result.is_constrained or not is_checked or _shares(model.phi)):
        loadings = result.model.loadings[:, column]
        return General(loadings, signs(loadings), True)
    if not np.triu(model.phi, 1).any():
        return undefined("Uncorrelated factors share no general factor: no omega hierarchical.")
    if log_determinant(model.phi) is None:
        return undefined("The factor correlations are impossible: no omega hierarchical.")
    if is_checked and not _shares(model.phi):
        # Fitting one factor to chance correlations would make any of them the general one.
        mean = standardised(model.phi)[np.triu_indices(len(model.phi), 1)].mean()
        loadings = model.loadings @ np.sqrt(max(mean, 0) * model.phi.diagonal())
        return General(loadings, _main_signs(model), False)
    if result.n_factors == 2:
        message = (
            "Two factors cannot determine a general one. Omega hierarchical takes their loadings "
            "on it to be equal in size."
        )
        notes.append(Note("omega_two_factors", message))
    loadings = hierarchical_loadings(model)[:, 0]
    return General(loadings, signs(loadings), True, tuple(notes))


def _shares(phi: Floats) -> bool:
    correlations = standardised(phi)
    keys = signs(leading_eigenpairs(correlations, 1)[1][:, 0])
    means = (keys * (correlations @ keys) - 1) / (len(phi) - 1)
    return bool(means.mean() >= _SHARED and means.min() >= _EACH)


def _main_signs(model: FactorModel) -> Floats:
    main = np.abs(model.loadings).argmax(axis=1)
    return signs(model.loadings[np.arange(len(main)), main])
