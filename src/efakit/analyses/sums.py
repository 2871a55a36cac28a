"""The variance of a sum of items, and the share of it that the factors explain."""

from functools import cached_property

import numpy as np

from efakit.analyses.scoring import ordinal_answers
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats


class Sums:
    """Each sum is given by its `keys`: 1, −1 or 0 for each item.

    The `basis` is "answers" if the sums are those of the answers as they were coded.
    """

    def __init__(self, result: SolutionRecord) -> None:
        self._result, self._sample = result, result.correlation.estimate
        sample, self._ordinal = self._sample, ordinal_answers(result)
        is_known = sample.method in ("pearson", "given") or sample.answers is not None
        self.basis = "correlations"
        self._units: Floats = np.ones(sample.n_items)
        if result.recipe.basis == "answers" and is_known and sample.deviations is not None:
            self.basis, self._units = "answers", sample.deviations

    def alpha(self, keys: Floats) -> float | None:
        if (count := int(np.count_nonzero(keys))) < 2:
            return None
        weights = keys * self._units
        variance = self._variance(weights)
        if self.basis == "answers" and (answers := self._sample.answers) is not None:
            variance = float(weights @ answers.matrix @ weights)
        return count / (count - 1) * (1 - float(weights @ weights) / variance)

    def omega(self, keys: Floats) -> float | None:
        """For ordinal items, that of Green and Yang (2009)."""
        if self._result.noun == "component" or np.count_nonzero(keys) < 2:
            return None
        weights = keys * self._units
        if self._ordinal is not None:
            return float(weights @ self._common @ weights / (weights @ self._implied @ weights))
        return 1 - self._error_variance(weights) / self._variance(weights)

    def share_of(self, loadings: Floats, keys: Floats) -> float:
        """The share of the variance that one factor with these loadings explains."""
        weights = keys * self._units
        if self._ordinal is None:
            return float((weights @ loadings) ** 2 / self._variance(weights))
        explained = self._ordinal.correlations(np.outer(loadings, loadings))
        return float(weights @ explained @ weights / (weights @ self._implied @ weights))

    @cached_property
    def _common(self) -> Floats:
        assert self._ordinal is not None
        model = self._result.model
        return self._ordinal.correlations(model.structure() @ model.loadings.T)

    @cached_property
    def _implied(self) -> Floats:
        assert self._ordinal is not None
        return self._ordinal.matrix_from(self._result.model.implied())

    def _variance(self, weights: Floats) -> float:
        if self._sample.wide is None:
            return float(weights @ self._sample.matrix @ weights)
        # As with the scores, the model stands in for a matrix that does not exist.
        model = self._result.model
        common = weights @ model.structure() @ (weights @ model.loadings)
        return float(common) + self._error_variance(weights)

    def _error_variance(self, weights: Floats) -> float:
        model = self._result.fitted
        others = model.residual_covariances
        return float(
            weights**2 @ model.uniquenesses + (0 if others is None else weights @ others @ weights)
        )
