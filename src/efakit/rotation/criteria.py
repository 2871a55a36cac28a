"""Rotation criteria. Each returns its value and fills its gradient.

`pattern` and `gradient` have one row per factor. In the formulas, i runs over the p items and
j and l over the k factors.
"""

import numpy as np

from efakit.arrays import Floats
from efakit.jit import inner_kernel, typed_kernel
from efakit.linalg.small import dot
from efakit.rotation.solver import CRITERION


@inner_kernel
def _item_squares(pattern: Floats) -> Floats:
    """Σⱼ λᵢⱼ² for each item."""
    squares = np.empty(pattern.shape[1])
    for i in range(squares.size):
        squares[i] = 0.0
    for j in range(len(pattern)):
        for i in range(squares.size):
            squares[i] += pattern[j, i] ** 2
    return squares


@typed_kernel(CRITERION)
def oblimin(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """¼ Σⱼ≠ₗ [Σᵢ λᵢⱼ²λᵢₗ² − (γ/p)(Σᵢ λᵢⱼ²)(Σᵢ λᵢₗ²)]"""
    k, p = pattern.shape
    squares = _item_squares(pattern)
    total = value = 0.0
    for i in range(p):
        total += squares[i]
    for j in range(k):
        shift = options[0] / p * (total - dot(pattern[j], pattern[j]))
        for i in range(p):
            loading = pattern[j, i]
            gradient[j, i] = loading * (squares[i] - loading**2 - shift)
            value += loading * gradient[j, i]
    return value / 4.0


@typed_kernel(CRITERION)
def generalized_oblimin(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """Σᵢ (Σⱼ λᵢⱼ²)² − (γ/p) Σⱼ (Σᵢ λᵢⱼ²)²"""
    k, p = pattern.shape
    squares = _item_squares(pattern)
    value = 0.0
    for j in range(k):
        shift = options[0] / p * dot(pattern[j], pattern[j])
        for i in range(p):
            gradient[j, i] = 4.0 * pattern[j, i] * (squares[i] - shift)
            value += pattern[j, i] * gradient[j, i]
    return value / 4.0


@typed_kernel(CRITERION)
def orthomax(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """−¼ Σⱼ [Σᵢ λᵢⱼ⁴ − (ω/p)(Σᵢ λᵢⱼ²)²]: quartimax at ω = 0 and varimax at ω = 1."""
    k, p = pattern.shape
    value = 0.0
    for j in range(k):
        shift = options[0] / p * dot(pattern[j], pattern[j])
        for i in range(p):
            gradient[j, i] = pattern[j, i] * (shift - pattern[j, i] ** 2)
            value += pattern[j, i] * gradient[j, i]
    return value / 4.0
