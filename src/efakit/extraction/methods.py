"""The table of extraction methods."""

from collections.abc import Callable
from dataclasses import dataclass

from efakit.errors import check_choice
from efakit.extraction.minres import minres, minres_columns
from efakit.extraction.solution import Extraction, Request


@dataclass(frozen=True)
class Method:
    """An extraction method and how reports name it."""

    solve: Callable[[Request], Extraction]
    label: str


METHODS = {
    "minres": Method(minres, "minimum residuals (MINRES)"),
    "minres_columns": Method(minres_columns, "minimum residuals (MINRES) by column updating"),
}


def method_named(name: object) -> Method:
    return METHODS[check_choice("method", name, METHODS)]
