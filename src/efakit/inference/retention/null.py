"""Correlation matrices of unrelated items, of the same kind and precision as the observed one."""

from dataclasses import dataclass, replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import DataError
from efakit.inference.retention.spectra import tridiagonal_eigenvalues
from efakit.moments.kinds import find
from efakit.moments.rows import AnswerRows
from efakit.moments.sample import SampleMoments
from efakit.moments.tables import Tables
from efakit.moments.wishart import sample_correlations

# One N stands for all pairs if each has at least this share of the best-covered pair's rows.
_EVEN_COVERAGE = 0.9
_LARGE_SAMPLE = 1000
_ROWS_PER_SQUARED_KURTOSIS = 40
_BATCH_CELLS = 1_000_000
_MOST_EXPANDED_CELLS = 50_000_000


@dataclass(frozen=True)
class WishartNull:
    """Correlations of normal data. Entry (i, j) is multiplied by the items' `inflation`."""

    n_items: int
    n_obs: float
    inflation: Floats | None = None

    @property
    def name(self) -> str:
        return "normal" if self.inflation is None else "large-sample polychoric"

    @property
    def batch(self) -> int:
        return int(np.clip(_BATCH_CELLS // self.n_items**2, 1, 128))

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        stack = sample_correlations(random, count, self.n_items, self.n_obs)
        if self.inflation is not None:
            stack *= np.outer(self.inflation, self.inflation)
            diagonal = np.arange(self.n_items)
            stack[:, diagonal, diagonal] = 1.0
        return stack


@dataclass(frozen=True)
class PermutationNull:
    """Each item's answers shuffled among those who gave one. Gaps and weights stay in place."""

    rows: AnswerRows
    method: str
    missing: str | None
    name = "permutation"

    @property
    def batch(self) -> int:
        return int(np.clip(_BATCH_CELLS // self.rows.values.size, 1, 25))

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        columns = self.rows.values.T.copy()
        answered = [np.flatnonzero(~np.isnan(column)) for column in columns]
        matrices = []
        for _ in range(count):
            for column, places in zip(columns, answered, strict=True):
                column[places] = random.permutation(column[places])
            shuffled = replace(self.rows, values=columns.T.copy())
            matrices.append(find(shuffled, self.method, self.missing).matrix)
        # A shuffle can leave an item constant in the few rows that it shares with another.
        return np.nan_to_num(np.stack(matrices))


def null_model(estimate: SampleMoments) -> WishartNull | PermutationNull:
    """The cheapest null that is right for these correlations."""
    rows, p, n_obs = estimate.rows, len(estimate.matrix), estimate.n_obs
    if n_obs is None:
        raise DataError(
            "The number of factors cannot be chosen from a matrix without its sample size. "
            "Give n_obs (--n-obs)."
        )
    if estimate.summary is not None and estimate.method == "polychoric":
        if null := _large_sample_null(estimate.summary.tables, n_obs):
            return null
        raise DataError(
            "With so few rows or such rare answers, parallel analysis of polychoric correlations "
            "must shuffle the rows, and these were not kept. Give n_factors (-k), use "
            "correlation='pearson', or give the rows as a pandas table."
        )
    if rows is None:
        return WishartNull(p, n_obs)
    if not estimate.sampling_weights and _evenly_covered(estimate, rows):
        if estimate.method == "pearson":
            return WishartNull(p, n_obs)
        if estimate.method == "polychoric" and (null := _large_sample_null(rows.tables, n_obs)):
            return null
    return PermutationNull(_one_row_a_case(rows), estimate.method, estimate.missing)


def _large_sample_null(tables: Tables, n_obs: float) -> WishartNull | None:
    variances, kurtoses = _normal_score_moments(tables)
    # Rare answers keep a pair's score far from normal until the sample is much larger.
    if n_obs < max(_LARGE_SAMPLE, _ROWS_PER_SQUARED_KURTOSIS * kurtoses.max() ** 2):
        return None
    return WishartNull(len(variances), n_obs, variances**-0.5)


def _evenly_covered(estimate: SampleMoments, rows: AnswerRows) -> bool:
    if estimate.coverage == 1:
        return True
    counts = rows.moments.counts
    return bool(counts.min() >= _EVEN_COVERAGE * counts.max())


def _normal_score_moments(tables: Tables) -> tuple[Floats, Floats]:
    """Each item's variance and kurtosis, with a category scored by its mean on the latent normal.

    Near ρ = 0, a polychoric correlation is that of these scores over their two deviations.
    """
    firsts, margins = tables.starts[:-1], tables.counts.diagonal()
    shares = margins / np.repeat(np.add.reduceat(margins, firsts), np.diff(tables.starts))
    lower, upper = np.exp(-(tables.edges.T**2) / 2) / np.sqrt(2 * np.pi)
    squares = ((lower - upper) / shares) ** 2
    variances = np.add.reduceat(shares * squares, firsts)
    return variances, np.add.reduceat(shares * squares**2, firsts) / variances**2


def _one_row_a_case(rows: AnswerRows) -> AnswerRows:
    """Cases that share a row of a frequency table must be shuffled apart."""
    if rows.weights is None or not rows.repeats:
        return rows
    if rows.weights.sum() * rows.values.shape[1] > _MOST_EXPANDED_CELLS:
        raise DataError(
            f"The frequency weights stand for {rows.weights.sum():,.0f} cases, too many to shuffle "
            "in parallel analysis. Give the correlation matrix with n_obs (--n-obs)."
        )
    return AnswerRows(np.repeat(rows.values, rows.weights.astype(int), axis=0), rows.ordinal)


def bidiagonal_spectra(p: int, df: int, random: np.random.Generator, count: int) -> Floats:
    """The nonzero eigenvalues of many unrelated items, with no p × p matrix.

    Dumitriu and Edelman's bidiagonal model gives those of a covariance matrix. Standardising the
    items fixes their sum and narrows their spread, which is matched to the known mean of Σr².
    """
    rank, side = sorted((p, df))
    steps = np.arange(rank)[:, None]
    diagonal = random.chisquare(side - steps, (rank, count))
    below = np.zeros((rank, count))
    below[1:] = random.chisquare(rank - steps[1:], (rank - 1, count))
    spectra = tridiagonal_eigenvalues(diagonal + below, np.roll(diagonal, 1, axis=0) * below)
    shares = spectra / spectra.mean(axis=1, keepdims=True)
    of_correlations = rank / p * (1 + (p - 1) / df) - 1
    of_covariances = rank * (rank + side + 1) / (rank * side + 2) - 1
    return np.asarray(p / rank * (1 + (shares - 1) * np.sqrt(of_correlations / of_covariances)))
