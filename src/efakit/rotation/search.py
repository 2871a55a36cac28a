"""Rotation from many seeded starts, and the one place where factors are ordered and signed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from efakit.core.arrays import Floats, Ints, contiguous
from efakit.core.errors import ModelError
from efakit.core.linalg.dense import column_signs
from efakit.core.threads import spans, thread_map
from efakit.rotation.base import Criterion, Rotation
from efakit.rotation.solver import COLLAPSED, CONVERGED, minimise

STARTS = 30
_SURVEY_TOLERANCE = 1e-5
_TOLERANCE = 1e-10
# Loadings × factors in one task: enough to be worth handing to another thread.
_TASK_SIZE = 4000


class LocalMinimum(NamedTuple):
    """A minimum of the criterion, and how many starts reached it."""

    criterion: float
    starts: int


@dataclass(frozen=True)
class RotatedLoadings:
    """A rotated solution, with factors in descending order of variance and positive sums.

    Attributes
    ----------
    loadings : ndarray of shape (p, k)
        The pattern: the unrotated loadings times `transform`.
    phi : ndarray of shape (k, k)
        The factor correlations.
    transform : ndarray of shape (k, k)
    criterion : float or None
        The minimum reached, on the normalised loadings if the rotation normalises. For promax
        it is that of the varimax start.
    minima : tuple of LocalMinimum
        The distinct minima found, lowest first.
    converged : bool
    """

    loadings: Floats
    phi: Floats
    transform: Floats
    criterion: float | None = None
    minima: tuple[LocalMinimum, ...] = ()
    converged: bool = True


class Descents(NamedTuple):
    """Where each start ended."""

    transforms: Floats
    values: Floats
    outcomes: Ints


def rotate_loadings(
    unrotated: Floats, rotation: Rotation, starts: int, seed: int
) -> RotatedLoadings:
    """The lowest minimum from the unrotated position and `starts` random ones."""
    k = unrotated.shape[1]
    transform: Floats = np.eye(k)
    value, converged = None, True
    minima: tuple[LocalMinimum, ...] = ()
    if k > 1:
        if (criterion := rotation.criterion) is not None:
            survey = descend(
                criterion, unrotated[None], _starts(k, starts, seed), _SURVEY_TOLERANCE
            )
            lowest = np.argmin(
                np.where(
                    (survey.outcomes == COLLAPSED) | np.isnan(survey.values), np.inf, survey.values
                )
            )
            best = descend(criterion, unrotated[None], survey.transforms[[lowest]], _TOLERANCE)
            if best.outcomes[0] == COLLAPSED:
                raise _collapse(criterion)
            transform, value = best.transforms[0], float(best.values[0])
            minima = _distinct(survey.values[survey.outcomes == CONVERGED])
            converged = bool(best.outcomes[0] == CONVERGED)
        transform = rotation.finish(unrotated, transform)
    phi = factor_covariances(transform, rotation)
    arrangement = _order_and_sign(unrotated @ transform, phi, rotation)
    transform = transform @ arrangement
    phi = arrangement.T @ phi @ arrangement
    return RotatedLoadings(unrotated @ transform, phi, transform, value, minima, converged)


def follow_rotation(
    unrotated: Floats, origin: Floats, rotated: RotatedLoadings, rotation: Rotation
) -> tuple[Floats, Floats]:
    """Patterns and Φs for a stack of loadings close to `origin`, whose rotation is `rotated`.

    Runs that fail are left out.
    """
    k, criterion = origin.shape[1], rotation.criterion
    transforms: Floats = np.broadcast_to(np.eye(k), (len(unrotated), k, k))
    if k > 1 and criterion is not None and len(unrotated):
        # Principal axes can flip or trade places, so each start is first turned onto `origin`.
        left, _, right = np.linalg.svd(unrotated.mT @ origin)
        start = rotated.transform
        if criterion is not rotation:
            start = _nearest_orthogonal_minimum(criterion, origin, rotated.transform)
        descents = descend(criterion, unrotated, left @ right @ start, _TOLERANCE)
        kept = descents.outcomes == CONVERGED
        unrotated, transforms = unrotated[kept], descents.transforms[kept]
    if k > 1:
        transforms = rotation.finish(unrotated, transforms)
    return unrotated @ transforms, factor_covariances(transforms, rotation)


def _nearest_orthogonal_minimum(criterion: Criterion, origin: Floats, transform: Floats) -> Floats:
    """Recover the orthogonal solution from which an oblique `transform` was made."""
    left, _, right = np.linalg.svd(transform)
    found: Floats = descend(criterion, origin[None], (left @ right)[None], _TOLERANCE).transforms[0]
    return found


def descend(criterion: Criterion, unrotated: Floats, starts: Floats, tolerance: float) -> Descents:
    """Minimise from each start, for a stack of one unrotated matrix or of one per start."""
    count, (p, k) = len(starts), unrotated.shape[1:]
    loadings = contiguous(criterion.weighted(unrotated).mT)
    transforms = starts.mT.copy()
    values, outcomes = np.empty(count), np.empty(count, dtype=np.int64)
    shared = criterion.function.pointer, *criterion.arguments(p, k), bool(criterion.oblique)

    def run(span: slice) -> None:
        own = loadings if len(loadings) == 1 else loadings[span]
        minimise(*shared, own, transforms[span], tolerance, values[span], outcomes[span])

    thread_map(run, spans(count, max(1, _TASK_SIZE // (p * k * k))))
    return Descents(transforms.mT, values, outcomes)


def factor_covariances(transform: Floats, rotation: Rotation) -> Floats:
    """Φ = A⁻¹A⁻ᵀ for a transform A, or for a stack of them."""
    identity = np.eye(transform.shape[-1])
    if not rotation.is_oblique:
        return np.broadcast_to(identity, transform.shape)
    inverse = np.linalg.inv(transform)
    phi = inverse @ inverse.mT
    return np.where(np.abs(phi - identity) < 1e-10, identity, phi)


def explained_variance(loadings: Floats, phi: Floats) -> Floats:
    """diag(ΦΛ′Λ): each factor's share of the common variance."""
    shares: Floats = ((loadings @ phi) * loadings).sum(axis=-2)
    return shares


def _order_and_sign(loadings: Floats, phi: Floats, rotation: Rotation) -> Floats:
    """The signed permutation that sorts the factors and makes their sums positive."""
    keeps_place, keeps_sign = rotation.pinned(len(phi))
    # Rounding keeps factors of equal variance in their given order.
    variance = np.where(keeps_place, np.inf, explained_variance(loadings, phi).round(9))
    signs = np.where(keeps_sign, 1.0, column_signs(loadings))
    return np.diag(signs)[:, np.argsort(-variance, kind="stable")]


def _starts(k: int, count: int, seed: int) -> Floats:
    """The identity, then uniformly random rotations and reflections."""
    starts = np.random.default_rng(seed).standard_normal((count + 1, k, k))
    starts[0] = np.eye(k)
    turns, triangles = np.linalg.qr(starts)
    signed: Floats = turns * np.sign(triangles.diagonal(axis1=1, axis2=2))[:, None, :]
    return signed


def _distinct(values: Floats) -> tuple[LocalMinimum, ...]:
    ranked = np.sort(values)
    gaps = np.diff(ranked, prepend=-np.inf) > 1e-5 * np.abs(ranked) + 1e-8
    firsts = np.flatnonzero(gaps)
    counts = np.diff(firsts, append=len(ranked))
    return tuple(map(LocalMinimum, ranked[firsts].tolist(), counts.tolist()))


def _collapse(criterion: Criterion) -> ModelError:
    gamma = criterion.settings().get("gamma", 0)
    remedy = (
        f"gamma (γ) = {gamma:g} is too high for these loadings; lower it, to 0 if need be."
        if gamma > 0
        else "Use fewer factors or another rotation."
    )
    return ModelError(
        f"The factors collapsed into each other under {criterion.name} rotation, from every "
        f"start: their correlations ran towards ±1. {remedy}"
    )
