"""The number of factors: against R, against LAPACK, and on data whose answer is known."""

import json

import numpy as np
import pytest
from support import FACTORS, close, pearson, real, reference, simulate

import efakit as ek
from efakit.cli import main
from efakit.core.linalg.dense import squared_multiple_correlations
from efakit.inference.retention.criteria import (
    average_partials,
    empirical_kaiser_thresholds,
    hull_elbow,
)
from efakit.inference.retention.null import PermutationNull, null_model
from efakit.inference.retention.parallel import parallel_analysis
from efakit.inference.retention.spectra import eigenvalues, reduced
from efakit.moments.wishart import sample_correlations


def skewed(answers):
    return np.digitize(answers, [0.0, 0.7, 1.3]).astype(float)


def noise(n=300, p=12):
    return np.random.default_rng(1).standard_normal((n, p))


@pytest.mark.parametrize("name", FACTORS)
def test_real_data_agree_with_r(name):
    result, stored = ek.retain(pearson(name)), reference("retention")[name]
    assert result.n_factors == FACTORS[name]
    close(average_partials(result.correlation.estimate.matrix, 8)[1:], stored["map"], 1e-9)
    thresholds = empirical_kaiser_thresholds(result.parallel.eigenvalues, result.correlation.n_obs)
    close(thresholds, stored["ekc"], 1e-9)
    assert result.suggestions["ekc"] == stored["ekc_factors"]
    assert result.suggestions["map"] == np.argmin(stored["map"]) + 1
    close(result.table.loc[3, "chi_square"], ek.efa(pearson(name), 3).fit.chi_square, 1e-9)


@pytest.mark.parametrize("p", [2, 3, 25])
def test_kernels_agree_with_lapack(p):
    stack = sample_correlations(np.random.default_rng(0), 37, p, 60)
    stack[0] = np.eye(p)
    values = eigenvalues(stack)
    close(values, np.linalg.eigvalsh(stack)[:, ::-1], 1e-8)
    diagonals = reduced(stack, values[:, -1]).diagonal(axis1=1, axis2=2)
    close(diagonals, squared_multiple_correlations(stack), 1e-12)


def test_the_calibrated_null_agrees_with_full_permutation(monkeypatch):
    data = skewed(simulate(1, k=4, per_factor=8, n=200))
    quick = ek.retain(data, draws=200).parallel
    monkeypatch.setattr("efakit.inference.retention.null._MOST_SHUFFLED_ITEMS", 32)
    full = ek.retain(data, draws=200).parallel
    assert (quick.null, full.null) == ("calibrated", "permutation")
    close(quick.null_upper[:8] / full.null_upper[:8], 1, 0.03)


def test_continuous_data_give_three_factors():
    assert set(ek.retain(simulate(1, per_factor=6, n=600)).suggestions.values()) == {3}


def test_skewed_ordinal_data_give_three_factors_and_pearsons_bic():
    result = ek.retain(skewed(simulate(1, n=500)), draws=100)
    assert (result.n_factors, result.parallel.null) == (3, "permutation")
    plain = ek.retain(skewed(simulate(1, n=500)), draws=100, correlation="pearson")
    close(
        result.table[["bic", "ekc_threshold"]][1:4],
        plain.table[["bic", "ekc_threshold"]][1:4],
        1e-6,
    )
    assert "EKC and BIC assume Pearson" in " ".join(result.summary().split())


@pytest.mark.parametrize("answers", [noise(), skewed(noise())], ids=["continuous", "ordinal"])
def test_noise_has_no_factor(answers):
    result = ek.retain(answers, draws=200)
    assert result.n_factors == result.suggestions["map"] == result.suggestions["sequential"] == 0
    assert "no_factors" in {note.code for note in result.notes}


@pytest.mark.parametrize(
    ("answers", "gaps", "missing"),
    [(skewed(noise(1000)), 0, "pairwise"), (noise(), 0.02, "pairwise"), (noise(), 0.02, "fiml")],
    ids=["polychoric", "pairwise", "fiml"],
)
def test_wishart_shortcuts_reject_five_percent_of_permutations(answers, gaps, missing):
    random = np.random.default_rng(2)
    answers = np.where(random.random(answers.shape) < gaps, np.nan, answers)
    estimate = ek.correlate(answers, missing=missing).estimate
    shortcut = parallel_analysis(estimate, 4000)
    assert shortcut.null != "permutation"
    full = eigenvalues(PermutationNull(estimate.rows, estimate.method, missing).draw(random, 600))
    close(full.mean(axis=0), shortcut.null_mean, 0.01)
    close((full[:, 0] > shortcut.null_upper[0]).mean(), 0.05, 0.027)  # three standard errors


def test_uneven_gaps_are_permuted():
    answers = noise()
    answers[:150, 0] = np.nan
    assert null_model(ek.correlate(answers).estimate).name == "permutation"


@pytest.mark.parametrize("correlation", ["pearson", "spearman"])
def test_a_seed_gives_the_same_numbers_on_any_threads(correlation, monkeypatch):
    runs = []
    for threads in "122":
        monkeypatch.setenv("EFAKIT_NUM_THREADS", threads)
        runs.append(ek.retain(simulate(0), correlation=correlation, draws=200).to_dict())
    assert runs[0] == runs[1] == runs[2]


def test_hull_takes_the_sharpest_bend():
    assert hull_elbow(np.arange(5.0), np.array([0, 0.3, 0.9, 0.92, 0.93])) == 2
    assert hull_elbow(np.arange(3.0), np.array([0, 0.1, 0.9])) is None


def test_a_matrix_needs_its_sample_size():
    with pytest.raises(ek.DataError, match=r"n_obs \(--n-obs\)"):
        ek.retain(real("holzinger").corr())


def test_command(capsys):
    main(["retain", "example:holzinger", "--json", "--draws", "200", "--max-factors", "4"])
    printed = json.loads(capsys.readouterr().out)
    assert (printed["n_factors"], printed["parallel"]["draws"]) == (3, 200)
    assert [row["n_factors"] for row in printed["table"] if row["df"]] == [0, 1, 2, 3, 4]


def test_report_fits_a_terminal():
    text = ek.retain(real("bfi")).summary(80)
    assert "suggests 5 factors" in text
    assert max(map(len, text.splitlines())) <= 80
