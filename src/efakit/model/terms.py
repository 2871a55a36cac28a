"""The parameters that one statement mentions, with their modifiers."""

import re
from collections.abc import Iterator
from math import isfinite
from typing import Final, Literal, NamedTuple, TypeVar

from efakit.core.errors import ModelError
from efakit.model.tokens import Token, place, quoted

FREE: Final = "NA"
Value = float | Literal["NA"] | None
Key = tuple[str, str, str]
_Entry = TypeVar("_Entry")

_UNSUPPORTED_MODIFIERS = {
    "efa": "Exploratory blocks, efa(),",
    "rv": "Random slopes, rv(),",
    "prior": "Priors, prior(),",
    "lower": "Bounds, lower(),",
    "upper": "Bounds, upper(),",
}
_UNSUPPORTED_OPERATORS = {
    "<~": "Formative factors (<~)",
    **{sign: f"Inequality constraints ({sign})" for sign in ("<", ">", "<=", ">=")},
}
_BLOCKS = {"level": "Multilevel models", "group": "Group blocks", "class": "Latent classes"}
_THRESHOLD = re.compile(r"t[1-9][0-9]*+")


class Term(NamedTuple):
    """One parameter that a model mentions. `rhs` is empty for an intercept or a phantom factor.

    `values` and `labels` have no entry, one for all groups, or one for each. None says nothing.
    """

    lhs: str
    op: str
    rhs: str
    values: tuple[Value, ...] = ()
    labels: tuple[str | None, ...] = ()

    def __str__(self) -> str:
        return written((self.lhs, self.op, self.rhs))


def written(key: Key) -> str:
    return " ".join(key).strip()


def is_reference(label: str) -> bool:
    """Whether the label names another parameter, as in equal("F=~x2")."""
    return "~" in label or "|" in label


def unreadable(statement: list[Token]) -> ModelError:
    return ModelError(
        f"Cannot read the model at {place(statement)}. Use 'F =~ x1 + 0.5*x2' for loadings, "
        "'x1 ~~ x2' for covariances and 'y ~ x' for regressions, with `backticks` around a name "
        "that has spaces or signs in it."
    )


def refuse_unsupported(statement: list[Token]) -> None:
    texts = [token.text for token in statement]
    for position, (text, following) in enumerate(zip(texts, [*texts[1:], ""], strict=True)):
        construct = _UNSUPPORTED_OPERATORS.get(text)
        if following == "(":
            construct = construct or _UNSUPPORTED_MODIFIERS.get(text)
        elif following == ":" and position:
            construct = "Interactions (:)"
        elif following == ":" and text in _BLOCKS:
            construct = f"{_BLOCKS[text]} ({text}:)"
        if construct:
            raise ModelError(f"{construct} are not supported, at {place(statement)}.")


def given_twice(term: Term, what: str, line: int | None) -> ModelError:
    where = f", at line {line}" if line else ""
    return ModelError(f"'{term}' is given twice, with different {what}{where}. Keep one.")


def merged(first: Term, second: Term, line: int | None) -> Term:
    """One term with the modifiers of both."""
    values, labels = _united(first.values, second.values), _united(first.labels, second.labels)
    if values is None or labels is None:
        raise given_twice(first, "values" if values is None else "labels", line)
    return first._replace(values=values, labels=labels)


def _united(first: tuple[_Entry, ...], second: tuple[_Entry, ...]) -> tuple[_Entry, ...] | None:
    if not (first and second):
        return first or second
    size = max(len(first), len(second))
    first, second = (
        entries * size if len(entries) == 1 else entries for entries in (first, second)
    )
    if len(first) != len(second):
        return None
    pairs = list(zip(first, second, strict=True))
    if any(a is not None and b is not None and a != b for a, b in pairs):
        return None
    return tuple(b if a is None else a for a, b in pairs)


def modifiers_text(term: Term) -> list[str]:
    """What goes before each mention of the right-hand side, since lavaan takes one at a time."""
    values = [None if value is None else str(value) for value in term.values]
    labels = [label and _label_text(label) for label in term.labels]
    parts = [[entry or '""' for entry in entries] for entries in (values, labels) if entries]
    return [f"{part[0]}*" if len(part) == 1 else f"c({', '.join(part)})*" for part in parts] or [""]


def _label_text(label: str) -> str:
    if quoted(label) == label or "\n" in label or ('"' in label and "'" in label):
        return quoted(label)
    return f"'{label}'" if '"' in label else f'"{label}"'


class Formula:
    """Reads 'names operator terms'."""

    def __init__(self, statement: list[Token]) -> None:
        self.statement = statement
        self.rest = [Token("end", "", 0, False)] * 2 + statement[::-1]

    def terms(self) -> Iterator[tuple[Term, bool]]:
        """Each term, and whether it is bare: written with no modifier at all."""
        names = [self._variable().name]
        while self._skip("+"):
            names.append(self._variable().name)
        op = self.rest.pop().text
        if op not in ("=~", "~~", "~", "|", "~*~"):
            raise unreadable(self.statement)
        right = [self._right(names[0], op)]
        while self._skip("+"):
            right.append(self._right(names[0], op))
        if self.rest[-1].kind != "end":
            raise unreadable(self.statement)
        for name in names:
            for term, token, is_bare in right:
                yield self._completed(term._replace(lhs=name), token, len(right) == 1), is_bare

    def _completed(self, term: Term, token: Token, is_alone: bool) -> Term:
        if term.op == "~" and token.text in ("0", "1"):
            values = (0.0,) if token.text == "0" else term.values
            return term._replace(op="~1", rhs="", values=values)
        if term.op == "=~" and token.text == "0" and is_alone:
            return Term(term.lhs, "=~", "")
        if term.op == "|" and not _THRESHOLD.fullmatch(term.rhs):
            problem = "Thresholds are named t1, t2 and so on"
        elif term.op == "~*~" and term.lhs != term.rhs:
            problem = "A scale has the same item on both sides"
        elif term.op in ("=~", "~") and term.lhs == term.rhs:
            problem = f"{term.lhs} cannot explain itself"
        else:
            return term
        raise ModelError(f"{problem}, at {place(self.statement)}.")

    def _skip(self, text: str) -> bool:
        if found := self.rest[-1].text == text:
            self.rest.pop()
        return found

    def _expect(self, text: str) -> None:
        if not self._skip(text):
            raise unreadable(self.statement)

    def _variable(self) -> Token:
        # The columns of an array are named by numbers.
        if self.rest[-1].kind not in ("name", "number"):
            raise unreadable(self.statement)
        return self.rest.pop()

    def _right(self, lhs: str, op: str) -> tuple[Term, Token, bool]:
        modifiers = []
        while self.rest[-1].kind == "sign" or self.rest[-2].text in ("*", "?", "("):
            is_start = self.rest[-1].text == "start" and self.rest[-2].text == "("
            entries = self._modifier()
            if self._skip("?"):
                is_start = True
            else:
                self._expect("*")
            modifiers.append([] if is_start else entries)
        token = self._variable()
        term = Term(lhs, op, token.name)
        for entries in modifiers:
            values = _said(tuple(value for value, _ in entries))
            labels = _said(tuple(label for _, label in entries))
            term = merged(term, term._replace(values=values, labels=labels), token.line)
        return term, token, not modifiers

    def _modifier(self) -> list[tuple[Value, str | None]]:
        """The value and the label for each group."""
        n_brackets = 0
        if self.rest[-1].text in ("label", "equal", "start") and self.rest[-2].text == "(":
            del self.rest[-2:]
            n_brackets += 1
        if self.rest[-1].text == "c" and self.rest[-2].text == "(":
            del self.rest[-2:]
            n_brackets += 1
        entries = [self._entry()]
        while n_brackets and self._skip(","):
            entries.append(self._entry())
        for _ in range(n_brackets):
            self._expect(")")
        return entries

    def _entry(self) -> tuple[Value, str | None]:
        is_bracketed = self._skip("(")
        sign = "-" if self._skip("-") else "+" if self._skip("+") else ""
        token = self.rest.pop()
        entry: tuple[Value, str | None]
        if token.kind == "number" and isfinite(number := float(sign + token.text)):
            entry = number, None
        elif sign or token.kind not in ("name", "string"):
            raise unreadable(self.statement)
        else:
            entry = (FREE, None) if token.text == FREE else (None, token.name or None)
        if is_bracketed:
            self._expect(")")
        return entry


def _said(entries: tuple[_Entry, ...]) -> tuple[_Entry, ...]:
    return entries if any(entry is not None for entry in entries) else ()
