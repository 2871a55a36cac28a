"""The table of extraction methods."""

from collections.abc import Callable
from dataclasses import dataclass

from efakit.errors import check_choice
from efakit.extraction.gls import generalised_least_squares
from efakit.extraction.minres import minres, minres_columns
from efakit.extraction.ml import maximum_likelihood
from efakit.extraction.principal import principal_axis, principal_components
from efakit.extraction.solution import Extraction, Request


@dataclass(frozen=True)
class Method:
    """An extraction method and how reports name it."""

    solve: Callable[[Request], Extraction]
    label: str
    needs_inverse: bool = False


METHODS = {
    "minres": Method(minres, "minimum residuals (MINRES)"),
    "minres_columns": Method(minres_columns, "minimum residuals (MINRES) by column updating"),
    "ml": Method(maximum_likelihood, "maximum likelihood", needs_inverse=True),
    "paf": Method(principal_axis, "principal axis factoring"),
    "gls": Method(generalised_least_squares, "generalised least squares", needs_inverse=True),
    "pca": Method(principal_components, "principal components"),
}


def method_named(name: object) -> Method:
    return METHODS[check_choice("method", name, METHODS)]
