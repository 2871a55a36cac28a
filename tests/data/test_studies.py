"""Each simulated study file gives its clean twin's correlations, or a question that is allowed."""

import csv
import json
import shlex

import docx
import numpy as np
import pandas as pd
import pytest
from support import DATA, close, real

import efakit as ek

STUDIES = DATA / "studies"
CASES = list(csv.DictReader((STUDIES / "cases.csv").read_text("utf-8").splitlines()))
# The answer that a user gives to each question. The other files must ask none.
ANSWERS = {
    "two-questionnaires.csv": {"items": "q1:q8"},
    "zero-is-missed.tsv": {"missing_codes": [0]},
    "past-the-labelled-end.csv": {"missing_codes": [8]},
    "label-past-the-end.sav": {"missing_codes": [6]},
    "mostly.csv": {"answer_order": "Disagree,Mostly disagree,Neutral,Mostly agree,Agree"},
    "words-unknown.csv": {"answer_order": "Ugh,Meh,Okay,Nice,Wow"},
    "thousands-dots.csv": {"decimal": ","},
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_case(case):
    path, answer = STUDIES / case["file"], ANSWERS.get(case["file"], {})
    if answer:
        with pytest.raises(ek.DataError) as caught:
            ek.read(path)
        assert case["may_ask"]
        assert case["may_ask"] in str(caught.value)
        offered = [(remedy.option, remedy.value) for remedy in caught.value.remedies]
        ((option, value),) = answer.items()
        assert (option, None if option == "answer_order" else value) in offered
    twin = pd.read_csv(STUDIES / case["same_as"])
    if case["file"] == "words-unknown.csv":  # its first item lacks the last word
        twin["q1"] = twin["q1"].clip(upper=4)
    found = ek.correlate(ek.read(path, **answer))
    clean = ek.correlate(twin, "pearson" if found.method == "given" else "auto")
    close(found.matrix, clean.matrix, 1e-9)
    close(found.n_obs, clean.n_obs, 1e-6)


def test_every_offer_is_a_ready_option(command):
    path = STUDIES / "two-questionnaires.csv"
    status, _, errors = command("fit", path)
    offers = [shlex.split(line.rpartition(": ")[2]) for line in errors.splitlines()[1:]]
    assert status == 1
    assert offers == [["--items", each] for each in ("q1:q8", "TIPI1:TIPI6", "q1:TIPI6")]
    fits = [json.loads(command("fit", path, "-k", 1, "--json", *offer)[1]) for offer in offers]
    assert [len(fit["items"]) for fit in fits] == [8, 6, 14]


def test_a_survey_with_background_goes_straight_to_word(command, tmp_path):
    answers, random = real("bfi_gaps"), np.random.default_rng(0)
    rows = len(answers)
    answers.assign(
        gender=1 + (answers["A2"].fillna(4) + random.normal(0, 4, rows) > 3),
        education=pd.Series(random.integers(1, 6, rows)).mask(random.random(rows) < 0.08),
        age=random.integers(15, 70, rows),
    ).to_csv(tmp_path / "bfi.csv")
    status, _, errors = command("fit", tmp_path / "bfi.csv", "--report", tmp_path / "bfi.docx")
    assert not status, errors
    text = " ".join(paragraph.text for paragraph in docx.Document(tmp_path / "bfi.docx").paragraphs)
    assert "25 items: A1, A2" in text
    assert "gender, education and age (background, by its name)" in text
