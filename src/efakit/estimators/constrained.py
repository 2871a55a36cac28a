"""The search for a constrained model's best solution, and the check that it is identified."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from efakit.core.arrays import Floats, Names
from efakit.core.errors import ModelError
from efakit.core.linalg.dense import log_determinant
from efakit.core.linalg.newton import Minimum
from efakit.core.notes import listing
from efakit.estimators.problem import Point, Problem
from efakit.estimators.starts import Starts
from efakit.model.structure import COVARIANCE, Layout

_EASY_STEPS = {False: 12, True: 40}  # for the likelihood, and for least squares
_RESTARTS = 12
_REVERSED = 1e3  # more than any misfit
_RESTARTED_PARAMETERS = 1200  # shared among the restarts, so that a large model gets fewer


class Solution(NamedTuple):
    point: Point
    converged: bool


def estimate(problem: Problem) -> Solution:
    """The best solution found. A model that no data could identify is refused."""
    whole = problem
    if problem.is_incomplete:  # the EM moments lead close to it, far more cheaply
        groups = tuple(replace(group, is_incomplete=False) for group in problem.groups)
        problem = problem.on(groups)
    starts = Starts(problem)
    first = problem.at(starts.first())
    if not np.isfinite(first.value):
        raise ModelError(
            "The model's fixed values allow no valid covariance matrix. Check them, or free them."
        )
    if log_determinant(first.information) is None:
        _check_identified(problem, starts)
    best = _search(problem, starts, first.parameters)
    if whole is not problem:
        best = whole.descend(best.parameters, starts.sizes)
    return Solution(whole.at(signed(whole, best.parameters)), best.converged)


def _search(problem: Problem, starts: Starts, first: Floats) -> Minimum:
    easy = _EASY_STEPS[problem.is_squares]
    best = problem.descend(first, starts.sizes, 4 * easy)
    is_easy = len(best.history) <= easy
    if is_easy and best.converged and _is_plain(problem.at(best.parameters)):
        return best
    directed = _directed_factors(problem)

    def value(run: Minimum) -> float:
        """Reversing a factor would give a fixed −.3 the meaning of +.3, so it does not count."""
        is_reversed = any(_pattern(problem.at(run.parameters), 0, f).sum() < 0 for f in directed)
        return float(run.history[-1] + _REVERSED * is_reversed)

    for start in _other_starts(problem, starts, best.parameters):
        run = problem.descend(start, starts.sizes, 4 * easy)
        gain = value(best) - value(run)
        if gain > 1e-9 or (gain > -1e-9 and run.converged and not best.converged):
            best = run
    return best if best.converged else problem.descend(best.parameters, starts.sizes)


def _directed_factors(problem: Problem) -> list[int]:
    """Those with a fixed relation to another variable, and no fixed loading to direct them."""
    layout, directed = problem.layouts[0], []
    for factor in range(len(problem.table.factors)):
        is_set = _touches(layout, factor) & (layout.free < 0) & (layout.fixed != 0)
        is_own = layout.is_loading & (layout.source == layout.factors.start + factor)
        directed += [factor] * bool(is_set.any() and not (is_set & is_own).any())
    return directed


def _pattern(point: Point, group: int, factor: int) -> Floats:
    """A factor's loadings on standardised indicators."""
    implied = point.losses[group].implied
    layout, deviations = implied.layout, np.sqrt(np.abs(implied.total.diagonal()))
    rows = layout.is_loading & (layout.source == layout.factors.start + factor)
    return np.asarray(implied.values[rows] / np.maximum(deviations[layout.to[rows]], 1e-300))


def _is_plain(point: Point) -> bool:
    """Proper, and with no factor whose sign has a minimum each way, as under two fixed values."""
    for loss in point.losses:
        layout, values = loss.implied.layout, loss.implied.values
        residuals = loss.implied.residuals[layout.factors, layout.factors]
        is_set = (layout.free < 0) & (layout.fixed != 0) & (layout.kind <= COVARIANCE)
        is_scaled = np.zeros(len(layout.names), bool)
        is_scaled[layout.to[is_set & layout.is_variance]] = True
        is_scaled[: layout.factors.start] = False
        if (
            is_scaled[layout.source[is_set & ~layout.is_variance]].any()
            or values[layout.is_variance].min(initial=0) < 0
            or np.linalg.eigvalsh(residuals).min(initial=0) < -1e-9
        ):
            return False
    return True


def _other_starts(problem: Problem, starts: Starts, best: Floats) -> Iterator[Floats]:
    table, random = problem.table, np.random.default_rng(0)
    count = min(_RESTARTS, _RESTARTED_PARAMETERS // max(1, table.n_free))
    yield from (starts.random(random) for _ in range(count))
    for factor in range(len(table.factors))[:count]:
        yield flipped_factor(problem.layouts, best, factor)
    # From the best solution with uncorrelated factors, freeing them can only fit better.
    between = {
        row.free
        for row in table.rows
        if row.op == "~~" and row.lhs != row.rhs and row.free >= 0 and row.lhs in table.factors
    }
    if between and count:
        kept = [free for free in range(table.n_free) if free not in between]
        places = {free: place for place, free in enumerate(kept)}
        rows = tuple(
            row._replace(free=places.get(row.free, -1), value=0.0) if row.free >= 0 else row
            for row in table.rows
        )
        simpler = Problem(replace(table, rows=rows, n_free=len(kept)), problem.groups)
        own, start = Starts(simpler), np.zeros(table.n_free)
        start[kept] = _search(simpler, own, own.first()).parameters
        yield start


def _touches(layout: Layout, factor: int) -> np.ndarray:
    """The rows that change sign with a factor."""
    place = layout.factors.start + factor
    return np.asarray(
        ((layout.to == place) != (layout.source == place)) & (layout.kind <= COVARIANCE)
    )


def flipped_factor(layouts: list[Layout], parameters: Floats, factor: int) -> Floats:
    flipped = parameters.copy()
    for layout in layouts:
        columns = layout.columns[_touches(layout, factor)[layout.own]]
        flipped[columns] = -parameters[columns]
    return flipped


def signed(problem: Problem, parameters: Floats) -> Floats:
    """Make each factor's standardised loadings sum positive, where that changes no fit.

    A later group follows the first.
    """
    layouts, point = problem.layouts, problem.at(parameters)

    factors = range(len(problem.table.factors))
    is_higher = bool((layouts[0].to[layouts[0].is_loading] >= layouts[0].factors.start).any())
    for factor in [*factors] * (1 + 2 * is_higher):
        for group, layout in enumerate(layouts):
            own = _pattern(point, group, factor)
            if (own @ _pattern(point, 0, factor) if group else own.sum()) >= 0:
                continue
            for chosen in [[layout]] if group else [[layout], layouts]:
                other = problem.at(flipped_factor(chosen, point.parameters, factor))
                if abs(other.value - point.value) < 1e-11:
                    point = other
                    break
    return point.parameters


def _check_identified(problem: Problem, starts: Starts) -> None:
    """Refuse a model whose parameters could change without changing Σ, whatever the data."""
    random, culprits = np.random.default_rng(0), None
    for _ in range(3):
        point = problem.at(starts.random(random))
        if np.isfinite(point.value) and not (culprits := undetermined(point)):
            return
    if culprits:
        df = degrees_of_freedom(problem)
        count = f" It has {df} degrees of freedom." if df < 0 else ""
        raise ModelError(
            f"The model is not identified: the data cannot determine {listing(culprits, 8)}."
            f"{count} A factor needs three items, or two and a correlation with another factor, "
            "and a factor's mean needs a fixed or shared intercept. Add items, or fix or remove "
            "parameters."
        )


def degrees_of_freedom(problem: Problem) -> int:
    table, p = problem.table, len(problem.table.items)
    locations = sum(table.thresholds.get(item, int(table.has_means)) for item in table.items)
    moments = locations + p * len(table.covariates) + p * (p + 1) // 2 - len(table.thresholds)
    return table.n_groups * moments - table.n_free


def undetermined(point: Point) -> Names:
    """The parameters along which the information is singular."""
    information = point.information
    if not len(information) or log_determinant(information) is not None:
        return ()
    scales = np.sqrt(np.maximum(information.diagonal(), 1e-300))
    values, vectors = np.linalg.eigh(information / scales / scales[:, None])
    loose = np.linalg.norm(vectors[:, values <= max(1e-9, values[0])], axis=1) > 1e-3
    rows = (row for row in point.problem.table.rows if row.free >= 0 and loose[row.free])
    return list(dict.fromkeys(f"{row.lhs} {row.op} {row.rhs}".strip() for row in rows))
