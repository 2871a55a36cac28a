"""From any input to a Correlation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from efakit.core.arrays import Names
from efakit.core.errors import DataError, OptionError
from efakit.core.linalg.dense import log_determinant
from efakit.core.notes import Note
from efakit.core.threads import serial_blas
from efakit.data.options import ReadOptions
from efakit.data.streaming.stream import IN_MEMORY, Stream
from efakit.moments.checks import check_independent, check_no_copies
from efakit.moments.correlation import Correlation
from efakit.moments.from_rows import check_item_count, estimate_correlations, estimate_from_summary
from efakit.moments.kinds import FROM_SUMMARY
from efakit.moments.reading import read_as
from efakit.moments.sample import SampleMoments
from efakit.moments.streamed import summarise
from efakit.options import Options


@serial_blas
def correlations(data: Any, items: Sequence[str] | None, options: Options) -> Correlation:
    method, missing = options.correlation, options.missing
    dataset = read_as(data, ReadOptions.of(items=items))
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
        dataset.values,
        dataset.items,
        method,
        missing,
        dataset.weights,
        dataset.ordered,
        dataset.ordinal,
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


def sized(data: Any, items: Sequence[str] | None, options: Options) -> Correlation:
    """Correlations, with the sample size that was given for a matrix."""
    correlation, n_obs = correlations(data, items, options), options.n_obs
    if correlation.source.rows_read is None:
        return correlation.with_n_obs(n_obs)
    if n_obs not in (None, correlation.source.rows_read):
        raise OptionError(
            f"n_obs is for a matrix, but these data were read as {correlation.source.rows_read:,} "
            "rows of answers. Leave it out or, if this is a matrix, check that it is square."
        )
    return correlation


def analysable(
    data: Any, items: Sequence[str] | None, options: Options
) -> tuple[Correlation, Options]:
    """Correlations that a model can be fitted to, and the options with "auto" settled."""
    correlation = sized(data, items, options)
    try:
        _check_no_dependency(correlation.estimate, correlation.items)
    except DataError as error:
        earlier = ReadOptions(**correlation.source.options)
        raise DataError(error.problems, *map(earlier.adding, error.remedies)) from None
    if (sample := correlation.estimate).missing is None:
        return correlation, replace(
            options, correlation="auto", missing="pairwise", n_obs=sample.n_obs
        )
    return correlation, replace(
        options, correlation=sample.method, missing=sample.missing, n_obs=None
    )


def _check_no_dependency(estimate: SampleMoments, items: Names) -> None:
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
