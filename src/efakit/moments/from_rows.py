"""From rows of answers to a checked correlation matrix."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from efakit.core.arrays import Bools, Floats, Names, selected
from efakit.core.errors import DataError, OptionError
from efakit.core.limits import MOST_ITEMS
from efakit.core.notes import Note, counted, listing
from efakit.data.dataset import Dataset
from efakit.moments.choosing import COARSE, automatic, check_few_values, typed
from efakit.moments.gaps import MOST_IMPUTED_ITEMS, GapRule, rules_for_gaps
from efakit.moments.imputation import imputed
from efakit.moments.kinds import Rules, find
from efakit.moments.rare import Steadying, blur_for
from efakit.moments.rows import AnswerRows, usable
from efakit.moments.sample import SampleMoments
from efakit.moments.summary import Summary, check_room
from efakit.moments.tables import AUTO_CATEGORIES, values_at_a_glance
from efakit.moments.weights import WeightTotals
from efakit.moments.wide import is_wide, wide_moments

_FEWEST_ROWS = 3
_GLANCED_ROWS = 2000
_TOO_WIDE = Note(
    "wide_pearson",
    "Items with so few values usually get polychoric correlations. These got Pearson's, which are "
    "smaller, since over 1,000 items on half as many rows are too many for polychorics.",
)


def estimate_correlations(dataset: Dataset, rules: Rules) -> SampleMoments:
    """Correlate a dataset's items."""
    items, missing = dataset.items, rules.missing
    check_item_count(items)
    if missing == "fiml" and rules.method not in ("auto", "pearson"):
        raise OptionError(
            f"missing='fiml' assumes normal items, so it cannot give {rules.method} correlations. "
            "Use missing='auto'."
        )
    values, weights = usable(dataset.values, dataset.weights, missing)
    _check_row_count(len(values), missing)
    rows = AnswerRows(values, np.zeros(len(items), bool))
    if weights is not None:
        totals = WeightTotals.of(weights, dataset.are_frequencies)
        rows = replace(rows, weights=weights * totals.scale, repeats=totals.frequencies)
    notes: tuple[Note, ...] = ()
    if rules.method == "auto" and is_wide(*values.shape):
        rules = replace(rules, method="pearson")
        notes = (_TOO_WIDE,) * int(values_at_a_glance(values).max() <= COARSE)
    rows, method = typed(rows, dataset, rules)
    if method == "pearson" and is_wide(*values.shape) and not np.isnan(values.sum()):
        estimate = _wide(rows, items, missing)
    else:
        check_room(int(rows.sizes.sum()) if method == "polychoric" else len(items), method, missing)
        estimate = _of_rows(rows, dataset, replace(rules, method=method))
    return replace(estimate, notes=notes + estimate.notes) if notes else estimate


def estimate_from_summary(summary: Summary, items: Names, rules: Rules) -> SampleMoments:
    """The same for rows that were streamed. What sums cannot give comes from their sample."""
    _check_row_count(summary.rows_used, rules.missing)
    method = summary.method
    if method in ("polychoric", "tetrachoric"):
        check_few_values(summary.sizes, items, method)
    sample, share = summary.sampled_rows()
    if method == "auto":
        sizes = summary.sizes
        if summary.counted is None:  # counting stopped at the first item with many values
            some = AnswerRows(sample.values[:_GLANCED_ROWS], np.ones(len(items), bool))
            sizes = some.sizes
            sizes[sizes.argmax()] = max(sizes.max(), AUTO_CATEGORIES + 1)
        method = automatic(sizes, summary.rows_used, rules)
    if method == "pearson":
        summary = replace(summary, counted=None)
    rule = GapRule(rules.missing)
    if rules.missing == "auto":
        rule = next(rules_for_gaps(sample, method, is_sample=share < 1))
    if method == "mixed" or rule.name in ("fiml", "impute"):
        dataset = Dataset.bare(sample.values, items, sample.weights, sample.repeats)
        estimate = estimate_correlations(dataset, replace(rules, method=method))
        return replace(estimate, notes=(_sampled_note(share),) * (share < 1) + estimate.notes)
    total = None if summary.weights is None else summary.weights.size
    if summary.weights is not None:
        summary = summary.scaled(summary.weights.scale)
    rules = replace(rules, method="pearson" if method == "pearson" else "polychoric")
    estimate = _estimate(summary, items, rules, rule, summary.rows_used, total)
    return replace(estimate, sampling_weights=not sample.repeats)


def subset_of(estimate: SampleMoments, items: Names, columns: list[int]) -> SampleMoments:
    """The same for some of an estimate's items, which are then called `items`."""
    rows, block = estimate.rows and estimate.rows.subset(columns), np.ix_(columns, columns)
    if rows and (estimate.wide or estimate.missing == "fiml") and len(columns) > 1:
        dataset = Dataset.bare(rows.values, items, rows.weights, rows.repeats)
        return estimate_correlations(dataset, Rules("pearson", estimate.missing or "pairwise"))
    part = replace(
        estimate,
        stored=estimate.matrix[block],
        means=None if estimate.means is None else estimate.means[columns],
        deviations=None if estimate.deviations is None else estimate.deviations[columns],
        rows=rows,
        summary=estimate.summary and estimate.summary.subset(columns),
        steadying=estimate.steadying and estimate.steadying.subset(columns),
        saved_answers=estimate.saved_answers and estimate.saved_answers.subset(columns),
    )
    if estimate.pair_counts is None or len(columns) < 2:
        return replace(part, pair_counts=None)
    return _counted(part, estimate.pair_counts[block])


def _wide(rows: AnswerRows, items: Names, missing: str) -> SampleMoments:
    wide, means, deviations = wide_moments(rows.values, rows.weights)
    _check_varies(deviations > 0, items)
    total = None if rows.weights is None else float(rows.weights.sum())
    return SampleMoments(
        None,
        total or len(rows.values),
        "pearson",
        "pairwise" if missing == "auto" else missing,
        len(rows.values),
        means,
        deviations,
        rows=rows,
        sampling_weights=not rows.repeats,
        wide=wide,
        total_weight=total,
    )


def _of_rows(rows: AnswerRows, dataset: Dataset, rules: Rules) -> SampleMoments:
    items, covariates = dataset.items, dataset.covariates
    total = None if rows.weights is None else float(rows.weights.sum())
    candidates: Iterable[GapRule] = [GapRule(rules.missing)]
    if rules.missing == "auto":
        candidates = rules_for_gaps(rows, rules.method, covariates, dataset.smallest_share)
    failure = None
    for rule in candidates:
        try:
            estimate = _estimate(rows, items, rules, rule, len(rows.values), total, covariates)
        except DataError as error:
            failure = error  # FIML can be singular where the next rule is not
        else:
            return replace(estimate, sampling_weights=not rows.repeats)
    assert failure is not None
    raise failure


def _estimate(
    basis: AnswerRows | Summary,
    items: Names,
    rules: Rules,
    rule: GapRule,
    rows_used: int,
    total_weight: float | None,
    covariates: Floats | None = None,
) -> SampleMoments:
    method, is_tabled = rules.method, rules.method == "polychoric"
    _check_varies(basis.sizes > 1 if is_tabled else basis.moments.deviations() > 0, items)
    counts = basis.tables.pair_counts() if is_tabled else basis.moments.counts
    _check_coverage(counts, items)
    blur = blur_for(basis, items) if rules.steadied and basis.ordinal.any() else np.zeros(0)
    if blur.any() and isinstance(basis, AnswerRows):
        basis = replace(basis, blur=blur)
    elif blur.any() and isinstance(basis, Summary):
        basis = replace(basis, counted=basis.tables.blurred(blur))
    if rule.name == "impute" and isinstance(basis, AnswerRows) and np.isnan(basis.values.sum()):
        _check_imputable(method, items)
        basis = imputed(basis, items, covariates, rules.seed)
    found = find(basis, method, rule.name)
    if np.isnan(found.matrix).any():
        i, j = np.argwhere(np.isnan(found.matrix))[0]
        raise DataError(
            f"{items[i]} and {items[j]} vary too little in the rows that they share, so they have "
            "no correlation. Leave out one of them."
        )
    if is_tabled:
        means, deviations = basis.tables.means_and_deviations()
    else:
        means, deviations = found.moments or (basis.moments.means(), basis.moments.deviations())
    estimate = SampleMoments(
        found.matrix,
        None,
        method,
        rule.name,
        rows_used,
        means,
        deviations,
        _sparse_notes(found.sparse, items),
        rows=basis if isinstance(basis, AnswerRows) else None,
        summary=basis if isinstance(basis, Summary) else None,
        missing_reason=rule.reason,
        total_weight=total_weight,
        is_plain=rules.is_plain,
    )
    estimate = _counted(estimate, counts)
    return _steadied(estimate, basis, items, blur > 0) if blur.any() else estimate


def _steadied(
    estimate: SampleMoments, basis: AnswerRows | Summary, items: Names, is_rare: Bools
) -> SampleMoments:
    steadying = Steadying.of(basis, is_rare, estimate.matrix, estimate.n_obs or 1)
    rare = selected(items, is_rare)
    note = Note(
        "rare_answers",
        f"Few people gave some of the answers to {listing(rare)}, whose correlations are therefore "
        "imprecise. They were drawn towards the pattern of the other items, so as not to distort "
        "those. Read the loadings of such items with care.",
        rare,
    )
    stored = steadying.applied(estimate.matrix)
    return replace(estimate, stored=stored, steadying=steadying, notes=(note,))


def _counted(estimate: SampleMoments, counts: Floats) -> SampleMoments:
    """With N for tests: the harmonic mean of the pairs' counts."""
    pairs = counts[~np.tri(len(counts), dtype=bool)] if counts.shape[1] > 1 else counts[:, 0]
    is_even = pairs.max() - pairs.min() <= 1e-12 * pairs.max()
    size, whole = float(1 / np.mean(1 / pairs)), estimate.total_weight or estimate.rows_used or 1
    return replace(
        estimate,
        n_obs=round(size) if is_even and abs(size - round(size)) < 1e-6 else size,
        coverage=1.0 if size > whole * (1 - 1e-9) else size / whole,
        pair_counts=None if is_even else counts,
    )


def _sampled_note(share: float) -> Note:
    return Note(
        "sampled_rows",
        f"The analysis uses a random {share:.1%} of the rows, since these correlations need rows "
        "in memory. To use all of them, give correlation='pearson' and missing='pairwise', or a "
        "pandas table.",
    )


def _check_imputable(method: str, items: Names) -> None:
    if method in ("spearman", "kendall") or len(items) > MOST_IMPUTED_ITEMS:
        raise OptionError(
            f"missing='impute' takes up to {MOST_IMPUTED_ITEMS} items, and no rank correlations. "
            "Use missing='pairwise'."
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


def _sparse_notes(sparse: Bools | None, items: Names) -> tuple[Note, ...]:
    if sparse is None or not sparse.any():
        return ()
    pairs = [f"{items[i]} with {items[j]}" for i, j in np.argwhere(sparse)]
    message = (
        f"Sparse tables make these polychoric correlations unstable: {listing(pairs, 8)}. An empty "
        "cell in a 2 × 2 table was given .5, as in lavaan."
    )
    return (
        Note("sparse_pairs", message, selected(items, np.logical_or.reduce(sparse | sparse.T))),
    )
