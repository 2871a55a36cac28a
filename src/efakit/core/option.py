"""What is known of an option, so that every interface can offer it."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class About:
    """`kind` is the type of its flag. If it `is_stated`, a printed call gives even its default."""

    help: str
    kind: Any = str
    analyses: str = ""  # the names of those that take it, with spaces between
    choices: Collection[str] = ()
    bounds: tuple[float, float | None] | None = None
    alias: str | None = None
    is_stated: bool = False
    may_be_negative: bool = False


def option(default: Any, help: str, kind: Any = str, **about: Any) -> Any:
    return field(default=default, metadata={"about": About(help, kind, **about)})


def options_of(holder: Any, analysis: str | None = None) -> dict[str, About]:
    """The options of a dataclass, or those of them that an analysis takes."""
    described = {each.name: each.metadata["about"] for each in fields(holder) if each.metadata}
    return {
        n: a for n, a in described.items() if analysis is None or analysis in a.analyses.split()
    }
