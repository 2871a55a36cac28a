"""Fitting a constrained (confirmatory) model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.planning import Plan, plan
from efakit.core.arrays import Floats
from efakit.core.deferred import Deferred
from efakit.core.errors import ModelError
from efakit.core.linalg.dense import standardised
from efakit.core.notes import Note
from efakit.core.threads import serial_blas
from efakit.estimators.constrained import Solution, degrees_of_freedom, estimate, undetermined
from efakit.estimators.problem import Problem
from efakit.inference.approaches import approach_to, untestable
from efakit.inference.constrained.assessment import INFERENCES, fit_with_test, untested_fit
from efakit.inference.constrained.base import Inference
from efakit.inference.constrained.normal import Likelihood
from efakit.inference.statistics import (
    NO_SAMPLE_SIZE,
    NOT_POSITIVE_DEFINITE,
    FitStatistics,
    corrected,
)
from efakit.model.syntax import Model, parse
from efakit.model.tabulating import tabulate
from efakit.moments.groups import Group
from efakit.options import Options

MOST_PARAMETERS = 6000
MOST_SLOPES = 150_000_000  # moments × parameters, in a group
_WEAK_MARKER = 0.1


@serial_blas
def constrain(data: Any, model: Any, options: Options) -> ConstrainedRecord:
    parsed = parse(model)
    _check_size(len(parsed.items) + len(parsed.terms))
    chosen = plan(data, parsed, options)
    problem = _problem(parsed, chosen)
    solution = estimate(problem)
    if not solution.converged and chosen.options.preset is None:
        solution = _with_markers(solution, _problem(parsed, chosen, prefer_markers=True))
    inference = INFERENCES[chosen.estimator](solution.point)
    withheld = _withheld(inference, chosen)
    has_errors = withheld in (None, NOT_POSITIVE_DEFINITE) and solution.converged
    return ConstrainedRecord(
        correlation=chosen.correlation,
        factors=parsed.factors,
        assessment=Deferred(_assessed, inference, chosen, withheld),
        recipe=chosen.options,
        estimator=chosen.estimator,
        syntax=parsed.text,
        problem=solution.point.problem,
        solution=solution.point.parameters,
        uncertainty=Deferred(_covariance, inference) if has_errors else Deferred.known(None),
        leverage=Deferred(_leverage, chosen),
        converged=solution.converged,
        input_notes=(*chosen.notes, *solution.point.problem.table.notes),
    )


def _problem(model: Model, chosen: Plan, prefer_markers: bool = False) -> Problem:
    options, first = chosen.options, chosen.groups[0]
    table = tabulate(
        model,
        n_groups=len(chosen.groups),
        has_means=first.is_incomplete or first.latent is not None or first.clusters is not None,
        thresholds=chosen.thresholds,
        theta=options.parameterization == "theta",
        orthogonal=bool(options.orthogonal),
        equal=options.equal or (),
        partial=options.partial or (),
        markers=dict(_lavaan_markers(model, chosen)) if options.preset else None,
        prefer_markers=prefer_markers,
    )
    _check_size(table.n_free)
    problem = Problem(table, chosen.groups)
    moments = (degrees_of_freedom(problem) + table.n_free) // table.n_groups
    has_slopes = chosen.estimator != "ml" and (
        problem.is_squares or first.correlations.basis is not None
    )
    if has_slopes and moments * len(problem.layouts[0].own) > MOST_SLOPES:
        raise ModelError(
            f"The model has {moments:,} moments and {len(problem.layouts[0].own):,} parameters "
            f"in a group, and the limit on their product is {MOST_SLOPES:,}. Use fewer items, or "
            "estimator='ml' with missing='listwise'."
        )
    return problem


def _check_size(count: int) -> None:
    if count > MOST_PARAMETERS:
        raise ModelError(
            f"The model has about {count:,} parameters, and the limit is {MOST_PARAMETERS:,}. Use "
            "fewer items or groups."
        )


def _lavaan_markers(model: Model, chosen: Plan) -> Iterator[tuple[str, str]]:
    """lavaan passes over a first item that hardly correlates with the sum of the others."""
    places = {item: j for j, item in enumerate(model.items, len(model.covariates))}
    for factor in model.factors:
        own = [term.rhs for term in model.terms if term.op == "=~" and term.lhs == factor]
        if len(own) < 2 or not places.keys() >= set(own):
            continue
        columns, sizes = [places[item] for item in own], np.zeros(len(own))
        for group in chosen.groups:
            matrix = standardised(group.covariances[np.ix_(columns, columns)])
            with_rest = matrix.sum(axis=1) - 1
            sizes += with_rest / np.sqrt(np.maximum(matrix.sum() - 2 * with_rest - 1, 1e-12))
        sizes = np.abs(sizes) / len(chosen.groups)
        if sizes[0] < _WEAK_MARKER <= sizes.max():
            yield factor, own[sizes.argmax()]


def _with_markers(unconverged: Solution, marked: Problem) -> Solution:
    """A factor whose variance would be negative has no solution at unit variance."""
    other = estimate(marked)
    return (
        other
        if other.converged and other.point.value <= unconverged.point.value + 1e-9
        else unconverged
    )


def _covariance(inference: Inference) -> Floats | None:
    return None if undetermined(inference.point) else inference.covariance


def _leverage(chosen: Plan) -> float | None:
    def of_group(group: Group) -> float:
        sample = group.correlations
        # Estimates from polychorics are skewed too, which in simulation costs as much again.
        own = sample.leverage * (2 if sample.is_latent else 1)
        return own if group.clusters is None else max(own, 2 / len(group.clusters))

    return None if chosen.options.is_plain else float(np.mean([*map(of_group, chosen.groups)]))


def _withheld(inference: Inference, chosen: Plan) -> Note | None:
    """Why there is no test, if there is none."""
    sample = chosen.correlation.estimate
    if sample.n_obs is None:
        return NO_SAMPLE_SIZE
    if sample.method == "kendall" or (inference.is_scaled and sample.basis is None):
        return untestable(sample, approach_to(sample))
    return NOT_POSITIVE_DEFINITE if chosen.is_smoothed and inference.has_likelihood else None


def _assessed(inference: Inference, chosen: Plan, withheld: Note | None) -> FitStatistics:
    sample, table = chosen.correlation.estimate, inference.table
    if withheld is not None:
        fit = replace(untested_fit(inference, sample.n_obs), notes=(withheld,))
        if withheld is NO_SAMPLE_SIZE and inference.has_likelihood and not chosen.is_smoothed:
            fit = replace(fit, discrepancy=inference.statistics[0] / inference.problem.size)
        return fit
    is_independent = chosen.options.cluster is None and not chosen.is_smoothed
    if chosen.estimator == "ml_residual" and approach_to(sample).likelihood and is_independent:
        return fit_with_test(inference, Likelihood(inference.point))
    fit = fit_with_test(inference)
    if chosen.estimator == "ml" and not chosen.options.is_plain:
        return corrected(fit, len(table.items) + len(table.covariates))
    return fit
