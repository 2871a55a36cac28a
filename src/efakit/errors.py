"""The errors that efakit raises. A message gives the problem, the culprit and the remedy."""

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real


class EfakitError(Exception):
    """Base class of every error that efakit raises on purpose."""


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
