"""Streamed files and folders give what the same rows give in memory."""

from functools import reduce
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import survey

import efakit as ek
from efakit.core import limits
from efakit.data.dataset import Dataset
from efakit.data.streaming.passes import merge_in_tree
from efakit.moments.from_rows import estimate_correlations, estimate_from_summary
from efakit.moments.kinds import Rules
from efakit.moments.summary import Summary
from efakit.moments.sums import PairwiseSums

WORDS = ["Never", "Rarely", "Sometimes", "Often", "Always"]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(limits, "MOST_CELLS_IN_MEMORY", 5000)
    monkeypatch.setattr(limits, "CHUNK_CELLS", 2000)
    monkeypatch.setattr(limits, "FIRST_ROWS", 600)


def write(frame, path):
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_parquet(path, index=False, row_group_size=700)
    return path


@pytest.fixture(params=[".csv", ".parquet"])
def saved(request, tmp_path):
    return lambda frame, name="rows": write(frame, tmp_path / f"{name}{request.param}")


def assert_same(streamed, held):
    assert streamed.estimate.rows is None
    assert (streamed.items, streamed.method) == (held.items, held.method)
    assert_allclose(streamed.matrix, held.matrix, rtol=0, atol=1e-10)
    for name in ("n_obs", "rows_used", "means", "deviations", "coverage"):
        assert_allclose(getattr(streamed.estimate, name), getattr(held.estimate, name), 1e-10)
    assert streamed.estimate.notes == held.estimate.notes
    assert streamed.source.rows_read == held.source.rows_read
    assert streamed.source.left_out == held.source.left_out


def test_merging_in_any_order_at_a_huge_mean():
    values = survey().to_numpy() + 1e9
    values[:500, 2] = values[1000:1100, :] = values[2000::7, 4] = np.nan
    items, rules = tuple("abcdefgh"), Rules(missing="pairwise")
    chunks = (Dataset.bare(chunk, items) for chunk in np.split(values, 30))
    parts = [Summary.of(chunk, "auto", "pairwise") for chunk in chunks]
    expected = estimate_correlations(Dataset.bare(values - 1e9, items), rules)
    for total in (merge_in_tree(parts, Summary.merged), reduce(Summary.merged, parts[::-1])):
        estimate = estimate_from_summary(total, items, rules)
        assert_allclose(estimate.matrix, expected.matrix, rtol=0, atol=1e-12)
        assert estimate.n_obs == expected.n_obs


@pytest.mark.parametrize("weights", [None, "whole", "sampling"])
@pytest.mark.parametrize("missing", ["pairwise", "listwise"])
@pytest.mark.parametrize("categories", [None, 4])
def test_same_as_in_memory(saved, categories, missing, weights):
    frame = survey(categories, gaps=0.05)
    frame.loc[1000:1800, "q3"] = np.nan
    if weights:
        frame["w"] = np.arange(len(frame)) % 3 + 0.0
        frame.loc[700:1500, "w"] = 0
        frame.loc[2900, "w"] = 1 if weights == "whole" else 0.5
    frame.insert(0, "id", np.arange(len(frame)))
    options = {"weights": weights and "w", "reverse": ["q2"] if categories else None}
    streamed, held = (
        ek.correlate(ek.read(data, **options), missing=missing) for data in (saved(frame), frame)
    )
    assert_same(streamed, held)


@pytest.mark.parametrize(("late", "method"), [(0, "pearson"), (2, "polychoric")])
def test_auto_counts_the_values_of_all_chunks(saved, late, method):
    frame = survey(7)
    frame.loc[:2000, "q1"] = frame["q1"].clip(upper=6)
    frame.loc[2001:2500, "q1"] = 7
    frame.loc[2501:, "q1"] = late
    streamed = ek.correlate(saved(frame))
    assert streamed.method == method
    assert_same(streamed, ek.correlate(frame))


def test_too_many_values_for_tetrachorics(saved):
    frame = survey(2)
    frame.loc[2900, "q5"] = 3
    with pytest.raises(ek.DataError, match="up to 2 values, and q5 have more"):
        ek.correlate(saved(frame), "tetrachoric")


def test_words_keep_their_codes(saved):
    codes = survey(5)
    codes.loc[1000:] = codes.clip(lower=3)
    frame = codes.map(lambda code: WORDS[int(code) - 1])
    assert_same(ek.correlate(saved(frame)), ek.correlate(codes))
    frame.loc[2500, "q2"] = "Agree"
    with pytest.raises(ek.DataError, match=r"rows\.\w+: q2 holds 'Agree' in row 2501 "):
        ek.correlate(saved(frame))


@pytest.mark.parametrize("cell", [-99, 9, np.inf])
def test_late_code(saved, cell):
    frame = survey(5)
    frame.loc[2777, "q4"] = cell
    with pytest.raises(ek.DataError, match=r"rows\.\w+: q4 .* row 2778\b"):
        ek.correlate(saved(frame))
    assert_same(*(ek.correlate(ek.read(d, missing_codes=[cell])) for d in (saved(frame), frame)))


def test_late_word_among_quoted_lines(tmp_path):
    frame = survey(5).astype(object)
    frame["remark"] = [f'line one,\n"line" {n}\nof three' for n in range(len(frame))]
    assert_same(ek.correlate(write(frame, tmp_path / "a.csv")), ek.correlate(frame))
    frame.loc[2500, "q2"] = "oops"
    with pytest.raises(ek.DataError, match=r"a\.csv: q2 holds 'oops' in row 2501 "):
        ek.correlate(write(frame, tmp_path / "a.csv"))


def test_title_and_decimal_commas(tmp_path):
    frame, path = survey().round(4), tmp_path / "a.csv"
    path.write_bytes(
        b"Wave 3\r\n"
        + frame.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n").encode()
    )
    assert_same(ek.correlate(path), ek.correlate(frame))


def test_last_line_that_is_no_row(tmp_path):
    path, frame = tmp_path / "a.csv", survey(5)
    path.write_text(frame.to_csv(index_label="id") + "3001" + ",1" * 9)
    with pytest.raises(ek.DataError, match=r"a\.csv: Row 3001 "):
        ek.correlate(path)
    path.write_text(frame.to_csv(index_label="id") + "Total" + ",1" * 8)
    streamed = ek.correlate(path, "pearson")
    assert_allclose(streamed.matrix, frame.corr(), rtol=0, atol=1e-10)
    assert "footer" in [note.code for note in streamed.notes]


def test_item_that_starts_late_is_not_lost(saved):
    frame = survey(5)
    frame.loc[:1499, "q8"] = np.nan
    streamed = ek.correlate(saved(frame))
    assert streamed.items == tuple(frame)
    assert_same(streamed, ek.correlate(frame))


@pytest.mark.parametrize("most_cells", [5000, 10**6])
def test_folder(saved, tmp_path, monkeypatch, most_cells):
    monkeypatch.setattr(limits, "MOST_CELLS_IN_MEMORY", most_cells)
    frame = survey(5, gaps=0.02)
    saved(frame[:1000], "part-2")
    saved(frame[:0], "part-3")
    saved(frame.iloc[1000:, ::-1], "part-10")
    (tmp_path / "_SUCCESS").touch()
    result, expected = ek.efa(tmp_path, 2), ek.efa(frame, 2)
    assert (result.correlation.dataset is None) == (most_cells == 5000)
    assert_allclose(result.correlation.matrix, expected.correlation.matrix, rtol=0, atol=1e-10)
    pd.testing.assert_frame_equal(result.scores(tmp_path), result.scores(frame), atol=1e-10, rtol=0)
    saved(frame[:50].assign(q3=-99), "part-11")
    with pytest.raises(ek.DataError, match=r"part-11\.\w+: q3 holds -99 \(first in row 1 "):
        ek.correlate(tmp_path)
    saved(frame[:50].rename(columns={"q3": "z"}), "part-11")
    with pytest.raises(ek.DataError, match=r"part-11.* lacks q3 and adds z"):
        ek.correlate(tmp_path)


@pytest.mark.parametrize("categories", [None, 3])
def test_analyses(saved, tmp_path, categories):
    frame = survey(categories)
    path, model = saved(frame), "F =~ q1 + q2 + q3\nG =~ q5 + q6 + q7"
    result, expected = ek.efa(path), ek.efa(frame)
    assert result.n_factors == ek.retain(path, draws=50).n_factors == 2
    assert_allclose(result.parallel.null_upper, expected.parallel.null_upper, 1e-10)
    assert_allclose(result.fit.chi_square, expected.fit.chi_square, 1e-4)
    assert_allclose(ek.cfa(path, model).loadings, ek.cfa(frame, model).loadings, atol=1e-8)
    assert_allclose(result.drop(["q8"]).loadings, expected.drop(["q8"]).loadings, atol=1e-8)
    assert "no_rows" in [note.code for note in ek.screen(path).notes]
    result.save(tmp_path / "saved.json")
    assert_array_equal(ek.load(tmp_path / "saved.json").loadings, result.loadings)
    errors = expected.standard_errors().loadings
    assert_allclose(result.standard_errors().loadings, errors, 1e-3)
    assert_allclose(result.bootstrap(400).loadings_se, errors, 0.2)


def test_total_score_is_found_despite_gaps(saved):
    frame = survey(5, gaps=0.05)
    frame["sum"] = frame.sum(axis=1, skipna=False)
    assert ek.read(saved(frame)).source.left_out == {"sum": "a total or mean of other columns"}
    with pytest.raises(ek.DataError, match=r"exclude=\['sum'\]"):
        ek.efa(saved(frame), 2, items="all")


def test_what_needs_the_rows_is_refused(saved):
    path = saved(survey(5))
    for options in (
        {"method": "spearman"},
        {"method": "kendall"},
    ):
        with pytest.raises(ek.OptionError, match="into a pandas table"):
            ek.correlate(path, **options)
    with pytest.raises(ek.DataError, match="into a pandas table"):
        ek.split(path)


def test_threads_do_not_change_the_numbers(saved, monkeypatch):
    path, matrices = saved(survey(gaps=0.05)), []
    for threads in "13":
        monkeypatch.setenv("EFAKIT_NUM_THREADS", threads)
        matrices.append(ek.correlate(path).matrix)
    assert_array_equal(*matrices)


def test_score_command(saved, command, tmp_path):
    frame = survey(5, gaps=0.02)
    frame.insert(0, "id", 1001 * np.arange(len(frame)) + 2**60)
    path = saved(frame)
    result = ek.efa(ek.read(frame, reverse=["q1"]), 2)
    result.save(tmp_path / "model.json")
    status, out, err = command("score", path, "-k", 2, "--reverse", "q1")
    assert status == 0
    assert "3,000 rows" in err
    command("score", path, "--result", tmp_path / "model.json", "-o", tmp_path / "out.parquet")
    for table in (pd.read_csv(StringIO(out)), pd.read_parquet(tmp_path / "out.parquet")):
        assert table.pop("id").astype("int64").tolist() == frame["id"].tolist()
        assert_allclose(table, result.scores(frame), atol=1e-8)


def test_scores_of_a_result_from_a_matrix(saved):
    frame = survey(gaps=0.02)
    result = ek.efa(ek.Correlation(frame.corr(), 3000), 2)
    assert_allclose(result.scores(saved(frame)), result.scores(frame), rtol=0, atol=1e-10)


@pytest.mark.parametrize("shape", [(2, 2), (263, 3), (264, 4), (265, 7), (1000, 50)])
def test_moments_do_not_depend_on_the_layout(shape):
    values = np.random.default_rng(0).normal(1e9, 1, shape)
    moments = PairwiseSums.of(np.asfortranarray(values))
    assert_allclose(moments.correlations(), np.corrcoef((values - 1e9).T), rtol=0, atol=1e-12)
    assert_allclose(moments.means(), values.mean(axis=0), 1e-14)


@pytest.mark.parametrize("order", "CF")
def test_a_lone_late_gap_is_seen(order):
    frame = survey()
    frame.iloc[-1, 3] = np.nan
    moments = PairwiseSums.of(np.array(frame, order=order))
    assert_allclose(moments.correlations(), frame.corr(), rtol=0, atol=1e-12)


def test_parquet_columns_of_several_types(tmp_path):
    frame = survey(5).astype({"q1": "Int8", "q2": "uint64", "q3": "float32", "q4": "int32"})
    frame.loc[2000, "q1"] = None
    frame["q4"] += 2**30
    path = write(frame, tmp_path / "rows.parquet")
    items = list(frame.columns[::-1])
    assert_same(ek.correlate(path, items=items), ek.correlate(frame, items=items))


@pytest.mark.parametrize("categories", [None, 5])
def test_a_sample_of_the_rows_serves_the_test_and_the_errors(saved, monkeypatch, categories):
    monkeypatch.setattr("efakit.moments.reservoir._SAMPLE_ROWS", (1500, 1500))
    frame, model = survey(categories, 0.1, rows=6000), "F =~ q1 + q2 + q3 + q5; G =~ q6 + q7 + q8"
    path = saved(frame)
    for fit in (lambda x, **o: ek.efa(x, 2, **o), lambda x, **o: ek.cfa(x, model, **o)):
        streamed, held = fit(path), fit(frame, missing="pairwise")
        assert_allclose(streamed.loadings, held.loadings, atol=1e-7)
        assert_allclose(streamed.fit.chi_square, held.fit.chi_square, 0.1)
        assert_allclose(streamed.fit.rmsea, held.fit.rmsea, atol=0.004)
        errors = held.standard_errors().loadings
        assert_allclose(streamed.standard_errors().loadings, errors, 0.15)
        drawn = (result.bootstrap(200).loadings_se for result in (streamed, held))
        assert_allclose(*drawn, 0.3, atol=1e-9)


@pytest.mark.parametrize(("categories", "rule"), [(None, "fiml"), (5, "impute")])
def test_gaps_that_depend_on_answers_are_mended_on_the_sample(saved, monkeypatch, categories, rule):
    monkeypatch.setattr("efakit.moments.reservoir._SAMPLE_ROWS", (1500, 1500))
    frame = survey(categories)
    frame.loc[frame.q1 + frame.q2 > (frame.q1 + frame.q2).median(), ["q3", "q4"]] = np.nan
    result = ek.efa(saved(frame), 2)
    assert (result.recipe.missing, result.correlation.estimate.rows_used) == (rule, 1500)
    assert "random 50.0% of the rows" in result.notes[-1].message
    assert_allclose(result.communalities, ek.efa(frame, 2).communalities, atol=0.1)
