"""A group's model with unit variances throughout."""

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.model.factors import FactorModel
from efakit.model.structure import COVARIANCE, PATH, SCALE, Implied, Layout


def standardised_rows(implied: Implied) -> Floats:
    """Each row's value. A covariance is divided by the two residual deviations, as in lavaan."""
    return np.where(implied.layout.kind == SCALE, 1.0, implied.values * standard_units(implied))


def standardised_slopes(implied: Implied) -> Floats:
    """Their derivatives on the group's own parameters."""
    layout, slopes = implied.layout, implied.row_slopes()
    left, right = implied.sides(np.arange(len(layout.rows)), implied.total)
    residual = np.zeros((len(layout.names), len(layout.own)))
    residual[layout.to[layout.is_variance]] = slopes[layout.is_variance]
    logs = np.vstack([(2 * left * right) @ slopes, residual]) / (2 * _variances(implied)[:, None])
    up, down, also_down = _scalers(layout)
    slopes += implied.values[:, None] * (logs[up] - logs[down] - logs[also_down])
    return np.asarray(slopes * (standard_units(implied) * (layout.kind != SCALE))[:, None])


def _variances(implied: Implied) -> Floats:
    """Total ones and then residual ones, with 1 for the constant and any other that has none."""
    variances = np.concatenate([implied.total.diagonal(), implied.residuals.diagonal()])
    return np.where(variances == 0, 1.0, variances)


def standard_units(implied: Implied) -> Floats:
    """What each row's value is multiplied by."""
    deviations = np.sqrt(np.abs(_variances(implied)))
    up, down, also_down = _scalers(implied.layout)
    is_constant = (up > 0) & (implied.total.diagonal()[up] == 0)
    return np.asarray(deviations[up] * ~is_constant / (deviations[down] * deviations[also_down]))


def _scalers(layout: Layout) -> tuple[Ints, Ints, Ints]:
    """Which deviation multiplies each row, and which two divide it."""
    is_pair = layout.kind == COVARIANCE
    shift = len(layout.names) * (is_pair & ~layout.is_variance)
    up = np.where(layout.kind == PATH, layout.source, 0)
    return up, layout.to + shift, np.where(is_pair, layout.source + shift, 0)


def factor_model(implied: Implied, is_reduced: bool = False) -> FactorModel:
    """The items' loadings on the factors, on the raw scale; Ψ holds all else that joins items.

    If `is_reduced`, they are the regressions of the items on the factors, along whatever path.
    """
    layout = implied.layout
    items, factors, total = layout.items, layout.factors, implied.total
    loadings, phi = implied.paths[items, factors], total[factors, factors]
    psi = implied.residuals[items, items]
    if implied.paths[items, 1 : factors.start].any() or (
        implied.paths[factors, items].any() or implied.residuals[items, factors].any()
    ):
        if is_reduced:
            loadings = total[items, factors] @ np.linalg.pinv(phi, hermitian=True)
        psi = total[items, items] - loadings @ phi @ loadings.T
    if (is_constant := phi.diagonal() == 0).any():  # it explains nothing, and cannot be scaled
        loadings, phi = loadings * ~is_constant, phi + np.diag(is_constant)
    uniquenesses = psi.diagonal().copy()
    return FactorModel(loadings, (phi + phi.T) / 2, uniquenesses, psi - np.diag(uniquenesses))


def pair_slopes(implied: Implied, first: Ints, second: Ints) -> Floats:
    """The derivatives of the correlations of some pairs of variables, on the own parameters."""
    layout, total, slopes = implied.layout, implied.total, implied.row_slopes()
    moving = np.flatnonzero(slopes.any(axis=1) & (layout.kind <= COVARIANCE))
    deviations = np.sqrt(np.abs(_variances(implied)[: len(total)]))[:, None]
    left, right = (side / deviations for side in implied.sides(moving, total))
    logs, correlations = left * right, (total / deviations / deviations.T)[first, second, None]
    moved = left[first] * right[second] + right[first] * left[second]
    return np.asarray((moved - correlations * (logs[first] + logs[second])) @ slopes[moving])
