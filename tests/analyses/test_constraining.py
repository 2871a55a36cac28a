import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import close, real, reference, same_fit, seeds, simulate

import efakit as ek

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
    result = ek.cfa(real(stored["data"]), stored["model"], stored["orthogonal"], estimator="ml")
    same_fit(result.fit, stored["fit"], 1e-4)
    ours = by_pair(result.parameters.drop(columns=["group", "label"])).fillna(0)
    theirs = by_pair(stored["parameters"])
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
    oblique, orthogonal = (
        ek.cfa(real("holzinger"), THREE, flag, estimator="ml") for flag in (False, True)
    )
    close([oblique.fit.chi_square, orthogonal.fit.chi_square], [85.3055, 153.5271], 5e-5)
    close([oblique.fit.cfi, oblique.fit.rmsea, oblique.fit.srmr], [0.93056, 0.09212, 0.06521], 5e-6)
    close(oblique.fit.aic, 7517.49, 0.005)
    test = ek.compare(oblique, orthogonal)
    assert (oblique.fit.df, test.df_difference, test.same_fit) == (24, 3, False)
    close(test.chi_square_difference, 68.2216, 1e-4)
    assert test.p_value < 1e-13
    scales = {scale: [f"{scale}{i}" for i in range(1, 6)] for scale in "ACENO"}
    close(
        [
            ek.cfa(real("bfi"), scales, flag, estimator="ml").fit.chi_square
            for flag in (False, True)
        ],
        [4165.5, 5639.7],
        0.05,
    )


@given(seeds, st.sampled_from([40, 100, 300]), st.booleans())
def test_the_oblique_model_never_fits_worse(seed, n, scrambled):
    data = simulate(seed, n=n)
    items = np.random.default_rng(seed).permutation(data.columns) if scrambled else data.columns
    model = {f"F{j}": list(items[4 * j : 4 * j + 4]) for j in range(3)}
    oblique, orthogonal = (ek.cfa(data, model, flag).fit.likelihood_ratio for flag in (False, True))
    assert oblique <= orthogonal + 1e-6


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


def test_syntax_takes_comments_continued_lines_and_quoted_names():
    data = real("holzinger").rename(columns={"x1": "How + why?"})
    text = (
        "# seeing\nvisual =~ `How + why?` +\n  x2\n  + x3 ! so\n\ntextual =~ x4+x5+x6; speed =~ "
        "NA*x7 + x8 + x9"
    )
    result = ek.cfa(data, text)
    close(result.fit.likelihood_ratio, 85.3055, 5e-5)
    close(ek.cfa(data, result.syntax).loadings, result.loadings, 0)


def test_a_dict_can_fix_a_raw_loading():
    result = ek.cfa(real("holzinger"), {**THREE, "visual": {"x1": 1, "x2": None, "x3": None}})
    close(result.raw_loadings.loc["x1", "visual"], 1, 1e-12)
    assert result.fit.df == 24


def test_a_marker_frees_its_factors_variance():
    result = ek.cfa(real("holzinger"), TEXT.replace("x1", "1*x1"))
    variances = result.parameters.query("op == '~~' and lhs == rhs").set_index("lhs")
    assert variances.free[list(THREE)].tolist() == [True, False, False]
    close(variances.estimate["visual"], 0.809, 5e-4)
    close([result.fit.likelihood_ratio, result.fit.df], [85.3055, 24], 5e-5)


@pytest.mark.parametrize("paths", ["visual ~ textual + speed", "g =~ visual + textual + speed"])
def test_saturated_paths_among_factors_fit_as_their_correlations_do(paths):
    result = ek.cfa(real("holzinger"), f"{TEXT}; {paths}")
    close([result.fit.likelihood_ratio, result.fit.df], [85.3055, 24], 5e-5)
    assert 0 < result.r_squared["visual"] < 1


def test_a_shared_label_makes_loadings_equal():
    result = ek.cfa(real("holzinger"), TEXT.replace("x2 + x3", "a*x2 + a*x3"))
    tied = result.parameters.query("label == 'a'")
    assert (tied.rhs.tolist(), tied.estimate.nunique(), result.fit.df) == (["x2", "x3"], 1, 25)
    assert result.parameters.group.isna().all()


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("F =~ x1 + x2", "not identified.*F =~ x1"),
        ("F =~ x1 + x2 + x3 + x4 + x5 + x6; G =~ x1 + x2 + x3 + x4 + x5 + x6", "not identified"),
        ("F =~ x1 + x2 + x30", "x30"),
        (TEXT + "; x1 ~~ absent", "absent"),
        ("F =~ x1 x2 x3", "Cannot read"),
        ("F =~ 3*x1 + x2 + x3 + 2*x1", "given twice"),
        ({"F": "x1"}, "list of items"),
        ("", "no factor"),
    ],
)
def test_a_bad_model_is_refused_with_its_fault(model, words):
    with pytest.raises(ek.EfakitError, match=words):
        ek.cfa(real("holzinger"), model)


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("G <~ x5 + x6", "<~"),
        ("a > 0", "inequalit"),
        ("a == 2*b", "equality constraints"),
        ("level: 1", "level"),
        ('efa("block")*G =~ x5 + x6 + x7', "efa"),
    ],
)
def test_unsupported_syntax_is_refused_by_name_and_line(statement, name):
    with pytest.raises(ek.ModelError, match=f"(?i){name}.*not supported.*line 3"):
        ek.cfa(real("holzinger"), f"F =~ x1 + a*x2 + b*x3 + x4\n# next\n{statement}")


def test_an_unidentified_model_is_refused_with_only_the_parameters_at_fault():
    with pytest.raises(ek.ModelError, match="not identified") as refusal:
        ek.cfa(real("holzinger"), "F =~ x1 + x2 + x3; G =~ x4 + x5", orthogonal=True)
    message = str(refusal.value)
    assert all(name in message for name in ("G =~ x4", "G =~ x5", "x4 ~~ x4", "x5 ~~ x5"))
    assert "F =~" not in message


def test_a_model_past_the_size_limit_is_refused():
    items = [f"q{j}" for j in range(500)]
    with pytest.raises(ek.ModelError, match="parameters, and the limit is 6,000"):
        ek.cfa(real("holzinger"), {f"F{j}": items for j in range(13)})


def test_groups_count_towards_the_size_limit():
    data = simulate(0, n=200 * 30).assign(site=np.arange(200 * 30) % 200)
    with pytest.raises(ek.ModelError, match="7,200 parameters, and the limit is 6,000"):
        ek.cfa(data, {"F": [f"q{j}" for j in range(1, 13)]}, group="site")


def test_an_improper_solution_is_flagged_wherever_it_is_shown():
    from matplotlib.figure import Figure

    heywood = ek.Correlation([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]], 200)
    result = ek.cfa(heywood, "F =~ x1 + x2 + x3")
    assert "Improper solution" in str(result.summary())
    assert "heywood" in [note["code"] for note in result.to_dict()["notes"]]
    assert "heywood" in [note.code for note in result.fit.notes]
    assert "heywood" in [note.code for note in result.standard_errors().notes]
    axes = result.plot.path(ax=Figure().subplots())
    assert "Improper solution" in " ".join(map(axes.get_title, ("left", "center", "right")))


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
    close(printed["fit"]["chi_square"], ek.cfa(real("holzinger"), THREE).fit.chi_square, 1e-8)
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


def test_an_indefinite_polychoric_matrix_still_has_robust_indices():
    scales = {scale: [f"{scale}{i}" for i in range(1, 6)] for scale in "ACENO"}
    result = ek.cfa(real("bfi")[:40], scales, correlation="polychoric")
    assert np.linalg.eigvalsh(result.correlation.matrix)[0] < 0
    assert result.fit.index_form == "robust"
    assert 0 < result.fit.rmsea < 0.2
    named = ek.cfa(real("bfi")[:40], scales, estimator="ulsmv")
    assert "smoothed_for_indices" in [note.code for note in named.notes]
