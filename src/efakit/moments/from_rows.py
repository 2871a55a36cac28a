"""From rows of answers to a checked correlation matrix."""

from dataclasses import replace

import numpy as np

from efakit.core.arrays import Bools, Floats, Ints, Names, numbered, selected
from efakit.core.errors import DataError, OptionError
from efakit.core.limits import MOST_CATEGORIES, MOST_ITEMS
from efakit.core.notes import Note, counted, listing
from efakit.moments.kinds import find
from efakit.moments.rows import AnswerRows, usable
from efakit.moments.sample import SampleMoments
from efakit.moments.summary import Summary, check_room
from efakit.moments.tables import AUTO_CATEGORIES, MOST_VALUES, could_be_ordinal
from efakit.moments.weights import WeightTotals
from efakit.moments.wide import is_wide, wide_moments

_MIXED_CATEGORIES = 11
_FEWEST_ROWS = 3
_TOO_WIDE = Note(
    "wide_pearson",
    "Items with so few values usually get polychoric correlations. These got Pearson's, which are "
    "smaller, since over 1,000 items on half as many rows are too many for polychorics.",
)


def estimate_correlations(
    values: Floats,
    items: Names,
    method: str,
    missing: str,
    weights: Floats | None = None,
    ordered: frozenset[str] = frozenset(),
    ordinal: Names | None = None,
) -> SampleMoments:
    """Correlate the columns of `values`, in which NaN marks a missing answer.

    Mixed correlations take just the `ordinal` items as such, if they are given.
    """
    check_item_count(items)
    if missing == "fiml" and method not in ("auto", "pearson"):
        raise OptionError(
            f"missing='fiml' assumes normal items, so it cannot give {method} correlations. Use "
            "missing='pairwise'."
        )
    values, weights = usable(values, weights, missing)
    _check_row_count(len(values), missing)
    rows, totals = AnswerRows(values, np.zeros(len(items), bool)), None
    if weights is not None:
        totals = WeightTotals.of(weights)
        rows = replace(rows, weights=weights * totals.scale, repeats=totals.whole)
    notes: tuple[Note, ...] = ()
    if method == "auto" and is_wide(*values.shape):
        method, notes = "pearson", (_TOO_WIDE,) * could_be_ordinal(values)
    rows, method = _typed(rows, items, "pearson" if missing == "fiml" else method, ordered, ordinal)
    if method == "pearson" and is_wide(*values.shape) and not np.isnan(values.sum()):
        wide, means, deviations = wide_moments(values, rows.weights)
        _check_varies(deviations > 0, items)
        return SampleMoments(
            None,
            totals.size if totals else len(values),
            method,
            missing,
            len(values),
            means,
            deviations,
            (*notes, totals.note()) if totals else notes,
            rows,
            sampling_weights=not rows.repeats,
            wide=wide,
        )
    check_room(int(rows.sizes.sum()) if method == "polychoric" else len(items), method, missing)
    estimate = _estimate(rows, items, method, missing, len(values), totals)
    return replace(estimate, notes=notes + estimate.notes) if notes else estimate


def estimate_from_summary(summary: Summary, items: Names, missing: str) -> SampleMoments:
    """The same for rows that were streamed."""
    _check_row_count(summary.rows_used, missing)
    if summary.method not in ("auto", "pearson"):
        _check_few_values(summary.sizes, items, summary.method)
    if summary.weights is not None:
        summary = summary.scaled(summary.weights.scale)
    method = "pearson" if summary.counted is None else "polychoric"
    return _estimate(summary, items, method, missing, summary.rows_used, summary.weights)


def subset_of(estimate: SampleMoments, columns: list[int]) -> SampleMoments:
    """The same for some of an estimate's items."""
    rows = estimate.rows and estimate.rows.subset(columns)
    if estimate.wide and rows:
        items = numbered("x", len(columns))
        return estimate_correlations(rows.values, items, "pearson", "pairwise", rows.weights)
    return replace(
        estimate,
        stored=estimate.matrix[np.ix_(columns, columns)],
        means=None if estimate.means is None else estimate.means[columns],
        deviations=None if estimate.deviations is None else estimate.deviations[columns],
        rows=rows,
        summary=estimate.summary and estimate.summary.subset(columns),
    )


def _estimate(
    basis: AnswerRows | Summary,
    items: Names,
    method: str,
    missing: str,
    rows_used: int,
    weights: WeightTotals | None,
) -> SampleMoments:
    if method == "polychoric":
        _check_varies(basis.sizes > 1, items)
        counts, own = basis.tables.pair_counts(), basis.tables.means_and_deviations()
    else:
        _check_varies(basis.moments.deviations() > 0, items)
        counts, own = basis.moments.counts, (basis.moments.means(), basis.moments.deviations())
    _check_coverage(counts, items)
    found = find(basis, method, missing)
    if np.isnan(found.matrix).any():
        i, j = np.argwhere(np.isnan(found.matrix))[0]
        raise DataError(
            f"{items[i]} and {items[j]} vary too little in the rows that they share, so they have "
            "no correlation. Leave out one of them."
        )
    n_obs, size_notes = _sample_size(counts, missing)
    means, deviations = found.moments or own
    weight_notes = (weights.note(),) if weights else ()
    return SampleMoments(
        found.matrix,
        n_obs,
        method,
        missing,
        rows_used,
        means,
        deviations,
        weight_notes + size_notes + _sparse_notes(found.sparse, items),
        rows=basis if isinstance(basis, AnswerRows) else None,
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


def _typed(
    rows: AnswerRows, items: Names, method: str, ordered: frozenset[str], named: Names | None
) -> tuple[AnswerRows, str]:
    """Settle which items are ordinal, and so what "auto" and "mixed" come to."""
    if method not in (*MOST_VALUES, "mixed") or (
        method == "auto" and not could_be_ordinal(rows.values)
    ):
        return rows, "pearson" if method == "auto" else method
    latent = replace(rows, ordinal=np.ones(len(items), bool))
    sizes = latent.sizes
    if method == "auto":
        return (latent, "polychoric") if sizes.max() <= AUTO_CATEGORIES else (rows, "pearson")
    if method == "mixed":
        ordinal = (sizes <= _MIXED_CATEGORIES) | (
            np.isin(items, list(ordered)) & (sizes <= MOST_CATEGORIES)
        )
        if named is not None:
            ordinal = np.isin(items, named)
            _check_few_values(sizes * ordinal, items, "polychoric")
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


def _check_varies(varies: Bools, items: Names) -> None:
    if constant := selected(items, ~varies):
        raise DataError(
            f"There is no variation in {listing(constant)} in the rows used. Leave out such items."
        )


def _check_coverage(counts: Floats, items: Names) -> None:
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


def _sample_size(counts: Floats, missing: str) -> tuple[float, tuple[Note, ...]]:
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


def _sparse_notes(sparse: Bools | None, items: Names) -> tuple[Note, ...]:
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
