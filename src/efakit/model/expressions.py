"""The arithmetic of defined parameters (:=), which is parsed and never run as code."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar, cast

import numpy as np

from efakit.core.errors import ModelError
from efakit.core.notes import brief
from efakit.model.tokens import Token, tokens_of

T = TypeVar("T")
# In postfix order: a number, a name, or a function with its number of arguments.
_Step = float | str | tuple[Callable[..., Any], int]

_MOST_DEPTH = 50


def _analytic_abs(value: Any) -> Any:
    """Unlike the modulus, this keeps the imaginary part that carries a complex-step derivative."""
    return value * np.where(np.real(value) < 0, -1.0, 1.0)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "abs": _analytic_abs,
}
_SUMS = {"+": np.add, "-": np.subtract}
_PRODUCTS = {"*": np.multiply, "/": np.divide}


def evaluate(expression: str, values: Mapping[str, T]) -> T:
    """The value for real or complex numbers or arrays; NaN or infinite where it has none."""
    stack: list[Any] = []
    with np.errstate(all="ignore"):
        for step in _steps(expression):
            if isinstance(step, tuple):
                function, n_arguments = step
                stack[-n_arguments:] = [function(*stack[-n_arguments:])]
            elif isinstance(step, float):
                stack.append(step)
            elif step in values:
                stack.append(values[step])
            else:
                raise ModelError(f"{step}, in {brief(expression)!r}, is not a label.")
    return cast(T, stack[0])


def names_in(expression: str) -> tuple[str, ...]:
    """The labels and defined names that it uses, in order of first use."""
    return tuple(dict.fromkeys(step for step in _steps(expression) if isinstance(step, str)))


@lru_cache(maxsize=256)
def _steps(expression: str) -> tuple[_Step, ...]:
    reader = _Reader(expression)
    reader.sum(0)
    if len(reader.rest) > 1:
        raise reader.unreadable()
    return tuple(reader.steps)


class _Reader:
    """Recursive descent with R's precedence, in which -a^2 is -(a^2)."""

    def __init__(self, expression: str) -> None:
        self.expression = expression
        self.rest = [Token("end", "", 0, False), *reversed(list(tokens_of(expression)))]
        self.steps: list[_Step] = []

    def unreadable(self, advice: str = "") -> ModelError:
        advice = advice or "Use labels, numbers, brackets, + - * / ^, sqrt, exp, log and abs."
        return ModelError(f"Cannot read the expression {brief(self.expression)!r}. {advice}")

    def skip(self, text: str) -> bool:
        if found := self.rest[-1].text == text:
            self.rest.pop()
        return found

    def sum(self, depth: int) -> None:
        self.product(depth)
        while function := _SUMS.get(self.rest[-1].text):
            self.rest.pop()
            self.product(depth)
            self.steps.append((function, 2))

    def product(self, depth: int) -> None:
        self.power(depth)
        while function := _PRODUCTS.get(self.rest[-1].text):
            self.rest.pop()
            self.power(depth)
            self.steps.append((function, 2))

    def power(self, depth: int) -> None:
        if depth > _MOST_DEPTH:
            raise self.unreadable(f"It is nested more than {_MOST_DEPTH} deep.")
        if self.skip("-"):
            self.power(depth + 1)
            self.steps.append((np.negative, 1))
        elif self.skip("+"):
            self.power(depth + 1)
        else:
            self.operand(depth)
            if self.skip("^"):
                self.power(depth + 1)
                self.steps.append((np.power, 2))

    def operand(self, depth: int) -> None:
        token = self.rest.pop()
        if token.kind == "number":
            self.steps.append(float(token.text))
        elif token.text == "(":
            self.bracket(depth)
        elif token.text in _FUNCTIONS and self.skip("("):
            self.bracket(depth)
            self.steps.append((_FUNCTIONS[token.text], 1))
        elif token.kind == "name":
            self.steps.append(token.name)
        else:
            raise self.unreadable()

    def bracket(self, depth: int) -> None:
        self.sum(depth + 1)
        if not self.skip(")"):
            raise self.unreadable()
