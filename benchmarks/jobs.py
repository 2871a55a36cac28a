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
    """Our call, and the loss by which any side's answer is judged (lower is better).

    Without a loss, our answer must lie within `tolerance` of a peer's.
    """

    run: Callable
    loss: Callable | None = None
    tolerance: float = 0


def correlations(rows):
    return np.corrcoef(rows.to_numpy().T)


def unrotated(rows, k):
    return ek.extract(correlations(rows), k).loadings


def squared_residuals(matrix, loadings):
    residuals = matrix - loadings @ loadings.T
    return (residuals**2).sum() - (residuals.diagonal() ** 2).sum()


def wide_residuals(rows, loadings):
    """The same, less a constant, with no matrix of items by items."""
    scores = (rows - rows.mean(axis=0)) / rows.std(axis=0) / len(rows) ** 0.5
    communalities = (loadings**2).sum(axis=1)
    fitted = ((loadings.T @ loadings) ** 2).sum() - 2 * ((scores @ loadings) ** 2).sum()
    return fitted + communalities @ (2 - communalities)


def discrepancy(matrix, loadings):
    return ek.assess(matrix, loadings).discrepancy


def bootstrapped(rows, job):
    result = ek.efa(rows, job.k, correlation="pearson")
    result.bootstrap(job.count).to_dict()
    return result.extraction.loadings


def constrained(rows, job):
    result = ek.cfa(rows, SCALES, estimator=job.kind[4:])
    assert result.covariance is not None  # computed when it is read
    return result.fit.to_dict()["chi_square"]


def solution_and_fit(rows, job):
    """With the correlations and the test that the peers use."""
    result = ek.efa(rows, job.k, preset="psych")
    result.fit.to_dict()
    return result.extraction.loadings


def with_gaps(rows):
    return rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)


SCALES = {scale: [f"{scale}{number}" for number in range(1, 6)] for scale in "ACENO"}
KINDS = {
    "minres": Kind(lambda x, job: ek.extract(x, job.k).loadings, squared_residuals),
    "oblimin": Kind(
        lambda x, job: ek.rotate(x, starts=job.count).loadings,
        lambda _, pattern: ek.Oblimin().value(pattern),
    ),
    "ml": Kind(lambda x, job: ek.extract(x, job.k, "ml").loadings, discrepancy),
    "geomin": Kind(
        lambda x, job: ek.rotate(x, "geomin", starts=job.count).loadings,
        lambda _, pattern: ek.Geomin().value(pattern),
    ),
    "polychoric": Kind(
        lambda x, job: ek.correlate(x, "polychoric").estimate.matrix,
        tolerance=1e-4,
    ),
    "parallel": Kind(
        lambda x, job: (
            ek.retain(x, correlation="pearson", draws=job.count).parallel.null_mean[None].T
        ),
        tolerance=0.01,
    ),
    "bootstrap": Kind(
        bootstrapped, lambda x, loadings: squared_residuals(correlations(x), loadings)
    ),
    "wide": Kind(
        lambda x, job: ek.efa(x, job.k, rotation=None).extraction.loadings, wide_residuals
    ),
    **{
        estimator: Kind(constrained, tolerance=0.5)
        for estimator in ("cfa_ml", "cfa_mlm", "cfa_wlsmv", "cfa_mlr")
    },
    "efa": Kind(
        solution_and_fit,
        lambda x, loadings: squared_residuals(correlations(x), loadings),
    ),
}

JOBS = [
    Job("MINRES, 25 items, 5 factors", "minres", lambda: correlations(bfi()), 5, 2),
    Job("MINRES, 135, 27", "minres", lambda: correlations(spi()), 27, 2.5),
    Job("MINRES, 500, 10", "minres", lambda: correlations(simulated(2000, 500, 10)), 10, 15),
    Job("MINRES, 2,000, 20", "minres", lambda: correlations(simulated(5000, 2000, 20)), 20, 30),
    Job(
        "unrotated, 500 rows × 50,000 items, 10 factors",
        "wide",
        lambda: simulated(500, 50_000, 10).to_numpy(),
        10,
        5,
    ),
    Job("ML, 25, 5", "ml", lambda: correlations(bfi()), 5, 2),
    Job("ML, 135, 27", "ml", lambda: correlations(spi()), 27, 2),
    Job("ML, 500, 10", "ml", lambda: correlations(simulated(2000, 500, 10)), 10, 5),
    Job("oblimin, bfi, 5 factors, 100 starts", "oblimin", lambda: unrotated(bfi(), 5), 5, 4, 100),
    Job("oblimin, spi, 27 factors, 10 starts", "oblimin", lambda: unrotated(spi(), 27), 27, 3, 10),
    Job("geomin, bfi, 5 factors, 100 starts", "geomin", lambda: unrotated(bfi(), 5), 5, 5, 100),
    Job("polychorics, bfi", "polychoric", bfi, 0, 2),
    Job("polychorics, spi", "polychoric", spi, 0, 5),
    Job("parallel analysis, bfi, 1,000 draws", "parallel", bfi, 0, 50, 1000),
    Job("bootstrap, bfi, 1,000 replicates", "bootstrap", bfi, 5, 100, 1000),
    Job("data to rotated solution and fit, bfi", "efa", bfi, 5, 4),
    Job("constrained model, ML, bfi", "cfa_ml", bfi, 5, 5),
    Job("constrained model, MLM, bfi", "cfa_mlm", bfi, 5, 5),
    Job("constrained model, WLSMV, bfi", "cfa_wlsmv", bfi, 5, 20),
    Job("constrained model, FIML with MLR, 10% gaps", "cfa_mlr", lambda: with_gaps(bfi()), 5, 20),
]
