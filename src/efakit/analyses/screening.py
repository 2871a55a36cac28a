"""Checks on the items and the respondents, before any model is fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.correlating import sized
from efakit.analyses.plain import records
from efakit.core.arrays import selected
from efakit.core.linalg.dense import squared_multiple_correlations
from efakit.core.notes import Note, listing
from efakit.core.threads import serial_blas
from efakit.data.dataset import Dataset
from efakit.moments import diagnostics
from efakit.moments.correlation import Correlation
from efakit.moments.diagnostics import Mardia
from efakit.options import Options

OUTLIER_LEVEL = 0.001


@dataclass(frozen=True)
class Dependency:
    """Items of which a weighted sum hardly varies. An `eigenvalue` of 0 marks an exact one."""

    items: tuple[str, ...]
    eigenvalue: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScreeningRecord:
    """What screening found."""

    correlation: Correlation
    items: pd.DataFrame
    kmo: float | None
    bartlett_chi_square: float | None
    bartlett_df: int | None
    bartlett_p_value: float | None
    close_pairs: pd.DataFrame
    dependencies: tuple[Dependency, ...] | None
    complete_rows: int | None
    mardia: Mardia | None
    outliers: pd.DataFrame | None
    straight_liners: pd.Index | None
    notes: tuple[Note, ...]

    @property
    def kmo_items(self) -> pd.Series | None:
        """Each item's KMO."""
        return None if self.kmo is None else self.items["kmo"]

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain lists and numbers."""
        outliers, liners, sets = self.outliers, self.straight_liners, self.dependencies
        return {
            "data": self.correlation.record(),
            "items": list(self.items.index),
            "item_statistics": records(self.items.reset_index(names="item")),
            "kmo": self.kmo,
            "bartlett_chi_square": self.bartlett_chi_square,
            "bartlett_df": self.bartlett_df,
            "bartlett_p_value": self.bartlett_p_value,
            "close_pairs": records(self.close_pairs),
            "dependencies": None if sets is None else [asdict(each) for each in sets],
            "complete_rows": self.complete_rows,
            "mardia": None if self.mardia is None else asdict(self.mardia),
            "outliers": None
            if outliers is None
            else records(outliers.assign(row=_labels(outliers.index))),
            "straight_liners": None if liners is None else _labels(liners),
            "notes": [asdict(note) for note in self.notes],
        }


def _labels(index: pd.Index) -> list[int | str]:
    return [label if isinstance(label, int) else str(label) for label in index.tolist()]


_MUCH_MISSING = 0.1
_PILED_UP = 0.5
_SPARSE_COUNT = 5
_MOST_CATEGORIES = 11  # a scale from 0 to 10


@serial_blas
def screened(data: Any, items: Sequence[str] | None, options: Options) -> ScreeningRecord:
    correlated = sized(data, items, options, for_model=False)
    dataset, names, matrix = correlated.dataset, correlated.items, correlated.estimate.matrix

    notes = list(correlated.notes)
    kmo, table = _adequacy(correlated, notes)
    chi_square, df, p_value = _bartlett(correlated, notes) or (None, None, None)
    dependencies = _dependencies(correlated, notes)
    complete_rows = mardia = outliers = straight_liners = None
    if dataset is None:
        subject = "Item distributions, Mardia's tests, outliers and straight-liners"
        reason = "a matrix holds no rows of answers"
        if correlated.estimate.summary is not None:
            reason = "the rows were not kept. Screen a sample of them, in a pandas table"
        notes.append(_withheld("no_rows", subject, reason))
    else:
        described = [diagnostics.describe(column) for column in dataset.values.T]
        table = pd.DataFrame(described, list(names)).join(table)
        notes += _item_notes(table, dataset)
        complete_rows, mardia, outliers = _normality(dataset, notes)
        straight_liners = dataset.index[diagnostics.straight_lining(dataset.values)]
    pairs = [(names[i], names[j], matrix[i, j]) for i, j in diagnostics.close_pairs(matrix)]
    return ScreeningRecord(
        correlation=correlated,
        items=table,
        kmo=kmo,
        bartlett_chi_square=chi_square,
        bartlett_df=df,
        bartlett_p_value=p_value,
        close_pairs=pd.DataFrame(pairs, columns=["item_1", "item_2", "correlation"]),
        dependencies=dependencies,
        complete_rows=complete_rows,
        mardia=mardia,
        outliers=outliers,
        straight_liners=straight_liners,
        notes=tuple(dict.fromkeys(notes)),
    )


def _withheld(code: str, subject: str, reason: str, items: tuple[str, ...] = ()) -> Note:
    return Note(code, f"{subject} cannot be computed: {reason}.", items)


def _adequacy(correlated: Correlation, notes: list[Note]) -> tuple[float | None, pd.DataFrame]:
    pearson, names = correlated.estimate.as_pearson(), correlated.items
    matrix = pearson.matrix
    if pearson.log_determinant is None:
        subject = "KMO and squared multiple correlations"
        notes.append(_withheld("no_kmo", subject, "the matrix is not positive definite"))
        return None, pd.DataFrame(np.nan, list(names), ["kmo", "smc"])
    overall, by_item = diagnostics.sampling_adequacy(matrix)
    if isolated := selected(names, np.isnan(by_item)):
        reason = "every correlation with another item is zero"
        notes.append(_withheld("no_kmo", f"KMO for {listing(isolated)}", reason, isolated))
    columns = {"kmo": by_item, "smc": squared_multiple_correlations(matrix)}
    return None if isnan(overall) else overall, pd.DataFrame(columns, list(names))


def _bartlett(correlated: Correlation, notes: list[Note]) -> tuple[float, int, float] | None:
    estimate, p = correlated.estimate.as_pearson(), len(correlated.items)
    if estimate.method not in ("pearson", "given"):
        reason = f"it needs Pearson correlations, and these are {estimate.method}"
    elif estimate.n_obs is None:
        reason = "the sample size is unknown. Give n_obs (--n-obs)"
    elif estimate.n_obs <= p:
        reason = "it needs more rows than items"
    elif estimate.log_determinant is None:
        reason = "the matrix is not positive definite"
    else:
        return diagnostics.sphericity(estimate.log_determinant, p, estimate.n_obs)
    notes.append(_withheld("no_bartlett", "Bartlett's test", reason))
    return None


def _dependencies(correlated: Correlation, notes: list[Note]) -> tuple[Dependency, ...] | None:
    if correlated.n_obs is not None and correlated.n_obs <= len(correlated.items):
        reason = "with no more rows than items, every item is a function of the others"
        notes.append(_withheld("no_dependencies", "Near-dependencies", reason))
        return None
    found = tuple(
        Dependency(selected(correlated.items, members), eigenvalue)
        for eigenvalue, members in diagnostics.dependent_sets(correlated.estimate.matrix)
    )
    if found and found[0].eigenvalue == 0:
        exact = found[0].items
        message = (
            f"{listing(exact, len(exact))} are linearly dependent. Leave out any copied item or "
            "total score before fitting a model."
        )
        notes.append(Note("exact_dependency", message, exact))
    return found


def _normality(
    dataset: Dataset, notes: list[Note]
) -> tuple[int, diagnostics.Mardia | None, pd.DataFrame | None]:
    complete = np.flatnonzero(~np.isnan(dataset.values).any(axis=1))
    rows = dataset.values[complete]
    n, p = rows.shape
    # With p + 1 rows, all lie equally far from the centre whatever the answers.
    if n < p + 2:
        reason = f"they need {p + 2:,} complete rows, and these data have {n:,}"
    elif (scores := diagnostics.whitened(rows)) is None:
        reason = "the covariance matrix of the complete rows is singular"
    else:
        distances, p_values = diagnostics.mahalanobis(scores)
        table = pd.DataFrame({"distance": distances, "p_value": p_values}, dataset.index[complete])
        outliers = table[p_values < OUTLIER_LEVEL].sort_values("distance", ascending=False)
        return n, diagnostics.mardia(scores), outliers
    notes.append(_withheld("no_mardia", "Mardia's tests and outliers", reason))
    return n, None, None


def _item_notes(table: pd.DataFrame, dataset: Dataset) -> Iterator[Note]:
    # A two-point item always has half of its answers at one end.
    graded = table["categories"] > 2
    findings = {
        "much_missing": (
            table["missing"] > _MUCH_MISSING,
            f"Over {_MUCH_MISSING:.0%} of answers are missing",
            "Find out why.",
        ),
        "sparse_categories": (
            (table["categories"] <= _MOST_CATEGORIES)
            & (table["smallest_category"] < _SPARSE_COUNT),
            f"A category has fewer than {_SPARSE_COUNT} answers",
            "Check that these answers are not slips.",
        ),
        **{
            end: (
                graded & (table[end] > _PILED_UP),
                f"Over {_PILED_UP:.0%} of answers are at the {extreme} value",
                "Pearson correlations may understate how such items relate to the others.",
            )
            for end, extreme in (("floor", "lowest"), ("ceiling", "highest"))
        },
    }
    for code, (flagged, finding, advice) in findings.items():
        if names := selected(dataset.items, flagged.to_numpy()):
            yield Note(code, f"{finding} in {listing(names)}. {advice}", names)
    if dataset.weights is not None:
        yield Note(
            "unweighted_screening",
            "Item distributions, Mardia's tests and outliers count each row once, without weights.",
        )
