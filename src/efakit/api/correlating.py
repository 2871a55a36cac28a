"""From any input to a Correlation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from efakit.arrays import Names
from efakit.correlation.checks import check_independent, check_no_copies
from efakit.correlation.estimate import Estimate
from efakit.correlation.estimating import (
    check_item_count,
    estimate_correlations,
    estimate_from_summary,
)
from efakit.correlation.kinds import CORRELATIONS, FROM_SUMMARY, MISSING_RULES
from efakit.data.matrices.matrix import Correlation
from efakit.data.reading import read
from efakit.data.request import Request
from efakit.data.streaming.stream import IN_MEMORY, Stream
from efakit.data.streaming.summarising import summarise
from efakit.errors import DataError, OptionError, check_choice
from efakit.linalg.dense import log_determinant
from efakit.notes import Note
from efakit.threads import serial_blas


@serial_blas
def correlate(
    data: Any,
    method: str = "auto",
    missing: str = "pairwise",
    *,
    items: Sequence[str] | None = None,
) -> Correlation:
    """Correlate the items.

    Parameters
    ----------
    data : path, table or array
    method : {"auto", "pearson", "spearman", "kendall", "polychoric", "tetrachoric", "mixed"}
        "auto" is polychoric if every item has at most four values, and otherwise Pearson.
        "mixed" takes items with at most 11 values, and ordered categories, as ordinal.
    missing : {"pairwise", "listwise", "fiml"}
        "fiml" is the EM estimate of the normal covariance matrix. Nothing is imputed.
    items : sequence of str, optional
    """
    check_choice("correlation", method, CORRELATIONS)
    check_choice("missing-data rule", missing, MISSING_RULES)
    dataset = read(data, items=items)
    if isinstance(dataset, Correlation):
        if method not in ("auto", "pearson", dataset.method):
            raise OptionError(
                f"correlation={method!r} needs rows of answers, but these data are a matrix. Give "
                "the rows, or omit it."
            )
        return dataset
    if isinstance(dataset, Stream):
        return _streamed(dataset, method, missing)
    estimate = estimate_correlations(
        dataset.values, dataset.items, method, missing, dataset.weights, dataset.ordered
    )
    return Correlation.assemble(estimate, dataset.items, dataset.source, dataset)


def _streamed(stream: Stream, method: str, missing: str) -> Correlation:
    if method not in FROM_SUMMARY or missing == "fiml":
        asked = "missing='fiml'" if missing == "fiml" else f"correlation={method!r}"
        raise OptionError(
            f"{asked} needs all the rows at once, and these data are read in chunks. {IN_MEMORY} "
            "Or use Pearson or polychoric correlations, pairwise or listwise."
        )
    check_item_count(stream.items)
    summary = summarise(stream, method, missing)
    note = Note(
        "streamed",
        "The rows were read in chunks and not kept, so any parallel analysis or bootstrap draws "
        "from the correlations and N.",
    )
    source = replace(stream.source, rows_read=summary.rows_read, notes=(*stream.source.notes, note))
    return Correlation.assemble(
        estimate_from_summary(summary, stream.items, missing), stream.items, source
    )


def sized(
    data: Any, method: str, missing: str, items: Sequence[str] | None, n_obs: float | None
) -> Correlation:
    """Correlations, with the sample size that was given for a matrix."""
    correlation = correlate(data, method, missing, items=items)
    if correlation.source.rows_read is None:
        return correlation.with_n_obs(n_obs)
    if n_obs not in (None, correlation.source.rows_read):
        raise OptionError(
            f"n_obs is for a matrix, but these data were read as {correlation.source.rows_read:,} "
            "rows of answers. Leave it out or, if this is a matrix, check that it is square."
        )
    return correlation


def analysable(
    data: Any, method: str, missing: str, items: Sequence[str] | None, n_obs: float | None
) -> Correlation:
    """Correlations that a model can be fitted to."""
    correlation = sized(data, method, missing, items, n_obs)
    try:
        _check_no_dependency(correlation.estimate, correlation.items)
    except DataError as error:
        earlier = Request(**correlation.source.options)
        raise DataError(error.problems, *map(earlier.adding, error.remedies)) from None
    return correlation


def _check_no_dependency(estimate: Estimate, items: Names) -> None:
    """Gaps and polychorics blur an exact dependency, so look at the complete rows themselves."""
    if estimate.wide:
        return
    matrix, count, deviations = estimate.matrix, estimate.n_obs or np.inf, estimate.deviations
    basis = estimate.basis
    if basis is not None and (estimate.method != "pearson" or estimate.coverage < 1):
        # Few complete rows of coarse answers can be dependent by chance.
        if basis.rows_complete >= 2 * len(items) + 20 and (complete := basis.complete):
            matrix = complete.correlations()
            if not np.isnan(matrix).any() and log_determinant(matrix) is None:
                check_independent(matrix, items, complete.deviations())
        check_no_copies(basis.moments.correlations(), items, basis.moments.counts)
    elif estimate.log_determinant is not None:
        return
    elif count > len(items):
        check_independent(matrix, items, deviations)
    else:
        check_no_copies(matrix, items, np.array(count))
