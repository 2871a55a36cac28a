"""An exploratory model's parameters, and the derivatives of Σ with respect to them.

Each derivative has rank two: ∂Σ = s(uv′ + vu′), where u and v are columns of the basis
[I, ΛΦ, Λ] and s is ½ for a variance and 1 otherwise. So information matrices are
look-ups in one small product, and the p² × q Jacobian is seldom needed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.model.factors import FactorModel


@dataclass(frozen=True)
class Parameters:
    """Some cells, on or above the diagonal, of [[Ψ, Λ], [Λ′, Φ]] for p items and k factors."""

    rows: Ints
    columns: Ints
    p: int
    k: int

    @classmethod
    def exploratory(cls, p: int, k: int, oblique: bool) -> "Parameters":
        """Every loading and uniqueness and, if `oblique`, every factor correlation."""
        chosen = np.eye(p + k, dtype=bool)
        chosen[:p, p:], chosen[p:, p:] = True, oblique & ~np.eye(k, dtype=bool)
        rows, columns = np.nonzero(np.triu(chosen))
        return cls(rows, columns, p, k)

    def __len__(self) -> int:
        return len(self.rows)

    def information(self, left: Floats, right: Floats | None = None) -> Floats:
        """tr(A ∂Σₐ B ∂Σᵦ), from `left` = basis′·A·basis and `right` = basis′·B·basis (or A)."""
        u, v, s = self.directions
        right = left if right is None else right
        left_u, left_v, right_u, right_v = left[u], left[v], right[u], right[v]
        total = left_u[:, u] * right_v[:, v] + left_u[:, v] * right_v[:, u]
        total += (
            total if right is left else left_v[:, v] * right_u[:, u] + left_v[:, u] * right_u[:, v]
        )
        scaled: Floats = total * s[:, None] * s
        return scaled

    def bending(self, model: FactorModel, weight: Floats) -> Floats:
        """tr(W ∂²Σ): Σ is quadratic in Λ, and bilinear in Λ and Φ."""
        result = np.zeros((len(self), len(self)))
        loadings, covariances = self._kinds
        items, factors = self.rows[loadings], self.columns[loadings] - self.p
        result[loadings[:, None], loadings] = (
            2 * weight[items][:, items] * model.phi[factors][:, factors]
        )
        first, second = self.rows[covariances] - self.p, self.columns[covariances] - self.p
        pull = (weight @ model.loadings)[items]
        mixed = (factors[:, None] == first) * pull[:, second] + (factors[:, None] == second) * pull[
            :, first
        ]
        mixed *= 2 * self.directions[2][covariances]
        result[loadings[:, None], covariances] = mixed
        result[covariances[:, None], loadings] = mixed.T
        return result

    @cached_property
    def directions(self) -> tuple[Ints, Ints, Floats]:
        """u and v, as columns of the basis, and s."""
        shift = np.where(self.rows >= self.p, self.k, 0)
        return (
            self.rows + shift,
            self.columns + shift,
            np.where(self.rows == self.columns, 0.5, 1.0),
        )

    @cached_property
    def _kinds(self) -> tuple[Ints, Ints]:
        among_factors = self.rows >= self.p
        return np.flatnonzero(~among_factors & (self.columns >= self.p)), np.flatnonzero(
            among_factors
        )


def basis(model: FactorModel) -> Floats:
    return np.hstack([np.eye(len(model.loadings)), model.structure(), model.loadings])
