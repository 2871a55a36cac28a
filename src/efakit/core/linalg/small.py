"""Routines on small matrices, for use inside kernels.

They are plain loops because LAPACK calls and array expressions are slow to compile.
"""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.jit import inner_kernel, leaf_kernel

# Below this many multiplications, threads would spend their time queueing for BLAS's buffers.
_TINY = 3000


@leaf_kernel
def dot(a: Floats, b: Floats) -> float:
    """The inner product of two vectors."""
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@leaf_kernel
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    """target += factor * source, for vectors."""
    for i in range(target.size):
        target[i] += factor * source[i]


@leaf_kernel
def assign(target: Floats, source: Floats) -> None:
    """target[:] = source, for vectors."""
    for i in range(target.size):
        target[i] = source[i]


@leaf_kernel
def assign_matrix(target: Floats, source: Floats) -> None:
    """target[:] = source, for matrices."""
    for i in range(target.shape[0]):
        for j in range(target.shape[1]):
            target[i, j] = source[i, j]


@leaf_kernel
def multiply_vector(matrix: Floats, vector: Floats, out: Floats) -> None:
    """out = matrix @ vector."""
    for i in range(matrix.shape[0]):
        total = 0.0
        for j in range(vector.size):
            total += matrix[i, j] * vector[j]
        out[i] = total


@inner_kernel
def multiply(left: Floats, right: Floats, out: Floats) -> None:
    """out = left @ right."""
    if out.size * len(right) > _TINY:
        np.dot(left, right, out)
        return
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = left[i, 0] * right[0, j]
        for m in range(1, len(right)):
            factor = left[i, m]
            for j in range(out.shape[1]):
                out[i, j] += factor * right[m, j]


@inner_kernel
def multiply_transposed(left: Floats, right: Floats, out: Floats) -> None:
    """out = left @ right.T."""
    if out.size * left.shape[1] > _TINY:
        np.dot(left, right.T, out)
        return
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            for m in range(left.shape[1]):
                total += left[i, m] * right[j, m]
            out[i, j] = total


@leaf_kernel
def cholesky(matrix: Floats, lower: Floats) -> bool:
    """Fill the lower triangle of `lower` with the Cholesky factor; false if there is none."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for m in range(j):
                rest -= lower[i, m] * lower[j, m]
            if j < i:
                lower[i, j] = rest / lower[j, j]
            elif rest > 0.0:
                lower[i, i] = np.sqrt(rest)
            else:
                return False
    return True


@leaf_kernel
def solve_cholesky(lower: Floats, right: Floats, out: Floats) -> None:
    """Solve (lower @ lower.T) @ out = right."""
    for i in range(right.size):
        rest = right[i]
        for j in range(i):
            rest -= lower[i, j] * out[j]
        out[i] = rest / lower[i, i]
    for i in range(right.size - 1, -1, -1):
        solved = out[i] / lower[i, i]
        out[i] = solved
        for j in range(i):
            out[j] -= lower[i, j] * solved


@leaf_kernel
def invert(matrix: Floats) -> float:
    """Invert in place by Gauss-Jordan elimination, and return the smallest pivot.

    Rows are never exchanged, so `matrix + matrix.T` must be positive definite. A pivot that is
    not positive shows that it was not, and that the result is void.
    """
    size = len(matrix)
    smallest = np.inf
    for j in range(size):
        pivot = matrix[j, j]
        if not pivot > 0.0:
            return 0.0
        smallest = min(smallest, pivot)
        matrix[j, j] = 1.0
        for m in range(size):
            matrix[j, m] /= pivot
        for i in range(size):
            if i != j:
                factor = matrix[i, j]
                matrix[i, j] = 0.0
                for m in range(size):
                    matrix[i, m] -= factor * matrix[j, m]
    return smallest
