"""A factor model as arrays."""

from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Floats

# A loading of this size or more is marked in tables and carried into a constrained model.
SALIENT = 0.3


@dataclass(frozen=True)
class FactorModel:
    """Σ = ΛΦΛ′ + Ψ, where Ψ is diagonal unless there are correlated residuals."""

    loadings: Floats
    phi: Floats
    uniquenesses: Floats
    residual_covariances: Floats | None = None  # Ψ off its diagonal

    def structure(self) -> Floats:
        return self.loadings @ self.phi

    def communalities(self) -> Floats:
        """diag(ΛΦΛ′), which is not the rows' sum of squares when factors correlate."""
        communalities: Floats = (self.structure() * self.loadings).sum(axis=1)
        return communalities

    def implied(self) -> Floats:
        return self.structure() @ self.loadings.T + self.psi()

    def psi(self) -> Floats:
        diagonal = np.diag(self.uniquenesses)
        return (
            diagonal if self.residual_covariances is None else diagonal + self.residual_covariances
        )

    def rescaled(self, items: Floats, factors: Floats | None = None) -> "FactorModel":
        """The same model after multiplying each item, and each factor, by a number."""
        factors = np.ones(len(self.phi)) if factors is None else factors
        others = self.residual_covariances
        return FactorModel(
            self.loadings * items[:, None] / factors,
            self.phi * np.outer(factors, factors),
            self.uniquenesses * items**2,
            None if others is None else others * np.outer(items, items),
        )

    def standardised(self) -> "FactorModel":
        """Rescaled so that the factors and the implied items have unit variance."""
        variances = self.communalities() + self.uniquenesses
        return self.rescaled(variances**-0.5, np.abs(self.phi.diagonal()) ** -0.5)


def free_parameters(n_items: int, n_factors: int) -> int:
    """Loadings and uniquenesses of an exploratory model, less the freedom to rotate."""
    return n_items * (n_factors + 1) - n_factors * (n_factors - 1) // 2


def degrees_of_freedom(n_items: int, n_parameters: int) -> int:
    return n_items * (n_items + 1) // 2 - n_parameters


def most_factors(n_items: int) -> int:
    """The largest k that leaves no negative degrees of freedom."""
    return int((2 * n_items + 1 - np.sqrt(8 * n_items + 1)) / 2 + 1e-9)
