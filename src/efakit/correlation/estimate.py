"""From rows of answers to a checked correlation matrix."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from efakit.arrays import Bools, Floats, Ints, Names, numbered, selected
from efakit.correlation.kinds import find
from efakit.correlation.rows import Rows, usable
from efakit.correlation.summary import Summary, check_room
from efakit.correlation.tables import AUTO_CATEGORIES, MOST_VALUES, could_be_ordinal
from efakit.correlation.weights import WeightTotals
from efakit.correlation.wide import Wide, is_wide, wide_moments
from efakit.errors import DataError, OptionError
from efakit.limits import MOST_CATEGORIES, MOST_ITEMS, check_dense
from efakit.linalg.dense import log_determinant
from efakit.notes import Note, counted, listing

MIXED_CATEGORIES = 11
_FEWEST_ROWS = 3


@dataclass(frozen=True)
class Estimate:
    """A correlation matrix and what is known of its origin.

    For `wide` data nothing is `stored`, and `matrix` is computed only if it is asked for.
    """

    stored: Floats | None
    n_obs: float | None
    method: str = "given"
    missing: str | None = None
    rows_used: int | None = None
    means: Floats | None = None
    deviations: Floats | None = None
    notes: tuple[Note, ...] = ()
    rows: Rows | None = None
    coverage: float = 1.0  # the share of the sample that a typical pair of items has
    sampling_weights: bool = False
    wide: Wide | None = None
    summary: Summary | None = None  # in place of the rows, if they were streamed

    @property
    def basis(self) -> Rows | Summary | None:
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
        return self.method in ("polychoric", "mixed")

    def subset(self, columns: list[int]) -> "Estimate":
        means, deviations = (
            None if v is None else v[columns] for v in (self.means, self.deviations)
        )
        rows = self.rows and self.rows.subset(columns)
        if self.wide and rows:
            return estimate_correlations(
                rows.values, numbered("x", len(columns)), "pearson", "pairwise", rows.weights
            )
        stored = self.matrix[np.ix_(columns, columns)]
        summary = self.summary and self.summary.subset(columns)
        return replace(
            self, stored=stored, means=means, deviations=deviations, rows=rows, summary=summary
        )


def estimate_correlations(
    values: Floats,
    items: Names,
    method: str,
    missing: str,
    weights: Floats | None = None,
    ordered: frozenset[str] = frozenset(),
) -> Estimate:
    """Correlate the columns of `values`, in which NaN marks a missing answer."""
    check_item_count(items)
    if missing == "fiml" and method not in ("auto", "pearson"):
        raise OptionError(
            f"missing='fiml' assumes normal items, so it cannot give {method} correlations. Use "
            "missing='pairwise'."
        )
    values, weights = usable(values, weights, missing)
    _check_row_count(len(values), missing)
    rows, totals = Rows(values, np.zeros(len(items), bool)), None
    if weights is not None:
        totals = WeightTotals.of(weights)
        rows = replace(rows, weights=weights * totals.scale, repeats=totals.whole)
    rows, method = _typed(rows, items, "pearson" if missing == "fiml" else method, ordered)
    if method == "pearson" and is_wide(*values.shape) and not np.isnan(values.sum()):
        wide, means, deviations = wide_moments(values, rows.weights)
        check_varies(deviations > 0, items)
        return Estimate(
            None,
            totals.size if totals else len(values),
            method,
            missing,
            len(values),
            means,
            deviations,
            (totals.note(),) if totals else (),
            rows,
            sampling_weights=not rows.repeats,
            wide=wide,
        )
    check_room(int(rows.sizes.sum()) if method == "polychoric" else len(items), method, missing)
    return _estimate(rows, items, method, missing, len(values), totals)


def estimate_from_summary(summary: Summary, items: Names, missing: str) -> Estimate:
    """The same for rows that were streamed."""
    _check_row_count(summary.rows_used, missing)
    if summary.method not in ("auto", "pearson"):
        _check_few_values(summary.sizes, items, summary.method)
    if summary.weights is not None:
        summary = summary.scaled(summary.weights.scale)
    method = "pearson" if summary.counted is None else "polychoric"
    return _estimate(summary, items, method, missing, summary.rows_used, summary.weights)


def _estimate(
    basis: Rows | Summary,
    items: Names,
    method: str,
    missing: str,
    rows_used: int,
    weights: WeightTotals | None,
) -> Estimate:
    if method == "polychoric":
        check_varies(basis.sizes > 1, items)
        counts, own = basis.tables.pair_counts(), basis.tables.means_and_deviations()
    else:
        check_varies(basis.moments.deviations() > 0, items)
        counts, own = basis.moments.counts, (basis.moments.means(), basis.moments.deviations())
    check_coverage(counts, items)
    found = find(basis, method, missing)
    if np.isnan(found.matrix).any():
        i, j = np.argwhere(np.isnan(found.matrix))[0]
        raise DataError(
            f"{items[i]} and {items[j]} vary too little in the rows that they share, so they have "
            "no correlation. Leave out one of them."
        )
    n_obs, size_notes = sample_size(counts, missing)
    means, deviations = found.moments or own
    weight_notes = (weights.note(),) if weights else ()
    return Estimate(
        found.matrix,
        n_obs,
        method,
        missing,
        rows_used,
        means,
        deviations,
        weight_notes + size_notes + sparse_notes(found.sparse, items),
        rows=basis if isinstance(basis, Rows) else None,
        summary=basis if isinstance(basis, Summary) else None,
        coverage=n_obs / (weights.size if weights else rows_used),
        sampling_weights=weights is not None and not weights.whole,
    )


def check_item_count(items: Names) -> None:
    if len(items) < 2:
        raise DataError(
            f"Correlations need two items or more, and there is only {listing(items) or 'none'}."
        )
    if len(items) > MOST_ITEMS:
        raise DataError(
            f"There are {len(items):,} items, and the limit is {MOST_ITEMS:,}. Choose fewer."
        )


def _check_row_count(count: int, missing: str) -> None:
    if count < _FEWEST_ROWS:
        remedy = " Leave out the items with most gaps, or use missing='pairwise'." * (
            missing == "listwise"
        )
        raise DataError(f"Only {counted(count, 'row')} can be used, too few to correlate.{remedy}")


def _typed(rows: Rows, items: Names, method: str, ordered: frozenset[str]) -> tuple[Rows, str]:
    """Settle which items are ordinal, and so what "auto" and "mixed" come to."""
    if method not in (*MOST_VALUES, "mixed") or (
        method == "auto" and not could_be_ordinal(rows.values)
    ):
        return rows, "pearson" if method == "auto" else method
    latent = replace(rows, ordinal=np.ones(len(items), bool))
    sizes = latent.sizes
    if method == "auto":
        # Polychorics of thousands of items on few rows are beyond both the data and the memory.
        if is_wide(*rows.values.shape):
            return rows, "pearson"
        return (latent, "polychoric") if sizes.max() <= AUTO_CATEGORIES else (rows, "pearson")
    if method == "mixed":
        ordinal = (sizes <= MIXED_CATEGORIES) | (
            np.isin(items, list(ordered)) & (sizes <= MOST_CATEGORIES)
        )
        if not ordinal.all():
            return replace(rows, ordinal=ordinal), "mixed" if ordinal.any() else "pearson"
    _check_few_values(sizes, items, method)
    return latent, "polychoric"


def _check_few_values(sizes: Ints, items: Names, method: str) -> None:
    most = MOST_VALUES.get(method, MOST_CATEGORIES)
    if many := selected(items, sizes > most):
        raise DataError(
            f"{method.capitalize()} correlations take items with up to {most} values, and "
            f"{listing(many)} have more. Use correlation='mixed' or 'pearson'."
        )


def check_varies(varies: Bools, items: Names) -> None:
    if constant := selected(items, ~varies):
        raise DataError(
            f"There is no variation in {listing(constant)} in the rows used. Leave out such items."
        )


def check_coverage(counts: Floats, items: Names) -> None:
    """Refuse a pair that shares too few rows."""
    if counts.shape[1] > 1 and (scarce := np.triu(counts < _FEWEST_ROWS, 1)).any():
        i, j = np.argwhere(scarce)[0]
        cause = (
            f"share only {counted(counts[i, j], 'row')}"
            if counts[i, j]
            else "were never answered together"
        )
        raise DataError(
            f"{items[i]} and {items[j]} {cause}, so they have no correlation. Leave out one of "
            "them."
        )


def sample_size(counts: Floats, missing: str) -> tuple[float, tuple[Note, ...]]:
    """N for tests: the harmonic mean of the pairs' counts."""
    pairs = counts[~np.tri(len(counts), dtype=bool)] if counts.shape[1] > 1 else counts[:, 0]
    if pairs.max() - pairs.min() <= 1e-12 * pairs.max():
        size = float(pairs[0])
        return round(size) if abs(size - round(size)) < 1e-6 else size, ()
    n_obs = float(1 / np.mean(1 / pairs))
    rule = "handled by FIML" if missing == "fiml" else "deleted pairwise"
    message = (
        f"Missing answers were {rule}. Pairs of items share {pairs.min():,.0f} to "
        f"{pairs.max():,.0f} rows; N is their harmonic mean, {n_obs:,.1f}."
    )
    return n_obs, (Note("pairwise_n", message),)


def sparse_notes(sparse: Bools | None, items: Names) -> tuple[Note, ...]:
    if sparse is None or not sparse.any():
        return ()
    pairs = [f"{items[i]} with {items[j]}" for i, j in np.argwhere(sparse)]
    message = (
        f"Sparse tables make these polychoric correlations unstable: {listing(pairs, 8)}. An empty "
        "cell in a 2 × 2 table was given .5, as in lavaan. Consider merging rare answers."
    )
    return (
        Note("sparse_pairs", message, selected(items, np.logical_or.reduce(sparse | sparse.T))),
    )
