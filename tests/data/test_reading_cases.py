"""Each sample file gives the loadings of its clean twin, or an error that names the cause."""

import csv
import json

import numpy as np
import pytest
from support import DATA

INPUTS = DATA / "inputs"
CASES = list(csv.DictReader((INPUTS / "cases.csv").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_case(case, command):
    def fit(name):
        size = ["--n-obs", 150] if "matrix" in case["file"] + case["value"] else []
        return command("fit", INPUTS / name, "-k", 2, "--json", *size)

    status, output, errors = fit(case["file"])
    if case["expect"] == "error naming":
        assert status
        assert case["value"] in errors
        return
    assert not status, errors
    loadings = json.loads(output)["loadings"]
    assert np.shape(loadings) == (6, 2)
    if case["expect"] == "same as":
        np.testing.assert_allclose(
            loadings, json.loads(fit(case["value"])[1])["loadings"], atol=1e-9
        )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("undeclared-missing-code.csv", ["--missing-codes", "-99"]),
        ("undeclared-missing-code.csv", ["--missing-codes", "-99,-98"]),
        ("undeclared-missing-code.csv", ["--real-values", "-99"]),
        ("stray-text.csv", ["--missing-codes", "3 or 4"]),
        ("unknown-labels.csv", ["--answer-order", "Meh,Hmm,Okay,Nice,Wow"]),
        ("total-score.csv", ["--items", "calm:social", "--reverse", "tense"]),
        ("workbook.xlsx", ["--sheet", "Data"]),
    ],
)
def test_the_remedy_works(name, options, command):
    status, output, errors = command("fit", INPUTS / name, *options, "-k", 2, "--json")
    assert not status, errors
    assert len(json.loads(output)["items"]) == 6
