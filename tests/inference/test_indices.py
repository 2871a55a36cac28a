import numpy as np
import pytest
from hypothesis import given
from scipy.stats import multivariate_normal
from support import FACTORS, close, pearson, published, real, reference, same_fit, surveys

import efakit as ek


@pytest.mark.parametrize("name", FACTORS)
def test_agrees_with_psych(name):
    result, expected = ek.efa(pearson(name), FACTORS[name]), reference("core")[name]
    close(result.unrotated, expected["unrotated"], 1e-5)
    close(result.communalities, expected["communalities"], 1e-5)
    close(result.fit.discrepancy, expected["discrepancy"], 1e-6)
    close(result.fit.p_value_bartlett, expected["p_value_bartlett"], 1e-5)
    assert result.fit.chi_square_bartlett == pytest.approx(
        expected["chi_square_bartlett"], rel=1e-5
    )
    assert result.fit.df == expected["df"]


def test_pairwise_deletion_agrees_with_psych_and_states_its_n():
    data = real("bfi_gaps")
    result = ek.efa(data, 5, correlation="pearson")
    close(result.unrotated, reference("core")["bfi_pairwise"]["unrotated"], 1e-5)
    answered = data.notna().to_numpy(float)
    counts = (answered.T @ answered)[np.triu_indices(25, 1)]
    close(result.n_obs, len(counts) / (1 / counts).sum(), 1e-9)
    assert "harmonic mean" in result.summary()


def test_worked_values_on_bfi():
    result = ek.efa(real("bfi_gaps"), 5, correlation="pearson", missing="listwise")
    assert (result.n_obs, result.fit.df) == (2436, 185)
    close(result.fit.chi_square_bartlett, 1538.52, 0.005)
    for rotation in ("oblimin", "promax", "varimax", None):
        close(result.rotate(rotation).communalities[["E3", "N1"]], [0.4411, 0.6814], 5e-5)


@pytest.mark.parametrize("name", FACTORS)
def test_indices_of_lavaans_solution_agree_with_lavaan(name):
    data, theirs = real(name), reference("core")[name]["lavaan"]
    fit = ek.assess(
        ek.correlate(data, "pearson"), theirs["loadings"], uniquenesses=theirs["uniquenesses"]
    )
    same_fit(fit, theirs["fit"], 1e-4)


@given(surveys)
def test_log_likelihood_is_that_of_the_raw_rows(data):
    data = data * np.arange(1, data.shape[1] + 1) + 10
    fit = ek.efa(data, 3).fit
    scales = data.std(ddof=0).to_numpy()
    density = multivariate_normal(data.mean(), fit.implied * np.outer(scales, scales))
    saturated = multivariate_normal(data.mean(), data.cov(ddof=0)).logpdf(data).sum()
    close(fit.log_likelihood, density.logpdf(data).sum(), 1e-7)
    close(saturated - fit.log_likelihood, len(data) * fit.discrepancy / 2, 1e-7)


def test_largest_residuals_are_named():
    fit = ek.efa(real("bfi"), 5).fit
    worst = fit.largest_residuals(3).iloc[0]
    assert fit.residuals.loc[worst.item_1, worst.item_2] == worst.residual
    close(abs(worst.residual), fit.residuals.abs().to_numpy().max(), 1e-15)


def test_assess_matches_items_by_name_and_takes_covariances():
    data = real("holzinger")
    result = ek.efa(data, 3)
    scaled = result.loadings.mul(data.std(ddof=0), axis=0)
    fit = ek.assess(data.cov(ddof=0), scaled[::-1], result.phi, n_obs=301)
    close(
        [fit.chi_square, fit.srmr, fit.aic],
        [result.fit.chi_square_bartlett, result.fit.srmr, result.fit.aic],
        1e-8,
    )


@pytest.mark.parametrize(
    ("matrix", "k", "code"),
    [
        (ek.Correlation(published("harman74")), 4, "no_sample_size"),
        (ek.Correlation(published("burt"), 172), 2, "not_positive_definite"),
        (ek.Correlation(published("harman23")[:3, :3], 305), 1, "no_degrees_of_freedom"),
    ],
)
def test_an_invalid_statistic_is_withheld_with_its_reason(matrix, k, code):
    result = ek.efa(matrix, k)
    assert result.fit.p_value is None
    assert result.fit.srmr >= 0
    assert code in [note.code for note in result.notes]
    assert "withheld" in result.summary()


def test_compare_offers_no_test_between_rotations():
    result = ek.efa(real("holzinger"), 3)
    comparison = ek.compare(result, result.rotate("varimax"), result.rotate("promax"))
    assert comparison.same_fit
    assert comparison.p_value is None
    assert comparison.table.chi_square.nunique() == 1
    assert not ek.compare(result, ek.efa(real("holzinger"), 2)).same_fit


def test_compare_refuses_other_data():
    data = real("holzinger")
    with pytest.raises(ek.DataError, match="different data"):
        ek.compare(ek.efa(data[:150], 3), ek.efa(data[150:300], 3))
