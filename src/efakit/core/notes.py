"""What a user must know about a result."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A fact about an analysis that every output shows.

    Attributes
    ----------
    code : str
        A stable key for programs, such as ``"heywood"``.
    message : str
        What happened and what to do about it.
    items : tuple of str
        The items concerned, if any.
    """

    code: str
    message: str
    items: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.message


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names as prose ("a, b and c"), counting those beyond `most`."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def brief(name: str, most: int = 50) -> str:
    """A long name without its middle, since the questions of a grid differ only at the end."""
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"


def counted(count: float, noun: str) -> str:
    """ "1 item", "2 items"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
