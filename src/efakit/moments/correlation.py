"""A labelled correlation matrix."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from efakit.core.arrays import Floats, numbered
from efakit.core.errors import DataError, check_number
from efakit.core.notes import Note, listing
from efakit.data.dataset import Dataset, Source
from efakit.moments.checks import check_correlations
from efakit.moments.from_rows import subset_of
from efakit.moments.sample import SampleMoments


class Correlation:
    """A correlation matrix and its sample size.

    Parameters
    ----------
    matrix : DataFrame or array of shape (p, p)
        Correlations, or covariances, which are standardised.
    n_obs : int, optional
        The sample size. Without it, tests are withheld.
    items : sequence of str, optional
        Names for the items. By default a DataFrame's columns, or x1, x2, …

    Examples
    --------
    >>> import efakit as ek
    >>> ek.Correlation([[1, 0.5], [0.5, 1]], 200, items=["calm", "rested"]).n_obs
    200
    """

    estimate: SampleMoments
    items: tuple[str, ...]
    source: Source
    dataset: Dataset | None

    def __init__(
        self, matrix: Any, n_obs: float | None = None, *, items: Iterable[str] | None = None
    ) -> None:
        values = as_numbers(matrix, "The matrix")
        self.items = item_names(
            getattr(matrix, "columns", None) if items is None else items, values.shape[1]
        )
        deviations = None
        if values.shape[0] == values.shape[1] and not np.allclose(values.diagonal(), 1, atol=1e-6):
            values, deviations = _standardised(values, self.items)
        check_correlations(values, self.items)
        values = (values + values.T) / 2
        np.fill_diagonal(values, 1.0)
        self.estimate = _sized(SampleMoments(values, None, deviations=deviations), n_obs)
        self.source, self.dataset = Source(), None

    @classmethod
    def assemble(
        cls,
        estimate: SampleMoments,
        items: tuple[str, ...],
        source: Source,
        dataset: Dataset | None = None,
    ) -> "Correlation":
        """Wrap an estimate that has passed its checks."""
        self = cls.__new__(cls)
        self.estimate, self.items, self.source, self.dataset = estimate, items, source, dataset
        return self

    @property
    def matrix(self) -> pd.DataFrame:
        """The correlations, labelled by item."""
        return pd.DataFrame(self.estimate.matrix, list(self.items), list(self.items), copy=True)

    @property
    def n_obs(self) -> float | None:
        """The sample size; under pairwise deletion, the harmonic mean of the pairs' counts."""
        return self.estimate.n_obs

    @property
    def method(self) -> str:
        """The kind of correlation, or "given" for a matrix that came ready made."""
        return self.estimate.method

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.source.notes + self.estimate.notes

    def with_n_obs(self, n_obs: float | None) -> "Correlation":
        """The same matrix with this sample size, if one is given."""
        if n_obs is None:
            return self
        return self.assemble(_sized(self.estimate, n_obs), self.items, self.source, self.dataset)

    def subset(self, columns: list[int]) -> "Correlation":
        items = tuple(self.items[i] for i in columns)
        return self.assemble(subset_of(self.estimate, items, columns), items, self.source)

    def record(self) -> dict[str, Any]:
        """What was read and how it was correlated, as plain values."""
        return {
            "file": self.source.name,
            "rows_read": self.source.rows_read,
            "rows_used": self.estimate.rows_used,
            "n_obs": self.n_obs,
            "correlation": self.method,
            "missing": self.estimate.missing,
            "left_out": dict(self.source.left_out),
        }

    def __repr__(self) -> str:
        size = "unknown" if self.n_obs is None else f"{self.n_obs:,.6g}"
        heading = f"Correlation of {len(self.items):,} items ({self.method}, N = {size})"
        return heading if self.estimate.wide else f"{heading}\n{self.matrix.round(3)}"


def as_numbers(table: Any, subject: str) -> Floats:
    """A private copy of a two-dimensional table of numbers."""
    try:
        values = np.array(table, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise DataError(f"{subject} must hold numbers only: {error}.") from None
    if values.ndim != 2:
        raise DataError(f"{subject} must have rows and columns; this one has shape {values.shape}.")
    return values


def item_names(given: Iterable[object] | None, count: int) -> tuple[str, ...]:
    names = numbered("x", count) if given is None else tuple(map(str, given))
    if len(names) != count:
        raise DataError(f"There are {count} items but {len(names)} names. Give one name for each.")
    if len(set(names)) < count:
        repeated = [name for name, times in Counter(names).items() if times > 1]
        raise DataError(f"More than one column is called {listing(repeated)}. Rename them.")
    return names


def _standardised(covariances: Floats, items: tuple[str, ...]) -> tuple[Floats, Floats]:
    for item, variance in zip(items, covariances.diagonal(), strict=True):
        if not 0 < variance < np.inf:
            raise DataError(
                f"The diagonal entry of {item} is {variance:g}. It must be 1, or a positive "
                "variance."
            )
    deviations = np.sqrt(covariances.diagonal())
    return covariances / np.outer(deviations, deviations), deviations


def _sized(estimate: SampleMoments, n_obs: float | None) -> SampleMoments:
    if n_obs is None:
        return estimate
    check_number("n_obs", n_obs, 3, 1e12)
    deviations = estimate.deviations
    if deviations is not None and estimate.n_obs is None:
        # Published covariances divide by N − 1, and the likelihood divides by N.
        deviations = deviations * np.sqrt((n_obs - 1) / n_obs)
    return replace(estimate, n_obs=n_obs, deviations=deviations)
