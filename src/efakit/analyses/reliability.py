"""How reliable the sums of the items, and the factor scores, are."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.general import general_factor_of, signs
from efakit.analyses.plain import records
from efakit.analyses.scoring import ordinal_answers, scorer_of
from efakit.analyses.solution import SolutionRecord
from efakit.analyses.sums import Sums
from efakit.core.arrays import Floats, selected
from efakit.core.errors import ModelError
from efakit.core.linalg.dense import leading_eigenpairs, standardised
from efakit.core.notes import Note, listing
from efakit.core.threads import serial_blas
from efakit.model.scores import Scorer


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ReliabilityRecord:
    """The reliability of sums and of scores."""

    omega_total: float | None
    omega_hierarchical: float | None
    alpha: float | None
    has_total: bool
    reversed_items: tuple[str, ...]
    basis: str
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
            "has_total": self.has_total,
            "basis": self.basis,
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
    sums, general = Sums(result), general_factor_of(result)
    scales = [
        {
            "items": selected(result.items, keys != 0),
            "reversed": selected(result.items, keys < 0),
            "omega": sums.omega(keys),
            "alpha": sums.alpha(keys),
        }
        for keys in _scale_keys(result, general.keys)
    ]
    table = pd.DataFrame(scales, list(result.factors)).astype({"omega": float, "alpha": float})
    covariances, notes = _score_covariances(result)
    table["determinacy"] = np.sqrt(np.abs(covariances.diagonal() / result.model.phi.diagonal()))
    with np.errstate(invalid="ignore"):  # a factor with no loadings has constant scores
        correlations = standardised(covariances)
    return ReliabilityRecord(
        omega_total=sums.omega(general.keys),
        omega_hierarchical=None
        if general.loadings is None
        else sums.share_of(general.loadings, general.keys),
        alpha=sums.alpha(general.keys),
        has_total=general.is_shared,
        reversed_items=selected(result.items, general.keys < 0),
        basis=sums.basis,
        table=table,
        score_correlations=result.by_factor(correlations),
        notes=(*general.notes, *notes, *_cautions(result, table, sums.basis)),
    )


def _scale_keys(result: SolutionRecord, total: Floats) -> Iterator[Floats]:
    """For each factor, 1 or −1 for the items that load most on it, and 0 for the others."""
    model, general = result.model, result.general_factor
    sizes = np.abs(model.loadings) * (np.arange(result.n_factors) != general)
    for factor, loadings in enumerate(model.loadings.T):
        members = (sizes.argmax(axis=1) == factor) & (sizes[:, factor] > 0)
        if general is None:
            yield members * signs(loadings)
        elif factor == general or not members.any():
            yield total * (factor == general)
        else:  # either loading can be slight, so the items are keyed by all that they share
            shared = model.structure()[members] @ model.loadings[members].T
            keys = np.zeros(len(members))
            keys[members] = signs(leading_eigenpairs(shared, 1)[1][:, 0])
            yield keys if keys @ total >= 0 else -keys


def _score_covariances(result: SolutionRecord) -> tuple[Floats, list[Note]]:
    """Those of the regression scores. Their variance cannot exceed the factors' own."""
    scorer = scorer_of(result)
    covariances = scorer.covariances(scorer.weights("regression"))
    if scorer.observed is not None:
        if (covariances.diagonal() <= scorer.model.phi.diagonal() + 1e-6).all():
            return covariances, []
        scorer = Scorer(scorer.model, None)
        covariances = scorer.covariances(scorer.weights("regression"))
    message = (
        "Determinacy and the score correlations use the model's implied correlations, as the "
        "observed matrix is very large, not positive definite or too far from the model."
    )
    is_usual = result.is_constrained or ordinal_answers(result) is not None
    return covariances, [Note("implied_matrix", message)] * (not is_usual)


def _cautions(result: SolutionRecord, table: pd.DataFrame, basis: str) -> Iterator[Note]:
    if short := selected(result.factors, table["alpha"].isna().to_numpy()):
        message = f"Fewer than two items load most on {listing(short)}: no omega or alpha there."
        yield Note("short_scale", message)
    method = result.correlation.method
    is_latent = result.correlation.estimate.is_latent and basis != "answers"
    if is_latent or method in ("spearman", "kendall"):
        subject = "Omega comes" if basis == "answers" else "These coefficients come"
        yield Note(
            "not_raw_sums",
            f"{subject} from {method} correlations, which describe the variables behind the "
            "answers, and can overstate the reliability of a sum of raw answers.",
        )
    doubts = ("heywood", "not_converged", "improper_phi", "improper_residuals")
    yield from (note for note in result.notes if note.code in doubts)
