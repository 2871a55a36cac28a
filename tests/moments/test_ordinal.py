import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.stats import multivariate_normal, norm
from support import close, pearson, real, reference, seeds, simulate, survey

import efakit as ek
from efakit.moments.polychoric import polychorics
from efakit.moments.tables import Tables

LAVAAN = reference("ordinal")


def likert(seed, n=400, gaps=0.0):
    data = simulate(seed, n=n)
    answers = pd.DataFrame(np.digitize(data, [0, 0.7, 1.3]) + 1.0, columns=data.columns)
    return answers.mask(np.random.default_rng(seed + 1).random(data.shape) < gaps)


def mixed():
    data = real("holzinger")
    return data.assign(**{item: data[item] // 2 for item in ("x2", "x4", "x5", "x9")})


@pytest.mark.parametrize(
    ("name", "data", "method"),
    [
        ("bfi", real("bfi"), "polychoric"),
        ("bfi_gaps", real("bfi_gaps"), "polychoric"),
        ("binary", 1 * (real("bfi") > 4), "auto"),
        ("mixed", mixed(), "mixed"),
    ],
)
def test_matrices_agree_with_lavaan(name, data, method):
    close(ek.correlate(data, method).matrix, LAVAAN[name], 1e-5)


@pytest.mark.parametrize("table", LAVAAN["tables"], ids=lambda table: str(table["counts"]))
def test_sparse_and_steep_tables_agree_with_lavaan(table):
    counts = np.reshape(table["counts"], (table["rows"], -1))
    rows = np.repeat(np.argwhere(counts >= 0), counts.ravel(), axis=0)
    correlation = ek.correlate(rows, "polychoric")
    close(correlation.matrix.iloc[0, 1], table["rho"], 1e-4)
    assert ("sparse_pairs" in [note.code for note in correlation.notes]) == (
        counts.size == 4 and 0 in counts
    )


@pytest.mark.parametrize("rho", [-0.998, -0.95, -0.5, 0, 0.79, 0.81, 0.9, 0.99, 0.9989])
def test_the_populations_table_gives_back_its_correlation(rho):
    cuts = [-9, -1.2, 0.1, 1.5, 9], [-9, -1.3, -0.1, 1.25, 9]
    normal = multivariate_normal([0, 0], [[1, rho], [rho, 1]])
    cells = np.diff(np.diff([[normal.cdf([x, y]) for y in cuts[1]] for x in cuts[0]], axis=0))
    cells = np.where(cells > 1e-13, cells, 0)
    margins = [np.diag(np.diff(norm.cdf(edges))) for edges in cuts]
    tables = Tables(
        (np.arange(4.0),) * 2, 1e3 * np.block([[margins[0], cells], [cells.T, margins[1]]])
    )
    close(polychorics(tables).matrix[0, 1], rho, 1e-7)


@given(seeds)
def test_only_the_order_of_categories_matters(seed):
    data = likert(seed, gaps=0.1)
    expected, recoded, turned = (
        ek.correlate(table, missing="pairwise").matrix
        for table in (data, data.replace({1: 0.5, 3: 4, 4: 5}), data.assign(q1=5 - data.q1))
    )
    close(recoded, expected, 1e-12)
    close(turned.q1[1:], -expected.q1[1:], 1e-7)


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall", "polychoric"])
def test_frequencies_are_repeated_rows(method):
    data, weights = likert(3, gaps=0.05), np.random.default_rng(0).integers(0, 4, 400)
    options = {"correlation": method, "missing": "pairwise"}
    ours = ek.efa(ek.read(data.assign(w=weights), frequencies="w"), 3, **options)
    repeated = ek.efa(data.loc[data.index.repeat(weights)], 3, **options)
    close(ours.loadings, repeated.loadings, 1e-6)
    if method == "kendall":
        assert ours.fit.chi_square is repeated.fit.chi_square is None
    else:
        close(ours.fit.chi_square / repeated.fit.chi_square, 1, 1e-4)


def agrees(fit, theirs):
    scaled = fit.indices.loc["scaled"]
    assert (fit.chi_square, scaled.rmsea) == pytest.approx(
        (theirs["chisq"], theirs["rmsea"]), rel=5e-4
    )
    close([fit.df, scaled.cfi, scaled.tli], [theirs["df"], theirs["cfi"], theirs["tli"]], 1e-4)
    assert (fit.chi_square_bartlett, fit.log_likelihood, fit.aic) == (None, None, None)


def test_the_adjusted_test_agrees_with_ulsmv():
    result = ek.efa(real("bfi"), 5, correlation="polychoric")
    agrees(result.fit, LAVAAN["efa"])
    close(result.fit.chi_square, 1672.7, 0.1)
    assert "χ², adjusted" in result.summary()
    assert ek.assess(result.correlation, result.loadings, result.phi).chi_square == pytest.approx(
        result.fit.chi_square, rel=1e-5
    )


def test_constrained_models_and_their_difference_agree_with_ulsmv():
    theirs, data = LAVAAN["cfa"], real("bfi")
    oblique = ek.cfa(data, theirs["model"], correlation="polychoric")
    agrees(oblique.fit, theirs["fit"])
    close(oblique.parameters.estimate[:25].abs(), theirs["est"], 1e-5)
    close(oblique.parameters.se[:25], theirs["se"], 1e-5)
    backwards = "\n".join(theirs["model"].splitlines()[::-1])
    orthogonal = ek.cfa(data, backwards, True, correlation="polychoric")
    assert ek.compare(oblique, orthogonal).chi_square_difference == pytest.approx(
        LAVAAN["difference"], rel=1e-3
    )


def test_traces_over_rows_equal_those_over_pairs():
    few = real("bfi")[:300]
    by_rows = ek.efa(ek.read(few.assign(w=2), frequencies="w"), 5, correlation="polychoric")
    by_pairs = ek.efa(pd.concat([few, few]), 5, correlation="polychoric")
    assert by_rows.fit.chi_square == pytest.approx(by_pairs.fit.chi_square, rel=1e-4)


def test_half_the_rows_give_nearly_the_same_traces(monkeypatch):
    data = real("bfi")
    exact = ek.efa(data, 5, correlation="polychoric").fit.chi_square
    monkeypatch.setattr("efakit.inference.traces._KEPT_CELLS", 300 * 1218)
    assert ek.efa(data, 5, correlation="polychoric").fit.chi_square == pytest.approx(
        exact, rel=0.03
    )


@pytest.mark.parametrize(
    ("correlation", "gaps"), [("auto", 0), ("auto", 0.15), ("pearson", 0.15), ("mixed", 0.1)]
)
def test_a_true_model_has_a_statistic_near_its_degrees_of_freedom(correlation, gaps):
    def sample(seed):
        data = likert(seed, gaps=gaps)
        return data.assign(**simulate(seed, n=400).iloc[:, ::3]) if correlation == "mixed" else data

    statistics = [
        ek.efa(sample(seed), 3, correlation=correlation).fit.chi_square for seed in range(60)
    ]
    close(np.mean(statistics), 33, 3 * np.sqrt(2 * 33 / 60))


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_total_or_a_copy_is_found_behind_gaps_and_polychorics(gaps):
    data = likert(0, gaps=gaps)
    with pytest.raises(ek.DataError, match="q2 and again"):
        ek.efa(data.assign(again=data.q2), 3)
    with pytest.raises(ek.DataError, match="total"):
        ek.efa(data.assign(total=data.sum(axis=1)), 3, items="all")


def test_fiml_runs_through_efa_and_refuses_polychorics():
    result = ek.efa(real("bfi_gaps"), 5, missing="fiml")
    close(result.communalities, ek.efa(pearson("bfi_gaps"), 5).communalities, 0.01)
    with pytest.raises(ek.OptionError, match="fiml"):
        ek.correlate(real("bfi_gaps"), "polychoric", "fiml")


def test_the_fiml_likelihood_is_that_of_the_answers_given():
    data = simulate(0, n=120).mask(np.random.default_rng(0).random((120, 12)) < 0.1)
    result = ek.efa(data, 3, missing="fiml")
    estimate = result.correlation.estimate
    implied = result.fit.implied.to_numpy() * np.outer(estimate.deviations, estimate.deviations)
    expected = sum(
        multivariate_normal(estimate.means[seen], implied[np.ix_(seen, seen)]).logpdf(row[seen])
        for row, seen in zip(data.to_numpy(), data.notna().to_numpy(), strict=True)
    )
    close(result.fit.log_likelihood, expected, 1e-8)


def test_a_pair_with_a_flat_likelihood_does_not_hide_misfit():
    answers = survey(2).iloc[:400].copy()
    # No cell speaks against a perfect correlation, and the likelihood levels off before ±1.
    answers["q1"] = np.repeat([1.0, 1, 2, 2], [60, 140, 130, 70])
    answers["q2"] = np.repeat([1.0, 2, 2, 3], [60, 140, 130, 70])
    assert ek.efa(answers, 1).fit.p_value < 0.001
