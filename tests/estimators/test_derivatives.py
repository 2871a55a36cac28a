"""Analytic derivatives against central differences, away from the optimum."""

import numpy as np
import pytest
from support import close, study

import efakit as ek

STEP = 1e-6
TWO = "F =~ x1 + x2 + x3; G =~ x4 + x5 + x6"
CONTINUOUS = {
    "covariances": (TWO + "; F =~ x6; x1 ~~ x4", {}),
    "markers": (TWO, {"preset": "lavaan"}),
    "means": (TWO + "; x1 ~ 0*1; F ~ 1; x4 ~ m*1; x6 ~ m*1", {}),
    "regressions": (TWO + "; G ~ F; x9 ~ G + x2; x9 ~ 1", {}),
    "higher order": (TWO + "; H =~ x7 + x8 + x9; top =~ F + G + H", {}),
    "covariates": (TWO + "; F ~ ageyr + sex; G ~ F; x4 ~ sex", {}),
    "groups": (
        "F =~ x1 + a*x2 + a*x3; G =~ x4 + x5 + x6; G ~ F + sex",
        {"group": "school", "equal": ["loadings", "intercepts"]},
    ),
}
RATED = "A =~ A2 + A3 + A4 + A5; N =~ N1 + N2 + N3"
ORDINAL = {
    "factors": (RATED + "; N1 ~~ N2", {}),
    "mediator": (RATED + "; C1 ~ A; N ~ C1 + A", {}),
    "covariates": (RATED + "; A ~ decades + gender; N1 ~ decades", {}),
    "mediator and covariates": (RATED + "; C1 ~ A + decades; N ~ C1 + gender", {}),
    "continuous item": (RATED + " + decades", {}),
    "groups": (RATED, {"group": "gender", "equal": ["loadings", "thresholds"]}),
}


def displaced(result):
    """A point near the solution, and its neighbours on either side in each parameter."""
    values = result.solution + np.random.default_rng(0).uniform(-0.03, 0.03, len(result.solution))
    at = result.problem.at
    assert np.isfinite(at(values).value)
    assert np.abs(at(values).gradient()).max() > 0.01
    return at(values), [(at(values + h), at(values - h)) for h in STEP * np.eye(len(values))]


@pytest.mark.parametrize("missing", ["listwise", "fiml"])
@pytest.mark.parametrize("name", CONTINUOUS)
def test_the_likelihoods_gradient_and_hessian(name, missing):
    model, options = CONTINUOUS[name]
    result = ek.cfa(study("holzinger_gaps"), model, estimator="ml", missing=missing, **options)
    assert result.problem.is_incomplete == (missing == "fiml")
    point, pairs = displaced(result)
    close(point.gradient(), [(up.value - down.value) / (2 * STEP) for up, down in pairs], 1e-7)
    curvature = [(up.gradient() - down.gradient()) / (2 * STEP) for up, down in pairs]
    close(point.hessian, curvature, 1e-6)


@pytest.mark.parametrize("estimator", ["wlsmv", "ulsmv"])
@pytest.mark.parametrize("parameterization", ["delta", "theta"])
@pytest.mark.parametrize("name", ORDINAL)
def test_the_gradient_of_least_squares(name, parameterization, estimator):
    model, options = ORDINAL[name]
    result = ek.cfa(
        study("bfi_cut"), model, estimator=estimator, parameterization=parameterization, **options
    )
    assert result.problem.is_squares
    point, pairs = displaced(result)
    close(point.gradient(), [(up.value - down.value) / (2 * STEP) for up, down in pairs], 1e-7)
