"""A constrained model, from a dict or from lavaan's syntax."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from math import isfinite
from numbers import Real
from typing import Any

from efakit.core.errors import ModelError
from efakit.model.expressions import names_in
from efakit.model.terms import (
    Formula,
    Key,
    Term,
    given_twice,
    merged,
    modifiers_text,
    refuse_unsupported,
    unreadable,
)
from efakit.model.tokens import Token, place, quoted, spelling, statements_of

_MOST_CHARACTERS = 1_000_000
_MOST_VARIABLES = 2_000
# Several names on both sides multiply, so that a short text can mention very many parameters.
_MOST_TERMS = 200_000
_GENERATED_LABEL = re.compile(r"\.p[0-9]++\.")


@dataclass(frozen=True, kw_only=True)
class Model:
    """What the user wrote, with each parameter once and no defaults filled in.

    `items` are the observed variables that it explains, and `covariates` those that only predict.
    `reversed` are the items that a dict marked with a minus, which `text` does not show.
    """

    terms: tuple[Term, ...]
    items: tuple[str, ...]
    covariates: tuple[str, ...] = ()
    factors: tuple[str, ...]
    defined: tuple[tuple[str, str], ...] = ()  # each name, and its expression
    equalities: tuple[tuple[str, str | float], ...] = ()  # a label, and a label or its value
    reversed: tuple[str, ...] = field(default=(), compare=False)

    @property
    def mentions_means(self) -> bool:
        return "~1" in [term.op for term in self.terms]

    @property
    def thresholded(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(term.lhs for term in self.terms if term.op in ("|", "~*~")))

    @property
    def text(self) -> str:
        """The text that `parse` turns back into this model."""
        lines = []
        for (lhs, op, has_rhs), terms in groupby(self.terms, lambda t: (t.lhs, t.op, bool(t.rhs))):
            parts = (
                modifier + (quoted(term.rhs) if has_rhs else "1" if op == "~1" else "0")
                for term in terms
                for modifier in modifiers_text(term)
            )
            lines.append(f"{quoted(lhs)} {op.removesuffix('1')} {' + '.join(parts)}")
        lines += [f"{quoted(name)} := {expression}" for name, expression in self.defined]
        lines += [
            f"{quoted(label)} == {quoted(other) if isinstance(other, str) else other}"
            for label, other in self.equalities
        ]
        return "\n".join(lines)


def parse(model: Any) -> Model:
    if isinstance(model, str):
        parsed = _from_text(model)
    elif isinstance(model, Mapping):
        parsed = _from_mapping(model)
    else:
        raise ModelError(
            "A model is a dict such as {'F': ['x1', 'x2', 'x3']}, or text such as 'F =~ x1 + x2 "
            "+ x3'."
        )
    if not parsed.items:
        raise ModelError(
            "The model defines no factor or item. Write, for example, 'F =~ x1 + x2 + x3'."
        )
    _check_size(len(parsed.items) + len(parsed.covariates) + len(parsed.factors))
    return parsed


def _check_size(n_variables: int) -> None:
    if n_variables > _MOST_VARIABLES:
        raise ModelError(
            f"The model has more than {_MOST_VARIABLES:,} variables, which is the most."
        )


def _from_mapping(model: Mapping[Any, Any]) -> Model:
    terms: dict[tuple[str, str], Term] = {}
    reversed_items = []
    for key, items in model.items():
        factor, has_values = str(key), isinstance(items, Mapping)
        if isinstance(items, str | bytes) or not hasattr(items, "__len__") or not len(items):
            raise ModelError(f"The factor {factor} needs a list of items, not {items!r}.")
        _check_size(len(items))
        for item in items:
            name = str(item)
            if name[:1] == "-":
                reversed_items.append(name := name[1:])
            if not (name and factor) or name == factor:
                raise ModelError(f"The factor {factor!r} and its item {name!r} each need a name.")
            values = _fixed_loading(factor, name, items[item]) if has_values else ()
            term = Term(factor, "=~", name, values)
            if terms.setdefault((factor, name), term) != term:
                raise given_twice(term, "values", None)
    factors = dict.fromkeys(map(str, model))
    return Model(
        terms=tuple(terms.values()),
        items=tuple({name: None for _, name in terms if name not in factors}),
        factors=tuple(factors),
        reversed=tuple(dict.fromkeys(reversed_items)),
    )


def _fixed_loading(factor: str, item: str, value: object) -> tuple[float, ...]:
    if value is None:
        return ()
    if not (isinstance(value, Real) and isfinite(value)):
        raise ModelError(
            f"The loading of {item} on {factor} must be a number, or None to leave it free, "
            f"not {value!r}."
        )
    return (float(value),)


def _from_text(text: str) -> Model:
    if len(text) > _MOST_CHARACTERS:
        raise ModelError("The model's text is over 1 MB, which is the most.")
    formulas, definitions, equalities = [], [], []
    for statement in statements_of(text):
        refuse_unsupported(statement)
        operator = next((token.text for token in statement if token.kind == "operator"), "")
        if operator == ":=":
            definitions.append(statement)
        elif operator == "==":
            equalities.append(statement)
        else:
            formulas.append(statement)
    terms = _terms(formulas)
    labels = {label for term in terms for label in term.labels if label}
    if generated := sorted(filter(_GENERATED_LABEL.fullmatch, labels)):
        raise ModelError(f"Labels such as {generated[0]} are reserved. Use a name of your own.")
    factors = dict.fromkeys(term.lhs for term in terms if term.op == "=~")
    items, covariates = _observed(terms, factors)
    defined = _defined(definitions, labels)
    return Model(
        terms=terms,
        items=items,
        covariates=covariates,
        factors=tuple(factors),
        defined=tuple(defined.items()),
        equalities=tuple(_equality(statement, labels, defined) for statement in equalities),
    )


def _terms(formulas: list[list[Token]]) -> tuple[Term, ...]:
    terms: dict[Key, Term] = {}
    bare: set[Key] = set()
    variables: set[str] = set()
    n_mentions = 0
    for statement in formulas:
        line = statement[0].line
        for term, is_bare in Formula(statement).terms():
            lhs, op, rhs = key = term[:3]
            if op == "~~" and (rhs, op, lhs) in terms:
                key = rhs, op, lhs
            if is_bare and term.values == ():
                bare.add(key)
            if key in terms:
                term = merged(terms[key], term, line)
                # A bare mention says that the parameter is free.
                if key in bare and any(isinstance(value, float) for value in term.values):
                    raise given_twice(term, "values", line)
            terms[key] = term
            variables.update((lhs, rhs if rhs and op != "|" else lhs))
            _check_size(len(variables))
            if (n_mentions := n_mentions + 1) > _MOST_TERMS:
                raise ModelError(f"The model mentions more than {_MOST_TERMS:,} parameters.")
    return tuple(terms.values())


def _observed(
    terms: tuple[Term, ...], factors: Mapping[str, None]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The items and the covariates, in lavaan's order."""
    indicators = [term.rhs for term in terms if term.op == "=~"]
    outcomes = [term.lhs for term in terms if term.op == "~"]
    predictors = [term.rhs for term in terms if term.op == "~"]
    others = [term.lhs for term in terms if term.op == "~~"]
    others += [term.rhs for term in terms if term.op == "~~"]
    others += [term.lhs for term in terms if term.op in ("~1", "|", "~*~")]
    explained = {*indicators, *outcomes, *others}
    names = dict.fromkeys(indicators + outcomes + predictors + others)
    observed = [name for name in names if name and name not in factors]
    return (
        tuple(name for name in observed if name in explained),
        tuple(name for name in observed if name not in explained),
    )


def _defined(definitions: list[list[Token]], labels: set[str]) -> dict[str, str]:
    defined: dict[str, str] = {}
    for statement in definitions:
        if statement[0].kind != "name" or statement[1].text != ":=":
            raise unreadable(statement)
        name, expression = statement[0].name, spelling(statement[2:])
        if name in labels or name in defined:
            raise ModelError(f"The name {name} is given twice, at {place(statement)}.")
        try:
            used = names_in(expression)
        except ModelError as error:
            raise ModelError(f"Line {statement[0].line}: {error}") from None
        if unknown := [other for other in used if other not in labels and other not in defined]:
            raise ModelError(
                f"{unknown[0]} is neither a label nor defined earlier, at {place(statement)}."
            )
        defined[name] = expression
    return defined


def _equality(
    statement: list[Token], labels: set[str], defined: Mapping[str, str]
) -> tuple[str, str | float]:
    middle = [token.text for token in statement].index("==")
    left, right = _operand(statement[:middle]), _operand(statement[middle + 1 :])
    if isinstance(left, float):
        left, right = right, left
    if not isinstance(left, str) or right is None or left in defined or right in defined:
        raise ModelError(
            "Equality constraints (==) are not supported, except between two labels or a label "
            f"and a number, at {place(statement)}."
        )
    for side in (left, right):
        if isinstance(side, str) and side not in labels:
            raise ModelError(f"{side} is not a label, at {place(statement)}.")
    return left, right


def _operand(tokens: list[Token]) -> str | float | None:
    if tokens and (tokens[0].text, tokens[-1].text) == ("(", ")"):
        tokens = tokens[1:-1]
    if len(tokens) == 1 and tokens[0].kind == "name":
        return tokens[0].name
    sign = "".join(token.text for token in tokens[:-1])
    if tokens and tokens[-1].kind == "number" and sign in ("", "+", "-"):
        return number if isfinite(number := float(sign + tokens[-1].text)) else None
    return None
