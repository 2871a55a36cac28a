"""The kinds of correlation: each turns rows into a matrix, with NaN where it is undefined."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import DataError
from efakit.core.linalg.dense import standardised
from efakit.moments.fiml import em_moments
from efakit.moments.polychoric import polychorics
from efakit.moments.ranks import kendall, spearman
from efakit.moments.rows import AnswerRows
from efakit.moments.summary import Summary

MISSING_RULES = ("auto", "pairwise", "listwise", "fiml", "impute")


@dataclass(frozen=True)
class Rules:
    """How to correlate.

    A method that needs a likelihood `prefers_pearson`. Correlations that a model will be fitted to
    are `steadied` against rare answers. If it `is_plain`, another program's numbers are wanted.
    """

    method: str = "auto"
    missing: str = "auto"
    seed: int = 0
    prefers_pearson: bool = False
    steadied: bool = False
    is_plain: bool = False


@dataclass(frozen=True)
class Found:
    """A matrix, with what its kind adds: sparse pairs, or its own means and deviations."""

    matrix: Floats
    sparse: np.ndarray | None = None
    moments: tuple[Floats, Floats] | None = None


def _latent(rows: AnswerRows) -> Found:
    """Polychoric between ordinal items, polyserial between kinds, and Pearson otherwise."""
    if rows.ordinal.all():
        return Found(rows.polychorics.matrix.copy(), rows.polychorics.sparse)
    matrix, ordinal = rows.moments.correlations(), np.flatnonzero(rows.ordinal)
    sparse = np.zeros(matrix.shape, bool)
    if len(ordinal) and not np.isnan(matrix).any():
        block = np.ix_(ordinal, ordinal)
        matrix[block], sparse[block] = rows.polychorics
        for item, serial in zip(ordinal, rows.polyserials(), strict=True):
            matrix[item, ~rows.ordinal] = matrix[~rows.ordinal, item] = serial.correlations()
    return Found(matrix, sparse)


def _full_information(rows: AnswerRows, near: Floats | None) -> Found:
    means, covariances, converged = em_moments(rows.values, rows.weights, near)
    if not converged:
        raise DataError(
            "The FIML estimate did not converge: some items share too few rows. Leave out those "
            "with most gaps, or use missing='pairwise'."
        )
    return Found(standardised(covariances), moments=(means, np.sqrt(covariances.diagonal())))


KINDS: dict[str, Callable[[AnswerRows], Found]] = {
    "pearson": lambda rows: Found(rows.moments.correlations()),
    "spearman": lambda rows: Found(spearman(rows.values, rows.weights)),
    "kendall": lambda rows: Found(kendall(rows.values, rows.weights)),
    "polychoric": _latent,
    "tetrachoric": _latent,
    "mixed": _latent,
}
CORRELATIONS = ("auto", *KINDS)


def find(
    rows: AnswerRows | Summary, method: str, missing: str | None, near: Floats | None = None
) -> Found:
    """`near` is the matrix of which this is a replicate."""
    if isinstance(rows, Summary):
        if method == "polychoric":
            return Found(*polychorics(rows.tables))
        return Found(rows.moments.correlations())
    return _full_information(rows, near) if missing == "fiml" else KINDS[method](rows)
