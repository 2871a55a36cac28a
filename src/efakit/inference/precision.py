"""Standard errors and modification indices of a constrained model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import standardised
from efakit.core.threads import spans, thread_map
from efakit.estimators.discrepancy import LeastSquares
from efakit.inference.adjusted import Sampling
from efakit.model.factors import FactorModel
from efakit.model.parameters import Parameters, basis, joined, parted
from efakit.model.tangent import jacobian

_CANDIDATES_PER_TASK = 1000


def standardised_table(model: FactorModel) -> Floats:
    """The joined, fully standardised model. Residual covariances become correlations."""
    unit = model.standardised()
    table, p = joined(unit), len(unit.loadings)
    with np.errstate(invalid="ignore", divide="ignore"):
        table[:p, :p] = np.where(table[:p, :p] == 0, 0, standardised(table[:p, :p]))
    table[np.arange(p), np.arange(p)] = unit.uniquenesses
    return table


def sandwich(
    point: LeastSquares, sampling: Sampling, scale_influence: Callable[[slice], Floats] | None
) -> Floats:
    """The covariance of the free parameters, from each respondent's influence on the data.

    Without `scale_influence` the items have no scale of their own, as with polychorics.
    """
    slopes = jacobian(point.model, point.parameters, point.weight)
    if scale_influence is not None:
        # A wider item i raises row and column i of S, which moves the gradient by diag(V ∂Σ V S).
        u, v, s = point.parameters.directions
        left = point.weight @ basis(point.model)
        right, own = point.observed @ left, sampling.influence
        slopes = np.vstack([slopes, s * (left[:, u] * right[:, v] + left[:, v] * right[:, u])])
        sampling = sampling._replace(
            influence=lambda span: np.hstack([own(span), scale_influence(span)])
        )
    effects = 2 * slopes @ np.linalg.inv(point.information())
    return sampling.covariance(len(effects), lambda part: part @ effects)


def standardised_errors(
    model: FactorModel, free: Parameters, shown: Parameters, covariance: Floats
) -> Floats:
    """The delta method, from the free parameters to the `shown` standardised ones."""
    table = joined(model)
    values = free.of(table)

    def at(moved: Floats) -> Floats:
        return shown.of(standardised_table(parted(free.into(table, moved), free.p)))

    sizes = 1e-5 * np.sqrt(np.abs(covariance.diagonal()))
    slopes = np.column_stack(
        [(at(values + step) - at(values - step)) / (2 * step.sum()) for step in np.diag(sizes)]
    )
    errors: Floats = np.sqrt(np.maximum(((slopes @ covariance) * slopes).sum(axis=1), 0))
    return errors


def modification(
    point: LeastSquares, candidates: Parameters, n_obs: float
) -> tuple[Floats, Floats]:
    """The score test for freeing each candidate alone, and the change expected in it.

    Both are NaN for a parameter that could not be identified.
    """
    free, metric = point.parameters, point.metric
    u, v, s = candidates.directions
    own = 2 * s**2 * (metric[u, u] * metric[v, v] + metric[u, v] ** 2)
    inverse = np.linalg.inv(point.information())

    def taken_by_free(span: slice) -> Floats:
        some = replace(candidates, rows=candidates.rows[span], columns=candidates.columns[span])
        shared = free.information(metric, other=some)
        return np.asarray(np.einsum("fc,fc->c", shared, inverse @ shared))

    parts = thread_map(taken_by_free, spans(len(candidates), _CANDIDATES_PER_TASK))
    left = own - np.concatenate(parts)
    left = np.where(left > 1e-8 * own, left, np.nan)
    gradient = point.gradient(candidates)
    return n_obs / 2 * gradient**2 / left, -gradient / left
