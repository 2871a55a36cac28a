"""Fitting a constrained (confirmatory) model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.planning import Plan, plan
from efakit.core.arrays import Floats
from efakit.core.errors import ModelError
from efakit.core.linalg.dense import standardised
from efakit.core.notes import Note
from efakit.core.threads import serial_blas
from efakit.estimators.constrained import Solution, degrees_of_freedom, estimate, undetermined
from efakit.estimators.problem import Problem
from efakit.inference.approaches import approach_to
from efakit.inference.assessment import NO_LIKELIHOOD, noting_adjustment
from efakit.inference.constrained.assessment import INFERENCES, tested_fit, untested_fit
from efakit.inference.constrained.base import Inference
from efakit.inference.constrained.normal import Likelihood
from efakit.inference.statistics import NO_SAMPLE_SIZE, NOT_POSITIVE_DEFINITE, FitStatistics
from efakit.model.syntax import Model, parse
from efakit.model.tabulating import tabulate
from efakit.options import Options

MOST_PARAMETERS = 6000
MOST_SLOPES = 150_000_000  # moments × parameters, in a group
_WEAK_MARKER = 0.1


@serial_blas
def constrain(
    data: Any, model: Any, options: Options, is_missing_set: bool = True
) -> ConstrainedRecord:
    parsed = parse(model)
    _check_size(len(parsed.items) + len(parsed.terms))
    chosen = plan(data, parsed, options, is_missing_set)
    problem = _problem(parsed, chosen)
    solution = estimate(problem)
    if not solution.converged and chosen.options.preset is None:
        solution = _with_markers(solution, _problem(parsed, chosen, prefer_markers=True))
    inference = INFERENCES[chosen.estimator](solution.point)
    statistics, has_errors = _assessed(inference, chosen)
    covariance: Floats | None = None
    if has_errors and solution.converged and not undetermined(solution.point):
        covariance = inference.covariance
    return ConstrainedRecord(
        correlation=chosen.correlation,
        factors=parsed.factors,
        statistics=statistics,
        recipe=chosen.options,
        estimator=chosen.estimator,
        syntax=parsed.text,
        problem=solution.point.problem,
        solution=solution.point.parameters,
        covariance=covariance,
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
    has_slopes = chosen.estimator != "ml" and (problem.is_squares or first.rows is not None)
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


def _assessed(inference: Inference, chosen: Plan) -> tuple[FitStatistics, bool]:
    """The fit, and whether standard errors are valid."""
    sample, groups = chosen.correlation.estimate, chosen.groups
    approach = approach_to(sample)
    is_smoothed = any(note.code == "smoothed" for note in chosen.notes)
    if approach.test == "none":
        reason = NO_LIKELIHOOD
    elif sample.n_obs is None:
        reason = NO_SAMPLE_SIZE
    elif inference.is_scaled and groups[0].rows is None:
        reason = Note(
            "no_test",
            f"The plain chi-square is not valid {approach.reason}, and the adjusted one needs the "
            "rows in memory, so tests of fit are withheld.",
        )
    elif is_smoothed and inference.has_likelihood:
        reason = NOT_POSITIVE_DEFINITE
    elif chosen.estimator not in ("ml_residual", "ulsmv_standardised"):
        return tested_fit(inference), True
    else:
        cause = approach.reason or "with clusters"
        return noting_adjustment(tested_fit(inference), sample, cause), True
    fit = replace(untested_fit(inference, sample.n_obs), notes=(reason,))
    if reason is NO_SAMPLE_SIZE and isinstance(inference, Likelihood) and not is_smoothed:
        fit = replace(fit, discrepancy=inference.statistics[0] / inference.problem.size)
    return fit, reason is NOT_POSITIVE_DEFINITE
