"""Answers that are not plain numbers."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import DATA, close, survey

import efakit as ek

CODES = survey(5, rows=200)
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
SCALES = (DATA / "scale-examples.tsv").read_text("utf-8").splitlines()[1:]


def worded(words, codes=CODES):
    return codes.map(lambda code: words[int(code) - 1])


def assert_coded(data, codes=CODES, **options):
    np.testing.assert_array_equal(ek.read(data, **options).values, codes)


@pytest.mark.parametrize("scale", SCALES, ids=[scale.split("\t")[0] for scale in SCALES])
def test_other_languages(scale):
    words = scale.split("\t")[1].split("|")
    codes = survey(len(words), rows=200)
    data = ek.read(worded([word.upper() for word in words], codes))
    close(data.values - data.values.min(), codes - 1, 0)
    assert "were coded" in data.source.notes[0].message


@pytest.mark.parametrize(
    "words",
    [
        ["1", "2", "３．０", "4", "5"],
        [*AGREE[:2], "Ｎｅｕｔｒａｌ", *AGREE[3:]],
        [f"{word}." for word in AGREE],
        [AGREE[0], 2, 3, 4, AGREE[4]],
        ["Strongly disagree", "Disagree", "Neutral", "Agree", "Completely agree"],
        [f"{word} ({n})" for word, n in zip(AGREE, (4, 5, 1, 2, 3), strict=True)],
    ],
)
def test_spellings(words):
    assert_coded(worded(words))


def test_a_listed_dash_is_an_answer(tmp_path):
    order = ["--", "-", "0", "+", "++"]
    worded(order).to_csv(tmp_path / "a.csv", index=False)
    assert_coded(tmp_path / "a.csv", answer_order=order)


def test_choice_ids_in_spss(tmp_path):
    ids = (1, 2, 8, 4, 5)
    labels = {item: dict(zip(ids, AGREE, strict=True)) for item in CODES}
    pyreadstat.write_sav(worded(ids), str(tmp_path / "a.sav"), variable_value_labels=labels)
    assert_coded(tmp_path / "a.sav")
    close(ek.efa(tmp_path / "a.sav", 2).scores(tmp_path / "a.sav").mean(), 0, 1e-10)


def test_numbers_in_order_stand_over_the_words():
    words = ["5 Strongly agree", "4 Agree", "3 Neutral", "2 Disagree", "1 Strongly disagree"]
    assert_coded(worded(words), 6 - CODES)


def test_a_band_is_never_coded_by_its_first_number():
    with pytest.raises(ek.DataError, match=r"not known: .*'10-19 times'"):
        ek.read(worded(["1-2 times", "3-5 times", "6-9 times", "10-19 times", "20-40 times"]))


def test_true_and_false_score_alike_from_any_file(tmp_path):
    table = CODES > 3
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_excel(tmp_path / "a.xlsx", index=False)
    table.to_parquet(tmp_path / "a.parquet")
    sources = [table, *tmp_path.iterdir()]
    for result in (ek.efa(source, 1) for source in sources):
        for source in sources:
            close(result.scores(source), result.scores(table), 1e-12)
            close(result.scores(source).mean(), 0, 1e-10)
    order = {item: {"false": 1, "true": 2} for item in table}
    assert_coded(table, table + 1, answer_order=order)


def test_the_decimal_mark_is_stated(tmp_path, command):
    (CODES + 0.125).to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    assert_coded(tmp_path / "a.csv", CODES + 0.125)
    assert "decimal marks" in command("fit", tmp_path / "a.csv", "-k", 1)[1]


def test_ordered_numbers_keep_their_values():
    assert_coded(CODES.mul(10).astype(pd.CategoricalDtype(range(10, 60, 10), True)), CODES * 10)
