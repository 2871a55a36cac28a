"""Constrained models in several groups."""

import json

import numpy as np
import pandas as pd
import pytest
from support import close, simulate, study

import efakit as ek

MODEL = "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6"
RATED = "A =~ A2 + A3 + A4 + A5; N =~ N1 + N2 + N3"
SCALAR = ["loadings", "intercepts"]


def note(result, code):
    (found,) = (note for note in result.notes if note.code == code)
    return found


def by_school(data=None, **options):
    return ek.cfa(study("holzinger") if data is None else data, MODEL, group="school", **options)


def test_groups_are_sorted_and_the_reference_is_named():
    data = study("holzinger")
    assert data.school[0] == "Pasteur"
    result = by_school(data, equal=SCALAR)
    assert list(result.to_dict()["groups"].items()) == [("Grant-White", 145), ("Pasteur", 156)]
    assert "Grant-White is the reference" in note(result, "groups").message
    assert result.parameters.query("op == '~1' and lhs == 'visual'").group.tolist() == ["Pasteur"]


def test_numbered_groups_are_sorted_as_numbers():
    data = study("holzinger").assign(school=lambda d: np.where(d.school == "Pasteur", 10, 9))
    assert list(by_school(data).groups) == ["9", "10"]


def test_without_ties_each_group_is_fitted_as_if_alone():
    data = study("holzinger")
    result = by_school(data)
    alone = {name: ek.cfa(rows, MODEL) for name, rows in data.groupby("school")}
    close(
        result.fit.likelihood_ratio, sum(own.fit.likelihood_ratio for own in alone.values()), 1e-6
    )
    for name, own in alone.items():
        close(result.groups[name].loadings, own.loadings, 1e-6)


def test_rows_with_no_group_are_counted_and_left_out():
    data = study("holzinger")
    result = by_school(data.assign(school=data.school.mask(data.index < 7)))
    assert "7 rows with no value for school" in note(result, "rows_left_out").message
    counts = result.to_dict()["data"]
    assert (counts["rows_read"], counts["rows_used"], result.fit.n_obs) == (301, 294, 294)
    close(result.fit.chi_square, by_school(data[7:]).fit.chi_square, 1e-8)


def test_a_group_that_is_too_small_is_refused_by_name():
    data = study("holzinger")
    data.loc[:3, "school"] = "Annex"
    with pytest.raises(ek.DataError, match=r"group Annex.*only 4 usable rows"):
        by_school(data)


@pytest.mark.parametrize("estimator", ["ml", "mlr", "wlsmv", "auto"])
def test_an_item_that_is_constant_in_a_group_is_refused_by_name(estimator):
    data = study("bfi_cut")
    data.loc[data.gender == 2, "A4"] = 3
    with pytest.raises(ek.DataError, match=r"group 2.*A4"):
        ek.cfa(data, RATED, group="gender", estimator=estimator)


def test_a_category_that_one_group_never_used_is_merged_in_all():
    data = study("bfi_cut")
    data.loc[(data.gender == 2) & (data.A2 == 1), "A2"] = 2
    result, expected = (
        ek.cfa(rows, RATED, group="gender", estimator="wlsmv")
        for rows in (data, data.replace({"A2": {1: 2}}))
    )
    assert note(result, "merged_categories").items == ("A2",)
    assert "A2 (1 with 2)" in note(result, "merged_categories").message
    close(result.parameters.estimate, expected.parameters.estimate, 1e-6)
    close(result.fit.chi_square, expected.fit.chi_square, 1e-6)


def test_an_unknown_group_column_is_refused_with_a_suggestion():
    with pytest.raises(ek.OptionError, match=r"no column schol.*Did you mean school"):
        ek.cfa(study("holzinger"), MODEL, group="schol")


@pytest.mark.parametrize("method", ["regression", "bartlett"])
@pytest.mark.parametrize("estimator", ["ml", "wlsmv"])
def test_a_shifted_group_gets_higher_scores(estimator, method):
    data = simulate(0, k=1, per_factor=6, n=1000)
    model, is_shifted = {"F": list(data.columns)}, data.index % 2 == 1
    data[is_shifted] += 0.5
    equal = SCALAR
    if estimator == "wlsmv":
        data, equal = data.apply(np.digitize, bins=[-0.6, 0.2, 1]), [*SCALAR, "thresholds"]
    data["site"] = np.where(is_shifted, "b", "a")
    result = ek.cfa(data, model, group="site", equal=equal, estimator=estimator)
    (shift,) = result.parameters.query("op == '~1' and lhs == 'F' and group == 'b'").estimate
    scores = result.scores(data, method).F
    assert shift > 0.5
    close([scores[~is_shifted].mean(), scores[is_shifted].mean()], [0, shift], 0.1)


RESULTS = {
    "wlsmv": (
        "bfi_cut",
        RATED,
        {"estimator": "wlsmv", "group": "gender", "equal": ["loadings", "thresholds"]},
    ),
    "fiml": ("holzinger_gaps", MODEL, {"estimator": "ml"}),
    "partial mlr": (
        "holzinger_gaps",
        MODEL,
        {"estimator": "mlr", "group": "school", "equal": SCALAR, "partial": ["x3 ~ 1"]},
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_saved_result_gives_the_same_summary(name, tmp_path):
    data, model, options = RESULTS[name]
    result = ek.cfa(study(data), model, **options)
    result.save(tmp_path / "result.json")
    loaded = ek.load(tmp_path / "result.json")
    assert str(loaded.summary()) == str(result.summary())
    pd.testing.assert_frame_equal(loaded.parameters, result.parameters)


@pytest.mark.parametrize("name", RESULTS)
def test_the_printed_call_reproduces_the_result(name):
    data, model, options = RESULTS[name]
    result = ek.cfa(study(data), model, **options)
    summary, scope = str(result.summary()), {"your_data": study(data)}
    exec(summary[summary.index("import efakit as ek") :], scope)
    pd.testing.assert_frame_equal(scope["result"].parameters, result.parameters)
    assert scope["result"].fit.to_dict() == result.fit.to_dict()


@pytest.mark.parametrize("estimator", ["ml", "mlr"])
def test_compare_names_three_models_and_tests_each_against_the_last(estimator):
    steps = {"configural": None, "metric": "loadings", "scalar": SCALAR}
    fits = {name: by_school(equal=equal, estimator=estimator) for name, equal in steps.items()}
    table = ek.compare(**fits).table
    assert list(table.index) == list(steps)
    pd.testing.assert_frame_equal(ek.compare(fits).table, table)
    pd.testing.assert_frame_equal(ek.compare(*fits.values(), names=list(steps)).table, table)
    assert table.filter(like="_difference").loc["configural"].isna().all()
    for wider, narrower in [("configural", "metric"), ("metric", "scalar")]:
        a, b, row = fits[wider], fits[narrower], table.loc[narrower]
        pair = ek.compare(a, b)
        assert row.df_difference == 4
        close(row.chi_square_difference, pair.chi_square_difference, 1e-10)
        close(row.p_difference, pair.p_value, 1e-10)
        close(row.cfi_difference, b.fit.cfi - a.fit.cfi, 1e-10)
        close(row.rmsea_difference, b.fit.rmsea - a.fit.rmsea, 1e-10)
        if estimator == "ml":
            close(row.chi_square_difference, b.fit.chi_square - a.fit.chi_square, 1e-8)
    with pytest.raises(ek.OptionError, match="a name for every model"):
        ek.compare(*fits.values(), names=["one"])


def test_the_bootstrap_covers_each_groups_parameters():
    result = by_school(equal=SCALAR, estimator="mlr")
    table, names = result.bootstrap(20).parameters, ["lhs", "op", "rhs", "group", "estimate"]
    pd.testing.assert_frame_equal(table[names], result.parameters[names])
    pd.testing.assert_frame_equal(table, result.bootstrap(20).parameters)
    free = table[table.free]
    assert (free.lower < free.upper).all()
    close((free.se / result.parameters.se[table.free]).median(), 1, 0.25)
    first, second = (own.se.to_numpy() for _, own in free.query("op == '=~'").groupby("group"))
    close(first, second, 1e-12)


def test_the_command_fits_groups(command, tmp_path):
    study("holzinger").to_csv(path := tmp_path / "pupils.csv", index=False)
    options = ["--group", "school", "--equal", "loadings", "--estimator", "mlr", "--json"]
    status, output, errors = command("cfa", path, MODEL, *options)
    assert status == 0, errors
    printed, expected = json.loads(output), by_school(equal="loadings", estimator="mlr")
    assert printed["groups"] == {"Grant-White": 145, "Pasteur": 156}
    assert (printed["estimator"], printed["fit"]["df"]) == ("mlr", 20)
    close(printed["fit"]["chi_square"], expected.fit.chi_square, 1e-6)
    close([row["estimate"] for row in printed["parameters"]], expected.parameters.estimate, 1e-6)
