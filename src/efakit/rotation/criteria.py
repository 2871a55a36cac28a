"""Rotation criteria. Each returns its value and fills its gradient.

`pattern` and `gradient` have one row per factor. In the formulas, i runs over the p items and
j and l over the k factors.
"""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.jit import inner_kernel, typed_kernel
from efakit.core.linalg.small import assign_matrix, cholesky, dot, invert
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


@typed_kernel(CRITERION)
def crawford_ferguson(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """¼ Σᵢⱼ λᵢⱼ² [(1 − κ) Σₗ≠ⱼ λᵢₗ² + κ Σₕ≠ᵢ λₕⱼ²]"""
    return _complexity(pattern, gradient, options[0])


@typed_kernel(CRITERION)
def equamax(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """Crawford-Ferguson at κ = k/2p."""
    k, p = pattern.shape
    return _complexity(pattern, gradient, k / (2 * p))


@typed_kernel(CRITERION)
def parsimax(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """Crawford-Ferguson at κ = (k − 1)/(p + k − 2)."""
    k, p = pattern.shape
    return _complexity(pattern, gradient, (k - 1) / (p + k - 2))


@inner_kernel
def _complexity(pattern: Floats, gradient: Floats, kappa: float) -> float:
    squares = _item_squares(pattern)
    value = 0.0
    for j in range(len(pattern)):
        column = kappa * dot(pattern[j], pattern[j])
        for i in range(squares.size):
            loading = pattern[j, i]
            gradient[j, i] = loading * ((1.0 - kappa) * squares[i] + column - loading**2)
            value += loading * gradient[j, i]
    return value / 4.0


@typed_kernel(CRITERION)
def geomin(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """Σᵢ [Πⱼ (λᵢⱼ² + ε)]^(1/k)"""
    return _geometric_means(pattern, gradient, options[0])


@inner_kernel
def _geometric_means(pattern: Floats, gradient: Floats, epsilon: float) -> float:
    k, p = pattern.shape
    means = np.empty(p)
    value = 0.0
    for i in range(p):
        logarithm, product = 0.0, 1.0
        for j in range(k):
            product *= pattern[j, i] ** 2 + epsilon
            if j % 16 == 15:  # one logarithm for many factors, but before the product underflows
                logarithm, product = logarithm + np.log(product), 1.0
        means[i] = np.exp((logarithm + np.log(product)) / k)
        value += means[i]
    for j in range(k):
        for i in range(p):
            gradient[j, i] = 2.0 / k * means[i] * pattern[j, i] / (pattern[j, i] ** 2 + epsilon)
    return value


@typed_kernel(CRITERION)
def infomax(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """ln k less the mutual information of items and factors, with λᵢⱼ² as their joint weight."""
    k, p = pattern.shape
    squares = _item_squares(pattern)
    total = information = 0.0
    for i in range(p):
        total += squares[i]
    for j in range(k):
        column = dot(pattern[j], pattern[j])
        for i in range(p):
            square = pattern[j, i] ** 2
            gradient[j, i] = np.log(square * total / (squares[i] * column)) if square > 0.0 else 0.0
            information += square * gradient[j, i] / total
    for j in range(k):
        for i in range(p):
            gradient[j, i] = 2.0 * pattern[j, i] * (information - gradient[j, i]) / total
    return float(np.log(k) - information)


@typed_kernel(CRITERION)
def bentler(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """−¼ ln det of the cosines between the columns of squared loadings."""
    k, p = pattern.shape
    squared = pattern * pattern
    products = np.dot(squared, squared.T)
    lower, inverse = np.empty((k, k)), np.empty((k, k))
    if not cholesky(products, lower):
        return np.inf
    assign_matrix(inverse, products)
    invert(inverse)
    value = 0.0
    for j in range(k):
        value -= np.log(lower[j, j] ** 2 / products[j, j]) / 4.0
        inverse[j, j] -= 1.0 / products[j, j]
    np.dot(inverse, squared, gradient)
    for j in range(k):
        for i in range(p):
            gradient[j, i] *= -pattern[j, i]
    return value


@typed_kernel(CRITERION)
def simplimax(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """The sum of the m smallest λᵢⱼ²."""
    loadings, slopes = pattern.reshape(pattern.size), gradient.reshape(pattern.size)
    value = 0.0
    for rank, cell in enumerate(np.argsort(loadings * loadings)):
        slopes[cell] = 2.0 * loadings[cell] if rank < options[0] else 0.0
        value += loadings[cell] * slopes[cell] / 2.0
    return value


@typed_kernel(CRITERION)
def bifactor(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """Σᵢ Σⱼ≠ₗ λᵢⱼ²λᵢₗ² over the group factors: all but the first."""
    value = 4.0 * _complexity(pattern[1:], gradient[1:], 0.0)
    for j in range(len(pattern)):
        for i in range(pattern.shape[1]):
            gradient[j, i] = 4.0 * gradient[j, i] if j else 0.0
    return value


@typed_kernel(CRITERION)
def bigeomin(pattern: Floats, gradient: Floats, options: Floats, _: Floats) -> float:
    """Geomin over the group factors: all but the first."""
    for i in range(pattern.shape[1]):
        gradient[0, i] = 0.0
    return _geometric_means(pattern[1:], gradient[1:], options[0])


@typed_kernel(CRITERION)
def distance(pattern: Floats, gradient: Floats, options: Floats, target: Floats) -> float:
    """Σ (λᵢⱼ − tᵢⱼ)² over the cells of the target that are not NaN."""
    value = 0.0
    for j in range(len(pattern)):
        for i in range(pattern.shape[1]):
            miss = 0.0 if np.isnan(target[j, i]) else pattern[j, i] - target[j, i]
            gradient[j, i] = 2.0 * miss
            value += miss * miss
    return value
