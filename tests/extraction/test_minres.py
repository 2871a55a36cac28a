import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.optimize import minimize
from support import DATA, awkward_problems, close, minres_objective, published, seeds

import efakit as ek
from efakit.extraction.minres_columns import sweep_columns
from efakit.extraction.minres_rows import sweep_rows

BEST = pd.read_csv(DATA / "minima" / "best.csv").to_numpy().tolist()
BOTH = pytest.mark.parametrize("method", ["minres", "minres_columns"])
NOTHING = np.empty((0, 0))

FOUR = np.array([[8, 3, 5, 5], [3, 8, 5, 5], [5, 5, 8, 3], [5, 5, 3, 8]]) / 8
THREE = 1.25 * np.eye(3) - 0.25


@BOTH
@pytest.mark.parametrize(("name", "k", "best"), BEST)
def test_reaches_the_best_known_minimum_inside_the_bound(name, k, best, method):
    correlations = published(name)
    solution = ek.extract(correlations, k, method)
    assert minres_objective(correlations, solution.loadings) <= best * (1 + 1e-6)
    assert (solution.loadings**2).sum(axis=1).max() <= 0.995
    assert solution.converged


def test_an_easy_problem_takes_one_start():
    assert ek.extract(published("bfi"), 5).starts == 1


@BOTH
@pytest.mark.parametrize(
    ("matrix", "k", "minimum"), [(FOUR, 2, 0.03948320), (THREE, 1, 0.17801282)]
)
def test_the_papers_matrices(matrix, k, minimum, method):
    close(ek.extract(matrix, k, method, min_uniqueness=0).objective, minimum, 5e-9)


def test_levins_method_ends_on_a_negative_eigenvalue():
    close(np.linalg.eigvalsh(FOUR), [0.125, 0.625, 0.625, 2.625], 1e-12)
    pair = ek.simultaneous_minres(FOUR, 2)
    assert pair.history[-1] < 1e-15
    assert pair.eigenvalues[-1] < -0.1
    assert not pair.is_gramian


def test_the_papers_pair_is_a_fixed_point_of_levins_method():
    pair = ek.simultaneous_minres(FOUR, 2, start=[[1, 1], [1, 1], [1, -1], [1, -1]])
    close(pair.history[-1], 0, 1e-20)
    close(pair.eigenvalues, [2, 0, 0, -0.5], 1e-10)


def test_comrey_and_ahumadas_method_ends_on_a_negative_eigenvalue():
    pair = ek.simultaneous_minres(THREE, 1, by="columns")
    close(pair.history[-1], 0, 1e-15)
    close(pair.eigenvalues, [0, 0, -0.75], 1e-7)
    assert not pair.is_gramian


@pytest.mark.parametrize("by", ["rows", "columns"])
def test_simultaneous_updating_descends_and_can_be_gramian(by):
    pair = ek.simultaneous_minres(published("harman23"), 2, by=by)
    assert np.diff(pair.history).max() < 1e-14
    assert pair.is_gramian


@BOTH
@given(awkward_problems())
def test_history_never_rises_and_ends_at_the_objective(method, problem):
    correlations, k = problem
    solution = ek.extract(correlations, k, method)
    assert (np.diff(solution.history) <= 1e-14).all()
    close(solution.objective, minres_objective(correlations, solution.loadings), 1e-10)
    assert solution.uniquenesses.min() >= 0.005
    gram = solution.loadings.T @ solution.loadings
    close(gram, np.diag(np.sort(gram.diagonal())[::-1]), 1e-10)


@pytest.mark.parametrize("sweep", [sweep_rows, sweep_columns])
@given(awkward_problems(), seeds)
def test_each_sweep_lowers_f_by_what_it_reports(sweep, problem, seed):
    correlations, k = problem
    loadings = np.random.default_rng(seed).uniform(-0.3, 0.3, (len(correlations), k))
    for _ in range(5):
        before = minres_objective(correlations, loadings)
        fall = sweep(correlations, NOTHING, loadings, 0.005)
        close(before - minres_objective(correlations, loadings), fall, 1e-10)
        assert fall >= -1e-14


def test_blocks_give_the_iterates_of_one_row_at_a_time():
    correlations = published("bfi")
    ours = np.random.default_rng(0).uniform(-0.5, 0.5, (25, 3))
    expected = ours.copy()
    for i in range(25):
        expected[i] = 0
        expected[i] = np.linalg.lstsq(expected, correlations[i], rcond=None)[0]
    sweep_rows(correlations, NOTHING, ours, -100.0)
    close(ours, expected, 1e-12)


def test_a_row_on_the_bound_is_the_constrained_minimum():
    correlations = published("burt")
    solution = ek.extract(correlations, 3)
    i = np.flatnonzero(solution.at_bound)[0]
    others, target = np.delete(solution.loadings, i, axis=0), np.delete(correlations[i], i)
    exact = minimize(
        lambda row: ((others @ row - target) ** 2).sum(),
        np.zeros(3),
        constraints={"type": "ineq", "fun": lambda row: 0.995 - row @ row},
        tol=1e-15,
    )
    close(solution.loadings[i], exact.x, 1e-6)


@BOTH
@pytest.mark.parametrize(
    "matrix",
    [np.eye(5), np.ones((5, 5)), np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]])],
)
def test_empty_singular_and_indefinite_matrices_run(matrix, method):
    solution = ek.extract(matrix, 2, method)
    close(solution.objective, minres_objective(matrix, solution.loadings), 1e-10)
