import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import close, real, reference, same_fit, seeds, simulate

import efakit as ek
from efakit.estimators.discrepancy import LeastSquares, Likelihood
from efakit.model.parameters import parted
from efakit.model.specification import Specification
from efakit.model.syntax import parse

THREE = {"visual": ["x1", "x2", "x3"], "textual": ["x4", "x5", "x6"], "speed": ["x7", "x8", "x9"]}
TEXT = "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6; speed =~ x7 + x8 + x9"
MODELS = [name for name in reference("constrained") if name != "versions"]


def by_pair(table):
    table = pd.DataFrame(table)
    return table.set_index(
        pd.Index([" ".join(sorted(pair)) for pair in zip(table.lhs, table.rhs, strict=True)])
    )


@pytest.mark.parametrize("name", MODELS)
def test_agrees_with_lavaan(name):
    stored = reference("constrained")[name]
    result = ek.cfa(real(stored["data"]), stored["model"], stored["orthogonal"])
    same_fit(result.fit, stored["fit"], 1e-4)
    ours, theirs = by_pair(result.parameters).fillna(0), by_pair(stored["parameters"])
    theirs = theirs[theirs.est != 0]
    assert set(ours.index) == set(theirs.index)
    # lavaan signs a factor by its first loading, and we by their sum.
    flips = {
        f: np.sign(ours.estimate[key] * theirs.est[key])
        for key, f in theirs.lhs[theirs.op == "=~"].items()
    }

    def signs(table):
        return np.array(
            [flips.get(a, 1) * flips.get(b, 1) for a, b in zip(table.lhs, table.rhs, strict=True)]
        )

    ours = ours.loc[theirs.index]
    close(
        ours[["estimate", "standardized"]], theirs[["est", "std"]].mul(signs(theirs), axis=0), 1e-4
    )
    close(ours[["se", "standardized_se"]], theirs[["se", "std_se"]], 1e-5)
    theirs = by_pair(stored["modification"])
    ours = by_pair(result.modification_indices()).loc[theirs.index]
    close(ours.mi, theirs.mi, 1e-3)
    close(ours.epc, theirs.epc * signs(theirs), 1e-3)


def test_worked_values():
    oblique, orthogonal = (ek.cfa(real("holzinger"), THREE, flag) for flag in (False, True))
    close([oblique.fit.chi_square, orthogonal.fit.chi_square], [85.3055, 153.5271], 5e-5)
    close([oblique.fit.cfi, oblique.fit.rmsea, oblique.fit.srmr], [0.93056, 0.09212, 0.06521], 5e-6)
    close(oblique.fit.aic, 7517.49, 0.005)
    test = ek.compare(oblique, orthogonal)
    assert (oblique.fit.df, test.df_difference, test.same_fit) == (24, 3, False)
    close(test.chi_square_difference, 68.2216, 1e-4)
    assert test.p_value < 1e-13
    scales = {scale: [f"{scale}{i}" for i in range(1, 6)] for scale in "ACENO"}
    close(
        [ek.cfa(real("bfi"), scales, flag).fit.chi_square for flag in (False, True)],
        [4165.5, 5639.7],
        0.05,
    )


@given(seeds, st.sampled_from([40, 100, 300]), st.booleans())
def test_the_oblique_model_never_fits_worse(seed, n, scrambled):
    data = simulate(seed, n=n)
    items = np.random.default_rng(seed).permutation(data.columns) if scrambled else data.columns
    model = {f"F{j}": list(items[4 * j : 4 * j + 4]) for j in range(3)}
    assert ek.cfa(data, model).fit.chi_square <= ek.cfa(data, model, True).fit.chi_square + 1e-6


@given(seeds)
def test_the_first_item_does_not_matter(seed):
    data = real("holzinger").assign(x1=lambda d: -d.x1, x5=lambda d: -100 * d.x5)
    random = np.random.default_rng(seed)
    shuffled = ek.cfa(
        data, {factor: list(random.permutation(items)) for factor, items in THREE.items()}
    )
    expected = ek.cfa(data, THREE)
    close(shuffled.loadings.loc[list(expected.items)], expected.loadings, 1e-7)
    close(shuffled.phi, expected.phi, 1e-7)


@pytest.mark.parametrize("loss", [Likelihood, LeastSquares])
def test_derivatives_match_finite_differences(loss):
    specification = Specification(
        tuple(parse(TEXT + "; visual =~ x9; x1 ~~ x4; speed ~~ speed")), False
    )
    free, observed = specification.free, real("holzinger").corr().to_numpy()
    values = np.random.default_rng(0).uniform(0.1, 0.5, len(free)) + (free.rows == free.columns)

    def at(point):
        return loss(observed, parted(free.into(specification.table, point), 9), free)

    pairs = [(at(values + step), at(values - step)) for step in 1e-6 * np.eye(len(free))]
    close(at(values).gradient(), [(up.value - down.value) / 2e-6 for up, down in pairs], 1e-7)
    close(
        at(values).hessian(), [(up.gradient() - down.gradient()) / 2e-6 for up, down in pairs], 1e-7
    )


def test_syntax_takes_comments_continued_lines_and_quoted_names():
    data = real("holzinger").rename(columns={"x1": "How + why?"})
    text = (
        "# seeing\nvisual =~ `How + why?` +\n  x2\n  + x3 ! so\n\ntextual =~ x4+x5+x6; speed =~ "
        "NA*x7 + x8 + x9"
    )
    result = ek.cfa(data, text)
    close(result.fit.chi_square, 85.3055, 5e-5)
    close(ek.cfa(data, result.syntax).loadings, result.loadings, 0)


def test_a_dict_can_fix_a_raw_loading():
    result = ek.cfa(real("holzinger"), {**THREE, "visual": {"x1": 1, "x2": None, "x3": None}})
    close(result.raw_loadings.loc["x1", "visual"], 1, 1e-12)
    assert "scale_fixed_twice" in [note.code for note in result.notes]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("F =~ x1 + x2", "not identified.*F =~ x1"),
        ("F =~ x1 + x2 + x3 + x4 + x5 + x6; G =~ x1 + x2 + x3 + x4 + x5 + x6", "not identified"),
        ("F =~ x1 + x2 + x30", "x30"),
        (TEXT + "; x1 ~~ y", "y, in 'x1 ~~ y'"),
        (TEXT + "; visual ~ speed", "Regressions"),
        ("F =~ a*x1 + a*x2 + x3", "equality constraints"),
        (TEXT + "; g =~ visual + textual + speed", "Higher-order"),
        ("F =~ x1 x2 x3", "Cannot read"),
        ("F =~ x1 + x2 + x3 + 2*x1", "given twice"),
        ({"F": "x1"}, "list of items"),
        ("", "no factor"),
    ],
)
def test_a_bad_model_is_refused_with_its_fault(model, words):
    with pytest.raises(ek.EfakitError, match=words):
        ek.cfa(real("holzinger"), model)


def test_improper_solutions_are_named():
    heywood = ek.Correlation([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]], 200)
    assert ek.cfa(heywood, "F =~ x1 + x2 + x3").notes[0].items == ("x1",)
    merged = ek.cfa(real("holzinger"), "F =~ x1 + x4; G =~ x3 + x5")
    assert "improper_phi" in [note.code for note in merged.notes]


def test_compare_checks_the_nesting():
    data = real("holzinger")
    base = ek.cfa(data, THREE)
    renamed = ek.cfa(data, "c =~ x9 + x8 + x7; b =~ x4 + x5 + x6; a =~ x1 + x2 + x3 + x9")
    assert ek.compare(base, renamed).df_difference == 1
    assert ek.compare(base, ek.efa(data, 3, method="ml")).df_difference == 12
    moved = ek.cfa(data, "a =~ x1 + x2 + x3 + x9; b =~ x4 + x5 + x6; c =~ x7 + x8; x1 ~~ x2")
    comparison = ek.compare(base, moved)
    assert (comparison.p_value, comparison.notes[0].code) == (None, "not_nested")
    assert comparison.table.aic.notna().all()
    with pytest.raises(ek.DataError, match="different scales"):
        ek.compare(base, ek.cfa(2 * data, THREE))


def test_confirm_carries_the_pattern_to_new_data():
    explored = ek.efa(simulate(1, n=600), 3)
    fresh = simulate(2, n=600)
    confirmation = explored.confirm(fresh[fresh.columns[::-1]])
    assert sorted(confirmation.model.values()) == [
        ["q1", "q2", "q3", "q4"],
        ["q5", "q6", "q7", "q8"],
        ["q9", "q10", "q11", "q12"],
    ]
    close(
        confirmation.oblique.fit.chi_square, ek.cfa(fresh, confirmation.model).fit.chi_square, 1e-8
    )
    assert (confirmation.df_difference, confirmation.notes) == (3, ())
    assert explored.confirm(simulate(1, n=600)).notes[0].code == "same_data"


def test_the_command_fits_compares_and_splits(command, tmp_path):
    (tmp_path / "model.txt").write_text(TEXT)
    printed = json.loads(
        command(
            "cfa", "example:holzinger", "--model", tmp_path / "model.txt", "--compare", "--json"
        )[1]
    )
    close(printed["fit"]["chi_square"], 85.3055, 5e-5)
    assert printed["comparison"]["df_difference"] == 3
    assert "Parameter estimates" in command("cfa", "example:holzinger", TEXT)[1]
    runs = [
        json.loads(
            command("fit", "example:holzinger", "-k", 3, "--split", "--seed", seed, "--json")[1]
        )
        for seed in (1, 1, 2)
    ]
    assert runs[0] == runs[1] != runs[2]
    assert (runs[0]["data"]["n_obs"], runs[0]["confirmation"]["models"][0]["data"]["n_obs"]) == (
        151,
        150,
    )


def test_errors_under_pairwise_deletion_match_simulation():
    random, model = np.random.default_rng(0), "A =~ x1 + x2 + x3; B =~ x4 + x5 + x6"
    population = np.kron([[0.6, 0.2], [0.2, 0.6]], np.ones((3, 3))) + 0.4 * np.eye(6)
    tables = []
    for _ in range(400):
        answers = 3 * random.multivariate_normal(np.zeros(6), population, 800)
        answers[random.random(answers.shape) < 0.3] = np.nan
        result = ek.cfa(answers, model)
        tables.append(result.parameters.query("free")[["estimate", "se"]].to_numpy())
    estimates, errors = np.transpose(tables, (2, 0, 1))
    assert result.standard_errors().robust
    close(errors.mean(axis=0) / estimates.std(axis=0), 1, 0.1)
