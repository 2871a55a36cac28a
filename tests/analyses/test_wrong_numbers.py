"""Results that must be right, each on the smallest data that would show it wrong."""

import json

import numpy as np
import pandas as pd
import pytest
from support import close, clusters, real, with_gaps

import efakit as ek

H = real("holzinger")
TWO = "F =~ x1 + x2 + x3; G =~ x4 + x5 + x6"
THREE = TWO + "; S =~ x7 + x8 + x9"
BALANCED = [0.7, 0.7, -0.7, -0.7]


def loaded(result, tmp_path):
    result.save(tmp_path / "result.json")
    return ek.load(tmp_path / "result.json")


def rerun(result, tmp_path, **names):
    result.report(tmp_path / "r.md", bootstrap=0)
    text = (tmp_path / "r.md").read_text("utf-8")
    exec(text[text.index("import efakit") :].split("```")[0], names)
    return names["result"]


@pytest.mark.parametrize("basis", ["answers", "correlations"])
def test_determinacy_is_lavaans_and_at_most_one(basis):
    found = ek.cfa(H, THREE, orthogonal=True).reliability(basis=basis)
    close(found.determinacy["G"], 0.941, 5e-4)
    assert ek.efa(H[:40], 5).reliability(basis=basis).determinacy.max() <= 1 + 1e-6


def test_constrained_scores_use_the_implied_matrix_as_lavaans_do():
    close(ek.cfa(H, THREE).scores(H)["F"][:3], [-0.909, 0.055, -0.846], 5e-4)


@pytest.mark.parametrize("rotation", ["oblimin", "varimax", "promax", "bifactor", None])
def test_independent_traits_have_no_general_factor_and_no_total(rotation):
    found = ek.efa(clusters(1000, 5, 5, r=0), 5, rotation=rotation).reliability()
    assert found.omega_hierarchical < 0.06
    assert (found.has_total, found.reversed_items) == (False, ())
    assert "omega total" not in str(found)


def test_related_traits_have_a_total_after_each_factors_own():
    found = ek.efa(clusters(1000, r=0.5), 3).reliability()
    close(found.omega_hierarchical, 0.66, 0.04)
    assert str(found).index("Reliability by factor") < str(found).index("omega total")


@pytest.mark.parametrize("rotation", ["bifactor", "oblimin"])
def test_a_subscales_items_are_keyed_to_agree(rotation):
    data = clusters(500, loading=BALANCED * 3, r=0, seed=2)
    table = ek.efa(data, 3, rotation=rotation).reliability().table
    row = table[table["items"].map(set) == {"x9", "x10", "x11", "x12"}].iloc[0]
    assert (round(row.alpha, 2), row.reversed) == (0.81, ("x11", "x12"))


@pytest.mark.parametrize("cuts", [[0.5], [0.4, 1, 1.6]])
def test_the_reliability_of_ratings_is_that_of_their_sum(cuts, tmp_path):
    forms = clusters(20_000, 1, 12, loading=0.6).apply(np.digitize, bins=cuts)
    first, second = forms.iloc[:, :6], forms.iloc[:, 6:]
    truth = first.sum(axis=1).corr(second.sum(axis=1))
    for result in (ek.efa(first, 1), ek.cfa(first, {"F": list(first)})):
        for found in (result.reliability(), loaded(result, tmp_path).reliability()):
            close([found.omega_total, found.alpha], truth, 0.01)
        close(result.reliability(basis="correlations").omega_total, 0.77, 0.01)


def test_alpha_is_that_of_the_raw_sum():
    data = H[["x1", "x2", "x3", "x9"]] * [1, 5, 2, 1]
    raw = 4 / 3 * (1 - data.var().sum() / data.sum(axis=1).var())
    close(ek.efa(data, 1, items="all").reliability().alpha, raw, 1e-10)


def test_scores_of_binary_items_reach_the_determinacy_that_is_reported(tmp_path):
    random = np.random.default_rng(0)
    factor = random.standard_normal(20_000)
    latent = 0.7 * factor[:, None] + 0.51**0.5 * random.standard_normal((20_000, 6))
    data = 1 * (latent > np.linspace(-0.5, 1.7, 6))
    result = ek.efa(data, 1)
    scores = result.scores(data)["F1"]
    close(result.reliability().determinacy, np.corrcoef(scores, factor)[0, 1], 0.01)
    close(np.polyfit(scores, factor, 1)[0], 1, 0.02)
    close(loaded(result, tmp_path).scores(data), result.scores(data), 1e-12)


def test_intervals_cover_the_correlations_of_weak_factors():
    covered = []
    for seed in range(25):
        found = ek.efa(clusters(200, loading=0.4, seed=seed), 3).bootstrap(100)
        inside = (found.phi_lower <= 0.3) & (found.phi_upper >= 0.3)
        covered.extend(inside.to_numpy()[np.triu_indices(3, 1)])
    assert np.mean(covered) > 0.88


def test_fiml_maximises_the_likelihood_of_the_answers_given():
    data = clusters(500, 2, 3, r=0.5)
    data.loc[100:, "x6"] = np.nan
    named, default = ek.cfa(data, TWO, estimator="ml"), ek.cfa(data, TWO)
    close([*named.parameters.se[[0, 5]], named.phi.F.G], [0.047, 0.096, 0.482], 5e-4)
    close(default.parameters.estimate, named.parameters.estimate, 1e-8)


def test_spearman_with_gaps_rejects_few_true_models():
    samples = (with_gaps(clusters(400, seed=seed), 0.15, seed) for seed in range(60))
    p_values = [ek.efa(x, 3, correlation="spearman", rotation=None).fit.p_value for x in samples]
    assert 0.35 < np.mean(p_values) < 0.65


def test_part_of_a_correlation_has_the_n_of_its_own_pairs(tmp_path):
    data = clusters(1000)
    data.iloc[100:, 6:] = np.nan
    names = list(data)
    for missing in ("pairwise", "fiml"):
        whole = ek.correlate(data, missing=missing)
        saved = loaded(ek.efa(data, 3, missing=missing), tmp_path)
        parts = ek.efa(whole, 2, items=names[:6]), ek.cfa(whole, TWO), saved.drop(names[6:], 2)
        assert [part.n_obs for part in parts] == [1000] * 3


def test_the_bootstrap_of_a_fixed_loading_agrees_with_refitting():
    data, model = clusters(300, 1, 3), "F =~ 0.7*x1 + x2 + x3"
    refits = [ek.cfa(data.sample(frac=1, replace=True, random_state=s), model) for s in range(100)]
    spread = np.std([each.loadings.F.x1 for each in refits], ddof=1)
    close(ek.cfa(data, model).bootstrap(300).loadings_se.F.x1, spread, 0.004)


def test_a_loaded_fiml_result_can_drop_an_item(tmp_path):
    fewer = loaded(ek.efa(with_gaps(H, 0.1), 3, missing="fiml"), tmp_path).drop("x9")
    assert (len(fewer.items), fewer.fit.chi_square) == (8, None)
    assert "no_test" in [note.code for note in fewer.notes]


def test_options_that_contradict_a_correlation_are_honoured_or_refused(tmp_path):
    matrix = ek.correlate(with_gaps(clusters(500).gt(0).astype(float), 0.1))
    options = {"correlation": "pearson", "missing": "listwise"}
    for result in (ek.efa(matrix, 3, **options), ek.cfa(matrix, TWO, **options)):
        assert result.to_dict()["data"].items() >= options.items()
    rowless = loaded(ek.efa(matrix, 3), tmp_path).correlation
    for name, value in options.items():
        with pytest.raises(ek.OptionError, match=name):
            ek.efa(rowless, 3, **{name: value})


@pytest.mark.parametrize("option", ["weights", "frequencies"])
def test_nothing_that_is_written_holds_a_number_for_each_respondent(option, tmp_path):
    weights = np.random.default_rng(0).integers(10_000, 20_000, len(H))
    result = ek.efa(ek.read(H, **{option: weights}), 3)
    again = rerun(result, tmp_path, your_data=H, **{f"your_{option}": weights})
    close(again.loadings, result.loadings, 1e-12)
    close(loaded(result, tmp_path).scores(H), result.scores(H), 1e-12)
    texts = [(tmp_path / name).read_text("utf-8") for name in ("result.json", "r.md")]
    for text in (*texts, json.dumps(result.to_dict())):
        assert f"{weights[0]}, {weights[1]}" not in text


@pytest.mark.parametrize("relation", ["F ~~ -0.3*G", "F ~ -0.3*G"])
def test_a_fixed_relation_is_not_met_by_reversing_a_factor(relation):
    result = ek.cfa(clusters(300, 2, 3), f"{TWO}; {relation}", estimator="ml")
    assert (result.loadings.sum() > 1).all()
    if "~~" in relation:
        close([result.fit.chi_square, result.raw_loadings.F.x1], [54.55, 0.7347], 0.003)


def test_the_printed_call_gives_the_same_half_order_and_signs(tmp_path):
    data = clusters(600, loading=BALANCED * 3, r=0.4, seed=4)
    first, second = ek.split(data, seed=1)
    explored = ek.efa(first, 3).flip("F2").reorder(["F3", "F1", "F2"]).rename(["a", "b", "c"])
    for result in (
        explored,
        explored.drop("x9"),
        ek.efa(first, 2, items="x1:x8"),
        explored.confirm(second).oblique,
    ):
        for each in (result, loaded(result, tmp_path)):
            again = rerun(each, tmp_path, your_data=data)
            pd.testing.assert_frame_equal(again.loadings, result.loadings, atol=1e-6)


def test_drop_keeps_each_factors_name_place_and_direction():
    before = ek.efa(H, 3).rename(["verbal", "visual", "speed"]).flip("speed")
    after = before.drop("x2")
    assert after.factors == before.factors
    close(np.diag(ek.congruence(after.loadings, before.loadings.drop("x2"))), 1, 0.03)


@pytest.mark.parametrize("rotation", ["bifactor", "promax"])
def test_reordering_the_factors_changes_nothing_else(rotation):
    result = ek.efa(H, 3, rotation=rotation)
    names = list(result.factors)
    turned = result.reorder(names[::-1]).flip(names[0])
    close(turned.standard_errors().loadings[names], result.standard_errors().loadings, 1e-6)
    close(turned.bootstrap(20).loadings_se[names], result.bootstrap(20).loadings_se, 1e-6)
    close(turned.reliability().omega_hierarchical, result.reliability().omega_hierarchical, 1e-8)
    assert turned.review().cross_loading == result.review().cross_loading


def test_confirm_keeps_each_factors_direction():
    first, second = ek.split(clusters(600, 2, loading=BALANCED * 2, r=0.4, seed=4))
    explored = ek.efa(first, 2)
    close(explored.confirm(second).oblique.phi, explored.phi, 0.1)


def test_a_factor_that_a_fixed_value_directs_cannot_be_flipped():
    with pytest.raises(ek.ModelError, match="sets the direction of F"):
        ek.cfa(H, TWO, preset="lavaan").flip("F")


def test_rotations_and_presets_give_the_other_programs_numbers():
    close(ek.efa(H, 3, rotation="simplimax").loadings.loc["x9"].max(), 0.503, 5e-4)
    close(ek.efa(H, 3, preset="lavaan", rotation="bigeomin").phi.F1.F2, 0.136, 5e-4)
    close(ek.efa(H, 3, preset="psych", method="pca").loadings.C1.x1, 0.321, 5e-4)
    with pytest.raises(ek.OptionError, match="cannot give its numbers"):
        ek.efa(H, 3, preset="psych", method="gls")


def test_a_single_indicator_has_no_residual():
    fit = ek.cfa(H, "F =~ x1; G =~ x4 + x5 + x6", estimator="ml").fit
    close([fit.chi_square, fit.df], [5.69, 2], 0.005)


def test_an_ordinal_model_has_modification_indices():
    table = ek.cfa(H.gt(H.median()).astype(int), THREE).modification_indices()
    assert table[["lhs", "rhs"]][:2].to_numpy().tolist() == [["x7", "x8"], ["F", "x9"]]
