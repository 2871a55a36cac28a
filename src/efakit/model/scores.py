"""Factor scores from standardised answers: arrays in, arrays out.

With R the items' correlations, the weights are

    regression       R⁻¹ΛΦ
    ten_berge        R⁻¹ΛΦ^½ (Φ^½Λ′R⁻¹ΛΦ^½)^-½ Φ^½
    bartlett         Ψ⁻¹Λ (Λ′Ψ⁻¹Λ)⁻¹
    anderson_rubin   Ψ⁻¹Λ (Λ′Ψ⁻¹RΨ⁻¹Λ)^-½

A row with gaps takes the same formula on the items that it answers.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from efakit.core.arrays import Bools, Floats
from efakit.core.errors import ModelError, check_choice
from efakit.core.linalg.dense import log_determinant, symmetric_power
from efakit.model.factors import FactorModel

METHODS = ("regression", "bartlett", "ten_berge", "anderson_rubin")
# Past this many items, the implied matrix stands in for R and nothing of size p × p is formed.
MOST_INVERTED_ITEMS = 2000
_ALIASES = {"tenberge": "ten_berge", "anderson": "anderson_rubin"}
_LEAST_RESIDUAL = 1e-6
_RANK_TOLERANCE = 1e-13


def score_method(name: str) -> str:
    spelling = str(name).lower().replace("-", "_")
    return check_choice("scoring method", _ALIASES.get(spelling, spelling), METHODS)


class Scorer:
    """The weights of one model, for any pattern of answers.

    The implied matrix stands in for an `observed` one that is None, very large or not positive
    definite. `components` have no error term, and so are exact weighted sums of the items.
    """

    def __init__(
        self, model: FactorModel, observed: Floats | None, components: bool = False
    ) -> None:
        if components:
            # In the limit of equal, vanishing residuals, every method gives the components.
            model = replace(model, uniquenesses=np.zeros_like(model.uniquenesses))
        self.model = _with_positive_residuals(model)
        usable = (
            observed is not None
            and len(observed) <= MOST_INVERTED_ITEMS
            and log_determinant(observed) is not None
        )
        self.observed = observed if usable else None

    def scores(self, standardised: Floats, method: str) -> Floats:
        """One row of scores for each row of answers; NaN where too few were given."""
        self.weights(method)  # a model that can score nobody is an error, not a table of NaN
        scores = np.full((len(standardised), len(self.model.phi)), np.nan)
        for rows, gaps in _patterns(standardised):
            if (weights := self._weights(method, gaps)) is not None:
                scores[rows] = np.where(gaps, 0.0, standardised[rows]) @ weights
        return scores

    def weights(self, method: str) -> Floats:
        """The p × k weights for a complete row."""
        if method == "ten_berge" and not _has_full_rank(self.model.phi):
            raise ModelError(
                "Ten Berge scores reproduce the factor correlations, and these are impossible. "
                "Use regression scores, or fewer factors."
            )
        weights = self._weights(method, np.zeros(len(self.model.loadings), bool))
        if weights is None:
            raise ModelError(
                f"The loadings cannot tell the factors apart, so there are no {method} scores. "
                "Use regression scores, or fewer factors."
            )
        return weights

    def covariances(self, weights: Floats) -> Floats:
        """W′RW: the covariances of the scores that these weights give."""
        if self.observed is not None:
            return weights.T @ self.observed @ weights
        model = self.model
        common = weights.T @ model.loadings
        residual = model.uniquenesses[:, None] * weights
        if model.residual_covariances is not None:
            residual += model.residual_covariances @ weights
        return common @ model.phi @ common.T + weights.T @ residual

    def _weights(self, method: str, gaps: Bools) -> Floats | None:
        loadings, phi = self.model.loadings, self.model.phi
        if len(gaps) - gaps.sum() < len(phi):
            return None
        if method == "regression":
            return self._over_correlations(gaps) @ phi
        if method == "ten_berge":
            solved: Floats = self._over_correlations(gaps) @ self._phi_root
            return _rescaled(solved, self._phi_root @ loadings.T @ solved, -0.5, self._phi_root)
        solved = self._over_residuals(gaps)
        if method == "bartlett":
            return _rescaled(solved, loadings.T @ solved, -1)
        return _rescaled(solved, self.covariances(solved), -0.5)

    def _over_correlations(self, gaps: Bools) -> Floats:
        """R⁻¹Λ on the items answered, and zero on the others."""
        if self.observed is not None:
            return _solved_without(self._precision, self.model.loadings, gaps)
        # Woodbury: Σ⁻¹Λ = Ψ⁻¹Λ (I + ΦΛ′Ψ⁻¹Λ)⁻¹.
        solved, phi = self._over_residuals(gaps), self.model.phi
        inner = np.eye(len(phi)) + phi @ (self.model.loadings.T @ solved)
        return solved @ np.linalg.inv(inner)

    def _over_residuals(self, gaps: Bools) -> Floats:
        """Ψ⁻¹Λ on the items answered, and zero on the others."""
        model = self.model
        if model.residual_covariances is None:
            return model.loadings * (~gaps / model.uniquenesses)[:, None]
        return _solved_without(self._residual_precision, model.loadings, gaps)

    @cached_property
    def _precision(self) -> Floats:
        assert self.observed is not None
        return np.linalg.inv(self.observed)

    @cached_property
    def _residual_precision(self) -> Floats:
        return np.linalg.inv(self.model.psi())

    @cached_property
    def _phi_root(self) -> Floats:
        return symmetric_power(self.model.phi, 0.5)


def log_densities(model: FactorModel, standardised: Floats) -> Floats:
    """Each row's normal log-density under the model, over the items that it answers."""
    implied = _with_positive_residuals(model).implied()
    densities = np.zeros(len(standardised))
    for rows, gaps in _patterns(standardised):
        covariances, answers = implied[np.ix_(~gaps, ~gaps)], standardised[rows][:, ~gaps].T
        distances = (answers * np.linalg.solve(covariances, answers)).sum(axis=0)
        densities[rows] = -(distances + np.linalg.slogdet(2 * np.pi * covariances)[1]) / 2
    return densities


def _patterns(values: Floats) -> Iterator[tuple[list[int] | slice, Bools]]:
    """The rows that share each pattern of gaps."""
    gaps = np.isnan(values)
    if not gaps.any():
        yield slice(None), np.zeros(values.shape[1], bool)
        return
    groups: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.packbits(gaps, axis=1)):
        groups.setdefault(pattern.tobytes(), []).append(row)
    for rows in groups.values():
        yield rows, gaps[rows[0]]


def _solved_without(precision: Floats, right: Floats, gaps: Bools) -> Floats:
    """Solve on a submatrix, given the whole inverse: a system only as large as the gaps."""
    solved = precision @ right
    if gaps.any():
        lost = precision[gaps]
        solved -= lost.T @ np.linalg.solve(lost[:, gaps], solved[gaps])
        solved[gaps] = 0
    return solved


def _rescaled(
    weights: Floats, gram: Floats, power: float, then: Floats | None = None
) -> Floats | None:
    if not _has_full_rank(gram):
        return None
    scaling = symmetric_power(gram, power)
    return weights @ (scaling if then is None else scaling @ then)


def _has_full_rank(gram: Floats) -> bool:
    values = np.linalg.eigvalsh(gram)
    return bool(values[0] > _RANK_TOLERANCE * values[-1])


def _with_positive_residuals(model: FactorModel) -> FactorModel:
    """Ψ must have an inverse, which a Heywood case denies it."""
    if model.residual_covariances is None:
        return replace(model, uniquenesses=np.maximum(model.uniquenesses, _LEAST_RESIDUAL))
    values, vectors = np.linalg.eigh(model.psi())
    psi = (vectors * np.maximum(values, _LEAST_RESIDUAL)) @ vectors.T
    return FactorModel(model.loadings, model.phi, psi.diagonal(), psi - np.diag(psi.diagonal()))
