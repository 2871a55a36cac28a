"""Formats, layouts and ordinary data, each checked against the values that were written."""

import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from support import DATA

import efakit as ek
from efakit import DataError, read

INPUTS = DATA / "inputs"
CLEAN = pd.read_csv(INPUTS / "clean.csv")
MATRIX = pd.read_csv(INPUTS / "matrix.csv", index_col=0)
TEXT = CLEAN.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)
MONKEY = (INPUTS / "surveymonkey.csv").read_text("utf-8").splitlines()


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "data.csv").write_text(text, "utf-8")
        return tmp_path / "data.csv"

    return save


def assert_reads(data, expected=CLEAN, **options):
    dataset = read(data, **options)
    assert dataset.items == tuple(expected.columns)
    np.testing.assert_allclose(dataset.values, expected.to_numpy(float))
    return dataset


def with_cell(value):
    frame = CLEAN.astype(object if isinstance(value, str) else float)
    frame.loc[3, "tense"] = value
    return frame


def mirrored(lines):
    return [",".join(line.split(",")[::-1]) for line in lines]


@pytest.mark.parametrize(
    "text",
    [
        f"```csv\n{TEXT}```\n",
        f"{HEADER}\n-,-,-,-,-,-\n{BODY}",
        f"{HEADER}\n(1-5),(1-5),points,points,[ms],-\n{BODY}",
        "\n".join(["Wellbeing survey", "# Exported: today", *MONKEY]),
        "\n".join([MONKEY[0], "Wellbeing survey", "# Exported: today", *MONKEY[1:]]),
        "\n".join(["```", *MONKEY, "```"]),
    ],
    ids=["fence", "dashes", "units", "title above", "title between", "fenced export"],
)
def test_rows_that_are_not_answers(text, saved):
    assert_reads(saved(text))


def test_surveymonkey_with_moved_columns(saved):
    assert_reads(saved("\n".join(mirrored(MONKEY))), CLEAN.iloc[:, ::-1])
    with pytest.raises(DataError, match="do not line up"):
        read(saved("\n".join([MONKEY[0], *mirrored(MONKEY[1:])])))


def test_old_qualtrics(saved):
    wording = ",".join(f"I feel {item}" for item in CLEAN)
    lines = [
        f"V1,V2,V3,V4,V5,{HEADER}",
        f"ResponseID,ResponseSet,StartDate,EndDate,Finished,{wording}",
    ]
    for i, row in enumerate(BODY.splitlines()):
        lines.append(f"R_{i}x,Default Response Set,2014-01-02 10:00,2014-01-02 10:05,{i % 2},{row}")
    assert assert_reads(saved("\n".join(lines))).source.labels["calm"] == "I feel calm"


@pytest.mark.parametrize("order", [[5, 4, 3, 2, 1, 0], [5, 0, 1, 2, 3, 4], [1, 2, 3, 4, 5, 0]])
@pytest.mark.parametrize("triangle", [False, True])
def test_matrix_with_moved_columns(order, triangle, saved):
    frame = (MATRIX.where(np.tri(6, dtype=bool)) if triangle else MATRIX).iloc[:, order]
    for labels_at in (0, 1, 3, 6):
        table = frame.copy()
        table.insert(labels_at, "", frame.index)
        found = read(saved(table.to_csv(index=False))).matrix
        np.testing.assert_allclose(found.loc[MATRIX.index, MATRIX.index], MATRIX)
    np.testing.assert_allclose(read(frame).matrix.loc[MATRIX.index, MATRIX.index], MATRIX)


def test_matrix_with_moved_numbered_columns(saved):
    frame = MATRIX.set_axis(range(1, 7), axis=1).iloc[:, ::-1]
    frame.index = [f"{i}. {item}" for i, item in enumerate(MATRIX, 1)]
    np.testing.assert_allclose(read(saved(frame.to_csv())).matrix, MATRIX)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("position", [0, 3, 6])
def test_matrix_with_an_empty_column(position, labelled, saved):
    frame = MATRIX.copy()
    frame.insert(position, "", "")
    found = read(saved(frame.to_csv(index=labelled)))
    assert found.items == tuple(MATRIX)
    np.testing.assert_allclose(found.matrix, MATRIX)


def test_matrix_with_a_column_of_remarks(saved):
    found = read(saved(MATRIX.assign(Remarks="checked").to_csv()))
    np.testing.assert_allclose(found.matrix, MATRIX)
    assert found.source.left_out == {"Remarks": "free text"}


def test_variances_that_look_like_reliabilities(saved):
    for covariances in (MATRIX * 0.5, (MATRIX * 0.8).reset_index(), MATRIX.to_numpy() * 0.8):
        np.testing.assert_allclose(read(covariances).matrix, MATRIX)
    np.testing.assert_allclose(read(saved((MATRIX * 0.81).to_csv())).matrix, MATRIX)
    printed = read(saved((MATRIX - 0.2 * np.eye(6)).round(2).to_csv()))
    np.testing.assert_allclose(printed.matrix, MATRIX)
    assert [note.code for note in printed.notes] == ["reliabilities"]


@pytest.mark.filterwarnings("error::DeprecationWarning:efakit")
@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!"])
def test_spreadsheet_error(error, tmp_path):
    book = openpyxl.Workbook()
    for row in [list(CLEAN), *with_cell(error).to_numpy().tolist()]:
        book.active.append(row)
    book.save(path := tmp_path / "data.xlsx")
    with pytest.raises(DataError, match=f"tense holds '{error}' in row 4"):
        read(path)
    assert_reads(path, with_cell(np.nan), missing_codes=[error])


def test_sas_and_parquet(tmp_path):
    frame = with_cell(np.nan)
    pyreadstat.write_xport(frame, str(tmp_path / "data.xpt"))
    frame.to_parquet(tmp_path / "data.parquet")
    assert_reads(tmp_path / "data.xpt", frame)
    assert_reads(tmp_path / "data.parquet", frame)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pa.Table.from_pandas,
        lambda frame: frame.astype("Int64"),
        lambda frame: frame.astype("category"),
        lambda frame: frame.astype("Int64").astype("string"),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    ],
)
def test_tables(convert):
    assert_reads(convert(with_cell(np.nan)), with_cell(np.nan))


def test_ordered_categories():
    words = ["zero", "bit", "more", "lots", "all"]
    frame = CLEAN.apply(lambda item: pd.Categorical.from_codes(item - 1, words, ordered=True))
    assert assert_reads(frame).ordered == set(CLEAN)
    assert_reads(pa.Table.from_pandas(frame))
    assert_reads(pl.from_pandas(frame.astype(str)).cast(pl.Enum(words)))


def test_weights(saved):
    frame = CLEAN.assign(w=np.linspace(0.5, 2, len(CLEAN)))
    for data in (frame, saved(frame.to_csv(index=False, sep=";", decimal=","))):
        np.testing.assert_allclose(assert_reads(data, weights="w").weights, frame.w)
    with pytest.raises(DataError, match=r"w is -0\.5 in row 1"):
        read(frame.assign(w=-frame.w), weights="w")


def test_undeclared_dont_know(tmp_path):
    path = tmp_path / "data.sav"
    pyreadstat.write_sav(
        with_cell(6), str(path), variable_value_labels={"tense": {6: "Don't know"}}
    )
    with pytest.raises(DataError, match=r"tense holds 6 .*Don't know"):
        read(path)
    assert_reads(path, with_cell(np.nan), missing_codes=6)


@pytest.mark.parametrize("code", [9, -1, -99, 999])
def test_undeclared_codes(code):
    with pytest.raises(DataError, match=f"tense holds {code} "):
        read(with_cell(code))
    assert_reads(with_cell(code), with_cell(np.nan), missing_codes=code)
    assert_reads(with_cell(code), with_cell(code), real_values=code)


def test_a_remark_that_starts_with_a_number():
    with pytest.raises(DataError, match="tense holds '30 minutes'"):
        read(with_cell("30 minutes"))


def test_target_reverse_and_missing_codes_in_the_command(command, saved):
    def loadings(path, *options):
        status, output, errors = command("fit", path, "-k", 2, "--json", *options)
        assert not status, errors
        return np.array(json.loads(output)["loadings"])

    plain = loadings(INPUTS / "clean.csv")
    flipped = loadings(INPUTS / "clean.csv", "--reverse", "tense")
    np.testing.assert_allclose(flipped, plain * [[1], [1], [-1], [1], [1], [1]], atol=1e-4)
    gap = loadings(saved(with_cell(np.nan).to_csv(index=False)))
    coded = loadings(saved(with_cell(-99).to_csv(index=False)), "--missing-codes", "-99")
    np.testing.assert_allclose(coded, gap)
    target = saved("item;A;B\nsocial;;0\nlively;;0\nchatty;;0\ntense;0;\nrested;0;\ncalm;0;\n")
    strongest = np.abs(loadings(INPUTS / "clean.csv", "--target", target)).argmax(axis=1)
    assert strongest.tolist() == [1, 1, 1, 0, 0, 0]


ORDINARY = {
    "-3 to 3": lambda rng, shape: rng.integers(-3, 4, shape),
    "0 to 10": lambda rng, shape: rng.integers(0, 11, shape),
    "sliders": lambda rng, shape: rng.integers(0, 101, shape),
    "counts": lambda rng, shape: rng.negative_binomial(1, 0.1, shape),
    "small counts": lambda rng, shape: rng.poisson(2.5, shape),
    "ages": lambda rng, shape: rng.integers(18, 100, shape),
    "skewed": lambda rng, shape: rng.lognormal(2, 1.5, shape).round(3),
    "sorted": lambda rng, shape: np.sort(rng.integers(1, 8, shape), axis=0),
    "unused middle": lambda rng, shape: rng.choice([1, 2, 4, 5], shape),
}


@pytest.mark.parametrize("kind", ORDINARY)
@pytest.mark.parametrize("rows", [30, 300])
def test_ordinary_data(kind, rows, saved):
    for seed in range(10):
        frame = pd.DataFrame(
            ORDINARY[kind](np.random.default_rng(seed), (rows, 6)), columns=list(CLEAN)
        )
        assert_reads(frame, frame)
    assert_reads(saved(frame.to_csv(index=False)), frame)


def test_a_large_file_with_gaps(saved):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 7, (4000, 135))).add_prefix("q")
    frame = frame.mask(rng.random(frame.shape) < 0.001)
    assert_reads(saved(frame.to_csv(index=False)), frame)


def test_none_as_an_answer_beside_gender_and_an_id(saved):
    words = dict(enumerate(["None", "Mild", "Moderate", "Severe", "Extreme"], 1))
    rng = np.random.default_rng(0)
    for frame in (CLEAN, CLEAN.map(words.get)):
        survey = frame.assign(
            gender=rng.choice(["Female", "Male", "Non-binary"], len(frame)),
            ID=rng.permutation(9000)[: len(frame)],
        )
        assert set(assert_reads(saved(survey.to_csv(index=False))).source.left_out) == {
            "gender",
            "ID",
        }


def test_a_shuffled_identifier_of_any_name_is_left_out():
    clean = pd.read_csv(DATA / "inputs" / "clean.csv")
    numbers = np.random.default_rng(0).permutation(len(clean)) * 37
    assert ek.read(clean.assign(pp=numbers)).items == tuple(clean.columns)


@pytest.mark.parametrize("slip", [33, "6 maybe"])
def test_a_slip_among_ratings_is_named(slip):
    answers = pd.read_csv(DATA / "inputs" / "clean.csv").astype(object)
    answers.loc[5, "rested"] = slip
    with pytest.raises(ek.DataError, match=f"rested holds '?{slip}"):
        ek.read(answers.infer_objects())
