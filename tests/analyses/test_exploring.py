import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from support import close, published, real, same_solution, seeds, simulate, surveys

import efakit as ek


def test_every_form_of_input_gives_one_answer(tmp_path):
    data = real("holzinger")
    data.to_csv(tmp_path / "rows.csv", index=False)
    data.corr().to_csv(tmp_path / "matrix.csv")
    expected = ek.efa(data, 3)
    for rows in (data.to_numpy(), tmp_path / "rows.csv", ek.correlate(data)):
        close(ek.efa(rows, 3).fit.aic, expected.fit.aic, 1e-7)
    for matrix in (data.corr(), data.cov(), data.corr().to_numpy(), tmp_path / "matrix.csv"):
        result = ek.efa(matrix, 3, n_obs=301)
        close(result.loadings, expected.loadings, 1e-8)
        close(result.fit.chi_square, expected.fit.chi_square_bartlett, 1e-6)


@given(surveys, seeds)
def test_item_order_reversal_and_scale_do_not_matter(data, seed):
    random = np.random.default_rng(seed)
    scales = random.choice([-1e3, -1, 1e-3, 1], data.shape[1])
    changed = (data * scales + 1e3).sample(frac=1, axis=1, random_state=seed)
    result = ek.efa(changed, 3)
    restored = result.loadings.loc[data.columns].mul(np.sign(scales), axis=0)
    same_solution(
        ek.efa(data, 3), {"loadings": restored.to_numpy(), "phi": result.phi.to_numpy()}, 1e-6
    )


def test_the_number_of_threads_changes_no_digit(monkeypatch):
    runs = []
    for threads in ("1", "2"):
        monkeypatch.setenv("EFAKIT_NUM_THREADS", threads)
        runs.append(ek.efa(real("bfi"), 10).to_dict())
    assert runs[0] == runs[1]


def test_heywood_items_are_named():
    result = ek.efa(ek.Correlation(published("harman5"), 12), 2)
    note = result.notes[0]
    assert note.code == "heywood"
    assert note.items == tuple(result.uniquenesses.index[result.uniquenesses < 0.00501])
    assert "Heywood" in repr(result)


def test_tables_agree_with_each_other():
    result = ek.efa(ek.example("harman"), 4)
    close(result.structure, result.loadings @ result.phi, 1e-12)
    close(result.communalities + result.uniquenesses, 1, 1e-12)
    close(result.variance[["variance", "extracted"]].sum(), result.communalities.sum(), 1e-10)
    assert result.loadings.index[0] == "VisualPerception"


def test_results_cannot_be_changed():
    result = ek.efa(real("holzinger"), 3)
    table = result.loadings
    table.iloc[0, 0] = 9
    assert result.loadings.iloc[0, 0] != 9
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.factors = ()


def test_more_items_than_rows_is_allowed():
    fit = ek.efa(simulate(0, per_factor=10, n=20), 3).fit
    assert (fit.aic, fit.test) == (None, "scaled and shifted")


def spoiled(row, column, value):
    matrix = real("holzinger").corr()
    matrix.loc[row, column] = value
    return matrix


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (spoiled("x2", "x5", 0.9), {}, "not symmetric.*x2 and x5"),
        (spoiled("x2", "x5", np.inf), {}, "x2 and x5 is inf"),
        (spoiled("x5", "x2", 3.1), {}, "x2 and x5 is 3.1"),
        (
            real("holzinger").eval("total = x1 + x2"),
            {"items": "all"},
            "x1, x2 and total are linearly dependent",
        ),
        (real("holzinger").replace({"x3": {0.375: np.inf}}), {}, "x3.*row 1"),
        (real("holzinger"), {"n_factors": 6}, "at most 5 factors"),
        (real("holzinger"), {"n_factors": 2.5}, "whole number"),
        (real("holzinger"), {"method": "minrez"}, "Did you mean 'minres'"),
        (real("holzinger"), {"rotation": "obliminn"}, "oblimin, promax, varimax"),
        (real("holzinger"), {"missing": "mean"}, "pairwise, listwise"),
        (real("holzinger"), {"items": ["x1", "x2", "y3"]}, "y3"),
        (real("holzinger"), {"n_obs": 100}, "n_obs is for a matrix"),
        (pd.DataFrame(np.eye(9)[:, :3], columns=["a", "b", "a"]), {}, "called a"),
        ("absent.csv", {}, "absent.csv"),
    ],
)
def test_errors_name_the_culprit(data, options, words):
    with pytest.raises(ek.EfakitError, match=words):
        ek.efa(data, **{"n_factors": 2, **options})


def test_a_missing_correlation_is_named():
    with pytest.raises(ek.DataError, match="x2 and x5 is nan"):
        ek.extract(spoiled("x2", "x5", np.nan), 2)


def test_a_matrix_cannot_become_another_kind_of_correlation():
    with pytest.raises(ek.OptionError, match="needs rows"):
        ek.efa(ek.example("harman"), 4, correlation="polychoric")
