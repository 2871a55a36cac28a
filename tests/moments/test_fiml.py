import numpy as np
import pytest
from support import close, real, reference, simulate

import efakit as ek
from efakit.core.linalg.dense import standardised
from efakit.moments.fiml import em_moments


def with_gaps(values):
    return np.where(np.random.default_rng(0).random(values.shape) < 0.15, np.nan, values)


def test_moments_match_lavaan():
    means, covariances, converged = em_moments(real("bfi_gaps").to_numpy(float))
    expected = reference("gaps")["fiml"]
    assert converged
    close(means, expected["means"], 1e-6)
    close(covariances, expected["covariances"], 1e-6)
    close(standardised(covariances), expected["correlations"], 1e-6)


def test_complete_data_give_the_sample_moments():
    values = simulate(1).to_numpy()
    means, covariances, _ = em_moments(np.vstack([values, np.full(12, np.nan)]))
    close(means, values.mean(axis=0), 1e-12)
    close(covariances, np.cov(values.T, ddof=0), 1e-12)


def test_weights_repeat_rows():
    values, counts = with_gaps(simulate(2)), np.arange(300) % 4
    for ours, expected in zip(
        em_moments(values, counts), em_moments(values.repeat(counts, axis=0)), strict=True
    ):
        close(ours, expected, 1e-10)


@pytest.mark.parametrize("extra", ["q1", "q1 + q2", "q1 * 0 + 0.1"])
def test_a_singular_covariance_is_refused(extra):
    with pytest.raises(ek.DataError, match=r"singular.*pairwise"):
        em_moments(with_gaps(simulate(3).eval(f"extra = {extra}")))
