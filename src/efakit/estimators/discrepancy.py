"""The distance between a model and the observed matrix, with its derivatives."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from efakit.core.arrays import Floats
from efakit.model.factors import FactorModel
from efakit.model.parameters import Parameters, basis


class LeastSquares:
    """½‖S − Σ‖², as a function of some parameters."""

    def __init__(self, observed: Floats, model: FactorModel, parameters: Parameters) -> None:
        self.observed, self.model, self.parameters = observed, model, parameters
        self.implied = model.implied()

    @cached_property
    def value(self) -> float:
        return float(((self.implied - self.observed) ** 2).sum() / 2)

    @cached_property
    def weight(self) -> Floats:
        """V in the gradient, tr(V(Σ − S)V ∂Σ)."""
        return np.eye(len(self.observed))

    def gradient(self, parameters: Parameters | None = None) -> Floats:
        return (self.parameters if parameters is None else parameters).gradient(self._slopes)

    def information(self) -> Floats:
        """The Hessian where the model holds exactly."""
        return self.parameters.information(self.metric)

    def hessian(self) -> Floats:
        return self.information() + self.parameters.bending(self.model, self._misfit)

    def curvatures(self) -> Iterator[Floats]:
        yield self.hessian()
        yield self.information()

    @cached_property
    def metric(self) -> Floats:
        return self._basis.T @ self.weight @ self._basis

    @cached_property
    def _basis(self) -> Floats:
        return basis(self.model)

    @cached_property
    def _misfit(self) -> Floats:
        return self.weight @ (self.implied - self.observed) @ self.weight

    @cached_property
    def _slopes(self) -> Floats:
        return self._basis.T @ self._misfit @ self._basis


class Likelihood(LeastSquares):
    """ln|Σ| + tr(SΣ⁻¹), which exceeds F by a constant. Infinite unless Σ is positive definite."""

    @cached_property
    def value(self) -> float:
        if self._factor is None:
            return np.inf
        return float(
            2 * np.log(self._factor.diagonal()).sum() + np.vdot(self.observed, self.weight)
        )

    @cached_property
    def weight(self) -> Floats:
        from scipy.linalg.lapack import dtrtri

        assert self._factor is not None
        inverse: Floats = dtrtri(self._factor, lower=1)[0]
        return inverse.T @ inverse

    def hessian(self) -> Floats:
        straight = self.parameters.information(self.metric, self.metric - 2 * self._slopes)
        return straight + self.parameters.bending(self.model, self._misfit)

    @cached_property
    def _factor(self) -> Floats | None:
        from scipy.linalg.lapack import dpotrf

        factor, failed = dpotrf(self.implied, lower=1)
        return None if failed else factor
