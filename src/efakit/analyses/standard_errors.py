"""Analytic standard errors."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.exploratory import ExploratoryRecord
from efakit.core.arrays import Floats
from efakit.core.errors import ModelError
from efakit.core.notes import Note
from efakit.core.threads import serial_blas
from efakit.estimators.discrepancy import LeastSquares, Likelihood
from efakit.estimators.exploratory import follow
from efakit.extraction.solution import principal_axes
from efakit.inference.approaches import approach_to
from efakit.inference.bootstrap import alignment
from efakit.inference.delta import (
    correlation_slopes,
    normal_variances,
    rotation_slopes,
    sandwich_variances,
)
from efakit.model.factors import FactorModel
from efakit.model.parameters import Parameters
from efakit.model.standardising import pair_slopes, standardised_slopes
from efakit.moments.incomplete import MOST_SATURATED


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StandardErrorsRecord:
    """Those of the standardised solution."""

    loadings: pd.DataFrame
    phi: pd.DataFrame
    robust: bool
    notes: tuple[Note, ...] = ()


_LOSSES = {
    "ml": Likelihood,
    "minres": LeastSquares,
    "minres_columns": LeastSquares,
    "paf": LeastSquares,
}
# Pairs of items × parameters: the size of the largest matrix in the delta method.
_MOST_SLOPES = 100_000_000


@serial_blas
def exploratory_errors(result: ExploratoryRecord, robust: bool | None) -> StandardErrorsRecord:
    estimate, recipe, extraction = result.correlation.estimate, result.recipe, result.extraction
    p, k = extraction.loadings.shape
    if recipe.method not in _LOSSES or estimate.method in ("spearman", "kendall"):
        cause = (
            f"method='{recipe.method}'"
            if recipe.method not in _LOSSES
            else f"{estimate.method} correlations"
        )
        raise ModelError(f"There are no analytic standard errors for {cause}. Use bootstrap().")
    if recipe.method == "ml" and recipe.rotation.criterion is None and k > 1:
        raise ModelError(
            "Unrotated ML factors have no analytic standard errors. Rotate them, or use "
            "bootstrap()."
        )
    if estimate.n_obs is None:
        raise ModelError("Standard errors need the sample size. Give n_obs.")
    if p**3 * (k + 1) > 2 * _MOST_SLOPES:
        raise ModelError(
            f"{p:,} items and {k} factors are too many for analytic standard errors. Use "
            "bootstrap()."
        )
    if robust is False and estimate.is_latent:
        raise ModelError(
            "Normal-theory errors are too small on polychoric correlations. Leave robust unset."
        )
    approach = approach_to(estimate, recipe.is_plain)
    if robust is None:
        robust = approach.test == "adjusted" or approach.likelihood != "moments"
        robust &= not recipe.is_plain or (
            approach.likelihood is None and estimate.missing != "fiml"
        )
    if robust and not estimate.has_sampling:
        raise ModelError(
            f"Sandwich errors need the rows, and under FIML at most {MOST_SATURATED} items. Refit "
            "the model to the rows, or use bootstrap()."
        )
    sampling = estimate.sampling if robust else None

    parameters = Parameters.exploratory(p, k, oblique=False)
    unrotated = FactorModel(extraction.loadings, np.eye(k), extraction.uniquenesses)
    point = _LOSSES[recipe.method](estimate.matrix, unrotated, parameters)
    slopes = np.zeros((len(parameters), p * k + k * k))
    slopes[parameters.columns >= p] = rotation_slopes(
        extraction.loadings, partial(_rotated, result)
    )
    # Plain ML and ordinal data follow lavaan, whose information takes the model to be true.
    expected = estimate.is_latent or (recipe.method == "ml" and not robust)
    effects = correlation_slopes(point, slopes, expected)
    if sampling is not None:
        variances = sandwich_variances(effects, sampling)
    else:
        variances = normal_variances(
            effects, point.implied if expected else estimate.matrix, estimate.n_obs
        )
    errors = np.sqrt(np.maximum(variances, 0))
    message = "An item is on the bound, where the delta method does not hold. Prefer bootstrap()."
    return StandardErrorsRecord(
        loadings=result.by_item(errors[: p * k].reshape(p, k)),
        phi=result.by_factor(errors[p * k :].reshape(k, k)),
        robust=robust,
        notes=(Note("heywood", message),) * bool(extraction.at_bound.any()),
    )


def _rotated(result: ExploratoryRecord, loadings: Floats) -> tuple[Floats, Floats]:
    """The rotated solution for slightly moved loadings, in the estimate's order and sign."""
    extraction = result.extraction
    weights = extraction.uniquenesses if result.recipe.method == "ml" else None
    unrotated = np.stack([principal_axes(each, weights) for each in loadings])
    patterns, phis = follow(result.recipe, extraction, result.as_rotated, unrotated)
    arrangement = alignment(patterns, result.model.loadings)
    return patterns @ arrangement, arrangement.mT @ phis @ arrangement


@serial_blas
def constrained_errors(result: ConstrainedRecord) -> StandardErrorsRecord:
    """Those of the standardised loadings and factor correlations; zero where fixed."""
    if result.covariance is None:
        raise ModelError("This result has no standard errors; its notes say why.")
    implied, k = result.implied, result.n_factors
    layout, (first, second) = implied.layout, np.indices((k, k)).reshape(2, -1)
    covariance = result.covariance[np.ix_(layout.columns, layout.columns)]

    def errors(slopes: Floats) -> Floats:
        return np.asarray(
            np.sqrt(np.maximum(((slopes @ covariance) * slopes).sum(axis=1), 0)).round(10)
        )

    paths, start = np.zeros(implied.paths.shape), layout.factors.start
    paths[layout.to[layout.paths], layout.source[layout.paths]] = errors(
        standardised_slopes(implied)[layout.paths]
    )
    between = errors(pair_slopes(implied, start + first, start + second))
    return StandardErrorsRecord(
        loadings=result.by_item(paths[layout.items, layout.factors]),
        phi=result.by_factor(between.reshape(k, k)),
        robust=result.statistics.adjusted,
        notes=result.doubts,
    )
