"""The work behind a result's `bootstrap` and `standard_errors`."""

from functools import partial

import numpy as np

from efakit import pipeline
from efakit.arrays import Floats
from efakit.assessment import adjustment_reason, sampling_of
from efakit.confirmatory.estimation import refit as refit_constrained
from efakit.errors import ModelError, check_count, check_number
from efakit.extraction.solution import principal_axes
from efakit.fit.discrepancy import LeastSquares, Likelihood
from efakit.fit.model import FactorModel
from efakit.fit.parameters import Parameters
from efakit.inference.bootstrap import Refit, alignment, replicate
from efakit.inference.delta import (
    correlation_slopes,
    normal_variances,
    rotation_slopes,
    sandwich_variances,
)
from efakit.inference.resampling import resampler
from efakit.notes import Note
from efakit.results.base import Result
from efakit.results.constrained import ConstrainedResult
from efakit.results.exploratory import ExploratoryResult
from efakit.results.uncertainty import Bootstrap, StandardErrors
from efakit.threads import serial_blas

_LOSSES = {
    "ml": Likelihood,
    "minres": LeastSquares,
    "minres_columns": LeastSquares,
    "paf": LeastSquares,
}
# Pairs of items × parameters: the size of the largest matrix in the delta method.
_MOST_SLOPES = 100_000_000


@serial_blas
def bootstrap(result: Result, n: int, seed: int, level: float) -> Bootstrap:
    n, level = check_count("n", n, 2), check_number("level", level, 0.5, 0.9999)
    if result.correlation.estimate.wide:
        raise ModelError(
            "The bootstrap needs a correlation matrix for each replicate, which wide data do not "
            "allow. Choose fewer items."
        )
    refit: Refit
    if isinstance(result, ExploratoryResult):
        refit = partial(pipeline.refit, result.recipe, result.extraction, result.rotated)
    else:
        assert isinstance(result, ConstrainedResult)
        refit = partial(refit_constrained, result.problem, result.solution)
    resample = resampler(result.correlation.estimate, result.fitted.implied())
    replicates = replicate(
        resample, refit, result.model, isinstance(result, ExploratoryResult), n, seed
    )
    return Bootstrap(result=result, n=n, seed=seed, level=level, replicates=replicates)


@serial_blas
def standard_errors(result: ExploratoryResult, robust: bool | None) -> StandardErrors:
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
    robust = adjustment_reason(estimate) is not None if robust is None else robust
    sampling = sampling_of(estimate) if robust and estimate.missing != "fiml" else None
    if robust and sampling is None:
        raise ModelError(
            "Sandwich errors need the rows, under pairwise or listwise deletion. Refit the model "
            "to them."
        )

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
    return StandardErrors(
        loadings=result.by_item(errors[: p * k].reshape(p, k)),
        phi=result.by_factor(errors[p * k :].reshape(k, k)),
        robust=robust,
        notes=(Note("heywood", message),) * bool(extraction.at_bound.any()),
    )


def _rotated(result: ExploratoryResult, loadings: Floats) -> tuple[Floats, Floats]:
    """The rotated solution for slightly moved loadings, in the estimate's order and sign."""
    extraction = result.extraction
    weights = extraction.uniquenesses if result.recipe.method == "ml" else None
    unrotated = np.stack([principal_axes(each, weights) for each in loadings])
    patterns, phis = pipeline.follow(result.recipe, extraction, result.rotated, unrotated)
    arrangement = alignment(patterns, result.model.loadings)
    return patterns @ arrangement, arrangement.mT @ phis @ arrangement
