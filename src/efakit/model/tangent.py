"""The directions in which a model can move the correlations, near a solution.

Vectors have one entry for each pair of items, in the order of `np.triu_indices`.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.jit import kernel
from efakit.model.factors import FactorModel
from efakit.model.parameters import Parameters, basis

# Takes vectors as rows; returns their projections, in coordinates that keep lengths and angles.
Tangent: TypeAlias = Callable[[Floats], Floats]


def jacobian(model: FactorModel, parameters: Parameters, weight: Floats | None = None) -> Floats:
    """∂Σ/∂θ, or V(∂Σ/∂θ)V for a `weight` V, with a row for each pair."""
    first, second = np.triu_indices(len(model.loadings), 1)
    u, v, s = parameters.directions
    columns = basis(model) if weight is None else weight @ basis(model)
    left, right = columns[:, u] * s, columns[:, v]
    return left[first] * right[second] + right[first] * left[second]


def orthonormal(columns: Floats) -> Floats:
    """A basis for the span of `columns`."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-10 * values.max(initial=0)
    spanning: Floats = columns @ (vectors[:, kept] / np.sqrt(values[kept]))
    return spanning


def constrained_tangent(slopes: Floats) -> Tangent:
    lengths = np.linalg.norm(slopes, axis=0)
    directions = orthonormal(slopes[:, lengths > 0] / lengths[lengths > 0])
    return lambda vectors: vectors @ directions.astype(vectors.dtype, copy=False)


def exploratory_tangent(loadings: Floats) -> Tangent:
    """Without the p² × pk Jacobian: the span of ΛX′ + XΛ′, and then that of the diagonal."""
    p, axes = len(loadings), orthonormal(loadings)
    rest = np.eye(p) - axes @ axes.T
    values, vectors = np.linalg.eigh(rest**2)
    whitener = vectors[:, values > 1e-9] / np.sqrt(2 * values[values > 1e-9])

    def project(pairs: Floats) -> Floats:
        own, whiten = axes.astype(pairs.dtype), whitener.astype(pairs.dtype)
        products = (symmetric(pairs, p).reshape(-1, p) @ own).reshape(len(pairs), p, -1)
        inside = own @ (own.T @ products)
        diagonal = np.einsum("nik,ik->ni", inside - 2 * products, own)
        products -= (1 - 0.5**0.5) * inside
        return np.hstack([products.reshape(len(pairs), -1), diagonal @ whiten])

    return project


def symmetric(pairs: Floats, p: int) -> Floats:
    """Each row of `pairs` as a symmetric matrix with a zero diagonal."""
    matrices = np.zeros((len(pairs), p, p), pairs.dtype)
    _spread(pairs, matrices)
    return matrices


@kernel
def _spread(pairs: Floats, matrices: Floats) -> None:
    for row in range(len(pairs)):
        pair = 0
        for i in range(matrices.shape[1]):
            for j in range(i + 1, matrices.shape[1]):
                matrices[row, i, j] = matrices[row, j, i] = pairs[row, pair]
                pair += 1
