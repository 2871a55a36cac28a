"""How reliable the sums of the items, and the factor scores, are."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.exploring import ExploratoryRecord
from efakit.analyses.plain import records
from efakit.analyses.scoring import scorer_of
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats, selected
from efakit.core.errors import ModelError
from efakit.core.linalg.dense import log_determinant, standardised
from efakit.core.notes import Note, listing
from efakit.core.threads import serial_blas
from efakit.estimators.exploratory import hierarchical_loadings


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ReliabilityRecord:
    """The reliability of sums and of scores."""

    omega_total: float | None
    omega_hierarchical: float | None
    alpha: float | None
    reversed_items: tuple[str, ...]
    table: pd.DataFrame
    score_correlations: pd.DataFrame
    notes: tuple[Note, ...]

    @property
    def determinacy(self) -> "pd.Series[float]":
        """Each factor's correlation with its regression scores."""
        return self.table["determinacy"].copy()

    def to_dict(self) -> dict[str, Any]:
        """The coefficients as plain lists and numbers."""
        return {
            "omega_total": self.omega_total,
            "omega_hierarchical": self.omega_hierarchical,
            "alpha": self.alpha,
            "reversed_items": list(self.reversed_items),
            "factors": records(self.table.reset_index(names="factor")),
            "score_correlations": [list(row.values()) for row in records(self.score_correlations)],
            "notes": [asdict(note) for note in self.notes],
        }


@serial_blas
def reliability_of(result: SolutionRecord) -> ReliabilityRecord:
    if not result.factors:
        raise ModelError("The model has no factor, and so no reliability.")
    result = result.one_group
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
    return ReliabilityRecord(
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


def _variance(result: SolutionRecord, keys: Floats) -> float:
    """That of a sum of standardised items, each keyed 1, −1 or 0."""
    wide, model = result.correlation.estimate.wide, result.model
    if wide is None:
        return float(keys @ result.correlation.estimate.matrix @ keys)
    # As with the scores, the model stands in for a matrix that does not exist.
    return float(keys @ model.structure() @ (keys @ model.loadings)) + _error_variance(result, keys)


def _error_variance(result: SolutionRecord, keys: Floats) -> float:
    model = result.fitted
    shared = 0 if model.residual_covariances is None else keys @ model.residual_covariances @ keys
    return float(keys**2 @ model.uniquenesses + shared)


def _omega(result: SolutionRecord, keys: Floats) -> float | None:
    if result.noun == "component" or np.count_nonzero(keys) < 2:
        return None
    return float(1 - _error_variance(result, keys) / _variance(result, keys))


def _alpha(result: SolutionRecord, keys: Floats) -> float | None:
    count = int(np.count_nonzero(keys))
    return count / (count - 1) * (1 - count / _variance(result, keys)) if count > 1 else None


def _general_column(result: SolutionRecord) -> int | None:
    """The general factor of a bifactor rotation, or of a constrained bifactor model."""
    if not result.is_constrained:
        return 0 if getattr(result.recipe.rotation, "general", False) else None
    model = result.model
    is_general = (model.loadings != 0).all(axis=0) & (np.count_nonzero(model.phi, axis=0) == 1)
    return int(is_general.argmax()) if is_general.sum() == 1 < result.n_factors else None


def _general_loadings(
    result: SolutionRecord, bifactor: int | None
) -> tuple[Floats | None, list[Note]]:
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
    if isinstance(result, ExploratoryRecord) and not result.recipe.rotation.is_oblique:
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


def _cautions(result: SolutionRecord, table: pd.DataFrame) -> Iterator[Note]:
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
