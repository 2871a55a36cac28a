"""Refitting replicates, and lining each up with the estimate."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.draws import run_draws
from efakit.core.errors import ModelError, OptionError
from efakit.inference.resampling import Resampler
from efakit.model.factors import FactorModel
from efakit.rotation.base import unit_rows

# Takes a stack of matrices; returns the patterns and Φs of those that could be fitted.
Refit: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
_MOST_STORED = 250_000_000


class Replicates(NamedTuple):
    loadings: Floats
    phi: Floats


def replicate(
    resample: Resampler, refit: Refit, model: FactorModel, count: int, seed: int
) -> Replicates:
    p, k = model.loadings.shape
    task = partial(_batch, resample, refit, model.loadings)
    return Replicates(*replicated(task, count, min(50, max(1, 40_000 // p**2)), p * k, seed))


def replicated(
    task: Callable[[np.random.Generator, int], Sequence[Floats]],
    count: int,
    batch: int,
    numbers: int,
    seed: int,
) -> list[Floats]:
    """The stacks that `task` gives for batches of replicates, each with so many `numbers`."""
    if count * numbers > _MOST_STORED:
        raise OptionError(
            f"{count:,} replicates of {numbers:,} estimates would not fit in memory. Use at most "
            f"{_MOST_STORED // numbers:,}."
        )
    batches = run_draws(task, count, batch, seed, "Bootstrap")
    stacks = [np.concatenate(parts) for parts in zip(*batches, strict=True)]
    if len(stacks[0]) < max(2, count / 2):
        raise ModelError(
            f"Only {len(stacks[0]):,} of {count:,} replicates could be fitted, too few for "
            "intervals. Use fewer factors, or leave out items with very rare answers."
        )
    return stacks


def _batch(
    resample: Resampler,
    refit: Refit,
    estimate: Floats,
    random: np.random.Generator,
    size: int,
) -> Replicates:
    matrices = resample(random, size)
    defined = np.isfinite(matrices).all(axis=(1, 2))
    loadings, phi = refit(matrices if np.all(defined) else matrices[defined])
    arrangement = alignment(loadings, estimate)
    return Replicates(loadings @ arrangement, arrangement.mT @ phi @ arrangement)


def alignment(loadings: Floats, estimate: Floats) -> Floats:
    """For each of a stack, the signed permutation that makes it most congruent with `estimate`."""
    congruence, k = unit_rows(loadings.mT) @ unit_rows(estimate.T).T, estimate.shape[1]
    partners = np.abs(congruence).argmax(axis=2)
    for clash in np.flatnonzero((np.sort(partners, axis=1) != np.arange(k)).any(axis=1)):
        from scipy.optimize import linear_sum_assignment

        partners[clash] = linear_sum_assignment(-np.abs(congruence[clash]))[1]
    return np.where(partners[:, :, None] == np.arange(k), np.copysign(1.0, congruence), 0.0)
