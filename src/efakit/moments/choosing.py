"""Which items are ordinal, and so which kind of correlation "auto" comes to."""

from dataclasses import replace

import numpy as np

from efakit.core.arrays import Ints, Names, selected
from efakit.core.errors import DataError
from efakit.core.limits import MOST_CATEGORIES
from efakit.core.notes import listing
from efakit.data.dataset import Dataset, Whole
from efakit.moments.kinds import Rules
from efakit.moments.rows import AnswerRows
from efakit.moments.tables import AUTO_CATEGORIES, MOST_VALUES, values_at_a_glance

COARSE = 4  # with so few values, Pearson correlations are never a fair stand-in
_MIXED_CATEGORIES = 11
_FEWEST_ROWS = 100
_MOST_ITEMS = 500


def automatic(sizes: Ints, n_rows: float, rules: Rules) -> str:
    """The kind that suits items with so many different values."""
    if rules.missing == "fiml":
        return "pearson"
    if sizes.max() <= COARSE:
        return "polychoric"
    if rules.prefers_pearson or n_rows < _FEWEST_ROWS or len(sizes) > _MOST_ITEMS:
        return "pearson"
    if sizes.max() <= AUTO_CATEGORIES:
        return "polychoric"
    return "mixed" if sizes.min() <= COARSE else "pearson"


def typed(rows: AnswerRows, dataset: Dataset, rules: Rules) -> tuple[AnswerRows, str]:
    """The rows with their ordinal items marked, and the method with "auto" and "mixed" settled."""
    method, items = rules.method, dataset.items
    if method == "auto":
        # More rows can only add values, so a glance settles most tables of measurements.
        sizes = values_at_a_glance(rows.values)
        if sizes.min() > COARSE and sizes.max() > AUTO_CATEGORIES:
            return rows, "pearson"
    elif method not in (*MOST_VALUES, "mixed"):
        return rows, method
    latent = replace(rows, ordinal=np.ones(len(items), bool))
    sizes, n_rows = latent.sizes, len(rows.values)
    if rows.weights is not None and rows.repeats:
        n_rows = rows.weights.sum()
    if (whole := dataset.source.whole) is not None:
        sizes = np.array([whole.sizes.get(*pair) for pair in zip(items, sizes, strict=True)])
        n_rows = whole.rows
    if method == "auto" and (method := automatic(sizes, n_rows, rules)) == "pearson":
        return rows, method
    if method == "mixed":
        is_worded = np.isin(items, list(dataset.ordered)) & (sizes <= MOST_CATEGORIES)
        ordinal = (sizes <= _MIXED_CATEGORIES) | is_worded
        if dataset.ordinal is not None:
            ordinal = np.isin(items, dataset.ordinal)
            check_few_values(sizes * ordinal, items, "polychoric")
        if not ordinal.all():
            return replace(rows, ordinal=ordinal), "mixed" if ordinal.any() else "pearson"
    check_few_values(sizes, items, method)
    return latent, "polychoric"


def whole_of(dataset: Dataset) -> Whole:
    """What lets the halves of a sample make the choice that all of it would."""
    sizes = AnswerRows(dataset.values, np.ones(len(dataset.items), bool)).sizes.tolist()
    rows = dataset.weights.sum() if dataset.are_frequencies and dataset.weights is not None else 0
    return Whole(int(rows) or len(dataset.values), dict(zip(dataset.items, sizes, strict=True)))


def check_few_values(sizes: Ints, items: Names, method: str) -> None:
    most = MOST_VALUES.get(method, MOST_CATEGORIES)
    if many := selected(items, sizes > most):
        raise DataError(
            f"{method.capitalize()} correlations take items with up to {most} values, and "
            f"{listing(many)} have more. Use correlation='mixed' or 'pearson'."
        )
