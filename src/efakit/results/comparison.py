"""Comparison of solutions on the same data."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from efakit.errors import DataError, OptionError
from efakit.notes import Note
from efakit.results.base import Result
from efakit.results.printable import Printable

_COLUMNS = ["chi_square", "df", "p_value", "rmsea", "cfi", "tli", "srmr", "aic", "bic"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Printable):
    """What `compare` returns.

    Attributes
    ----------
    results : tuple of Result
    same_fit : bool
        Whether all imply the same matrix, as rotations of one solution do.
    chi_square_difference, df_difference, p_value
        The test of a nested pair; otherwise None.
    notes : tuple of Note
    """

    results: tuple[Result, ...]
    same_fit: bool
    chi_square_difference: float | None = None
    df_difference: int | None = None
    p_value: float | None = None
    notes: tuple[Note, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        """One row of fit statistics for each result."""
        labels = [result.label for result in self.results]
        if len(set(labels)) < len(labels):
            labels = [f"{number}: {label}" for number, label in enumerate(labels, 1)]
        return pd.DataFrame([result.fit.to_dict() for result in self.results], labels)[_COLUMNS]


def compare(*results: Result) -> Comparison:
    """Compare the fit of two or more results on the same data.

    Fit depends on the implied matrix alone, so rotations of one solution have the same fit, and
    no test is offered between them.
    """
    if len(results) < 2 or not all(isinstance(result, Result) for result in results):
        raise OptionError("compare takes two or more results of efa or cfa.")
    first = results[0]
    for other in results[1:]:
        _check_same_data(first, other)
    items = list(first.items)
    implied = [result.fit.implied.loc[items, items].to_numpy() for result in results]
    same_fit = all(np.allclose(a, b, rtol=0, atol=1e-6) for a, b in combinations(implied, 2))
    message = (
        "These solutions imply the same matrix, so they fit equally well and there is nothing to "
        "test. Choose between rotations by how well they can be interpreted."
    )
    return Comparison(
        results=results, same_fit=same_fit, notes=(Note("same_fit", message),) * same_fit
    )


def _check_same_data(first: Result, other: Result) -> None:
    items = list(first.items)
    if unshared := set(items) ^ set(other.items):
        difference = f"only one has the item {min(unshared)}"
    elif first.n_obs != other.n_obs and not np.isclose(first.n_obs or 0, other.n_obs or 0):
        difference = f"N is {first.n_obs} in one and {other.n_obs} in another"
    elif not np.allclose(
        first.correlation.matrix, other.correlation.matrix.loc[items, items], rtol=0, atol=1e-7
    ):
        difference = "their correlations differ"
    else:
        return
    raise DataError(
        f"These results come from different data ({difference}), so their fit cannot be "
        "compared. Fit each model to the same rows and items, with the same correlations."
    )
