"""A factor model as arrays."""

from dataclasses import dataclass

import numpy as np

from efakit.arrays import Floats


@dataclass(frozen=True)
class FactorModel:
    """Σ = ΛΦΛ′ + Ψ, with Ψ diagonal."""

    loadings: Floats
    phi: Floats
    uniquenesses: Floats

    def structure(self) -> Floats:
        return self.loadings @ self.phi

    def communalities(self) -> Floats:
        """diag(ΛΦΛ′), which is not the rows' sum of squares when factors correlate."""
        communalities: Floats = (self.structure() * self.loadings).sum(axis=1)
        return communalities

    def implied(self) -> Floats:
        return self.structure() @ self.loadings.T + np.diag(self.uniquenesses)


def free_parameters(n_items: int, n_factors: int) -> int:
    """Loadings and uniquenesses of an exploratory model, less the freedom to rotate."""
    return n_items * (n_factors + 1) - n_factors * (n_factors - 1) // 2


def degrees_of_freedom(n_items: int, n_parameters: int) -> int:
    return n_items * (n_items + 1) // 2 - n_parameters


def most_factors(n_items: int) -> int:
    """The largest k that leaves no negative degrees of freedom."""
    return int((2 * n_items + 1 - np.sqrt(8 * n_items + 1)) / 2 + 1e-9)
