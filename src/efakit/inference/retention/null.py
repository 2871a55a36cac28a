"""Correlation matrices of unrelated items, of the same kind and precision as the observed one."""

from dataclasses import dataclass, replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import DataError
from efakit.inference.retention.spectra import tridiagonal_eigenvalues
from efakit.moments.kinds import find
from efakit.moments.rare import Steadying
from efakit.moments.rows import AnswerRows
from efakit.moments.sample import SampleMoments
from efakit.moments.tables import Tables
from efakit.moments.wishart import sample_correlations

# One N stands for all pairs if each has at least this share of the best-covered pair's rows.
_EVEN_COVERAGE = 0.9
_LARGE_SAMPLE = 1000
_ROWS_PER_SQUARED_KURTOSIS = 40
_BATCH_CELLS = 1_000_000
_MOST_SHUFFLED_ITEMS = 30
_CALIBRATING_CELLS = 1000  # squared correlations behind each item's variance


@dataclass(frozen=True)
class WishartNull:
    """Correlations of normal data. Entry (i, j) is multiplied by the items' `inflation`."""

    n_items: int
    n_obs: float
    inflation: Floats | None = None
    is_calibrated: bool = False

    @property
    def name(self) -> str:
        if self.is_calibrated:
            return "calibrated"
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
    steadying: Steadying | None = None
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
        return np.nan_to_num(np.stack(matrices)) * (self.steadying.weights if self.steadying else 1)


def null_model(estimate: SampleMoments, seed: int = 0) -> WishartNull | PermutationNull:
    """The cheapest null that is right for these correlations."""
    rows, p, n_obs = estimate.rows, len(estimate.matrix), estimate.n_obs
    if n_obs is None:
        raise DataError(
            "The number of factors cannot be chosen from a matrix without its sample size. "
            "Give n_obs (--n-obs)."
        )
    if estimate.summary is not None and estimate.method == "polychoric":
        rows, share = estimate.summary.sampled_rows()
        null = _large_sample_null(estimate.summary.tables, n_obs, is_forced=share < 1)
        return null or PermutationNull(rows.one_row_a_case(), estimate.method, "pairwise")
    if rows is None:
        return WishartNull(p, n_obs)
    rows = rows.answered
    if not estimate.sampling_weights and _evenly_covered(estimate, rows):
        if estimate.method == "pearson":
            return WishartNull(p, n_obs)
        if estimate.method == "polychoric" and (null := _large_sample_null(rows.tables, n_obs)):
            return null
    shuffled = PermutationNull(
        rows.one_row_a_case(), estimate.method, estimate.missing, estimate.steadying
    )
    return shuffled if p <= _MOST_SHUFFLED_ITEMS else _calibrated(shuffled, n_obs, seed)


def _calibrated(shuffled: PermutationNull, n_obs: float, seed: int) -> WishartNull:
    """With many items the eigenvalues depend on the correlations' variances alone.

    A few shuffles give those, as the product of one number for each of the two items.
    """
    p = len(shuffled.rows.ordinal)
    squares = (shuffled.draw(np.random.default_rng(seed), -(-_CALIBRATING_CELLS // p)) ** 2).mean(0)
    by_item = (n_obs - 1) * (squares.sum(axis=1) - 1) / (p - 1)
    return WishartNull(p, n_obs, np.sqrt(by_item / by_item.mean() ** 0.5), is_calibrated=True)


def _large_sample_null(tables: Tables, n_obs: float, is_forced: bool = False) -> WishartNull | None:
    variances, kurtoses = tables.normal_score_moments()
    # Rare answers keep a pair's score far from normal until the sample is much larger.
    if (
        n_obs < max(_LARGE_SAMPLE, _ROWS_PER_SQUARED_KURTOSIS * kurtoses.max() ** 2)
        and not is_forced
    ):
        return None
    return WishartNull(len(variances), n_obs, variances**-0.5)


def _evenly_covered(estimate: SampleMoments, rows: AnswerRows) -> bool:
    if estimate.coverage == 1:
        return True
    counts = rows.moments.counts
    return bool(counts.min() >= _EVEN_COVERAGE * counts.max())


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
