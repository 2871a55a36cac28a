import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from support import DATA, close, real, reference, seeds, simulate, surveys

import efakit as ek


def noted(result):
    return {note.code: note.items for note in result.notes}


def assert_shows(result):
    assert "nan" not in result.summary()
    printed = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert printed["kmo"] == result.kmo


@pytest.mark.parametrize("name", ["bfi", "holzinger"])
def test_statistics_match_psych(name):
    data, expected = real(name), reference("screening")[name]
    result = ek.screen(data)
    close(result.kmo, expected["kmo"], 1e-9)
    close(result.kmo_items, expected["items"]["kmo"], 1e-9)
    for column, values in expected["items"].items():
        close(result.items[column], values, 1e-9)
    bartlett = [result.bartlett_chi_square, result.bartlett_df, result.bartlett_p_value]
    assert bartlett == pytest.approx(
        [expected["bartlett"][k] for k in ("chisq", "df", "p.value")], 1e-9
    )
    for statistic, value in expected["mardia"].items():
        assert getattr(result.mardia, statistic) == pytest.approx(value, 1e-9)
    assert sorted(result.outliers.index) == list(data.index[np.array(expected["outliers"]) - 1])


@given(surveys, seeds)
def test_item_order_direction_and_scale_change_nothing(data, seed):
    random = np.random.default_rng(seed)
    scales = random.choice([-1, 1], data.shape[1]) * 10 ** random.uniform(-4, 4, data.shape[1])
    first = ek.screen(data)
    second = ek.screen(((data + 3) * scales)[random.permutation(data.columns)])
    close(second.kmo_items[data.columns], first.kmo_items, 1e-9)
    close(second.bartlett_chi_square, first.bartlett_chi_square, 1e-7)
    assert asdict(second.mardia) == pytest.approx(asdict(first.mardia), 1e-8)
    assert list(second.outliers.index) == list(first.outliers.index)


@pytest.mark.parametrize("n", [36, 37])
def test_both_routes_to_skewness_follow_its_definition(n):
    data = simulate(1, k=2, per_factor=3, n=n)
    centred = (data - data.mean()).to_numpy()
    products = centred @ np.linalg.inv(data.cov()) @ centred.T
    close(ek.screen(data).mardia.skewness, np.mean(products**3), 1e-10)


def test_planted_faults_are_named():
    data = (simulate(2) + 3).round().clip(2, 4).set_axis(pd.date_range("2020", periods=300))
    data["q1"], data["q2"] = np.resize([2, 2, 2, 3, 4], 300), np.resize([4, 4, 4, 4, 3, 2], 300)
    data.iloc[5, 2], data.iloc[100:160, 3], data.iloc[7] = 8, np.nan, 3
    result = ek.screen(data, correlation="pearson")
    planted = {
        "floor": ("q1",),
        "ceiling": ("q2",),
        "sparse_categories": ("q3",),
        "much_missing": ("q4",),
        "lone_value": ("q3",),
    }
    assert planted.items() <= noted(result).items()
    assert result.items.loc["q3", ["categories", "smallest_category"]].tolist() == [4, 1]
    close(result.items.loc["q4", "missing"], 0.2, 1e-12)
    assert (result.complete_rows, result.outliers.index[0]) == (240, data.index[5])
    assert list(result.straight_liners) == [data.index[7]]
    assert_shows(result)


def test_an_exact_dependency_is_reported_and_the_rest_prints():
    result = ek.screen(simulate(3).eval("total = q1 + q2 + q5"), items="all")
    assert noted(result)["exact_dependency"] == ("q1", "q2", "q5", "total")
    assert {"no_kmo", "no_bartlett", "no_mardia"} <= noted(result).keys()
    assert result.kmo is result.kmo_items is result.bartlett_p_value is result.mardia is None
    assert "Skew" in result.summary()
    assert_shows(result)


def test_a_near_copy_is_a_pair_and_a_set():
    result = ek.screen(simulate(4).assign(twin=lambda data: simulate(5).q9 / 10 - data.q2))
    assert result.close_pairs[["item_1", "item_2"]].to_numpy().tolist() == [["q2", "twin"]]
    assert [each.items for each in result.dependencies] == [("q2", "twin")]
    assert_shows(result)


def test_more_items_than_rows():
    result = ek.screen(simulate(6, n=8))
    assert {"no_kmo", "no_bartlett", "no_dependencies", "no_mardia"} <= noted(result).keys()
    assert_shows(result)


def test_a_matrix_gets_the_matrix_checks():
    data = real("holzinger")
    unsized, sized = ek.screen(data.corr()), ek.screen(data.corr(), n_obs=len(data))
    assert noted(unsized).keys() == {"no_bartlett", "no_rows"}
    close(unsized.kmo, ek.screen(data).kmo, 1e-12)
    close(sized.bartlett_chi_square, ek.screen(data).bartlett_chi_square, 1e-8)
    assert_shows(unsized)
    with pytest.raises(ek.OptionError, match="n_obs is for a matrix"):
        ek.screen(data, n_obs=100)


def test_uncorrelated_items_have_no_kmo():
    result = ek.screen(ek.Correlation(np.eye(3), 50))
    assert (result.kmo, result.bartlett_p_value) == (None, 1)
    assert noted(result)["no_kmo"] == ("x1", "x2", "x3")
    assert_shows(result)


def test_the_command(command):
    status, out, _ = command("screen", DATA / "bfi.csv", "--missing", "listwise", "--json")
    assert status == 0
    close(json.loads(out)["kmo"], reference("screening")["bfi"]["kmo"], 1e-9)
    status, out, _ = command("screen", DATA / "bfi.csv")
    assert status == 0
    assert "KMO = .85" in out
    assert max(map(len, out.splitlines())) <= 80
