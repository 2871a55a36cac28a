"""A correlation matrix and what is known of its origin."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import DataError
from efakit.core.limits import check_dense
from efakit.core.linalg.dense import log_determinant
from efakit.core.notes import Note
from efakit.moments.answers import Answers
from efakit.moments.fiml import em_sampling
from efakit.moments.incomplete import MOST_SATURATED
from efakit.moments.ranks import mid_ranks
from efakit.moments.rare import Steadying
from efakit.moments.rows import AnswerRows
from efakit.moments.sampling import Sampling
from efakit.moments.summary import Summary
from efakit.moments.wide import Wide

_LATENT = ("polychoric", "mixed")
_ROWS_PER_THRESHOLD = 50
_WIDENING, _MOST_EXCESS = 3.0, 0.07  # as simulation shows them
_GLANCED_ITEMS = 30


@dataclass(frozen=True)
class SampleMoments:
    """For `wide` data nothing is `stored`, and `matrix` is computed only if it is asked for."""

    stored: Floats | None
    n_obs: float | None
    method: str = "given"
    missing: str | None = None
    rows_used: int | None = None
    means: Floats | None = None
    deviations: Floats | None = None
    notes: tuple[Note, ...] = ()
    rows: AnswerRows | None = None
    coverage: float = 1.0  # the share of the sample that a typical pair of items has
    sampling_weights: bool = False
    wide: Wide | None = None
    summary: Summary | None = None  # in place of the rows, if they were streamed
    missing_reason: str = ""  # why that rule, if the data decided
    pair_counts: Floats | None = None  # the rows that each pair shares, if they differ
    total_weight: float | None = None  # the people that frequencies count, or Kish's N
    saved_answers: Answers | None = None
    steadying: Steadying | None = None  # what was done to the correlations of rare answers
    is_plain: bool = False  # whether they are to vary as other programs have it

    @property
    def basis(self) -> AnswerRows | Summary | None:
        """Whichever holds the moments and the tables."""
        return self.rows or self.summary

    @cached_property
    def matrix(self) -> Floats:
        if self.stored is not None:
            return self.stored
        if self.wide is None or self.wide.root is None:
            raise DataError(
                "A saved result of wide data holds no correlations. Refit it to the rows."
            )
        check_dense(
            self.n_items,
            3,
            "This",
            "Use MINRES, which needs none, and read `loadings`, `scores` or the summary; or "
            "choose fewer items.",
        )
        return self.wide.root @ self.wide.root.T

    @property
    def n_items(self) -> int:
        sized = self.means if self.stored is None else self.stored
        assert sized is not None
        return len(sized)

    def eigenvalues(self) -> Floats:
        """Descending; for wide data, only those that can differ from zero."""
        return self.wide.eigenvalues if self.wide else np.linalg.eigvalsh(self.matrix)[::-1]

    @cached_property
    def log_determinant(self) -> float | None:
        """None unless the matrix is positive definite."""
        return None if self.wide else log_determinant(self.matrix)

    @property
    def is_latent(self) -> bool:
        return self.method in _LATENT

    @cached_property
    def answers(self) -> Answers | None:
        """None for Pearson correlations, which are those of the answers, or if it is not known."""
        if self.method in ("pearson", "given") or (basis := self.basis) is None:
            return self.saved_answers
        tables = basis.tables if basis.ordinal.any() else None
        return Answers.of(np.nan_to_num(basis.moments.correlations()), basis.ordinal, tables)

    def as_pearson(self) -> "SampleMoments":
        """For what assumes Pearson correlations; these themselves if there are no others."""
        if self.answers is None:
            return self
        return replace(
            self,
            stored=self.answers.matrix,
            method="pearson",
            rows=None,
            summary=None,
            saved_answers=None,
            steadying=None,
        )

    @property
    def has_sampling(self) -> bool:
        """Whether there are rows to tell how these moments vary."""
        if self.missing == "fiml" and self.coverage < 1 and self.n_items > MOST_SATURATED:
            return False
        return self.basis is not None and not self.wide and self.method != "kendall"

    @property
    def sampling(self) -> Sampling:
        """How the correlations vary, with a column for each pair."""
        cache: dict[str, Sampling] = vars(self)
        if "_sampling" not in cache:
            p = self.n_items
            cache["_sampling"] = self.sampling_of(False).compressed(p * (p - 1) // 2)
        return cache["_sampling"]

    def sampling_of(self, margins: bool) -> Sampling:
        """With `margins`, each item's mean in standard deviations and log deviation come first."""
        rows, matrix, share = self.rows, self.matrix, 1.0
        if self.summary is not None:
            rows, share = self.summary.sampled_rows()
        assert rows is not None
        assert self.n_obs is not None
        if self.missing == "fiml" and self.coverage < 1:
            whole = self._em_sampling._replace(n_obs=self.n_obs)
            return (
                whole if margins else whole.mapped(lambda part: part[:, 2 * len(matrix) :].copy())
            )
        ranked = rows
        if self.method == "spearman":
            # Ranks hardly feel a row's effect on the others', if they relate in a straight line.
            ranked = replace(rows, values=mid_ranks(rows.values, rows.weights))
        on_pairs, adjusted = ranked.influence(matrix), self.adjustment(matrix)

        def influence(span: slice) -> Floats:
            part = adjusted(on_pairs(span))
            if margins:
                part = np.hstack([rows.margin_influence(span), part], dtype=np.float32)
            return part if share == 1 else part * share**0.5

        return rows.sampling(influence, self.n_obs)

    def adjustment(self, matrix: Floats) -> Callable[[Floats], Floats]:
        """What turns, in place, the large-sample influence on the pairs into that on `matrix`."""
        widths, moved = (
            self._small_sample_widths,
            self.steadying and self.steadying.influence(matrix),
        )

        def adjusted(part: Floats) -> Floats:
            if widths is not None:
                part *= widths
            return moved(part) if moved else part

        return adjusted

    @cached_property
    def _small_sample_widths(self) -> Floats | None:
        """What each pair's standard error is multiplied by, if any is.

        With few rows for each threshold, a polychoric correlation varies more than its
        large-sample formula says: by 13% to 18% for skewed five-point items and 150 people.
        """
        if self.is_plain or not self.is_latent or (rows := self.rows) is None:
            return None
        cuts = np.zeros(self.n_items)
        cuts[rows.ordinal] = rows.sizes - 1
        counts = (self.n_obs or 1) if self.pair_counts is None else self.pair_counts
        crowding = ((cuts + cuts[:, None]) / counts)[np.triu_indices(len(cuts), 1)]
        excess = np.clip(crowding - 1 / _ROWS_PER_THRESHOLD, 0, _MOST_EXCESS)
        return np.sqrt(1 + _WIDENING * excess).astype(np.float32) if excess.any() else None

    @cached_property
    def leverage(self) -> float:
        """The share of a correlation's variance that rests on a typical influential row.

        It is near 7/N for normal data, and more under heavy tails or rare answers.
        """
        if (
            (rows := self.rows) is None
            or self.n_items < 2
            or self.method not in ("pearson", *_LATENT)
        ):
            return 0.0
        some = np.unique(np.linspace(0, self.n_items - 1, _GLANCED_ITEMS).astype(int)).tolist()
        rows = rows.answered.subset(some)
        on_pairs = rows.influence(self.matrix[np.ix_(some, some)])
        weights = rows.weights if rows.repeats and rows.weights is not None else None

        def powers(part: Floats, span: slice) -> Floats:
            squares = part.astype(float) ** 2
            fourths = squares**2 if weights is None else squares**2 / weights[span, None]
            return np.stack([squares.sum(axis=0), fourths.sum(axis=0)])

        chunks = Sampling(on_pairs, len(rows.values), 0).parts(len(some) ** 2, powers)
        squares, fourths = np.sum(list(chunks), axis=0)
        return float(np.mean(fourths[squares > 0] / squares[squares > 0] ** 2))

    @cached_property
    def _em_sampling(self) -> Sampling:
        assert self.rows is not None
        assert self.means is not None
        assert self.deviations is not None
        return em_sampling(self.rows, self.means, self.deviations, self.matrix)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, since that holds functions."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
