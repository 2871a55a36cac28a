"""Horn's parallel analysis: eigenvalues against those of unrelated items."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.draws import run_draws
from efakit.core.threads import serial_blas
from efakit.inference.retention.criteria import leading_count
from efakit.inference.retention.null import (
    PermutationNull,
    WishartNull,
    bidiagonal_spectra,
    null_model,
)
from efakit.inference.retention.spectra import eigenvalues, reduced
from efakit.moments.sample import SampleMoments

# Past this many items, null eigenvalues of normal data are drawn without their matrices.
MOST_DRAWN_ITEMS = 200
_MOST_LARGE_DRAWS = 100  # the eigenvalues of so many items hardly vary


@dataclass(frozen=True, eq=False)
class ParallelAnalysis:
    """Observed eigenvalues, and the mean, 5th and 95th percentile of the null's, descending.

    The `factor_` arrays have squared multiple correlations on the diagonal. They are None if they
    were not asked for, if the matrix is not positive definite, or for over 200 normal items.
    `null` names how it was drawn.
    """

    draws: int
    null: str
    eigenvalues: Floats
    null_mean: Floats
    null_lower: Floats
    null_upper: Floats
    factor_eigenvalues: Floats | None = None
    factor_null_mean: Floats | None = None
    factor_null_lower: Floats | None = None
    factor_null_upper: Floats | None = None

    @property
    def n_components(self) -> int:
        """The leading component eigenvalues above the null's 95th percentile."""
        return leading_count(self.eigenvalues, self.null_upper)

    @property
    def n_common_factors(self) -> int | None:
        """The same rule on the factor eigenvalues, which tends to keep more."""
        if self.factor_eigenvalues is None or self.factor_null_upper is None:
            return None
        # A factor with no positive variance is none, however low the null's eigenvalue is.
        return leading_count(self.factor_eigenvalues, np.maximum(self.factor_null_upper, 0))

    @property
    def n_factors(self) -> int:
        """Plain parallel analysis: the component rule."""
        return self.n_components


@serial_blas
def parallel_analysis(
    estimate: SampleMoments, draws: int = 1000, seed: int = 0, *, factors: bool = True
) -> ParallelAnalysis:
    """`factors=False` skips the factor eigenvalues, and leaves the others as they are."""
    if estimate.wide:
        return _large_analysis(estimate, draws, seed)
    null, factors = null_model(estimate, seed), factors and estimate.log_determinant is not None
    if estimate.n_items > MOST_DRAWN_ITEMS and isinstance(null, WishartNull):
        if null.inflation is None:
            return _large_analysis(estimate, draws, seed)
        draws = min(draws, _MOST_LARGE_DRAWS)
    task = partial(_null_spectra, null, factors)
    drawn = np.concatenate(run_draws(task, draws, null.batch, seed, "Parallel analysis"), axis=1)
    return _summarised(_spectra(estimate.matrix[None], factors)[:, 0], drawn, null.name)


def _summarised(observed: Floats, drawn: Floats, null: str) -> ParallelAnalysis:
    lower, upper = np.quantile(drawn, [0.05, 0.95], axis=1)
    summaries = np.stack([observed, drawn.mean(axis=1), lower, upper], axis=1)
    return ParallelAnalysis(drawn.shape[1], null, *np.concatenate(summaries))


def _large_analysis(estimate: SampleMoments, draws: int, seed: int) -> ParallelAnalysis:
    assert estimate.n_obs is not None
    observed = estimate.eigenvalues()
    df = len(observed) if estimate.wide else round(estimate.n_obs) - 1
    task = partial(bidiagonal_spectra, estimate.n_items, df)
    drawn = np.concatenate(run_draws(task, draws, 64, seed, "Parallel analysis"))
    drawn = np.pad(drawn, [(0, 0), (0, len(observed) - drawn.shape[1])])
    return _summarised(observed[None], drawn[None], "normal")


def _null_spectra(
    null: WishartNull | PermutationNull, factors: bool, random: np.random.Generator, count: int
) -> Floats:
    return _spectra(null.draw(random, count), factors)


def _spectra(stack: Floats, factors: bool) -> Floats:
    """Component eigenvalues and perhaps factor eigenvalues, of shape (kinds, draws, items)."""
    components = eigenvalues(stack)
    if not factors:
        return components[None]
    return np.stack([components, eigenvalues(reduced(stack, components[:, -1]))])
