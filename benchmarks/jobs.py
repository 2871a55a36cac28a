"""The jobs on which efakit is timed beside its peers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from inputs import bfi, simulated, spi

import efakit as ek


@dataclass(frozen=True)
class Job:
    name: str
    kind: str
    input: Callable
    k: int
    target: float
    count: int = 0


@dataclass(frozen=True)
class Kind:
    """Our call, and the loss by which any side's answer is judged (lower is better)."""

    run: Callable
    loss: Callable


def correlations(rows):
    return np.corrcoef(rows.to_numpy().T)


def unrotated(rows, k):
    return ek.extract(correlations(rows), k).loadings


def squared_residuals(matrix, loadings):
    residuals = matrix - loadings @ loadings.T
    return (residuals**2).sum() - (residuals.diagonal() ** 2).sum()


KINDS = {
    "minres": Kind(lambda x, job: ek.extract(x, job.k).loadings, squared_residuals),
    "oblimin": Kind(
        lambda x, job: ek.rotate(x, starts=job.count).loadings,
        lambda _, pattern: ek.Oblimin().value(pattern),
    ),
    "efa": Kind(
        lambda x, job: ek.efa(x, job.k).extraction.loadings,
        lambda x, loadings: squared_residuals(correlations(x), loadings),
    ),
}

JOBS = [
    Job("MINRES, 25 items, 5 factors", "minres", lambda: correlations(bfi()), 5, 2),
    Job("MINRES, 135, 27", "minres", lambda: correlations(spi()), 27, 2.5),
    Job("MINRES, 500, 10", "minres", lambda: correlations(simulated(2000, 500, 10)), 10, 15),
    Job("MINRES, 2,000, 20", "minres", lambda: correlations(simulated(5000, 2000, 20)), 20, 30),
    Job("oblimin, bfi, 5 factors, 100 starts", "oblimin", lambda: unrotated(bfi(), 5), 5, 4, 100),
    Job("oblimin, spi, 27 factors, 10 starts", "oblimin", lambda: unrotated(spi(), 27), 27, 3, 10),
    Job("data to rotated solution and fit, bfi", "efa", bfi, 5, 4),
]
