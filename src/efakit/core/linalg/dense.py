"""Decompositions of whole matrices, called from Python."""

import numpy as np

from efakit.core.arrays import Floats

# A correlation matrix counts as singular when an item's unexplained variance is below this.
SINGULAR = 1e-9


def log_determinant(matrix: Floats) -> float | None:
    """ln|matrix|, or None unless the matrix is safely positive definite."""
    from scipy.linalg.lapack import dpotrf

    # The transpose is the same matrix in LAPACK's order, which saves a slow copy.
    factor, failed = dpotrf(matrix.T, lower=1, clean=0)
    pivots = factor.diagonal() ** 2
    if failed or not (pivots > SINGULAR * matrix.diagonal()).all():
        return None
    return float(np.log(pivots).sum())


def leading_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues of a symmetric matrix, descending, and their vectors."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def rough_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """Leading eigenpairs by a few subspace iterations: good enough to start from."""
    size = len(matrix)
    basis = np.random.default_rng(0).uniform(-1, 1, (size, min(size, count + 4)))
    # BLAS is quicker with the thin matrix on the left.
    for _ in range(2):
        basis = np.linalg.qr((basis.T @ matrix).T)[0]
    image = (basis.T @ matrix).T
    values, vectors = leading_eigenpairs(basis.T @ image, count)
    # One more power step comes free with the product just made.
    vectors = image @ vectors
    return values, vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-300)


def symmetric_power(matrix: Floats, power: float) -> Floats:
    """A power of a positive definite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    powered: Floats = (vectors * values**power) @ vectors.T
    return powered


def column_signs(loadings: Floats) -> Floats:
    """±1 for each column, to make its sum positive."""
    return np.where(loadings.sum(axis=-2) < 0, -1.0, 1.0)


def smoothed(matrix: Floats, least: float = 1e-4) -> Floats:
    """A positive definite correlation matrix, by raising small eigenvalues and rescaling."""
    values, vectors = np.linalg.eigh(matrix)
    return standardised((vectors * np.maximum(values, least)) @ vectors.T)


def standardised(covariances: Floats) -> Floats:
    """Covariances, or a stack of them, as correlations."""
    scales = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))
    correlations: Floats = covariances / (scales[..., :, None] * scales[..., None, :])
    return correlations


def squared_multiple_correlations(matrix: Floats) -> Floats:
    """Each item's R² on the others, for a positive definite matrix or a stack of them."""
    shares: Floats = 1 - 1 / np.diagonal(np.linalg.inv(matrix), axis1=-2, axis2=-1)
    return shares


def generalised_inverse(matrix: Floats) -> Floats:
    """The inverse of a symmetric matrix or, if it has none, one that no change of units affects."""
    from scipy.linalg.lapack import dpotrf, dpotri

    if not len(matrix):
        return matrix
    factor, failed = dpotrf(matrix.T, lower=1)
    if not failed and (factor.diagonal() ** 2 > SINGULAR * matrix.diagonal()).all():
        half: Floats = dpotri(factor, lower=1)[0]
        return half + np.tril(half, -1).T
    scales = np.sqrt(np.maximum(np.abs(matrix.diagonal()), 1e-150))
    units = scales * scales[:, None]
    return np.asarray(np.linalg.pinv(matrix / units, 1e-11, hermitian=True) / units)


def square_root(matrix: Floats) -> Floats:
    """R with RR′ equal to a positive semidefinite matrix."""
    from scipy.linalg.lapack import dpotrf

    if not len(matrix):
        return matrix
    root, failed = dpotrf(matrix.T, lower=1)
    if not failed:
        return np.asarray(root)
    scales = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    values, vectors = np.linalg.eigh(matrix / scales / scales[:, None])
    return np.asarray(scales[:, None] * vectors * np.sqrt(np.maximum(values, 0)))
