import json

import numpy as np
import pandas as pd
import pytest
from support import DATA, close, real

import efakit as ek
from efakit.core.output import replacing

MODEL = "a =~ x1 + x2 + x3; b =~ x4 + x5 + x6; x1 ~~ x4"
TARGET = ek.Target(np.where(np.repeat(np.eye(3), 3, axis=0), np.nan, 0))
RELEASED = json.loads((DATA / "saved" / "version-1-numbers.json").read_text())
RESULTS = {
    "chosen": lambda: ek.efa(real("holzinger")).rename(["语言", "b", "c"]),
    "promax": lambda: ek.efa(
        DATA / "inputs" / "qualtrics.csv", 2, preset="spss", rotation="promax"
    ),
    "target": lambda: ek.efa(real("holzinger"), 3, rotation=TARGET),
    "ordinal": lambda: ek.efa(real("bfi_gaps"), 5, correlation="polychoric"),
    "matrix": lambda: ek.efa(ek.example("harman").matrix, 6, method="ml", rotation="infomax"),
    "constrained": lambda: ek.cfa(real("holzinger"), MODEL),
    "constrained ordinal": lambda: ek.cfa(real("holzinger") // 3, MODEL),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_comes_back_whole(name, tmp_path):
    result = RESULTS[name]()
    result.save(tmp_path / "result.json")
    loaded = ek.load(tmp_path / "result.json")
    assert json.dumps(loaded.to_dict()) == json.dumps(result.to_dict())
    assert loaded.summary() == result.summary()
    assert getattr(loaded, "recipe", None) == getattr(result, "recipe", None)


def test_the_file_does_not_grow_with_the_rows(tmp_path):
    for name, rows in (("few", 200), ("many", 2400)):
        ek.efa(real("bfi")[:rows], 5).save(tmp_path / name)
    assert (tmp_path / "many").stat().st_size < 1.1 * (tmp_path / "few").stat().st_size


def test_version_1_files_open():
    explored, confirmed = (
        ek.load(DATA / "saved" / f"version-1-{kind}.json") for kind in ("efa", "cfa")
    )
    fresh = ek.efa(real("holzinger"))
    close(explored.rotate("promax").loadings, fresh.rotate("promax").loadings, 1e-6)
    close(explored.scores(real("holzinger")), fresh.scores(real("holzinger")), 1e-6)
    assert explored.parallel.n_factors == 3
    close(
        confirmed.parameters.se,
        ek.cfa(real("holzinger"), MODEL, estimator="ml").parameters.se,
        1e-6,
    )


@pytest.mark.parametrize("name", RELEASED)
@pytest.mark.parametrize("saved_again", [False, True])
def test_version_1_files_give_the_numbers_that_they_gave(name, saved_again, tmp_path):
    result, expected = ek.load(DATA / "saved" / f"version-1-{name}.json"), RELEASED[name]
    if saved_again:
        result.save(tmp_path / "again.json")
        result = ek.load(tmp_path / "again.json")
    assert {name: getattr(result.fit, name) for name in expected["fit"]} == expected["fit"]
    for table in ("loadings", "phi", "uniquenesses"):
        close(getattr(result, table)[:9], expected[table], 1e-12)
    assert [note.code for note in result.notes] == expected["notes"]
    if "scores" in expected:
        close(result.scores(real("holzinger")[:3]), expected["scores"], 1e-10)
    if "parameters" in expected:
        theirs = pd.DataFrame(expected["parameters"]).set_index(["lhs", "op", "rhs"])
        ours = result.parameters.set_index(["lhs", "op", "rhs"])
        close(ours.loc[theirs.index, theirs.columns], theirs.astype(float), 1e-8)
    assert "Methods" in result.summary()


def test_the_file_names_its_estimator_and_parameters(tmp_path):
    ek.cfa(real("holzinger"), MODEL, estimator="ml").save(tmp_path / "a.json")
    document = json.loads((tmp_path / "a.json").read_text())
    table = pd.DataFrame(document["result"]["parameters"])
    assert (document["version"], document["result"]["estimator"]) == (2, "ml")
    assert table.query("op == '=~'").rhs.tolist() == [f"x{j}" for j in range(1, 7)]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace("0.29", "0.92", 1), "damaged"),
        (lambda text: "[1, 2]", "not a saved"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer efakit"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(spoil, words, tmp_path):
    (tmp_path / "x.json").write_text(spoil((DATA / "saved" / "version-1-efa.json").read_text()))
    with pytest.raises(ek.DataError, match=words):
        ek.load(tmp_path / "x.json")


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    def fail_midway():
        with replacing(tmp_path / "x.json") as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    (tmp_path / "x.json").write_text("earlier")
    with pytest.raises(ek.EfakitError, match="No space"):
        fail_midway()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_saving_cannot_overwrite_the_input(tmp_path):
    real("holzinger").to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "link.json").symlink_to(tmp_path / "data.csv")
    with pytest.raises(ek.OptionError, match="overwrite"):
        ek.efa(tmp_path / "data.csv", 3).save(tmp_path / "link.json")
