"""Replicates of a constrained solution, from resampled rows or from normal theory."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import DataError
from efakit.core.linalg.dense import standardised
from efakit.estimators.problem import Point, Problem
from efakit.inference.resampling import draw_weights, influence_rows, replicate_of
from efakit.model.tangent import symmetric
from efakit.moments.groups import Group


def refitted(
    problem: Problem, solution: Floats, estimator: str, random: np.random.Generator, count: int
) -> Iterator[Point]:
    """Those that could be fitted. Rows, or whole clusters, are drawn within each group."""
    units, first = problem.at(solution).units, problem.groups[0]
    draw = partial(_drawn, estimator=estimator, random=random)
    if (sample := first.variables or first.correlations).summary is not None:
        draw = partial(
            _streamed, influences=influence_rows(sample.sampling_of(True)), random=random
        )
    for _ in range(count):
        with suppress(DataError, np.linalg.LinAlgError), np.errstate(all="ignore"):
            groups = tuple(map(draw, problem.groups))
            other = problem.on(groups)
            if (run := other.descend(solution, units)).converged:
                yield other.at(run.parameters)


def _drawn(group: Group, estimator: str, random: np.random.Generator) -> Group:
    if group.rows is None:
        return _normal(group, random)
    rows = group.rows.one_copy(random)
    if group.clusters is None:
        weights = draw_weights(random, 1, rows)[0]
    else:
        count = len(group.clusters) - 1
        times = np.bincount(random.integers(count, size=count), minlength=count)
        weights = np.repeat(times, np.diff(group.clusters)) * rows.shares * group.size
    drawn, sample = rows.reweighted(weights), group.correlations
    if group.latent is not None:
        covariates = np.zeros((len(weights), 0)) if group.covariates is None else group.covariates
        other = Group.of_latent(
            replace(sample, rows=replace(drawn, repeats=True)),
            covariates[weights > 0],
            estimator,
            True,
        )
        if other.latent is None or len(other.latent.locations) != len(group.latent.locations):
            raise DataError("A category was not drawn.")
        return replace(other, size=group.size)
    found = replicate_of(group.variables or sample, drawn)
    if group.vector is not None:
        return Group.of_correlations(replace(sample, stored=found.matrix))
    means, scales = found.moments or (drawn.moments.means(), drawn.moments.deviations())
    return replace(
        group, means=means, covariances=found.matrix * scales * scales[:, None], rows=drawn
    )


def _streamed(group: Group, influences: Floats, random: np.random.Generator) -> Group:
    """With so many rows the moments are normal, whatever the answers are."""
    p, scales = len(group.means), np.sqrt(group.covariances.diagonal())
    shifts, logs, pairs = np.split(random.standard_normal(len(influences)) @ influences, [p, 2 * p])
    matrix = standardised(group.covariances) + symmetric(pairs[None], p)[0]
    if group.vector is not None:
        return Group.of_correlations(replace(group.correlations, stored=matrix))
    moved = scales * np.exp(logs)
    return group.with_moments(group.means + scales * shifts, matrix * moved * moved[:, None])


def _normal(group: Group, random: np.random.Generator) -> Group:
    """By Bartlett's decomposition of the Wishart distribution."""
    root, p = np.linalg.cholesky(group.covariances), len(group.means)
    factor = np.tril(random.standard_normal((p, p)), -1)
    factor += np.diag(np.sqrt(random.chisquare(group.size - 1 - np.arange(p))))
    spread = root @ factor / np.sqrt(group.size)
    shift = root @ random.standard_normal(p) / np.sqrt(group.size)
    return group.with_moments(group.means + shift, spread @ spread.T)
