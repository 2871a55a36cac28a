"""The errors that efakit raises. A message gives the problem, the culprit and the remedy."""

import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any


@dataclass(frozen=True)
class Remedy:
    """A way past an error: an option, and the value to give it.

    Attributes
    ----------
    purpose : str
        When to use it, such as "If 9 marks a missing answer".
    option : str
        The option's name in Python, such as ``"missing_codes"``.
    value : object
        What to give it, with any earlier entries included. None if only the user can know.
    """

    purpose: str
    option: str
    value: Any = None

    def keyword(self) -> str:
        """As it is written in Python."""
        return f"{self.option}={'' if self.value is None else repr(self.value)}"

    def flag(self) -> str:
        """As it is written on the command line."""
        name = f"--{self.option.replace('_', '-')}"
        if self.value is None:
            return name
        entries = [str(e) for e in (self.value if isinstance(self.value, list) else [self.value])]
        text = ",".join(entries)
        if self.option == "missing_codes" and any("," in entry for entry in entries):
            text = "|".join(entries) + "|"
        return f"{name}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


class EfakitError(Exception):
    """Base class of every error that efakit raises on purpose.

    Attributes
    ----------
    problems : tuple of str
        Each thing that is wrong.
    remedies : tuple of Remedy
        The options that lead past them.
    """

    def __init__(self, problem: str | Sequence[str], *remedies: Remedy) -> None:
        super().__init__(problem, *remedies)
        self.problems = (problem,) if isinstance(problem, str) else tuple(problem)
        self.remedies = remedies

    def lines(self, spelled: Callable[[Remedy], str]) -> list[str]:
        """The message, with each remedy spelled for one interface."""
        return [*self.problems, *(f"  {each.purpose}: {spelled(each)}" for each in self.remedies)]

    def __str__(self) -> str:
        return "\n".join(self.lines(Remedy.keyword))


class DataError(EfakitError, ValueError):
    """The data cannot be analysed as they are."""


class OptionError(EfakitError, ValueError):
    """An option is unknown, out of range or at odds with another."""


class ModelError(EfakitError, ValueError):
    """The model cannot be estimated from these data."""


def check_choice(option: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`; otherwise raise an error that lists them."""
    if isinstance(value, str) and value in choices:
        return value
    raise OptionError(
        f"Unknown {option} {value!r}.{suggestion(value, choices)} "
        f"Choose one of: {', '.join(choices)}."
    )


def suggestion(value: object, choices: Collection[str]) -> str:
    """A ' Did you mean …?' sentence for a likely typing slip, or nothing."""
    spellings = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(str(value).casefold(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


def check_count(option: str, value: object, least: int, most: int | None = None) -> int:
    """Return `value` as an int if it is a whole number in range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        count = int(value)
        if count >= least and (most is None or count <= most):
            return count
    span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise OptionError(f"{option} must be a whole number {span}, not {value!r}.")


def check_number(option: str, value: object, least: float, most: float) -> float:
    """Return `value` as a float if it is a number in range."""
    if isinstance(value, Real) and least <= float(value) <= most:
        return float(value)
    raise OptionError(f"{option} must be a number from {least:g} to {most:g}, not {value!r}.")
