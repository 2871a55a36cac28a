"""Columns that were computed from others: copies, reversed copies, totals and means."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from efakit.core.arrays import Floats
from efakit.data.cleaning.evidence import Columns, Evidence

TOTAL = "a total or mean of other columns"
_GLANCE_ROWS, _FEWEST_CHANGES, _MOST_ALIKE, _MOST_MEASURES = 32, 10, 6, 500


def copies(names: Sequence[str], first: Floats) -> dict[int, str]:
    """The reason for each reversed copy, and for each plain one that is named after its original.

    Two items with the same answers and unrelated names are a mistake, which the fit refuses.
    """
    reasons = {}
    for glanced in _alike(first[:_GLANCE_ROWS], range(len(names))):
        for members in (m for m in _alike(first[:, glanced], glanced) if len(m) <= _MOST_ALIKE):
            for pair in combinations(members, 2):
                j, k = pair[::-1] if _is_named_after(*(names[i] for i in pair)) else pair
                rows = first[:, [j, k]]
                steps = np.diff(rows[np.isfinite(rows).all(axis=1)], axis=0)
                if j in reasons or np.count_nonzero(steps[:, 0]) < _FEWEST_CHANGES:
                    continue
                if np.allclose(steps[:, 0], -steps[:, 1]):
                    reasons[k] = f"a reversed copy of {names[j]}"
                elif np.allclose(*steps.T) and _is_named_after(names[k], names[j]):
                    reasons[k] = f"a copy of {names[j]}"
    return reasons


def _alike(values: Floats, columns: Sequence[int]) -> list[list[int]]:
    """Sets of columns that move by the same amounts from row to row."""
    with np.errstate(invalid="ignore"):
        steps = np.fmin(np.fmax(np.abs(values[1:] - values[:-1]), 0), 1e30)
    digits, powers = np.frexp(np.sqrt(np.arange(2.5, len(steps) + 2)) @ steps)
    marks = np.ldexp(np.rint(digits * 2**32), powers).tolist()  # without their rounding errors
    if len(set(marks)) == len(marks):
        return []
    groups: dict[float, list[int]] = {}
    for mark, j in zip(marks, columns, strict=True):
        groups.setdefault(mark, []).append(j)
    return [members for members in groups.values() if len(members) > 1]


def _is_named_after(name: str, original: str) -> bool:
    _, found, rest = name.lower().partition(original.lower())
    return bool(found) and not rest[:1].isdigit() and not name.endswith(")")


def is_a_sum(evidence: Evidence, j: int, items: Columns) -> bool:
    """Whether it is nearer to a keyed sum of the closest items than one more item could be."""
    correlations = evidence.correlations([j], items)[0]
    order = np.argsort(-np.abs(correlations))[:100]
    keyed = np.array([np.sign(correlations[at]) * evidence.scores(items[at]) for at in order])
    scores = evidence.scores(j)
    sums = keyed.cumsum(axis=0)[1:, scores != 0]
    lengths = np.linalg.norm(sums, axis=1) * np.linalg.norm(scores)
    closeness = np.max(sums @ scores[scores != 0] / np.maximum(lengths, 1e-12), initial=0)
    return bool(closeness > max(0.9, evidence.typical(items) ** 0.35))


def totals_among(first: Floats, measures: Columns, suspects: Columns) -> list[int]:
    """The suspects that other measures add up to, with no weight below zero."""
    if not suspects or not 2 < len(measures) <= _MOST_MEASURES:
        return []
    rows = first[:, measures]
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < len(measures) + 20:
        return []
    rows = rows - rows.mean(axis=0)
    rows /= np.maximum(np.linalg.norm(rows, axis=0), 1e-12)
    precision = np.linalg.inv(rows.T @ rows + 1e-9 * np.eye(len(measures)))
    determined = np.flatnonzero(precision.diagonal() > 1000).tolist()
    totals: list[int] = []
    for at in (at for at in determined[::-1] if measures[at] in suspects):
        from scipy.optimize import nnls

        parts = [k for k in range(len(measures)) if k != at and measures[k] not in totals]
        weights, residual = nnls(rows[:, parts], rows[:, at])
        if residual**2 < 1e-3 and np.count_nonzero(weights > 0.01) > 1:
            totals.append(measures[at])
    return totals
