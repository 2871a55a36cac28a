"""The curvature of the distance between an exploratory model and the observed matrix."""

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
    def weight(self) -> Floats:
        """V in the gradient, tr(V(Σ − S)V ∂Σ)."""
        return np.eye(len(self.observed))

    def information(self) -> Floats:
        """The Hessian where the model holds exactly."""
        return self.parameters.information(self.metric)

    def hessian(self) -> Floats:
        return self.information() + self.parameters.bending(self.model, self._misfit)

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
    """ln|Σ| + tr(SΣ⁻¹), which exceeds F by a constant."""

    @cached_property
    def weight(self) -> Floats:
        return np.linalg.inv(self.implied)

    def hessian(self) -> Floats:
        straight = self.parameters.information(self.metric, self.metric - 2 * self._slopes)
        return straight + self.parameters.bending(self.model, self._misfit)
