"""Standard errors by the delta method: correlations, to unrotated estimates, to the rotation."""

from collections.abc import Callable

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import ModelError
from efakit.core.threads import spans, thread_map
from efakit.estimators.discrepancy import LeastSquares
from efakit.model.tangent import jacobian, symmetric
from efakit.moments.sampling import Sampling

_STEP = 1e-4
_CHUNK_CELLS = 1_000_000


def rotation_slopes(unrotated: Floats, follow: Callable[[Floats], tuple[Floats, Floats]]) -> Floats:
    """∂(pattern, Φ)/∂(unrotated loading), with a row for each loading.

    Central differences of the rotation itself serve every criterion, row weighting and promax.
    """

    def slopes(span: slice) -> Floats:
        steps = _STEP * np.eye(span.stop - span.start, unrotated.size, span.start).reshape(
            -1, *unrotated.shape
        )
        up, down = (
            np.hstack([part.reshape(len(part), -1) for part in follow(unrotated + move)])
            for move in (steps, -steps)
        )
        if not len(up) == len(down) == len(steps):
            raise ModelError(
                "The rotation is not stable at this solution, so it has no standard errors. Use "
                "bootstrap()."
            )
        return (up - down) / (2 * _STEP)

    return np.vstack(thread_map(slopes, spans(unrotated.size, 128)))


def correlation_slopes(point: LeastSquares, slopes: Floats, expected: bool) -> Floats:
    """∂(output)/∂(correlation), from the outputs' `slopes` in the parameters of `point`."""
    curvature = point.information() if expected else point.hessian()
    # Turning the factors changes nothing. Any firm answer along those directions will do.
    model, parameters = point.model, point.parameters
    k = len(model.phi)
    turns = np.zeros((k * (k - 1) // 2, len(parameters)))
    is_loading = parameters.columns >= parameters.p
    for turn, j, m in zip(turns, *np.triu_indices(k, 1), strict=True):
        moved = np.zeros_like(model.loadings)
        moved[:, j], moved[:, m] = model.loadings[:, m], -model.loadings[:, j]
        turn[is_loading] = moved.ravel()
    try:
        responses = np.linalg.solve(curvature + turns.T @ turns, slopes)
    except np.linalg.LinAlgError:
        raise ModelError(
            "The solution is not identified, so it has no standard errors. Use fewer factors."
        ) from None
    return 2 * jacobian(model, parameters, point.weight) @ responses


def normal_variances(effects: Floats, population: Floats, n_obs: float) -> Floats:
    """Var(effects′r) for normal data, without the p⁴ covariance matrix of r."""
    p = len(population)

    def variances(span: slice) -> Floats:
        weights = symmetric(np.ascontiguousarray(effects[:, span].T) / 2, p)
        # A correlation moves with its two variances as well as with its covariance.
        weights[:, np.arange(p), np.arange(p)] = -(weights * population).sum(axis=2)
        products = weights @ population
        return np.asarray(2 / n_obs * np.einsum("mij,mji->m", products, products))

    return np.concatenate(
        thread_map(variances, spans(effects.shape[1], max(1, _CHUNK_CELLS // p**2)))
    )


def sandwich_variances(effects: Floats, sampling: Sampling) -> Floats:
    """Var(effects′r) from the respondents' own influence."""
    single = effects.astype(np.float32)
    return sampling.total(len(effects), lambda part: ((part @ single) ** 2).sum(0, dtype=float))
