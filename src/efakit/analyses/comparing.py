"""Comparison of solutions on the same data."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.plain import records
from efakit.analyses.solution import SolutionRecord
from efakit.core.errors import DataError, OptionError
from efakit.core.notes import Note
from efakit.core.threads import serial_blas
from efakit.estimators.problem import Point
from efakit.inference.adjusted import adjusted_difference, squared_misfit
from efakit.inference.constrained.assessment import INFERENCES
from efakit.inference.constrained.nesting import in_order_of, is_nested, scaled_difference
from efakit.inference.indices import COMPARED, Test
from efakit.moments.rows import pair_places
from efakit.moments.sampling import Sampling

_DIFFERENCES = ["chi_square_difference", "df_difference", "p_difference"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ComparisonRecord:
    """Solutions on the same data. `tests` has one for each against the one before, or None."""

    results: tuple[SolutionRecord, ...]
    same_fit: bool
    names: tuple[str, ...] = ()
    tests: tuple[Test | None, ...] = ()
    notes: tuple[Note, ...] = ()

    @property
    def chi_square_difference(self) -> float | None:
        return self._test and self._test.chi_square

    @property
    def df_difference(self) -> int | None:
        return self._test and self._test.df

    @property
    def p_value(self) -> float | None:
        return self._test and self._test.p_value

    @property
    def _test(self) -> Test | None:
        return self.tests[0] if len(self.tests) == 1 else None

    @property
    def labels(self) -> list[str]:
        labels = list(self.names) or [result.label for result in self.results]
        if len(set(labels)) < len(labels):
            labels = [f"{number}: {label}" for number, label in enumerate(labels, 1)]
        return labels

    @property
    def table(self) -> pd.DataFrame:
        """One row of fit statistics for each result, with its differences from the row above."""
        fits = [result.statistics.to_dict() for result in self.results]
        table = pd.DataFrame(fits, self.labels)[COMPARED]
        tests = np.full((len(table), 3), np.nan)
        for row, test in enumerate(self.tests, 1):
            if test is not None:
                tests[row] = *test, test.p_value
        table[_DIFFERENCES] = tests
        changes = table[["cfi", "rmsea"]].astype(float).diff()
        if len({fit["index_form"] for fit in fits} - {None}) > 1:
            changes *= np.nan
        return table.join(changes.add_suffix("_difference"))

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
            "models": [
                {"label": label, **result.to_dict()}
                for label, result in zip(self.labels, self.results, strict=True)
            ],
            "table": records(self.table.reset_index(names="label")),
            "same_fit": self.same_fit,
            "chi_square_difference": self.chi_square_difference,
            "df_difference": self.df_difference,
            "p_value": self.p_value,
            "notes": [asdict(note) for note in self.notes],
        }


@serial_blas
def compared(*results: SolutionRecord, names: Sequence[str] = ()) -> ComparisonRecord:
    if len(results) < 2 or not all(isinstance(result, SolutionRecord) for result in results):
        raise OptionError("compare takes two or more results of efa or cfa.")
    if isinstance(names, str) or len(names) not in (0, len(results)):
        raise OptionError("Give a name for every model, or for none.")
    first = results[0]
    for other in results[1:]:
        _check_same_data(first, other)
    same_fit = all(_has_same_fit(first, other) for other in results[1:])
    comparison = ComparisonRecord(results=results, same_fit=same_fit, names=tuple(map(str, names)))
    tests, notes = [], []
    for (a, b), labels in zip(pairwise(results), pairwise(comparison.labels), strict=True):
        test, note = _tested(*sorted((a, b), key=lambda result: result.statistics.df))
        tests.append(test)
        if note is not None:
            pair = f"{labels[1]} against {labels[0]}: " * (len(results) > 2 and not same_fit)
            notes.append(replace(note, message=pair + note.message))
    return replace(comparison, tests=tuple(tests), notes=tuple(dict.fromkeys(notes)))


_SAME_FIT = Note(
    "same_fit",
    "These solutions imply the same matrix, so they fit equally well and there is nothing to "
    "test. Choose between them by how well they can be interpreted.",
)
_BOUNDARY = Note(
    "boundary_test",
    "With fewer factors, the simpler model lies on the edge of the other, so this p-value is only "
    "approximate.",
)
_NO_TEST = {
    "no chi-square": "No test is given, because a model has no chi-square.",
    "not converged": "No test is given, because a model did not converge.",
    "estimators": "A difference test needs both models fitted by the same estimator. Refit one.",
    "not ml": "The models are nested, but a likelihood-ratio test needs both at their maximum. "
    "Refit with method='ml'.",
    "no rows": "The adjusted difference test needs the rows, which a saved result does not hold. "
    "Refit both models.",
    "means": "The adjusted difference test needs means in both models or in neither. Add an "
    "intercept such as 'x1 ~ 1' to the other.",
}


def _tested(wider: SolutionRecord, narrower: SolutionRecord) -> tuple[Test | None, Note | None]:
    high, low = narrower.statistics, wider.statistics
    if high.df == low.df and _has_same_fit(wider, narrower):
        return None, _SAME_FIT
    if high.chi_square is None or low.chi_square is None:
        return None, Note("no_test", _NO_TEST["no chi-square"])
    constrained = [each for each in (wider, narrower) if isinstance(each, ConstrainedRecord)]
    if not all(each.converged for each in constrained):
        return None, Note("no_test", _NO_TEST["not converged"])
    if high.adjusted != low.adjusted or len({_estimator(r) for r in (wider, narrower)}) > 1:
        return None, Note("no_test", _NO_TEST["estimators"])
    if not _is_nested(narrower, wider):
        advice = (
            "Compare their fit indices."
            if high.aic is None
            else "The lower AIC or BIC marks the preferred model."
        )
        message = "Neither model is a special case of the other, so there is no test between them."
        return None, Note("not_nested", f"{message} {advice}")
    gain = (high.likelihood_ratio or 0) - (low.likelihood_ratio or 0)
    test = Test(max(0.0, gain), high.df - low.df)
    if not high.adjusted:
        if any(not r.is_constrained and r.recipe.method != "ml" for r in (wider, narrower)):
            return None, Note("no_test", _NO_TEST["not ml"])
    elif not wider.correlation.estimate.has_sampling:
        return None, Note("no_test", _NO_TEST["no rows"])
    elif len(constrained) == 2:
        if len({each.problem.table.has_means for each in constrained}) > 1:
            return None, Note("no_test", _NO_TEST["means"])
        inference, point = INFERENCES[constrained[0].estimator], constrained[0].point
        other = inference(in_order_of(point, constrained[1].point))
        test = Test(scaled_difference(other, inference(point), test.df), test.df)
    else:
        test = _adjusted_test(narrower, wider, wider.correlation.estimate.sampling)
    counts = {int(result.model.loadings.any(axis=0).sum()) for result in (wider, narrower)}
    return test, _BOUNDARY if len(counts) > 1 else None


def _estimator(result: SolutionRecord) -> tuple[str, str | None]:
    """An exploratory model is tested as "auto" tests a constrained one."""
    if isinstance(result, ConstrainedRecord):
        return result.estimator, result.recipe.cluster
    if result.correlation.estimate.is_latent:
        return "ulsmv_standardised", None
    return "ml_residual" if result.statistics.adjusted else "ml", None


def _points(first: SolutionRecord, other: SolutionRecord) -> tuple[Point, Point] | None:
    """Both on the first's data, if they are constrained models of the same moments."""
    if not (isinstance(first, ConstrainedRecord) and isinstance(other, ConstrainedRecord)):
        return None
    if first.problem.table.thresholds != other.problem.table.thresholds:
        return None
    return first.point, in_order_of(first.point, other.point)


def _has_same_fit(first: SolutionRecord, other: SolutionRecord) -> bool:
    items = list(first.items)
    implied = [result.fit.implied.loc[items, items].to_numpy() for result in (first, other)]
    if not np.allclose(implied[0], implied[1], rtol=0, atol=1e-6):
        return False
    points = _points(first, other)
    return points is None or abs(points[0].value - points[1].value) < 1e-8


def _adjusted_test(narrower: SolutionRecord, wider: SolutionRecord, sampling: Sampling) -> Test:
    high, low = (
        squared_misfit(r.correlation.estimate.matrix - r.fitted.implied(), r.tangent())
        for r in (narrower, wider)
    )
    # The narrower model may list its items in another order.
    p, order = len(wider.items), [narrower.items.index(item) for item in wider.items]
    pairs = pair_places(p)[np.ix_(order, order)][np.triu_indices(p, 1)]
    df = narrower.statistics.df - wider.statistics.df
    return adjusted_difference(
        high - low, df, wider.tangent(), narrower.jacobian()[pairs], sampling
    )


def _is_nested(narrower: SolutionRecord, wider: SolutionRecord) -> bool:
    """Bentler and Satorra's check: the wider model reproduces what the narrower one implies."""
    if narrower.statistics.df <= wider.statistics.df:
        return False
    if points := _points(wider, narrower):
        return is_nested(points[1], points[0])
    items = list(wider.items)
    return wider.misfit_to(narrower.fit.implied.loc[items, items].to_numpy()) < 1e-5


def _check_same_data(first: SolutionRecord, other: SolutionRecord) -> None:
    items = list(first.items)
    if unshared := set(items) ^ set(other.items):
        difference = f"only one has the item {min(unshared)}"
    elif unshared := set(first.covariates) ^ set(other.covariates):
        difference = f"only one has the covariate {min(unshared)}"
    elif _group_sizes(first) != _group_sizes(other):
        difference = "their groups differ"
    elif not np.isclose(_size(first), _size(other)):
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


def _group_sizes(result: SolutionRecord) -> list[tuple[str, int | None]]:
    groups = result.problem.groups if isinstance(result, ConstrainedRecord) else ()
    return [(g.name, g.correlations.rows_used) for g in groups if g.name is not None]


def _size(result: SolutionRecord) -> float:
    """Estimators count the same rows with gaps differently."""
    sample = result.correlation.estimate
    is_whole = sample.coverage == 1 and not sample.sampling_weights
    return (result.n_obs if is_whole else sample.rows_used) or 0


def _log_scale(result: SolutionRecord) -> float:
    deviations = result.correlation.estimate.deviations
    return 0.0 if deviations is None else float(np.log(deviations).sum())
