import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from efakit.core.errors import ModelError, OptionError
from efakit.model.syntax import parse
from efakit.model.tabulating import tabulate

F, G = "F =~ x1 + x2 + x3;", "G =~ y1 + y2 + y3;"
TWO = {"n_groups": 2}
METRIC = {"n_groups": 2, "equal": ["loadings"]}
ORDINAL = {"thresholds": {"x1": 2, "x2": 2, "x3": 1}}


def table_of(text, **options):
    return tabulate(parse(text), **options)


def name(row):
    return row.lhs + row.op + row.rhs + "'" * row.group


def free(table):
    return {name(row) for row in table.rows if row.free >= 0}


def test_rows_are_in_order_and_leave_out_the_covariates():
    table = table_of("F ~ b*age; x1 ~~ z; F =~ x1 + z", thresholds={"x1": 1}, markers={})
    assert " ".join(map(name, table.rows)) == (
        "F=~x1 F=~z F~age x1~~z x1|t1 x1~~x1 z~~z F~~F x1~*~x1 x1~1 z~1 F~1"
    )
    assert [row.free for row in table.rows] == [-1, 0, 1, 2, 3, -1, 4, 5, -1, -1, 6, -1]
    assert [row.value for row in table.rows if row.free < 0] == [1, 1, 1, 0, 0]
    assert (table.n_free, table.rows[2].label, np.isnan(table.rows[2].value)) == (7, "b", True)


def test_an_item_without_thresholds_has_no_mean():
    table = table_of(F, thresholds=dict.fromkeys(["x1", "x2", "x3"], 0))
    assert (table.has_means, table.n_free, len(table.rows)) == (False, 3, 10)


@pytest.mark.parametrize(
    ("text", "orthogonal", "expected"),
    [
        (F + G, False, {"F~~G"}),
        (F + G, True, set()),
        (F + G + "H =~ F + G", False, set()),
        (F + G + "G ~ F; z ~ F", True, {"G~~z"}),
        (F + G + "G ~ F; z ~ G", False, set()),
        (F + "P =~ 0; P ~ F; z ~ F", False, set()),
    ],
)
def test_default_covariances(text, orthogonal, expected):
    rows = table_of(text, orthogonal=orthogonal).rows
    assert {name(row) for row in rows if row.op == "~~" and row.lhs != row.rhs} == expected


@pytest.mark.parametrize(
    ("equal", "theta", "expected"),
    [
        (["intercepts"], False, {"F~1'"}),
        (["intercepts", "means"], False, set()),
        (["thresholds"], False, {"x1~1'", "x2~1'", "x3~1'", "x1~*~x1'", "x2~*~x2'"}),
        (["thresholds", "intercepts"], True, {"F~1'", "x1~~x1'", "x2~~x2'"}),
        (["thresholds", "intercepts", "residuals"], True, {"F~1'"}),
    ],
)
def test_what_equalities_free_in_later_groups(equal, theta, expected):
    configural = table_of(F, theta=theta, **TWO, **ORDINAL)
    table = table_of(F, equal=equal, theta=theta, **TWO, **ORDINAL)
    assert free(table) - free(configural) == expected


def test_ties():
    text = 'F =~ x1 + c(a, b)*x2 + x3 + x4 + c(.5, NA)*x5; x1 ~~ r*x1; x2 ~~ equal("x1~~x1")*x2'
    rows = {name(row): row for row in table_of(text, partial=["F =~x4"], **METRIC).rows}
    assert rows["F=~x2"].free != rows["F=~x2'"].free
    assert rows["F=~x3"][4:6] == rows["F=~x3'"][4:6] == (".p3.", 1)
    assert rows["F=~x4"].free != rows["F=~x4'"].free
    assert rows["F=~x5'"].value == 0.5
    assert len({rows[key].free for key in ("x1~~x1", "x1~~x1'", "x2~~x2", "x2~~x2'")}) == 1
    rows = table_of("y ~ a*u + b*v + d*w + d*z; a == b; d == 2").rows
    assert [row.free for row in rows[:4]] + [rows[3].value] == [0, 0, -1, -1, 2]


@pytest.mark.parametrize(
    ("text", "options", "ones"),
    [
        (F + G + "G ~ F", {}, "F~~F G~~G"),
        (F + G + "H =~ F + G", {}, "F~~F G~~G H~~H"),
        (F + G + "H =~ F + G; H ~~ H", {}, "H=~F F=~x1 G~~G"),
        (F + "H =~ F", {}, "F=~x1 H~~H"),
        ("F =~ x1", {}, "F~~F"),
        ("F =~ 1*x1 + x2", {}, "F=~x1"),
        ("F =~ x1 + 1*x2", {}, "F=~x2"),
        ("F =~ x1 + 1*x2 + 1*x3", {}, "F=~x1 F=~x2 F=~x3"),
        ("F =~ NA*x1 + x2", {"prefer_markers": True}, "F~~F"),
        ("F =~ 1*x1 + x2; F ~~ 1*F", {}, "F=~x1 F~~F"),
        ("F =~ 0*x1 + 2*x2 + 4*x3; F ~ 1", {}, ""),
        (F + "F ~~ 1*F", {}, "F~~F"),
        (F + "F ~~ 1*F", {"markers": {}}, "F=~x1 F~~F"),
        (F + "F ~~ NA*F", {}, "F=~x1"),
        (F + "F ~~ 0*F", {}, "F=~x1"),
        (F + "F ~ 2*1", {}, "F=~x1"),
        (F + G + "G ~ .5*F", {}, "F=~x1 G=~y1"),
        (F, {"markers": {"F": "x2"}}, "F=~x2"),
        (F, {"prefer_markers": True}, "F=~x1"),
        ("F =~ a*x1 + a*x2 + x3", {}, "F~~F"),
        ("F =~ x1 + a*x2; d := 2*a", {}, "F~~F"),
        ("F =~ a*x1 + x2; d := 2*a", {}, "F=~x1"),
        ("F =~ x1 + a*x2; G =~ y1 + a*y2", {}, "F=~x1 G=~y1"),
        ("F =~ a*x1 + b*x2; G =~ a*y1 + b*y2; F ~~ 1*F", {}, "F~~F"),
        (F, TWO, "F~~F F~~F'"),
        (F, METRIC, "F~~F"),
        (F, METRIC | {"partial": ["F=~x2", "F=~x3"]}, "F~~F"),
        (F, METRIC | {"partial": ["F=~x1"]}, "F=~x1 F=~x1'"),
        (F, TWO | {"equal": ["lv.variances"]}, "F=~x1 F=~x1'"),
        (F, TWO | {"equal": ["lv.variances", "loadings"]}, "F~~F F~~F'"),
        (F, TWO | {"equal": ["means"]}, "F~~F F~~F'"),
        (F + "F ~~ c(1, NA)*F", TWO, "F~~F F=~x1'"),
        (F + "F ~~ c(1, NA)*F", METRIC, "F~~F"),
    ],
)
def test_each_factor_gets_one_scale(text, options, ones):
    assert {name(row) for row in table_of(text, **options).rows if row.value == 1} == {
        *ones.split()
    }


@pytest.mark.parametrize(
    ("text", "options", "code", "is_unit"),
    [
        ("F =~ .8*x1 + x2 + x3", {}, "scale_fixed_twice", True),
        (F + G + "F ~~ .3*G", {"prefer_markers": True}, "unit_variances", True),
        (F, METRIC | {"partial": ["F=~x1"]}, "partial_marker", False),
    ],
)
def test_notes(text, options, code, is_unit):
    table = table_of(text, **options)
    assert ([note.code for note in table.notes], "F~~F" not in free(table)) == ([code], is_unit)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (F, {"equal": ["loadings"]}, "one group"),
        (F, TWO | {"equal": ["loading"]}, "Did you mean 'loadings'"),
        (F, METRIC | {"partial": ["F =~ x4"]}, "not a parameter"),
        (F, TWO | {"partial": ["F =~ x2"]}, "exceptions to `equal`"),
        (F, {"markers": {"F": "y"}}, "cannot be the marker"),
        (F + "x1 ~ c(1, 2, 3)*1", TWO, "3 entries"),
        (F + 'x1 ~~ equal("a~~b")*x1', {}, "not a parameter"),
        ("F =~ 1*x1 + a*x1 + 2*x2 + a*x2", {}, "also equal"),
        (F + "x1 ~~ 2*x1", ORDINAL, "use the theta"),
        (F + "x1 ~*~ NA*x1", ORDINAL | {"theta": True}, "use the delta"),
        (F + "x3 | t2", ORDINAL, "does not exist"),
        (F + "x3 | t1", {}, "ordinal item"),
    ],
)
def test_refusals(text, options, words):
    with pytest.raises((ModelError, OptionError), match=words):
        table_of(text, **options)


def rescaled(row, value, scales):
    left, right = (scales.get((side, row.group), 1.0) for side in (row.lhs, row.rhs))
    return value * {"=~": right / left, "~": left / right}.get(row.op, left * right)


LABELS = st.sampled_from([""] * 6 + ["a*", "b*", "c(a, d)*"])
EXTRAS = ["G ~ {}F", "H =~ {}F + G + z", "F ~~ {}G", "F ~ {}1", "G ~~ {}G", "w ~ .5*G + {}age"]
KINDS = ["loadings", "intercepts", "lv.variances", "lv.covariances", "means", "regressions"]


@settings(max_examples=300)
@given(
    st.lists(LABELS, min_size=8, max_size=8),
    st.lists(st.sampled_from(EXTRAS), unique=True, max_size=3),
    st.sets(st.sampled_from(KINDS)),
    st.sets(st.sampled_from(["F=~x1", "F=~x2", "G~~G"])),
)
def test_the_default_rule_gives_the_same_model_as_markers(labels, extras, equal, partial):
    text = "; ".join(["F =~ {}x1 + {}x2 + x3; G =~ {}y1 + {}y2 + y3", *extras]).format(*labels)
    options = {"n_groups": 2, "equal": equal, "partial": partial if equal else ()}
    marked, default = table_of(text, markers={}, **options), table_of(text, **options)
    assert default.n_free == marked.n_free == table_of(text, prefer_markers=True, **options).n_free

    # Rescale a point of the default model to the markers: it must meet their constraints.
    point = np.random.default_rng(0).uniform(1, 2, default.n_free)
    values = [point[row.free] if row.free >= 0 else row.value for row in default.rows]
    scales = {}
    for row, value in zip(default.rows, values, strict=True):
        if row.op == "=~":
            scales.setdefault((row.lhs, row.group), value * scales.get((row.rhs, row.group), 1.0))
    tied = {}
    for row, value in zip(marked.rows, values, strict=True):
        found = rescaled(row, value, scales)
        assert found == pytest.approx(
            tied.setdefault(row.free, found) if row.free >= 0 else row.value
        )
