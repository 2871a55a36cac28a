"""Omega, alpha and determinacy of a fitted model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from efakit.api.scoring import scorer_of
from efakit.arrays import Floats, selected
from efakit.linalg.dense import log_determinant, standardised
from efakit.notes import Note, listing
from efakit.pipeline import hierarchical_loadings
from efakit.results.base import Result
from efakit.results.exploratory import ExploratoryResult
from efakit.results.reliability import Reliability
from efakit.threads import serial_blas


@serial_blas
def reliability(result: Result) -> Reliability:
    model, scorer = result.model, scorer_of(result)
    bifactor = _general_column(result)
    general, notes = _general_loadings(result, bifactor)

    sizes = np.abs(model.loadings)
    if bifactor is not None:
        sizes[:, bifactor] = 0
    main = sizes.argmax(axis=1)
    keys = _signs(model.loadings[np.arange(len(main)), main] if general is None else general)
    members = (main[:, None] == np.arange(result.n_factors)) & (sizes > 0)
    directions = _signs(model.loadings)
    if bifactor is not None:
        members[:, bifactor] = True
        # A group loading can be slight and of either sign, so the general factor keys the item.
        directions = keys[:, None]

    weights = scorer.weights("regression")
    covariances = scorer.covariances(weights)
    with np.errstate(invalid="ignore"):  # a factor with no loadings has constant scores
        correlations = standardised(covariances)
    scales = [
        {
            "items": selected(result.items, scale != 0),
            "reversed": selected(result.items, scale < 0),
            "omega": _omega(result, scale),
            "alpha": _alpha(result, scale),
        }
        for scale in (members * directions).T
    ]
    table = pd.DataFrame(scales, list(result.factors)).astype({"omega": float, "alpha": float})
    table["determinacy"] = np.sqrt(np.abs(covariances.diagonal() / model.phi.diagonal()))
    if scorer.observed is None:
        message = (
            "Determinacy and the score correlations use the model's implied correlations, as the "
            "observed matrix is very large or not positive definite."
        )
        notes.append(Note("implied_matrix", message))
    return Reliability(
        omega_total=_omega(result, keys),
        omega_hierarchical=None
        if general is None
        else float((keys @ general) ** 2 / _variance(result, keys)),
        alpha=_alpha(result, keys),
        reversed_items=selected(result.items, keys < 0),
        table=table,
        score_correlations=result.by_factor(correlations),
        notes=(*notes, *_cautions(result, table)),
    )


def _signs(loadings: Floats) -> Floats:
    return np.where(loadings < 0, -1.0, 1.0)


def _variance(result: Result, keys: Floats) -> float:
    """That of a sum of standardised items, each keyed 1, −1 or 0."""
    wide, model = result.correlation.estimate.wide, result.model
    if wide is None:
        return float(keys @ result.correlation.estimate.matrix @ keys)
    # As with the scores, the model stands in for a matrix that does not exist.
    return float(keys @ model.structure() @ (keys @ model.loadings)) + _error_variance(result, keys)


def _error_variance(result: Result, keys: Floats) -> float:
    model = result.fitted
    shared = 0 if model.residual_covariances is None else keys @ model.residual_covariances @ keys
    return float(keys**2 @ model.uniquenesses + shared)


def _omega(result: Result, keys: Floats) -> float | None:
    if result.noun == "component" or np.count_nonzero(keys) < 2:
        return None
    return float(1 - _error_variance(result, keys) / _variance(result, keys))


def _alpha(result: Result, keys: Floats) -> float | None:
    count = int(np.count_nonzero(keys))
    return count / (count - 1) * (1 - count / _variance(result, keys)) if count > 1 else None


def _general_column(result: Result) -> int | None:
    """The general factor of a bifactor rotation, or of a constrained bifactor model."""
    if isinstance(result, ExploratoryResult):
        return 0 if getattr(result.recipe.rotation, "general", False) else None
    model = result.model
    is_general = (model.loadings != 0).all(axis=0) & (np.count_nonzero(model.phi, axis=0) == 1)
    return int(is_general.argmax()) if is_general.sum() == 1 < result.n_factors else None


def _general_loadings(result: Result, bifactor: int | None) -> tuple[Floats | None, list[Note]]:
    def undefined(reason: str) -> tuple[None, list[Note]]:
        return None, [Note("no_omega_hierarchical", reason)]

    if result.noun == "component":
        message = "Omega needs common factors, and these are components. Use method='minres'."
        return None, [Note("no_omega", message)]
    if bifactor is not None:
        return result.model.loadings[:, bifactor], []
    if result.n_factors == 1:
        return undefined("With one factor there is no omega hierarchical apart from omega total.")
    notes = []
    if isinstance(result, ExploratoryResult) and not result.recipe.rotation.is_oblique:
        result = result.rotate("oblimin")
        message = "Omega hierarchical needs correlated factors, so it uses an oblimin rotation."
        notes.append(Note("omega_rerotated", message))
    phi = result.model.phi
    if not np.triu(phi, 1).any():
        return undefined("Uncorrelated factors share no general factor: no omega hierarchical.")
    if log_determinant(phi) is None:
        return undefined("The factor correlations are impossible: no omega hierarchical.")
    if result.n_factors == 2:
        message = (
            "Two factors cannot determine a general one. Omega hierarchical takes their loadings "
            "on it to be equal in size."
        )
        notes.append(Note("omega_two_factors", message))
    return hierarchical_loadings(result.model)[:, 0], notes


def _cautions(result: Result, table: pd.DataFrame) -> Iterator[Note]:
    if short := selected(result.factors, table["alpha"].isna().to_numpy()):
        message = f"Fewer than two items load most on {listing(short)}: no omega or alpha there."
        yield Note("short_scale", message)
    method = result.correlation.method
    if result.correlation.estimate.is_latent or method in ("spearman", "kendall"):
        yield Note(
            "not_raw_sums",
            f"These coefficients come from {method} correlations, so they describe the variables "
            "behind the answers, and can overstate the reliability of a sum of raw answers.",
        )
    doubts = ("heywood", "not_converged", "improper_phi", "improper_residuals")
    yield from (note for note in result.notes if note.code in doubts)
