"""Which columns are items."""

import numpy as np
import pandas as pd
import pytest
from questionnaires import questionnaire, with_background, with_skips
from support import simulate

import efakit as ek

ROWS = 400


def rated(points=5, seed=0, prefix="q", k=2, per_factor=5):
    latent = simulate(seed, k, per_factor, ROWS)
    answers = np.digitize(latent, np.linspace(-1.9, 1.9, points + 1)[1:-1]) + 1
    return pd.DataFrame(answers, columns=[f"{prefix}{j + 1}" for j in range(latent.shape[1])])


def noise(low, high, seed=0):
    return np.random.default_rng([seed, low, high]).integers(low, high + 1, ROWS)


def test_ordinary_questionnaires_keep_every_item():
    stopped = 0
    for items in map(questionnaire, range(600)):
        try:
            data = ek.read(items)
        except ek.DataError:
            stopped += 1
        else:
            assert (data.items, len(data.values)) == (tuple(items), len(items))
    assert stopped < 6


def test_background_beside_numbered_items_is_left_out_in_any_language():
    samples = [(seed, questionnaire(seed)) for seed in range(300)]
    large = [
        (s, items) for s, items in samples if len(items) >= 400 and items.columns[0][-1] == "1"
    ]
    assert len(large) > 30
    for seed, items in large:
        assert ek.read(with_background(items, seed)).items == tuple(items)


@pytest.mark.parametrize("seed", range(10))
def test_skips_saved_as_zero_are_asked_about(seed):
    with pytest.raises(ek.DataError, match=r"missing_codes=\[0\]"):
        ek.read(with_skips(rated(seed=seed), seed))


@pytest.mark.parametrize(("points", "code"), [(5, 8), (7, 8), (7, 9), (5, 6), (5, -1), (4, 9)])
def test_other_codes_beside_the_scale(points, code):
    answers = rated(points)
    with pytest.raises(ek.DataError, match=rf"missing_codes=\[{code}\]"):
        ek.read(answers.mask(np.random.default_rng(1).random(answers.shape) < 0.03, code))


def test_a_stray_on_the_scale_stays_if_it_correlates():
    answers = rated().rename(columns={"q10": "overall"}).assign(uppruni=noise(1, 5))
    data = ek.read(answers)
    assert data.items == tuple(answers)[:-1]
    assert data.source.left_out == {"uppruni": "hardly correlates with the items"}
    (block,) = data.selection.blocks
    assert (block.scale, block.families) == ("1 to 5", (data.items[:-1],))


def test_one_family_stays_together_across_scales():
    answers = rated()
    answers["q1"], answers["q10"] = (answers["q1"] > 3) * 1, answers["q10"] * 20 - noise(0, 19)
    assert ek.read(answers).items == tuple(answers)


def test_question_numbers_for_background_beside_a_grid():
    grid = rated(prefix="Q4_")
    others = pd.DataFrame({"Q1": noise(1, 2), "Q2": noise(18, 70), "Q3": noise(1, 5)})
    assert ek.read(pd.concat([others, grid], axis=1)).items == tuple(grid)


def test_each_block_and_family_is_offered():
    parts = [rated(prefix="A"), rated(seed=1, prefix="B"), rated(7, seed=2, prefix="C")]
    with pytest.raises(ek.DataError) as caught:
        ek.read(pd.concat(parts, axis=1).assign(age=noise(18, 70)))
    offers = [remedy.value for remedy in caught.value.remedies]
    assert offers == ["A1:B10", "A1:A10", "B1:B10", "C1:C10", "A1:C10"]


def test_measures_in_different_units_all_stay():
    measures = (simulate(0, n=ROWS) * 3 ** np.arange(12) + 50).set_axis(
        list("abcdefghijkl"), axis=1
    )
    table = measures.assign(
        sum=measures.iloc[:, :4].sum(axis=1), bekkur=noise(7, 9), age=noise(9, 60)
    )
    data = ek.read(table)
    assert data.items == tuple(measures)
    assert list(data.source.left_out.values()) == [
        "a total or mean of other columns",
        "a code with few values",
        "background, by its name",
    ]


def test_derived_columns_are_left_out_or_all_named():
    answers = rated()
    table = answers.assign(q2r=6 - answers["q2"], flip=6 - answers["q7"], tot=answers.sum(axis=1))
    assert ek.read(table).items == tuple(answers)
    with pytest.raises(ek.DataError) as caught:
        ek.efa(table, 2, items="all")
    assert caught.value.remedies[0].value == ["q2r", "flip", "tot"]


def test_arrays_and_all_keep_every_column():
    table = rated().assign(age=noise(18, 70))
    assert len(ek.read(table.to_numpy()).items) == len(ek.read(table, items="all").items) == 11


def test_a_model_reads_only_its_own_columns():
    table = rated().astype({"q9": object})
    table.loc[3, ["q9", "q10"]] = "oops", -99
    assert ek.cfa(table, {"F": ["q1", "q2", "q3", "q4"]}).items == ("q1", "q2", "q3", "q4")


def test_every_fault_comes_in_one_message():
    table = rated().astype({"q1": object, "q4": int, "q6": int})
    table.loc[3, "q1"], table.loc[5, "q4"], table.loc[8, "q6"] = "oops", -99, 44
    with pytest.raises(ek.DataError) as caught:
        ek.read(table, missing_codes=[999])
    assert [problem.split()[0] for problem in caught.value.problems] == ["q1", "q4", "q6"]
    remedy = caught.value.remedies[0]
    assert remedy.keyword() == "missing_codes=[999, 'oops', -99, 44]"
    assert remedy.flag() == "--missing-codes 999,oops,-99,44"
    assert np.isnan(ek.read(table, **{remedy.option: remedy.value}).values).sum() == 3


def test_a_repeated_name_is_told_apart():
    table = pd.concat([pd.DataFrame({"q3": noise(18, 70)}), rated()], axis=1)
    assert ek.read(table).items[2] == "q3 (2)"
    with pytest.raises(ek.DataError) as caught:
        ek.read(table, items=["q1", "q2", "q3"])
    assert [remedy.value for remedy in caught.value.remedies] == ["2:3,1", "2:4"]
    twice = rated().rename(columns={"q4": "q3"})
    with pytest.raises(ek.DataError, match="items='1:10'"):
        ek.read(twice)
    assert ek.read(twice, items="1:10").items[2:4] == ("q3", "q3 (2)")


@pytest.mark.parametrize("digits", [None, 2])
@pytest.mark.parametrize("points", [None, 5])
def test_statistics_under_the_answers(points, digits):
    answers = rated(points) if points else simulate(0, n=ROWS).round(2) * 10 + 50
    below = answers.agg(["mean", "std", "min", "max"])
    data = ek.read(pd.concat([answers, below.round(digits) if digits else below]))
    np.testing.assert_allclose(data.values, answers)
    assert [note.code for note in data.source.notes] == ["footer"]


def test_tallies_under_numbers():
    answers = rated()[:40]
    tallies = answers.apply(pd.Series.value_counts).fillna(0)
    np.testing.assert_array_equal(ek.read(pd.concat([answers, tallies])).values, answers)
