import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from efakit.core.errors import ModelError
from efakit.model.expressions import evaluate, names_in
from efakit.model.syntax import parse
from efakit.model.terms import Term


def test_modifiers():
    model = parse(
        """F =~ NA*x1 + a*x1 + (-.5)*x2 + -1e-1*x3 +  # it's a comment; ~
             label("b")*x4 + start(2)*x5
           + (0.5)?x6 + c(1, NA, d)*`I feel # calm`; x1 + x2 ~ m*1 ! another
           x3 | 0*t1; x3 ~*~ NA*x3; P =~ 0; x4 ~ 0"""
    )
    assert model.terms == (
        Term("F", "=~", "x1", ("NA",), ("a",)),
        Term("F", "=~", "x2", (-0.5,)),
        Term("F", "=~", "x3", (-0.1,)),
        Term("F", "=~", "x4", (), ("b",)),
        Term("F", "=~", "x5"),
        Term("F", "=~", "x6"),
        Term("F", "=~", "I feel # calm", (1.0, "NA", None), (None, None, "d")),
        Term("x1", "~1", "", (), ("m",)),
        Term("x2", "~1", "", (), ("m",)),
        Term("x3", "|", "t1", (0.0,)),
        Term("x3", "~*~", "x3", ("NA",)),
        Term("P", "=~", ""),
        Term("x4", "~1", "", (0.0,)),
    )
    assert (model.factors, model.thresholded, model.mentions_means) == (("F", "P"), ("x3",), True)
    assert parse(model.text) == model


def test_items_and_covariates_are_in_lavaans_order():
    model = parse("u ~~ v; y ~ F + age + sex + w; F =~ x2 + x1; w ~~ w")
    assert (model.items, model.covariates) == (("x2", "x1", "y", "w", "u", "v"), ("age", "sex"))


def test_definitions_and_equalities():
    model = parse("y ~ a*x + b*z\nab := a *\n  b\n - 1\nc := ab/2\na == b; -1 == b")
    assert model.defined == (("ab", "a * b - 1"), ("c", "ab/2"))
    assert model.equalities == (("a", "b"), ("b", -1.0))
    assert parse(model.text) == model


def test_dicts():
    model = parse({"F": ["x1", "-x2"], "G": {"x3": 0.8, 4: None}})
    assert model.text == "F =~ x1 + x2\nG =~ 0.8*x3 + `4`"
    assert (model.reversed, model.mentions_means) == (("x2",), False)
    assert model == parse("F =~ x1 + x2; G =~ .8*x3 + 4")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a == 2*b", r"Equality constraints \(==\)"),
        ("a > 0", "Inequality"),
        ("a <= b", "Inequality"),
        ("G <~ x1 + x2", "Formative"),
        ("level: 1", "level:"),
        ("group: 2", "group:"),
        ('efa("e")*G =~ x1', r"efa\(\)"),
        ('y ~ rv("s")*x1', r"rv\(\)"),
        ('y ~ prior("dnorm(0, 1)")*x1', r"prior\(\)"),
        ("y ~ lower(0)*x1", r"lower\(\)"),
        ("y ~ x1:x2", "Interactions"),
        ("G =~ x1 x2", "Cannot read the model"),
        ("G =~ x1 +", "Cannot read the model"),
        ("G =~ 1e999*x1", "Cannot read the model"),
        ("G =~ `x1", "not closed"),
        ("F =~ 2*x3", "given twice"),
        ("F =~ d*x1", "different labels"),
        ("x1 ~~ 0*x2; x2 ~~ 1*x1", "given twice"),
        ("x1 | low", "t1, t2"),
        ("F ~ F", "itself"),
        ("d := a*e", "e is neither"),
        ("a := b", "given twice"),
        ("a == e", "e is not a label"),
        ("d := __import__('os')", "Cannot read the expression"),
        ("d := " + "(" * 99 + "a" + ")" * 99, "nested"),
    ],
)
def test_refusals_name_the_construct_and_the_line(line, words):
    with pytest.raises(ModelError, match=words) as caught:
        parse("F =~ a*x1 + b*x2 + x3\n\n" + line)
    assert "line 3" in str(caught.value).lower()


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("# nothing", "no factor"),
        ({}, "no factor"),
        ({"F": "x1"}, "list of items"),
        ({"F": {"x1": "a"}}, "must be a number"),
        (3, "A model is a dict"),
        ({"F": range(2001)}, "2,000 variables"),
    ],
)
def test_other_refusals(model, words):
    with pytest.raises(ModelError, match=words):
        parse(model)


@pytest.mark.parametrize("piece", [" " * 20, "1", "`", "(", "a*", "\n+", "'"])
def test_long_nonsense_is_refused_quickly(piece):
    start = time.process_time()
    with pytest.raises(ModelError):
        parse("F =~ " + piece * 50_001 + " (")
    assert time.process_time() - start < 5


@settings(max_examples=200)
@given(st.lists(st.text(min_size=1).map(lambda name: name.lstrip("-") or "NA"), unique=True))
def test_any_names_survive_the_text(names):
    model = parse({"the factor": ["x", *names]})
    assert parse(model.text) == model


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["F =~ ", "G ~ ", "x ~~ ", "x + `y z` ~ "]),
            st.sampled_from(["", "NA*", "-2*", "a*", "c(a, 1)*", 'equal("F=~x")*', "c(NA, b)*"]),
            st.sampled_from(["u", "`v w`", "1"]),
        ),
        unique_by=lambda line: (line[0], line[2]),
    )
)
def test_text_parses_back(lines):
    model = parse("\n".join(["F =~ x", *map("".join, lines)]))
    assert parse(model.text) == model


@pytest.mark.parametrize(
    ("expression", "value"),
    [("-a^2", -4), ("a^b^2", 512), ("a^-1", 0.5), ("a - b - 1", -2), ("12/a/b*(a + 1)", 6)],
)
def test_precedence(expression, value):
    assert evaluate(expression, {"a": 2.0, "b": 3.0}) == value


def test_expressions_take_arrays_and_complex_steps():
    expression, a = "abs(a)^3 + sqrt(exp(log(b)))", np.array([-2.0, 1.0])
    assert names_in(expression) == ("a", "b")
    np.testing.assert_allclose(evaluate(expression, {"a": a, "b": 4.0}), [10, 3])
    stepped = evaluate(expression, {"a": a + 1e-20j, "b": 4.0})
    np.testing.assert_allclose(stepped.imag * 1e20, [-12, 3])
    assert evaluate("1/a", {"a": 0.0}) == np.inf
