import numpy as np
import pytest
from hypothesis import given
from support import (
    FACTORS,
    awkward_problems,
    close,
    pearson,
    published,
    real,
    reference,
    same_fit,
    seeds,
)

import efakit as ek
from efakit.extraction.methods import METHODS
from efakit.extraction.ml_rows import sweep_likelihood


def discrepancy(correlations, loadings, uniquenesses):
    return ek.assess(correlations, loadings, uniquenesses=uniquenesses).discrepancy


@pytest.mark.parametrize("name", FACTORS)
def test_ml_agrees_with_factanal_and_lavaan(name):
    result = ek.efa(real(name), FACTORS[name], method="ml")
    factanal = reference("families")[name]["ml"]
    close(result.unrotated, factanal["loadings"], 1e-5)
    close(result.uniquenesses, factanal["uniquenesses"], 1e-5)
    close(result.fit.chi_square_bartlett, factanal["chi_square_bartlett"], 1e-5)
    same_fit(result.fit, reference("core")[name]["lavaan"]["fit"], 1e-4)


def test_worked_ml_values_on_bfi():
    fit = ek.efa(real("bfi"), 5, method="ml").fit
    close([fit.likelihood_ratio, fit.chi_square_bartlett], [1498.9, 1490.6], 0.05)


@pytest.mark.parametrize("name", FACTORS)
def test_gls_paf_and_pca_agree_with_r(name):
    data, k, theirs = pearson(name), FACTORS[name], reference("families")[name]
    close(ek.efa(data, k, method="gls").fit.implied, theirs["gls"]["implied"], 1e-5)
    close(ek.efa(data, k, method="paf").unrotated, theirs["paf"], 1e-6)
    close(ek.efa(data, k, method="pca").unrotated, theirs["pca"], 1e-8)


def test_components_are_labelled_and_untested():
    result = ek.efa(real("holzinger"), 3, method="pca")
    assert result.factors == ("C1", "C2", "C3")
    assert result.fit.chi_square is None
    assert "Component correlations" in result.summary()


@pytest.mark.parametrize("method", ["ml", "gls", "paf"])
@given(awkward_problems())
def test_descent_and_the_bound_hold(method, problem):
    correlations, k = problem
    solution = ek.extract(correlations, min(k, 3), method)
    assert np.diff(solution.history).max(initial=0) < 1e-10
    assert solution.uniquenesses.min() >= 0.005
    if method == "ml":
        close(
            solution.objective,
            discrepancy(correlations, solution.loadings, solution.uniquenesses),
            1e-8,
        )


@given(awkward_problems(), seeds)
def test_each_ml_sweep_lowers_the_discrepancy(problem, seed):
    correlations, k = problem
    state = np.random.default_rng(seed).uniform(0.1, 0.6, (len(correlations), k + 1))
    values, cache = [], np.zeros((2 * len(state), k))
    for _ in range(8):
        values.append(discrepancy(correlations, state[:, :k], state[:, k]))
        sweep_likelihood(correlations, cache, state, 0.005)
    assert np.diff(values).max() < 1e-10
    weights = state[:, :k] / state[:, k:]
    close(cache, np.vstack([weights, correlations @ weights]), 1e-10)


@pytest.mark.parametrize("method", ["ml", "gls"])
@pytest.mark.parametrize(
    ("name", "k"), [("political", 2), ("cattell", 3), ("harman74", 6), ("ability", 7)]
)
def test_no_random_start_beats_the_default(name, k, method):
    correlations, random = published(name), np.random.default_rng(5)
    starts = random.uniform(-1, 1, (15, len(correlations), k)) / k**0.5
    lowest = min(ek.extract(correlations, k, method, start=start).objective for start in starts)
    assert ek.extract(correlations, k, method).objective <= lowest + 1e-8


@pytest.mark.parametrize("method", METHODS)
def test_an_indefinite_matrix_runs_and_any_smoothing_is_disclosed(method):
    result = ek.efa(ek.Correlation(published("burt"), 172), 2, method=method)
    assert ("smoothed" in [note.code for note in result.notes]) == (method in ("ml", "gls"))
    assert np.isfinite(result.loadings.to_numpy()).all()


@pytest.mark.parametrize(("name", "k"), [("harman74", 7), ("bechtoldt1", 7), ("harman23", 4)])
def test_ml_descends_with_no_floor(name, k):
    history = ek.extract(published(name), k, "ml", min_uniqueness=0).history
    assert np.diff(history).max() < 1e-7
