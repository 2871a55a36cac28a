"""From any input to a Correlation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from efakit.core.arrays import Names
from efakit.core.errors import DataError, OptionError
from efakit.core.linalg.dense import log_determinant
from efakit.core.threads import serial_blas
from efakit.data.options import ReadOptions
from efakit.data.streaming.stream import IN_MEMORY, Stream
from efakit.moments.checks import check_independent, check_no_copies
from efakit.moments.correlation import Correlation
from efakit.moments.from_rows import check_item_count, estimate_correlations, estimate_from_summary
from efakit.moments.kinds import Rules
from efakit.moments.reading import read_as
from efakit.moments.sample import SampleMoments
from efakit.moments.streamed import summarise
from efakit.options import Options
from efakit.presets import preset_named


@serial_blas
def correlations(data: Any, items: Sequence[str] | None, rules: Rules) -> Correlation:
    dataset = read_as(data, ReadOptions.of(items=items))
    if isinstance(dataset, Correlation):
        if (asked := _contradiction(dataset.estimate, rules)) is None:
            return dataset
        if not isinstance(data, Correlation) or data.dataset is None:
            raise OptionError(
                f"{asked} needs rows of answers, but these data are a matrix. Give the rows, or "
                "omit it."
            )
        own = dataset.estimate
        rules = replace(rules, method=own.method) if rules.method == "auto" else rules
        return correlations(data.dataset, dataset.items, rules)
    if isinstance(dataset, Stream):
        return _streamed(dataset, rules)
    estimate = estimate_correlations(dataset, rules)
    return Correlation.assemble(estimate, dataset.items, dataset.source, dataset)


def _contradiction(sample: SampleMoments, rules: Rules) -> str | None:
    """The option that asks for other correlations than these."""
    is_given = sample.method == "given"
    kinds = {"polychoric": ("tetrachoric", "mixed"), "given": ("pearson",)}.get(sample.method, ())
    if rules.method not in ("auto", sample.method, *kinds):
        return f"correlation={rules.method!r}"
    has_no_gaps = not is_given and sample.coverage == 1 and sample.missing != "listwise"
    allowed = ("pairwise", "listwise") if is_given else (sample.missing,)
    return (
        None if has_no_gaps or rules.missing in ("auto", *allowed) else f"missing={rules.missing!r}"
    )


def _streamed(stream: Stream, rules: Rules) -> Correlation:
    if rules.method in ("spearman", "kendall"):
        raise OptionError(
            f"correlation={rules.method!r} needs all the rows at once, and these data are read in "
            f"chunks. {IN_MEMORY} Or use Pearson or polychoric correlations."
        )
    check_item_count(stream.items)
    summary = summarise(stream, rules.method, rules.missing)
    source = replace(stream.source, rows_read=summary.rows_read)
    estimate = estimate_from_summary(summary, stream.items, rules)
    return Correlation.assemble(estimate, stream.items, source)


def sized(
    data: Any, items: Sequence[str] | None, options: Options, for_model: bool = True
) -> Correlation:
    """Correlations, with the sample size that was given for a matrix."""
    rules, usual = options.rules, preset_named(options.preset)
    rules = replace(rules, steadied=rules.steadied and for_model)
    if isinstance(data, Correlation):  # a preset does not undo how it was made
        rules = replace(
            rules,
            method="auto" if rules.method == usual.correlation else rules.method,
            missing="auto" if rules.missing == usual.missing else rules.missing,
        )
    correlation, n_obs = correlations(data, items, rules), options.n_obs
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
    if not isinstance(data, Correlation):
        data, items = read_as(data, ReadOptions.of(items=items)), None
    try:
        correlation = sized(data, items, options)
        _check_no_dependency(correlation.estimate, correlation.items)
    except DataError as error:
        earlier = ReadOptions(**data.source.options)
        raise DataError(error.problems, *map(earlier.adding, error.remedies)) from None
    if (sample := correlation.estimate).missing is None:
        return correlation, replace(options, correlation="auto", missing="auto", n_obs=sample.n_obs)
    return correlation, replace(
        options, correlation=sample.method, missing=sample.missing, n_obs=None
    )


def _check_no_dependency(estimate: SampleMoments, items: Names) -> None:
    """Gaps and polychorics blur an exact dependency, so look at the complete rows themselves."""
    if estimate.wide:
        return
    matrix, count, deviations = estimate.matrix, estimate.n_obs or np.inf, estimate.deviations
    basis = estimate.rows.answered if estimate.rows else estimate.summary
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
