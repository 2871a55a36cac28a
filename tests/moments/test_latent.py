from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import multivariate_normal
from support import close, real, reference

from efakit.core.threads import spans, thread_map
from efakit.moments.latent import LatentMoments
from efakit.moments.margins import MomentError
from efakit.moments.rows import AnswerRows

CASES = reference("latent")["cases"]


def prepared(items, pairwise=False, weighted=False, covariates=False, **_):
    """The rows and covariates of latent.R."""
    a, i = real("bfi_gaps")[:600].fillna(3).astype(int), np.arange(1, 601)
    data = pd.DataFrame(
        {
            "o1": np.array([1, 1, 2, 2, 3, 4])[a.A2 - 1],
            "o2": (a.A3 + 1) // 2,
            "o3": np.array([1, 1, 1, 2, 2, 3])[a.N1 - 1],
            "o4": (a.N2 + 1) // 2,
            "b1": a.A2 > 4,
            "b2": a.A5 > 3,
            "b3": a.E2 > 4,
            "rare": a.A2 + a.A3 + a.A4 > 17,
            "c1": a.A4 + a.A5 / 2 + np.sin(i),
            "c2": a.E3 + a.E4 + np.cos(i),
        }
    ).astype(float)
    if pairwise:
        data = data.mask((i[:, None] + np.outer(1 + i // 11 % 10, np.arange(1, 11))) % 11 == 0)
    weights = np.array(0.5 + i % 7 / 4 + 0.5 * (a.A1 > 2)) if weighted else None
    ordinal = np.array([not item.startswith("c") for item in items])
    rows = AnswerRows(np.array(data[items]), ordinal, weights, repeats=not weighted)
    return rows, np.column_stack([a.E5 + i % 5 / 3, a.N3 > 3]) if covariates else None


def covariance(moments):
    influence = moments.influence(slice(None)).astype(float)
    return influence.T @ influence


def same_covariance(actual, expected, tolerance):
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    close(actual / scale, expected / scale, tolerance)


@pytest.mark.parametrize("name", CASES)
def test_moments_and_gamma_agree_with_lavaan(name):
    case = CASES[name]
    moments = LatentMoments.of(*prepared(**case))
    close(moments.vector, case["vector"], 1e-6)
    gamma = np.zeros((len(moments.vector),) * 2)
    upper = np.triu_indices(len(gamma))
    gamma[upper] = gamma.T[upper] = case["gamma"]
    same_covariance(600 * covariance(moments), gamma, 1e-5)


@pytest.mark.parametrize("name", ["gaps", "empty_cell", "mixed", "everything"])
def test_frequencies_equal_repeated_rows(name):
    rows, covariates = prepared(**CASES[name])
    counts = 1 + np.arange(600) % 3
    copies = np.repeat(np.arange(600), counts)
    counted = LatentMoments.of(AnswerRows(rows.values, rows.ordinal, 1.0 * counts), covariates)
    repeated = LatentMoments.of(
        AnswerRows(rows.values[copies], rows.ordinal),
        None if covariates is None else covariates[copies],
    )
    close(counted.vector, repeated.vector, 1e-8)
    same_covariance(covariance(counted), covariance(repeated), 1e-6)


@pytest.mark.parametrize("name", ["weighted_empty_cell", "everything"])
@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_the_scale_of_sampling_weights_does_not_matter(name, factor):
    rows, covariates = prepared(**CASES[name])
    plain = LatentMoments.of(rows, covariates)
    scaled = LatentMoments.of(replace(rows, weights=rows.weights * factor), covariates)
    close(scaled.vector, plain.vector, 1e-8)
    same_covariance(covariance(scaled), covariance(plain), 1e-6)


def test_the_units_of_covariates_and_continuous_items_do_not_matter():
    rows, covariates = prepared(**CASES["everything"])
    units = np.where(rows.ordinal, 1, 1e5)
    plain = LatentMoments.of(rows, covariates)
    moved = LatentMoments.of(replace(rows, values=rows.values * units + 1e7), covariates / 1e6 + 1)
    close(moved.covariances / np.outer(units, units), plain.covariances, 1e-7)
    close(moved.slopes / units[:, None] / 1e6, plain.slopes, 1e-7)


@pytest.mark.parametrize("name", ["weights", "mixed_gaps_weights", "everything"])
def test_chunks_on_several_threads_make_up_the_whole(name):
    moments = LatentMoments.of(*prepared(**CASES[name]))
    chunks = np.vstack(thread_map(moments.influence, spans(600, 77)))
    assert chunks.dtype == np.float32
    close(chunks, moments.influence(slice(0, 600)), 1e-8)


def test_complete_continuous_items_give_least_squares():
    rows, covariates = prepared(["c1", "c2"], covariates=True)
    design = np.column_stack([np.ones(600), covariates])
    estimates = np.linalg.lstsq(design, rows.values)[0]
    moments = LatentMoments.of(rows, covariates)
    close(moments.locations, -estimates[0], 1e-10)
    close(moments.slopes, estimates[1:].T, 1e-10)
    close(moments.covariances, np.cov((rows.values - design @ estimates).T, bias=True), 1e-8)
    assert moments.influence(slice(5, 8)).shape == (3, 9)


@pytest.mark.parametrize("rho", [-0.95, 0.75, 0.9])
def test_a_strong_residual_correlation_maximises_the_likelihood(rho):
    random = np.random.default_rng(1)
    x = random.integers(2, size=(400, 1)) * 1.0
    codes = np.digitize(x + random.multivariate_normal([0, 0], [[1, rho], [rho, 1]], 400), [0, 1])
    moments = LatentMoments.of(AnswerRows(1.0 * codes, np.ones(2, bool)), x)
    edges = np.pad(moments.locations.reshape(2, 2), [(0, 0), (1, 1)], constant_values=(-20, 20))
    lower, upper = (edges[[0, 1], codes + side] - x @ moments.slopes.T for side in (0, 1))
    boxes, counts = np.unique(np.hstack([lower, upper]), axis=0, return_counts=True)

    def misfit(r):
        normal = multivariate_normal(cov=[[1, r], [r, 1]])
        return -counts @ np.log([normal.cdf(box[2:], lower_limit=box[:2]) for box in boxes])

    best = minimize_scalar(misfit, bounds=sorted(np.sign(rho) * np.array([0.5, 0.98])))
    close(moments.covariances[0, 1], best.x, 1e-4)


@pytest.mark.parametrize("covariates", [False, True])
def test_a_copy_of_an_item_is_sparse(covariates):
    moments = LatentMoments.of(*prepared(["o1", "o1", "c1", "c1"], covariates=covariates))
    assert np.argwhere(np.triu(moments.sparse)).tolist() == [[0, 1], [2, 3]]
    assert np.isfinite(covariance(moments)).all()


@pytest.mark.parametrize("general", [False, True], ids=["ordinal", "mixed, with a covariate"])
def test_influence_gives_the_sampling_variance_in_small_skewed_incomplete_samples(general):
    random, n = np.random.default_rng(7), 250
    ordinal, vectors, variances = np.array([True, True, True, not general]), [], []
    for _ in range(400):
        x = random.exponential(size=(n, 1)) - 1
        latent = 0.7 * random.normal(size=(n, 1)) + 0.7 * random.normal(size=(n, 4))
        latent += 0.3 * x * general
        values = np.where(ordinal, np.digitize(latent, [0.4, 1.1]), latent)
        values[random.random(values.shape) < 0.15] = np.nan
        rows = AnswerRows(values, ordinal, random.uniform(0.5, 2, n), repeats=False)
        moments = LatentMoments.of(rows, x if general else None)
        vectors.append(moments.vector)
        variances.append(covariance(moments).diagonal())
    ratios = np.sqrt(np.mean(variances, axis=0) / np.var(vectors, axis=0))
    close(ratios, np.ones(len(ratios)), 0.15)
    close(ratios.mean(), 1, 0.05)


def refusal(message, rows, covariates=None):
    with pytest.raises(MomentError, match=message) as caught:
        covariance(LatentMoments.of(rows, covariates))
    return caught.value.items, caught.value.covariates


def test_a_covariate_that_separates_answers_is_refused():
    rows, x = prepared(["o3", "o1", "b3"], covariates=True)
    wholly = rows.values[:, 2] + np.sin(np.arange(600)) / 3
    in_one_group = (rows.values[:, 1] == 4) & (np.arange(600) % 9 == 0)
    assert refusal("separates", rows, wholly[:, None]) == ((2,), (0,))
    assert refusal("separates", rows, np.column_stack([x, in_one_group])) == ((1,), (2,))


def test_collinear_covariates_are_refused():
    rows, x = prepared(["o1", "c1"], covariates=True)
    assert refusal("collinear", rows, np.column_stack([x, 3 - x[:, 1]])) == ((), (1, 2))
    assert refusal("constant", rows, np.column_stack([x, np.full(600, 0.1)])) == ((), (2,))
    assert refusal("exactly", rows, rows.values[:, 1:]) == ((1,), ())
    rows.values[x[:, 1] == 1, 1] = np.nan
    assert refusal("Among those", replace(rows), x) == ((1,), (1,))


@pytest.mark.parametrize("last", ["o3", "c1"])
def test_items_without_shared_rows_or_without_variation_are_refused(last):
    rows, _ = prepared(["o1", "o2", last])
    rows.values[:300, 1] = rows.values[300:, 2] = np.nan
    assert refusal("same row", rows) == ((1, 2), ())
    for value in (2, np.nan):
        rows.values[:, 2] = value
        assert refusal("fewer than two", replace(rows)) == ((2,), ())


def test_a_continuous_item_with_two_values_has_no_errors():
    rows, _ = prepared(["o1", "b3"])
    assert refusal("as ordinal", replace(rows, ordinal=np.array([True, False]))) == ((1,), ())
