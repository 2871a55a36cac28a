"""The default rule for missing answers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import leading_eigenpairs
from efakit.moments.rows import AnswerRows

FEW_GAPS = 0.05
MOST_IMPUTED_ITEMS = 500
_MOST_FIML_ITEMS = 60
_FIML_ROWS_PER_ITEM = 5
_LEVEL = 0.02
_COMPONENTS = 5
_FAR_OUT = 2.5
_MOST_ROWS = 50_000
UNRELATED = "the gaps show no relation to the other answers"
RELATED = "the gaps are related to other answers"


class GapRule(NamedTuple):
    """A rule for missing answers and, if it was chosen from the data, the reason."""

    name: str
    reason: str = ""


def rules_for_gaps(
    rows: AnswerRows,
    method: str,
    covariates: Floats | None = None,
    smallest_share: float = 1.0,
    is_sample: bool = False,
) -> Iterator[GapRule]:
    """The rules to try in turn. A stream's sample stands in for all rows only if it must."""
    p = len(rows.ordinal)
    lacking = rows.shares @ np.isnan(rows.values) if np.isnan(rows.values.sum()) else np.zeros(p)
    if lacking.max() <= FEW_GAPS + 1e-9:
        yield GapRule("pairwise", f"no item lacks over {FEW_GAPS:.0%} of its answers")
        return
    if method in ("spearman", "kendall") or p > MOST_IMPUTED_ITEMS:
        yield GapRule("pairwise", "no other rule serves these correlations")
        return
    if is_sample and not are_related(rows.values, covariates):
        yield GapRule("pairwise", UNRELATED)
        return
    pairs = rows.moments.counts.mean() * smallest_share
    if method == "pearson" and p <= _MOST_FIML_ITEMS and pairs >= _FIML_ROWS_PER_ITEM * p:
        yield GapRule("fiml", f"an item lacks over {FEW_GAPS:.0%} of its answers")
    is_related = are_related(rows.values, covariates)
    yield GapRule("impute", RELATED) if is_related else GapRule("pairwise", UNRELATED)


def are_related(values: Floats, covariates: Floats | None = None) -> bool:
    """Whether any answer, its distance from the mean, or a broad sum predicts an item's gaps."""
    from scipy.special import ndtr

    step = -(-len(values) // _MOST_ROWS)
    values = (values if covariates is None else np.hstack([values, covariates]))[::step]
    answered = ~np.isnan(values)
    lacking = (~answered)[:, ~answered.all(axis=0)].astype(float)
    scores = _standard(np.clip(_standard(values), -_FAR_OUT, _FAR_OUT))
    filled, present = np.nan_to_num(scores), answered.astype(float)
    # Skipping in general is tested too, each item against the gaps in the others.
    others = lacking.sum(axis=1, keepdims=True)
    targets = np.hstack([lacking, others])
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = (targets**2).T @ present - (targets.T @ present) ** 2 / present.sum(axis=0)
        found = [
            targets.T @ predictors / np.sqrt(np.where(spread > 1e-9, spread, np.nan))
            for predictors in (filled, np.nan_to_num(_standard(np.abs(scores))))
        ]
        axes = leading_eigenpairs(filled.T @ filled, _COMPONENTS)[1]
        sums = filled @ axes
        for item, gaps in zip(np.flatnonzero(~answered.all(axis=0)), lacking.T, strict=True):
            rest = _standard(sums - filled[:, [item]] * axes[item])
            found.append(gaps @ rest / np.sqrt(len(gaps) * gaps.var()))
    sizes = np.abs(np.concatenate([each.ravel() for each in found]))
    sizes = sizes[np.isfinite(sizes)]
    return bool(len(sizes) and 2 * ndtr(-sizes.max()) * len(sizes) < _LEVEL)


def _standard(values: Floats) -> Floats:
    counts = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    centred = values - np.nansum(values, axis=0) / counts
    return np.asarray(centred / np.maximum(np.sqrt(np.nansum(centred**2, axis=0) / counts), 1e-150))
