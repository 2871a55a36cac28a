"""What the plain calls choose, and that it holds on skewed, small and incomplete samples."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from support import close, clusters, real, seeds, study, with_gaps

import efakit as ek
from efakit.sklearn import FactorAnalysis

TWO = {"F": ["x1", "x2", "x3", "x4"], "G": ["x5", "x6", "x7", "x8"]}
TEXT = "F =~ x1 + x2 + x3 + x4; G =~ x5 + x6 + x7 + x8"
SKEWED = [0, 0.67, 1.17, 1.75]


def rated(table, cuts=SKEWED):
    return table.apply(np.digitize, bins=cuts) + 1.0


def points(count, n=300):
    return rated(clusters(n, 2), np.linspace(-1.2, 1.2, count - 1))


def selective(table):
    """Those who score high on x1 and x2 skip x3 and x4."""
    total, table = table.x1 + table.x2, table.copy()
    table.loc[total > total.quantile(0.62), ["x3", "x4"]] = np.nan
    return table


@pytest.mark.parametrize(
    ("data", "options", "kind"),
    [
        (points(4, 60), {}, "polychoric"),
        (points(4), {"method": "ml"}, "polychoric"),
        (points(7), {}, "polychoric"),
        (points(8), {}, "pearson"),
        (points(5, 99), {}, "pearson"),
        (points(5), {"method": "ml"}, "pearson"),
        (points(5), {"method": "pca"}, "pearson"),
        (points(5), {"missing": "fiml"}, "pearson"),
        (points(5), {"preset": "psych"}, "pearson"),
        (clusters(300, 2).assign(x1=points(2).x1), {}, "mixed"),
        (clusters(300, 2).assign(x1=points(5).x1), {}, "pearson"),
    ],
)
def test_the_kind_of_correlation(data, options, kind):
    assert ek.efa(data, 2, items="all", **options).correlation.method == kind
    if not options:
        assert ek.cfa(data, TWO).correlation.method == kind


def test_likelihood_estimators_and_scikit_learn_stay_with_pearson():
    assert ek.cfa(points(5), TWO, estimator="mlr").correlation.method == "pearson"
    assert FactorAnalysis(2).fit(points(5)).result_.correlation.method == "pearson"


def test_the_kind_is_decided_once():
    assert {ek.efa(half, 2).correlation.method for half in ek.split(points(5, 150))} == {
        "polychoric"
    }
    longer = points(7).assign(x8=points(8).x8)
    assert ek.efa(longer, 2, items="all").drop("x8").correlation.method == "pearson"
    groups = ek.cfa(points(5, 180).assign(g=[0, 1] * 90), TWO, group="g").groups
    assert {group.correlation.method for group in groups.values()} == {"polychoric"}


@pytest.mark.parametrize("data", [real("holzinger"), real("bfi_gaps"), with_gaps(points(5), 0.15)])
def test_routine_choices_are_stated_once_and_are_no_warning(data):
    result = ek.efa(data, 2)
    text = " ".join(result.summary().split("Methods\n")[0].split())
    assert result.notes == ()
    assert text.count("The analysis uses") == text.count("The test is the scaled and shifted") == 1


def test_every_test_stays_available():
    data = real("holzinger")
    fit, plain = ek.efa(data, 3).fit, ek.efa(data, 3, preset="psych").fit
    assert (fit.test, fit.index_form) == ("scaled and shifted", "robust")
    assert list(fit.tests.index) == ["likelihood ratio", "Bartlett", "scaled and shifted"]
    close(fit.tests.chi_square, [plain.chi_square, plain.chi_square_bartlett, fit.chi_square], 1e-8)
    close([fit.aic, fit.indices.rmsea["standard"]], [plain.aic, plain.rmsea], 1e-8)


def test_a_matrix_gets_a_small_sample_correction():
    matrix = real("holzinger").corr()
    explored, confirmed = ek.efa(matrix, 3, n_obs=301).fit, ek.cfa(matrix, TEXT, n_obs=301).fit
    assert (explored.test, explored.chi_square) == ("Bartlett", explored.chi_square_bartlett)
    assert confirmed.test == "Yuan-Tian-Yanagihara"
    close(
        confirmed.chi_square, (301 - 2.381 - 0.361 * 8 - 0.006 * 17) * confirmed.discrepancy, 1e-8
    )
    assert ek.cfa(matrix, TEXT, n_obs=301, estimator="ml").fit.test == "likelihood ratio"


@pytest.mark.parametrize(
    ("data", "model", "options", "named"),
    [
        ("holzinger", TEXT, {}, "mlm"),
        ("holzinger", f"{TEXT}; F ~ ageyr + sex; x5 ~ 1", {}, "mlm"),
        ("holzinger", TEXT, {"group": "school", "equal": "loadings,intercepts"}, "mlm"),
        ("bfi_cut", "A =~ A2 + A3 + A4 + A5; N =~ N1 + N2 + N3 + N4", {}, "ulsmv"),
    ],
)
def test_errors_and_robust_indices_are_those_of_lavaans_estimators(data, model, options, named):
    ours, theirs = (ek.cfa(study(data), model, estimator=e, **options) for e in ("auto", named))
    close(ours.parameters.se.fillna(0), theirs.parameters.se.fillna(0), 2e-3)
    close(ours.fit.rmsea, theirs.fit.rmsea, 1e-3)
    # The baseline's noise is that of correlations here, and that of covariances under MLM.
    close((1 - ours.fit.cfi) / (1 - theirs.fit.cfi), 1, 0.03)


@pytest.mark.parametrize("method", ["minres", "ml"])
def test_one_factor_has_the_same_fit_whether_explored_or_confirmed(method):
    latent = clusters(400, 2, r=0.85)
    data = rated(latent) if method == "minres" else np.exp(latent / 2)
    ours, theirs = ek.efa(data, 1, method=method).fit, ek.cfa(data, {"F": list(data)}).fit
    close(*(fit.indices[["rmsea", "cfi", "tli"]] for fit in (ours, theirs)), 2e-3)
    close(ours.chi_square / theirs.chi_square, 1, 5e-3)


def heavy(seed, n=300):
    random = np.random.default_rng(seed)
    draws = random.exponential(size=(n, 12)) - 1
    factors = draws[:, :2] + 0.5 * draws[:, 2:3] + 0.5 * draws[:, 3:4]
    table = pd.DataFrame(factors.repeat(4, axis=1) + draws[:, 4:], columns=[*TWO["F"], *TWO["G"]])
    return table.assign(age=10 * draws[:, 3] + 40, dose=draws[:, 3] + random.normal(size=n))


@pytest.mark.parametrize(
    ("sample", "model"),
    [
        (heavy, TEXT),
        (heavy, f"{TEXT}; F + G ~ age + dose"),
        (lambda seed: with_gaps(heavy(seed), 0.15, seed), TEXT),
        (
            lambda seed: heavy(seed).assign(x1=with_gaps(heavy(seed), 0.3).x1),
            f"{TEXT}; F + G ~ age",
        ),
        (lambda seed: rated(clusters(300, 2, seed=seed)), TEXT),
        (lambda seed: with_gaps(rated(clusters(300, 2, seed=seed)), 0.15, seed), TEXT),
    ],
)
def test_a_true_models_statistic_averages_its_degrees_of_freedom(sample, model):
    fits = [ek.cfa(sample(seed), model).fit for seed in range(40)]
    close(np.mean([fit.chi_square / fit.df for fit in fits]), 1, 0.13)
    assert np.mean([fit.rmsea for fit in fits]) < 0.035


def test_errors_of_continuous_items_beside_binary_ones_match_simulation():
    tables = []
    for seed in range(150):
        random = np.random.default_rng(seed)
        table = clusters(400, 2, seed=seed)
        table[["x1", "x5"]] = 1 * (table[["x1", "x5"]] > 0)
        table[["x2", "x3"]] += random.laplace(size=(400, 2))
        result = ek.cfa(table, f"{TEXT}; x2 ~ 1")
        tables.append(result.parameters.query("free")[["estimate", "se"]].to_numpy())
    estimates, errors = np.transpose(tables, (2, 0, 1))
    close(errors.mean(axis=0) / estimates.std(axis=0), 1, 0.17)


def test_binary_items_show_the_misfit_of_the_variables_behind_them():
    latent = clusters(40_000, 2, r=0.6)
    for fit in (lambda x: ek.efa(x, 1).fit, lambda x: ek.cfa(x, {"F": list(x)}).fit):
        whole, cut = fit(latent), fit(1 * (latent > 0.3))
        close([cut.rmsea, cut.cfi], [whole.rmsea, whole.cfi], 0.01)


def test_noise_in_a_small_sample_is_not_taken_for_misfit():
    samples = (1 * (clusters(300, 3, 6, seed=seed) > 0.5) for seed in range(10))
    assert np.median([ek.efa(table, 3).fit.rmsea for table in samples]) < 0.04


@pytest.mark.parametrize(
    ("data", "rule"),
    [
        (with_gaps(clusters(600, 2), 0.02), "pairwise"),
        (with_gaps(clusters(600, 2), 0.1), "fiml"),
        (with_gaps(clusters(60, 3, 5), 0.1), "pairwise"),
        (with_gaps(points(5, 600), 0.15), "pairwise"),
        (selective(points(5, 600)), "impute"),
    ],
)
def test_the_rule_for_gaps(data, rule):
    assert ek.efa(data, 2).recipe.missing == ek.correlate(data).estimate.missing == rule


def test_a_group_too_small_for_fiml_does_not_stop_the_default():
    data = with_gaps(clusters(500, 2), 0.15).assign(g=np.arange(500) < 22)
    assert ek.cfa(data, TWO).recipe.missing == "fiml"
    assert ek.cfa(data, TWO, group="g").recipe.missing == "pairwise"


@pytest.mark.parametrize("cuts", [None, SKEWED, [0.4]])
def test_gaps_that_depend_on_other_answers_leave_the_loadings_unbiased(cuts):
    whole = clusters(4000, 2)
    whole = whole if cuts is None else rated(whole, cuts)
    data = selective(whole)
    for fit in (lambda x, **o: ek.efa(x, 2, **o), lambda x, **o: ek.cfa(x, TWO, **o)):
        truth, default, pairwise = (
            result.communalities[["x3", "x4"]].mean() ** 0.5
            for result in (fit(whole), fit(data), fit(data, missing="pairwise"))
        )
        assert abs(default - truth) < 0.03 < 0.06 < truth - pairwise


def test_gaps_that_depend_on_a_covariate_are_imputed_from_it():
    latent = clusters(12_000, 2)
    whole = rated(latent[TWO["F"]]).assign(age=latent.x1 + latent.x2 + latent.x5)
    data, model = whole.assign(x3=whole.x3.mask(whole.age > 0.5)), "F =~ x1 + x2 + x3 + x4; F ~ age"
    result = ek.cfa(data, model)
    assert result.recipe.missing == "impute"
    close(result.loadings, ek.cfa(whole, model).loadings, 0.04)
    twice = ek.read(data[:400].assign(n=2), items="x1:x4", frequencies="n")
    close(ek.cfa(twice, model).loadings, ek.cfa(pd.concat([data[:400]] * 2), model).loadings, 1e-6)


@settings(max_examples=2)
@given(seeds)
def test_imputation_depends_on_the_seed_and_not_on_any_order(seed):
    data = with_gaps(rated(clusters(200, 2, seed=seed)), 0.15)
    shuffled = data.sample(frac=1, random_state=seed).iloc[:, ::-1]
    first, second, third = (
        ek.efa(table, 2, missing="impute", seed=own, items="all").correlation.matrix
        for table, own in ((data, 0), (shuffled, 0), (data, 1))
    )
    close(second.loc[first.index, first.index], first, 1e-9)
    assert 0 < np.abs(third - first).to_numpy().max() < 0.15


@pytest.mark.parametrize("reading", [{}, {"weights": "w"}, {"frequencies": "w"}])
@pytest.mark.parametrize("options", [{}, {"group": "g", "equal": "loadings"}, {"cluster": "c"}])
def test_imputed_data_serve_every_step(reading, options, tmp_path):
    rows = np.arange(400)
    table = selective(points(4, 400)).assign(w=1 + rows % 3, g=rows % 2, c=rows // 5)
    data = ek.read(table, items="x1:x8", **reading)
    result = ek.cfa(data, TWO, **options)
    assert (result.recipe.missing, result.fit.cfi > 0.93) == ("impute", True)
    assert "multiple imputation" in " ".join(result.summary().split())
    errors = result.standard_errors().loadings.sum(axis=1)
    close(result.bootstrap(60).loadings_se.sum(axis=1) / errors, 1, 0.45)
    assert ek.compare(result, ek.cfa(data, TWO, True, **options)).p_value < 0.05
    result.save(tmp_path / "a.json")
    assert ek.load(tmp_path / "a.json").summary() == pickle.loads(pickle.dumps(result)).summary()


def test_weights_are_sampling_weights_whatever_their_scale():
    data = real("holzinger").assign(w=np.arange(301) % 3 + 1)
    small, large, counted = (
        ek.efa(ek.read(data.assign(w=data.w * scale), **{option: "w"}), 3)
        for option, scale in (("weights", 0.5), ("weights", 6000), ("frequencies", 1))
    )
    close([large.n_obs, large.fit.chi_square], [small.n_obs, small.fit.chi_square], 1e-3)
    assert small.n_obs < 301 < counted.n_obs == data.w.sum()


@pytest.mark.parametrize("levels", [1, 2])
@pytest.mark.parametrize("cuts", [[0], SKEWED])
def test_a_rare_answer_leaves_the_other_loadings_alone(cuts, levels):
    data, random = rated(clusters(1000, 2), cuts), np.random.default_rng(3)
    rare = np.zeros((1000, 2))
    for column in rare.T:
        column[random.choice(1000, 6, replace=False)] = 1 + np.arange(6) % levels
    both = data.assign(r1=rare[:, 0], r2=rare[:, 1])
    explored = ek.efa(both, 2, items="all")
    close(explored.communalities[:8], ek.efa(data, 2).communalities, 0.02)
    confirmed = ek.cfa(both, TWO | {"G": [*TWO["G"], "r1", "r2"]})
    close(confirmed.loadings[:8], ek.cfa(data, TWO).loadings, 0.03)
    for result in (explored, confirmed):
        assert result.fit.p_value > 0.01
        assert [note.items for note in result.notes if note.code == "rare_answers"] == [
            ("r1", "r2")
        ]
        assert result.bootstrap(20).loadings_se[:8].to_numpy().max() < 0.15


def test_rare_answers_that_go_together_keep_their_factor():
    data = clusters(2000, 2, loading=[0.7] * 4 + [0.9] * 4, r=0)
    loadings = ek.efa(1 * (data > [0] * 4 + [2.3] * 4), 2, items="all").loadings.abs()
    assert loadings[4:].max(axis=1).min() > 0.7


def test_an_item_with_almost_no_variation_stops_only_the_default_model():
    data = points(2).assign(x8=[1, 1, 1, 1] + [0] * 296)
    for call in (lambda: ek.efa(data, 2, items="all"), lambda: ek.cfa(data, TWO)):
        with pytest.raises(ek.DataError, match="x8") as refusal:
            call()
        assert refusal.value.remedies[0].value == ["x8"]
    assert ek.cfa(data, TWO, estimator="wlsmv").fit.df == 19
    assert ek.screen(data, items="all").kmo > 0.5


def test_kmo_and_sphericity_use_pearson_correlations_and_say_so():
    default, pearson = (ek.screen(points(3), correlation=kind) for kind in ("auto", "pearson"))
    close(
        [default.kmo, default.bartlett_chi_square], [pearson.kmo, pearson.bartlett_chi_square], 1e-9
    )
    assert f"{default.kmo:.2f}"[1:] + ", on Pearson correlations" in default.summary(200)


def test_correlated_factors_are_counted():
    data = clusters(300, 4, 5, r=0.7)
    found = ek.retain(data, draws=200)
    assert found.suggestions["parallel"] < found.n_factors == ek.efa(data).n_factors == 4
    assert ek.efa(data, preset="psych").n_factors == found.suggestions["parallel"]


@given(seeds)
def test_one_factor_is_not_split(seed):
    assert ek.retain(clusters(300, 1, 10, seed=seed), draws=50).n_factors == 1


def test_what_is_never_read_is_never_computed(monkeypatch):
    monkeypatch.setattr("efakit.moments.sample.SampleMoments.sampling_of", None)
    assert ek.efa(real("holzinger"), 3).loadings.shape == (9, 3)
    assert ek.cfa(real("holzinger"), TEXT).loadings.shape == (8, 2)
