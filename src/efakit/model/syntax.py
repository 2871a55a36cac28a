"""A constrained model, from a dict or from lavaan's =~ and ~~ syntax."""

import re
from collections.abc import Iterable, Iterator, Mapping
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

from efakit.core.errors import ModelError

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# Backticks allow any name, such as a question's wording.
_NAME = r"`[^`]+`|[\w.]+"
_TERM = re.compile(
    rf"\s*(?:\(?\s*(?P<value>{_NUMBER}|NA)\s*\)?\s*\*\s*)?(?P<name>{_NAME})\s*(?:\+|$)"
)
_UNSUPPORTED = {
    "~*~": "scaling factors",
    ":=": "defined parameters",
    "==": "equality constraints",
    "<~": "formative factors",
    "|": "thresholds",
    "<": "inequality constraints",
    ">": "inequality constraints",
    "*": "labels, start values and equality constraints",
    "~": "regressions and intercepts",
}


class Term(NamedTuple):
    """One parameter that a model mentions. `value` is None if it is free."""

    left: str
    operator: str
    right: str
    value: float | None = None


def parse(model: Any) -> list[Term]:
    if isinstance(model, str):
        terms = [term for statement in _statements(model) for term in _terms_of(statement)]
    elif isinstance(model, Mapping):
        terms = [term for factor, items in model.items() for term in _loadings(str(factor), items)]
    else:
        raise ModelError(
            "A model is a dict such as {'F': ['x1', 'x2', 'x3']}, or text such as 'F =~ x1 + x2 "
            "+ x3'."
        )
    if not any(term.operator == "=~" for term in terms):
        raise ModelError("The model defines no factor. Write, for example, 'F =~ x1 + x2 + x3'.")
    return terms


def as_syntax(terms: Iterable[Term]) -> str:
    """The text that `parse` turns back into these terms."""
    lines: dict[str, list[str]] = {}
    for left, operator, right, value in terms:
        modifier = "" if value is None else f"{value!r}*"
        lines.setdefault(f"{_quoted(left)} {operator} ", []).append(modifier + _quoted(right))
    return "\n".join(head + " + ".join(parts) for head, parts in lines.items())


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[\w.]+", name) else f"`{name}`"


def _loadings(factor: str, items: Any) -> Iterator[Term]:
    if isinstance(items, str) or not hasattr(items, "__iter__") or not len(items):
        raise ModelError(f"The factor {factor} needs a list of items, not {items!r}.")
    for item in items:
        value = items[item] if isinstance(items, Mapping) else None
        if value is not None and not (isinstance(value, Real) and isfinite(value)):
            raise ModelError(
                f"The loading of {item} on {factor} must be a number, or None to leave it free, "
                f"not {value!r}."
            )
        yield Term(factor, "=~", str(item), None if value is None else float(value))


def _statements(text: str) -> list[str]:
    """Lines without comments, each joined to those that continue it."""
    text = re.sub(r"(`[^`]*`)|[#!][^\n]*", lambda found: found[1] or "", text)
    statements: list[str] = []
    for line in re.findall(r"(?:`[^`]*`|[^;\n])+", text):
        if not (line := line.strip()):
            continue
        if statements and (line.startswith("+") or statements[-1].endswith(("+", "~"))):
            statements[-1] += " " + line
        else:
            statements.append(line)
    return statements


def _terms_of(statement: str) -> Iterator[Term]:
    masked = re.sub(r"`[^`]*`", lambda found: "x" * len(found[0]), statement)
    operator = re.search("=~|~~", masked)
    left = operator and _side(statement[: operator.start()])
    right = operator and _side(statement[operator.end() :])
    if not (operator and left and right) or any(value is not None for _, value in left):
        rest = re.sub("=~|~~", "", masked, count=1)
        kind = next((words for sign, words in _UNSUPPORTED.items() if sign in rest), None)
        problem = f"{kind.capitalize()} are not supported" if kind else "Cannot read the model"
        raise ModelError(
            f"{problem}: {statement!r}. Use 'F =~ x1 + 0.5*x2' for loadings and 'x1 ~~ x2' for "
            "covariances, with `backticks` around a name that has spaces or signs in it."
        )
    for first, _ in left:
        for second, value in right:
            yield Term(first, operator[0], second, value)


def _side(text: str) -> list[tuple[str, float | None]]:
    """The names and fixed values in a sum; empty if it is not one."""
    terms, position, text = [], 0, text.strip()
    while position < len(text):
        if not (found := _TERM.match(text, position)) or text.endswith("+"):
            return []
        value = None if found["value"] in (None, "NA") else float(found["value"])
        terms.append((found["name"].strip("`"), value))
        position = found.end()
    return terms
