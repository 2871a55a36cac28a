"""Kinds of input, beyond the sample files."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from efakit import read
from efakit.core.errors import DataError


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.CSV"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "scale",
    [
        "Never,Rarely,Sometimes,Often,Always",
        "Very dissatisfied,Dissatisfied,Neutral,Satisfied,Very satisfied",
        "Not at all important,Slightly important,Very important",
        "None,Mild,Moderate,Severe",
    ],
)
def test_words_are_coded_by_meaning(scale):
    words = scale.split(",")
    data = read(pd.DataFrame({"a": words, "b": [f" {w.upper()}" for w in [words[1], *words[1:]]]}))
    codes = list(range(1, len(words) + 1))
    assert data.values.T.tolist() == [codes, [2, *codes[1:]]]


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,1,.5,.3\nb,,1,.2\nc,,,1\nNote. * p < .05,,,\n",
        "Item,1,2,3\n1. a,(.81),,\n2. b,.5*,(.77),\n3. c,.3,.2,(.9)\n",
        "Item,M,1,2\n1. a,3,—,\n2. b,3,.5,—\n3. c,4,.3,.2\n",
        "ROWTYPE_,VARNAME_,a,b,c\nN,,90,90,90\nCORR,a,1,,\nCORR,b,.5,1,\nCORR,c,.3,.2,1\n",
    ],
)
def test_typed_matrices(text, saved):
    matrix = read(saved(text))
    assert matrix.items == ("a", "b", "c")
    assert matrix.matrix.to_numpy().tolist() == [[1, 0.5, 0.3], [0.5, 1, 0.2], [0.3, 0.2, 1]]


@pytest.mark.parametrize("text", ["sep=;\na;b;c\n1;2;3\n2;3;1\n", "1 2 3\n2  3 1\n"])
def test_text_layouts(text, saved):
    assert read(saved(text)).values.tolist() == [[1, 2, 3], [2, 3, 1]]


def test_recorded_options_read_a_new_respondent_alike():
    frame = pl.DataFrame({"id": ["01", "02", "03"], "a": ["No", "Yes", None], "b": [1, 5, 2]})
    data = read(frame, reverse="b")
    options = json.loads(json.dumps(data.source.options))
    assert data.identifiers["id"].tolist() == ["01", "02", "03"]
    assert read(frame[1:2], items=data.items, **options).values.tolist() == [[2, 1]]


def test_sliders_are_not_missing_codes():
    values = np.random.default_rng(0).integers(0, 100, (300, 8))
    np.testing.assert_array_equal(read(values).values, values)


@pytest.mark.parametrize("name", ["a.xlsx", "a.sav", "a.dta", "a.parquet"])
def test_damaged_files(name, saved):
    with pytest.raises(DataError, match="Cannot read"):
        read(saved("nonsense", name))
