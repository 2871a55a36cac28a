import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from support import close, real, reference, seeds

from efakit.moments.ranks import kendall, spearman

both = pytest.mark.parametrize("correlate", [spearman, kendall])


def mixed_answers(random, gap_share):
    values = random.standard_normal((60, 4)) + random.standard_normal((60, 1))
    values[:, :2] = values[:, :2].round()
    values[random.random(values.shape) < gap_share] = np.nan
    return values


def test_ranks_match_r():
    values, expected = real("bfi_gaps").to_numpy(float), reference("gaps")
    close(spearman(values), expected["spearman"], 1e-9)
    close(spearman(real("bfi").to_numpy(float)), expected["spearman_complete"], 1e-9)
    close(kendall(values[:, :10]), expected["kendall"], 1e-9)


@both
@pytest.mark.parametrize("gap_share", [0, 0.2])
@given(seed=seeds)
def test_weights_repeat_rows(correlate, gap_share, seed):
    random = np.random.default_rng(seed)
    values, counts = mixed_answers(random, gap_share), random.integers(0, 4, 60)
    expected = pd.DataFrame(values.repeat(counts, axis=0)).corr(correlate.__name__)
    close(correlate(values, counts), expected, 1e-12)
    close(correlate(values, counts / 7), expected, 1e-12)


@both
@pytest.mark.parametrize("third", [[np.nan] * 4, [np.nan, 1, np.nan, 2], [2, 2, 2, 2]])
def test_undefined_pairs_are_nan(correlate, third):
    values = np.array([[1, 2, 3, 4], [5, 5, 5, 6], third], float).T
    close(correlate(values, np.array([0.1, 0.7, 0.3, 0])), np.where(np.eye(3), 1, np.nan), 0)
