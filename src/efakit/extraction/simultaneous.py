"""Simultaneous updating, kept to show why it is not MINRES (ten Berge and Zegers, 1990)."""

from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Floats

_MOST_CYCLES = 5000


@dataclass(frozen=True)
class SimultaneousSolution:
    """A pair that minimises h(A, B) = ‖R − I − AB′ + Diag(AB′)‖².

    Attributes
    ----------
    a, b : ndarray of shape (p, k)
    history : ndarray
        h after each cycle.
    eigenvalues : ndarray of shape (p,)
        Those of the symmetric part of AB′, descending.
    is_gramian : bool
        Whether AB′ is symmetric with no negative eigenvalue, as a factor model requires.
    """

    a: Floats
    b: Floats
    history: Floats
    eigenvalues: Floats
    is_gramian: bool


def alternate(correlations: Floats, start: Floats, by_columns: bool) -> SimultaneousSolution:
    """Alternating least squares on h: all of B given A, then all of A given B."""
    a, b = start.copy(), start.copy()
    history: list[float] = []
    while len(history) < _MOST_CYCLES:
        if by_columns:
            for j in range(a.shape[1]):
                residual = correlations - a @ b.T + np.outer(a[:, j], b[:, j])
                b[:, [j]] = _all_rows(residual.T, a[:, [j]])
                a[:, [j]] = _all_rows(residual, b[:, [j]])
        else:
            b = _all_rows(correlations, a)
            a = _all_rows(correlations, b)
        history.append(float((_off_diagonal(correlations - a @ b.T) ** 2).sum()))
        if len(history) > 1 and history[-2] - history[-1] <= 1e-14 * history[-1] + 1e-26:
            break
    product = a @ b.T
    eigenvalues = np.linalg.eigvalsh((product + product.T) / 2)[::-1]
    is_gramian = np.allclose(product, product.T, atol=1e-5) and eigenvalues[-1] > -1e-6
    return SimultaneousSolution(a, b, np.array(history), eigenvalues, bool(is_gramian))


def _all_rows(target: Floats, fixed: Floats) -> Floats:
    """Every row's least-squares value, all computed from the same `fixed`."""
    grams = fixed.T @ fixed - fixed[:, :, None] * fixed[:, None, :]
    products = _off_diagonal(target) @ fixed
    return (np.linalg.pinv(grams, hermitian=True) @ products[:, :, None])[:, :, 0]


def _off_diagonal(matrix: Floats) -> Floats:
    return matrix - np.diag(matrix.diagonal())
