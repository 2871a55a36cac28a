"""The options of `read`, in Python and the command, and when new data are scored."""

import json

import numpy as np
import pytest
from support import close, survey

import efakit as ek

ANSWERS = survey(5, rows=300)
TABLE = ANSWERS.assign(wave=[1, 2, 3] * 100, site=["north, upper", "south"] * 150)


@pytest.fixture
def path(tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("wave=2", TABLE.wave == 2),
        (" wave == 1,3 ", TABLE.wave != 2),
        (["wave>=2", "site!=South"], (TABLE.wave >= 2) & (TABLE.site != "south")),
        ("site=north, upper", TABLE.site != "south"),
        ({"wave": [1, 2]}, TABLE.wave < 3),
    ],
)
def test_where(where, kept, path):
    for data in (TABLE, path, ek.read(path)):
        rows = ek.read(data, where=where)
        np.testing.assert_array_equal(rows.values, ANSWERS[kept])
        assert rows.index.equals(ANSWERS.index[kept])


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("wave", "needs a column"),
        ("wav=2", "Did you mean 'wave'"),
        ("wave=9", "No row has wave=9"),
        ("wave>one", "one number"),
        ("wave=2 and site=south", "more than one condition"),
        ("wave=__import__('os').getcwd()", "No row has"),
    ],
)
def test_bad_conditions(where, words):
    with pytest.raises(ek.EfakitError, match=words):
        ek.read(TABLE, where=where)


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        (["--items", "Calm, q1:Calm, q4"], 4),
        (["--items", "Calm, q1,Calm, q3,5:7"], 5),
        (["--items", "2:5"], 4),
        (["--exclude", "Calm, q6"], 7),
        (["--items", "all", "--exclude", "1,2"], 7),
    ],
)
def test_names_with_commas_and_column_numbers(flags, count, command, tmp_path):
    TABLE.add_prefix("Calm, ").to_csv(tmp_path / "a.csv", index=False)
    status, output, errors = command("fit", tmp_path / "a.csv", "-k", 1, "--json", *flags)
    assert not status, errors
    assert len(json.loads(output)["items"]) == count


def test_a_column_that_was_left_out_can_be_named_later():
    data = ek.read(TABLE, reverse="q1")
    again = ek.read(data, items=[1, 2, "wave"])
    np.testing.assert_array_equal(again.values, np.c_[6 - TABLE.q1, TABLE.q2, TABLE.wave])


def test_labels(path, command, tmp_path):
    (tmp_path / "labels.csv").write_text("item,wording\nq1,I rest, mostly\nq2,I sleep well\n")
    expected = {"q1": "I rest, mostly", "q2": "I sleep well"}
    assert ek.read(path, labels=tmp_path / "labels.csv").source.labels == expected
    assert ek.read(ek.read(path), labels=expected).source.labels == expected
    assert "I sleep well" in command("fit", path, "-k", 2, "--labels", tmp_path / "labels.csv")[1]
    with pytest.raises(ek.OptionError, match="labels are for"):
        ek.read(path, labels={"other": "x"})


def test_frequencies(path, command):
    expanded = ek.efa(ANSWERS.loc[ANSWERS.index.repeat(TABLE.wave)], 2)
    fit = json.loads(command("fit", path, "-k", 2, "--frequencies", "wave", "--json")[1])
    close(fit["loadings"], expanded.loadings, 1e-6)
    assert fit["data"]["n_obs"] == 600
    with pytest.raises(ek.DataError, match="weights='wave'"):
        ek.read(TABLE.assign(wave=TABLE.wave / 2), frequencies="wave")


def test_options_are_kept_for_new_data(tmp_path, command):
    path, saved = tmp_path / "a.csv", tmp_path / "fit.json"
    table = TABLE.rename(columns={"q1": "Гнев1"}).assign(n=2)
    table.to_csv(path, index=False, encoding="cp1251")
    options = {
        "encoding": "cp1251",
        "where": "wave=2",
        "frequencies": "n",
        "labels": {"q2": "Rest"},
    }
    ek.efa(ek.read(path, items="1:8", exclude=[8], **options), 2).save(saved)
    result = ek.load(saved)
    scores = result.scores(path)
    assert scores.index.equals(table.index[table.wave == 2])
    close(scores.mean(), 0, 1e-10)
    close(result.scores(table[list(result.items)]).loc[scores.index], scores, 1e-12)
    assert command("score", path, "--result", saved, "--where", "wave>1")[1].count("\n") == 201
    assert result.confirm(path).oblique.n_obs == 200
