"""Whether one constrained model is a special case of another, and the test between them."""

from dataclasses import replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import generalised_inverse
from efakit.estimators.constrained import estimate
from efakit.estimators.likelihood import NormalLoss
from efakit.estimators.problem import Point, Problem
from efakit.inference.adjusted import scaled_and_shifted
from efakit.inference.constrained.base import Inference


def in_order_of(wider: Point, narrower: Point) -> Point:
    """The narrower solution on the wider one's data, whose items may be in another order."""
    order = wider.problem.table
    table = replace(narrower.problem.table, items=order.items, covariates=order.covariates)
    return Problem(table, wider.problem.groups).at(narrower.parameters)


def is_nested(narrower: Point, wider: Point) -> bool:
    """Bentler and Satorra's check: the wider model reproduces what the narrower one implies."""
    groups = tuple(
        loss.group.with_moments(loss.means, loss.covariances)
        if isinstance(loss, NormalLoss)
        else replace(loss.group, vector=loss.vector)
        for loss in narrower.losses
    )
    exact = Problem(narrower.problem.table, groups).at(narrower.parameters).value
    problem = Problem(wider.problem.table, groups)
    if problem.descend(wider.parameters, wider.units).history[-1] - exact < 1e-9:
        return True
    return bool(estimate(problem).point.value - exact < 1e-9)


def scaled_difference(narrower: Inference, wider: Inference, df: int) -> float:
    """Satorra's (2000) statistic, scaled and shifted, with the restrictions found from Δ."""
    ours, theirs = _slopes(wider), _slopes(narrower)
    kept = generalised_inverse(ours.T @ ours) @ (ours.T @ theirs)
    bread, meat = wider.difference_parts
    freed = generalised_inverse(bread) - kept @ generalised_inverse(kept.T @ bread @ kept) @ kept.T
    spread, gain = freed @ meat, narrower.statistics[0] - wider.statistics[0]
    return scaled_and_shifted(gain, df, spread.trace(), float(np.vdot(spread, spread.T)))


def _slopes(inference: Inference) -> Floats:
    """On the raw scale for lavaan's estimators, as there; otherwise free of the items' units."""
    point, blocks = inference.point, []
    for group, loss in enumerate(point.losses):
        own = (
            loss.jacobian() if inference.is_lavaans else inference.sandwich.parts[group].directions
        )
        blocks.append(np.zeros((len(point.parameters), len(own))))
        np.add.at(blocks[-1], loss.implied.layout.columns, own.T)
    return np.hstack(blocks).T
