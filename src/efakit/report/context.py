"""The sections that every report has: its notes, and what was read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from efakit.core.notes import Note, counted, listing
from efakit.moments.correlation import Correlation
from efakit.moments.sample import SampleMoments
from efakit.report.model import Block, Cell, Notes, Paragraph, Table
from efakit.report.numbers import bounded

_MOST_TYPED = 60  # nobody types a larger matrix
_KINDS = {"mixed": "Pearson, polyserial and polychoric", "polychoric": "polychoric"}
_RULES = {
    "pairwise": "pairwise deletion",
    "listwise": "listwise deletion",
    "fiml": "full-information maximum likelihood",
    "impute": "multiple imputation",
}


def notes_blocks(notes: Sequence[Note]) -> list[Block]:
    return [Notes(list(dict.fromkeys(notes)))] if notes else []


def correlations_phrase(correlation: Correlation) -> str:
    estimate = correlation.estimate
    kind = _KINDS.get(estimate.method, estimate.method.capitalize())
    if estimate.coverage > 1 - 1e-9 and estimate.rows_used == correlation.source.rows_read:
        return f"{kind} correlations; no answer was missing"
    reason = f" (as {estimate.missing_reason})" * bool(estimate.missing_reason)
    rule = _RULES[estimate.missing or "pairwise"]
    return f"{kind} correlations, with {rule} for missing answers{reason}"


def _size_sentences(estimate: SampleMoments) -> Iterator[str]:
    if (total := estimate.total_weight) is not None:
        yield (
            f"The cases have sampling weights, and Kish's effective N is {total:,.1f}."
            if estimate.sampling_weights
            else f"By their frequencies, the rows stand for {total:,.0f} cases."
        )
    if (counts := estimate.pair_counts) is not None:
        pairs = counts[np.triu_indices(len(counts), 1)]
        yield (
            f"Pairs of items share {pairs.min():,.0f} to {pairs.max():,.0f} rows, and N is their "
            f"harmonic mean, {estimate.n_obs:,.1f}."
        )
    if estimate.summary is not None:
        yield "The rows were read in chunks; tests and errors draw on a random sample of them."


def data_blocks(correlation: Correlation) -> list[Block]:
    source, estimate = correlation.source, correlation.estimate
    origin = f" from {Path(source.name).name}" if source.name else ""
    if source.rows_read is None:
        size = "unknown" if estimate.n_obs is None else f"= {estimate.n_obs:,.0f}"
        texts = [f"A matrix was read{origin}, with N {size}."]
    else:
        texts = [
            f"{counted(source.rows_read, 'row')} read{origin}, {estimate.rows_used:,} used. "
            f"The analysis uses {correlations_phrase(correlation)}."
        ]
        texts = [" ".join([*texts, *_size_sentences(estimate)])]
    texts.append(f"{counted(len(correlation.items), 'item')}: {listing(correlation.items, 200)}.")
    by_reason: dict[str, list[str]] = {}
    for column, reason in source.left_out.items():
        by_reason.setdefault(reason, []).append(column)
    if by_reason:
        texts.append(
            "Left out: "
            + "; ".join(
                f"{listing(columns, 60)} ({reason})" for reason, columns in by_reason.items()
            )
            + "."
        )
    is_typed = source.rows_read is None and source.name and len(correlation.items) <= _MOST_TYPED
    echo = [_matrix_as_read(correlation)] if is_typed else []
    return [*map(Paragraph, texts), *echo]


def _matrix_as_read(correlation: Correlation) -> Table:
    """So that a slip in typing it can be seen."""
    items, matrix = correlation.items, correlation.estimate.matrix
    rows = [
        [Cell(f"{i + 1}. {item}"), *(bounded(r if j < i else None, 3) for j, r in enumerate(row))]
        for i, (item, row) in enumerate(zip(items, matrix[:, :-1], strict=True))
    ]
    return Table("Correlations as read", ["Item", *map(str, range(1, len(items)))], rows)
