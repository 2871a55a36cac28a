import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from support import DATA, FACTORS, close, matching, real, reference, seeds, simulate

import efakit as ek
from efakit.cli.writing import write_table
from efakit.model.factors import FactorModel
from efakit.model.scores import METHODS, Scorer


@pytest.mark.parametrize("name", FACTORS)
def test_scores_and_reliability_agree_with_psych(name):
    theirs, result = reference("scores")[name], ek.efa(real(name), FACTORS[name], preset="psych")
    arrangement = matching(theirs["loadings"], result.loadings)
    for method in METHODS:
        close(result.scores(real(name)[:20], method), theirs["scores"][method] @ arrangement, 1e-4)
    found = result.reliability()
    for coefficient in ("omega_total", "omega_hierarchical", "alpha"):
        close(getattr(found, coefficient), theirs[coefficient], 1e-4)
    close(found.determinacy, theirs["determinacy"] @ np.abs(arrangement), 1e-5)
    assert set(theirs["reversed"]) in (
        set(found.reversed_items),
        set(result.items) - set(found.reversed_items),
    )
    first = result.loadings.iloc[1].abs().idxmax()
    close(found.table["alpha"][first], theirs["first_alpha"], 1e-8)
    assert "Score correlations" in repr(found)
    json.dumps(found.to_dict(), allow_nan=False)


@settings(max_examples=10)
@given(seeds)
def test_gaps_use_the_answered_items_and_woodbury_equals_the_implied_matrix(seed):
    random = np.random.default_rng(seed)
    loadings, phi = random.uniform(-0.6, 0.6, (9, 2)), np.array([[1, 0.3], [0.3, 1]])
    joint = np.zeros((9, 9))
    joint[0, 1] = joint[1, 0] = 0.1
    row, kept = random.standard_normal((1, 9)), np.sort(random.permutation(9)[:6])
    gappy = np.where(np.isin(np.arange(9), kept), row, np.nan)
    for residuals in (None, joint):
        model = FactorModel(loadings, phi, np.full(9, 0.5), residuals)
        cells = np.ix_(kept, kept)
        part = FactorModel(
            loadings[kept], phi, np.full(6, 0.5), None if residuals is None else joint[cells]
        )
        for method in METHODS:
            expected = Scorer(part, part.implied()).scores(row[:, kept], method)
            for observed in (None, model.implied()):
                close(Scorer(model, observed).scores(gappy, method), expected, 1e-9)


def test_new_rows_keep_their_index_and_are_matched_by_name_after_polychorics():
    answers = real("bfi_gaps").iloc[:600, :10].rename(index="r{}".format)
    result = ek.efa(ek.read(answers, reverse="A1"), 2, correlation="polychoric", missing="listwise")
    scores = result.scores(answers)
    assert scores.index.equals(answers.index)
    for same in (
        answers.iloc[:, ::-1],
        answers.to_numpy(),
        ek.read(answers),
        result.correlation.dataset,
    ):
        close(result.scores(same), scores, 1e-12)
    for row in (
        answers.iloc[[3]],
        answers.iloc[3],
        answers.iloc[3].to_dict(),
        answers.to_numpy()[3],
    ):
        close(result.scores(row), scores.iloc[[3]], 1e-12)
    assert result.scores(answers[:2] * np.nan).isna().all(axis=None)
    with pytest.raises(ek.DataError, match="C2"):
        result.scores(answers.drop(columns="C2"))
    with pytest.raises(ek.OptionError, match="bartlett"):
        result.scores(answers, "bartlet")


def test_components_matrices_and_constrained_models():
    answers = simulate(1)
    components = ek.efa(answers, 3, method="pca")
    close(components.scores(answers, "bartlett").cov(), components.phi, 1e-8)
    assert components.reliability().omega_total is None
    from_matrix = ek.efa(ek.Correlation(answers.corr(), 300), 3, rotation="varimax")
    close(from_matrix.scores(answers, "anderson").cov(), np.eye(3), 1e-8)
    close(
        from_matrix.reliability().omega_hierarchical,
        ek.efa(answers / answers.std(), 3).reliability().omega_hierarchical,
        1e-5,
    )
    model = ek.cfa(answers, "A =~ q1 + q2 + q3 + q4\nB =~ q5 + q6 + q7 + q8\nq1 ~~ q5")
    close(model.scores(answers, "ten-berge", basis="correlations").cov(), model.phi, 1e-8)
    assert model.reliability().table["items"]["A"] == ("q1", "q2", "q3", "q4")


def test_the_command_keeps_ids_and_spares_its_input(command, tmp_path):
    source = tmp_path / "answers.csv"
    source.write_bytes((DATA / "inputs" / "id-and-comment.csv").read_bytes())
    status, out, err = command("score", source, "-k", 2)
    table = pd.read_csv(io.StringIO(out))
    assert (status, "150 rows" in err) == (0, True)
    assert table.iloc[:, 0].equals(pd.read_csv(source)[table.columns[0]])
    close(table[["F1", "F2"]], ek.efa(source, 2).scores(source), 1e-12)
    assert "overwrite" in command("score", source, "-k", 2, "-o", source)[2]


@pytest.mark.parametrize(
    ("suffix", "reader", "mark"),
    [
        ("csv", pd.read_csv, "'"),
        ("xlsx", lambda path: pd.read_excel(path, engine="openpyxl"), ""),
        ("parquet", pd.read_parquet, ""),
    ],
)
def test_text_is_never_a_formula(tmp_path, suffix, reader, mark):
    texts, path = ["=1+1", "+x", "@x", "-x"], tmp_path / f"scores.{suffix}"
    table = pd.DataFrame({"id": [*texts, "-3"], "=F": -1.5})
    write_table([table[:2], table[2:]], str(path), [])
    written = reader(path)
    assert list(written["id"]) == [*(mark + text for text in texts), "-3"]
    close(written[f"{mark}=F"], -1.5, 0)
