"""Comparison of solutions on the same data."""

from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.solution import SolutionRecord
from efakit.core.errors import DataError, OptionError
from efakit.core.notes import Note
from efakit.core.threads import serial_blas
from efakit.inference.adjusted import Sampling, adjusted_difference, squared_misfit
from efakit.inference.assessment import sampling_of
from efakit.inference.indices import COMPARED, Test


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ComparisonRecord:
    """Solutions on the same data, with any test between them."""

    results: tuple[SolutionRecord, ...]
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
        return pd.DataFrame([result.fit.to_dict() for result in self.results], labels)[COMPARED]

    @property
    def all_notes(self) -> list[Note]:
        """The comparison's own notes, and then those of each model."""
        return list(
            dict.fromkeys(
                [*self.notes, *(note for result in self.results for note in result.notes)]
            )
        )

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain lists and numbers."""
        return {
            "models": [{"label": result.label, **result.to_dict()} for result in self.results],
            "same_fit": self.same_fit,
            "chi_square_difference": self.chi_square_difference,
            "df_difference": self.df_difference,
            "p_value": self.p_value,
            "notes": [asdict(note) for note in self.notes],
        }


@serial_blas
def compared(*results: SolutionRecord) -> ComparisonRecord:
    if len(results) < 2 or not all(isinstance(result, SolutionRecord) for result in results):
        raise OptionError("compare takes two or more results of efa or cfa.")
    first = results[0]
    for other in results[1:]:
        _check_same_data(first, other)
    items = list(first.items)
    implied = [result.fit.implied.loc[items, items].to_numpy() for result in results]
    same_fit = all(np.allclose(a, b, rtol=0, atol=1e-6) for a, b in combinations(implied, 2))
    comparison = ComparisonRecord(results=results, same_fit=same_fit)
    if same_fit and len({result.statistics.df for result in results}) == 1:
        return _noting(
            comparison,
            "same_fit",
            "These solutions imply the same matrix, so they fit equally well and there is nothing "
            "to test. Choose between them by how well they can be interpreted.",
        )
    if len(results) > 2:
        return _noting(comparison, "no_test", "For a test of nested models, compare two at a time.")
    return _with_test(comparison)


_NO_TEST = {
    "no chi-square": "No test is given, because a model has no chi-square.",
    "not ml": "The models are nested, but a likelihood-ratio test needs both at their maximum. "
    "Refit with method='ml'.",
    "no rows": "The adjusted difference test needs the rows, which a saved result does not hold. "
    "Refit both models.",
}


def _with_test(comparison: ComparisonRecord) -> ComparisonRecord:
    wider, narrower = sorted(comparison.results, key=lambda result: result.statistics.df)
    high, low = narrower.statistics, wider.statistics
    if high.chi_square is None or low.chi_square is None:
        return _noting(comparison, "no_test", _NO_TEST["no chi-square"])
    if not _is_nested(narrower, wider):
        return _noting(
            comparison,
            "not_nested",
            "Neither model is a special case of the other, so there is no test between them. "
            + (
                "Compare their fit indices."
                if high.adjusted
                else "The lower AIC or BIC marks the preferred model."
            ),
        )
    if not high.adjusted and any(
        not r.is_constrained and r.recipe.method != "ml" for r in comparison.results
    ):
        return _noting(comparison, "no_test", _NO_TEST["not ml"])
    test = Test(max(0.0, high.chi_square - low.chi_square), high.df - low.df)
    if high.adjusted:
        if (sampling := sampling_of(wider.correlation.estimate)) is None:
            return _noting(comparison, "no_test", _NO_TEST["no rows"])
        test = _adjusted_test(narrower, wider, sampling)
    comparison = replace(
        comparison,
        chi_square_difference=test.chi_square,
        df_difference=test.df,
        p_value=test.p_value,
    )
    if narrower.n_factors == wider.n_factors:
        return comparison
    return _noting(
        comparison,
        "boundary_test",
        "With fewer factors, the simpler model lies on the edge of the other, so this p-value is "
        "only approximate.",
    )


def _adjusted_test(narrower: SolutionRecord, wider: SolutionRecord, sampling: Sampling) -> Test:
    high, low = (
        squared_misfit(r.correlation.estimate.matrix - r.fitted.implied(), r.tangent())
        for r in (narrower, wider)
    )
    # The narrower model may list its items in another order.
    p, order = len(wider.items), [narrower.items.index(item) for item in wider.items]
    places = np.zeros((p, p), int)
    places[np.triu_indices(p, 1)] = np.arange(p * (p - 1) // 2)
    pairs = (places + places.T)[np.ix_(order, order)][np.triu_indices(p, 1)]
    df = narrower.statistics.df - wider.statistics.df
    return adjusted_difference(
        high - low, df, wider.tangent(), narrower.jacobian()[pairs], sampling
    )


def _is_nested(narrower: SolutionRecord, wider: SolutionRecord) -> bool:
    """Bentler and Satorra's check: the wider model reproduces what the narrower one implies."""
    items = list(wider.items)
    implied = narrower.fit.implied.loc[items, items].to_numpy()
    return narrower.statistics.df > wider.statistics.df and wider.misfit_to(implied) < 1e-5


def _noting(comparison: ComparisonRecord, code: str, message: str) -> ComparisonRecord:
    return replace(comparison, notes=(*comparison.notes, Note(code, message)))


def _check_same_data(first: SolutionRecord, other: SolutionRecord) -> None:
    items = list(first.items)
    if unshared := set(items) ^ set(other.items):
        difference = f"only one has the item {min(unshared)}"
    elif first.n_obs != other.n_obs and not np.isclose(first.n_obs or 0, other.n_obs or 0):
        difference = f"N is {first.n_obs} in one and {other.n_obs} in another"
    elif not np.allclose(
        first.correlation.matrix, other.correlation.matrix.loc[items, items], rtol=0, atol=1e-7
    ):
        difference = "their correlations differ"
    elif not np.isclose(_log_scale(first), _log_scale(other)):
        difference = "their items are on different scales"
    else:
        return
    raise DataError(
        f"These results come from different data ({difference}), so their fit cannot be "
        "compared. Fit each model to the same rows and items, with the same correlations."
    )


def _log_scale(result: SolutionRecord) -> float:
    deviations = result.correlation.estimate.deviations
    return 0.0 if deviations is None else float(np.log(deviations).sum())
