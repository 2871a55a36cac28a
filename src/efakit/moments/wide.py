"""Pearson correlations of far more items than rows, held as their N-column root."""

from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.threads import spans, thread_map

_FEWEST_ITEMS = 1000
_ITEMS_PER_TASK = 2000


def is_wide(n_rows: int, n_items: int) -> bool:
    """Whether a sweep through the rows, at 2Np, is cheaper than one through the matrix."""
    return n_items > max(_FEWEST_ITEMS, 2 * n_rows)


@dataclass(frozen=True)
class Wide:
    """R = root·root′. Its nonzero `eigenvalues`, descending, are those of root′·root.

    `root` and `axes`, the eigenvectors of root′·root, would reveal the rows, so a saved result
    has neither.
    """

    eigenvalues: Floats
    root: Floats | None = None
    axes: Floats | None = None


def wide_moments(values: Floats, weights: Floats | None) -> tuple[Wide, Floats, Floats]:
    """The root of complete rows, and the items' means and deviations."""
    n, p = values.shape
    shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    root, means, deviations = np.empty((p, n)), np.empty(p), np.empty(p)

    def fill(span: slice) -> Floats:
        block = root[span]
        np.subtract(values[:, span].T, values[0, span, None], out=block)
        offsets = block @ shares
        block -= offsets[:, None]
        if weights is not None:
            block *= np.sqrt(n * shares)
        lengths = np.sqrt(np.einsum("in,in->i", block, block))
        block *= 1 / np.maximum(lengths, 1e-300)[:, None]
        means[span], deviations[span] = values[0, span] + offsets, lengths / np.sqrt(n)
        return block.T @ block

    gram, tasks = np.zeros((n, n)), spans(p, _ITEMS_PER_TASK)
    for batch in spans(len(tasks), 8):
        for part in thread_map(fill, tasks[batch]):
            gram += part
    eigenvalues, axes = np.linalg.eigh(gram)
    return Wide(np.maximum(eigenvalues[:0:-1], 0), root, axes[:, :0:-1]), means, deviations
