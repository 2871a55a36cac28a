"""Newton's method on a constrained model, with checks that the model is identified."""

from dataclasses import dataclass, replace

import numpy as np

from efakit.core.arrays import Floats, Names
from efakit.core.errors import ModelError
from efakit.core.linalg.dense import column_signs, log_determinant, smoothed, standardised
from efakit.core.linalg.newton import Minimum, newton
from efakit.core.notes import listing
from efakit.estimators.discrepancy import LeastSquares, Likelihood
from efakit.model.factors import FactorModel, degrees_of_freedom
from efakit.model.parameters import joined, parted
from efakit.model.specification import Specification
from efakit.moments.sample import SampleMoments

_EASY_STEPS = 12
_RESTARTS = 12


@dataclass(frozen=True)
class Problem:
    """A model and a correlation matrix. `scales` are the items' standard deviations."""

    specification: Specification
    observed: Floats
    scales: Floats
    loss: type[LeastSquares]

    @classmethod
    def of(
        cls, specification: Specification, estimate: SampleMoments, scales: Floats, estimator: str
    ) -> "Problem":
        """The likelihood may need smoothed correlations."""
        if estimator == "ulsmv":
            return cls(specification, estimate.matrix, scales, LeastSquares)
        observed = (
            smoothed(estimate.matrix) if estimate.log_determinant is None else estimate.matrix
        )
        return cls(specification, observed, scales, Likelihood)

    def descend(self, start: Floats) -> Minimum:
        free, fixed = self.specification.free, self.fixed()
        return newton(lambda values: self.at(free.into(fixed, values)), free.of(start))

    def fixed(self) -> Floats:
        """The specification's table, on the scale of the correlations."""
        scales = np.concatenate([self.scales, np.ones(len(self.specification.factors))])
        return self.specification.table / np.outer(scales, scales)

    def at(self, table: Floats) -> LeastSquares:
        return self.loss(self.observed, parted(table, len(self.observed)), self.specification.free)


def estimate(problem: Problem) -> tuple[FactorModel, bool]:
    """The best solution found, on the scale of the correlations, and whether it converged."""
    free, fixed = problem.specification.free, problem.fixed()
    p = len(problem.observed)

    best = problem.descend(_start(problem.observed, fixed))
    model = parted(free.into(fixed, best.parameters), p)
    # A value fixed away from zero ties down a factor's sign, and each choice of signs has a
    # minimum.
    is_hard = len(best.history) > _EASY_STEPS or bool(np.triu(np.nan_to_num(fixed), 1).any())
    if is_hard or not best.converged or not is_proper(model):
        random = np.random.default_rng(0)
        starts = [_generic_point(fixed, p, random) for _ in range(_RESTARTS)]
        flips = 1 - 2.0 * np.eye(len(model.phi))
        starts += [joined(model.rescaled(np.ones(p), flip)) for flip in flips]
        # From the best solution with uncorrelated factors, freeing them can only fit better.
        if not problem.specification.orthogonal:
            simpler = Specification(problem.specification.terms, orthogonal=True)
            if len(simpler.free) < len(free):
                starts.append(joined(estimate(replace(problem, specification=simpler))[0]))
        for run in map(problem.descend, starts):
            if run.history[-1] < best.history[-1] - 1e-9:
                best = run
        model = parted(free.into(fixed, best.parameters), p)
    if not np.isfinite(best.history[-1]):
        raise ModelError(
            "The model's fixed values allow no valid covariance matrix. Check them, or free them."
        )
    return _signed(model, fixed), best.converged


def refit_constrained(
    problem: Problem, solution: FactorModel, matrices: Floats
) -> tuple[Floats, Floats]:
    """The standardised Λs and Φs of a stack of nearby matrices, leaving out failed fits."""
    (p, k), free, start = solution.loadings.shape, problem.specification.free, joined(solution)
    runs = [replace(problem, observed=matrix).descend(start) for matrix in matrices]
    models = [
        parted(free.into(start, run.parameters), p).standardised() for run in runs if run.converged
    ]
    return np.reshape([m.loadings for m in models], (-1, p, k)), np.reshape(
        [m.phi for m in models], (-1, k, k)
    )


def is_proper(model: FactorModel) -> bool:
    return bool(model.uniquenesses.min() >= 0 and np.linalg.eigvalsh(model.phi)[0] > 0)


def check_identified(problem: Problem) -> None:
    """Refuse a model whose parameters could change without changing Σ, whatever the data."""
    specification, p = problem.specification, len(problem.observed)
    point = _generic_point(problem.fixed(), p, np.random.default_rng(0))
    information = LeastSquares(problem.observed, parted(point, p), specification.free).information()
    if culprits := undetermined(information, specification):
        df = degrees_of_freedom(p, len(specification.free))
        count = f" It has {df} degrees of freedom." if df < 0 else ""
        raise ModelError(
            "The model is not identified: the data cannot determine "
            f"{listing(culprits, 8)}.{count} "
            "A factor needs three items, or two and a correlation with another factor. Add items, "
            "or fix or remove parameters."
        )


def undetermined(information: Floats, specification: Specification) -> Names:
    """The parameters along which an information matrix is singular."""
    if log_determinant(information) is not None:
        return ()
    scales = np.sqrt(np.maximum(information.diagonal(), 1e-30))
    values, vectors = np.linalg.eigh(information / np.outer(scales, scales))
    loose = np.linalg.norm(vectors[:, values <= max(1e-9, values[0])], axis=1) > 1e-3
    cells = zip(
        specification.free.rows[loose].tolist(),
        specification.free.columns[loose].tolist(),
        strict=True,
    )
    return [" ".join(specification.term(*cell)) for cell in cells]


def _start(observed: Floats, fixed: Floats) -> Floats:
    """Each factor from the first principal axis of its items, so that their order cannot matter."""
    p = len(observed)
    pattern = fixed[:p, p:]
    loadings, variances = np.zeros(pattern.shape), np.ones(pattern.shape[1])
    residual = observed - 0.5 * np.eye(p)
    for j in np.argsort(-np.count_nonzero(pattern, axis=0), kind="stable"):
        own = np.flatnonzero(pattern[:, j])
        if not own.size:
            continue
        block = own[:, None], own
        values, vectors = np.linalg.eigh(residual[block])
        axis = vectors[:, -1] * np.sqrt(max(values[-1], 0.1))
        residual[block] -= 0.8 * np.outer(axis, axis)
        axis *= np.copysign(1, axis.sum())
        markers = np.nan_to_num(pattern[own, j])
        if markers.any():
            deviation = axis @ markers / (markers @ markers)
            axis *= np.copysign(1, deviation)
            variances[j] = max(deviation**2, 1e-3 / (markers @ markers))
        if not np.isnan(fixed[p + j, p + j]):
            variances[j] = max(fixed[p + j, p + j], 1e-8)
        loadings[own, j] = axis
    phi = 0.9 * standardised(loadings.T @ observed @ loadings + 1e-9 * np.eye(len(variances)))
    np.fill_diagonal(phi, 1)
    uniquenesses = np.maximum(1 - (loadings**2).sum(axis=1), 0.2)
    guess = FactorModel(loadings, phi, uniquenesses).rescaled(np.ones(p), np.sqrt(variances))
    return np.where(np.isnan(fixed), joined(guess), fixed)


def _generic_point(fixed: Floats, p: int, random: np.random.Generator) -> Floats:
    """Proper values with no accidental zero or equality."""
    guess = random.uniform(0.3, 0.8, fixed.shape) * random.choice([-1.0, 1.0], fixed.shape)
    guess[:p, :p] *= 0.1
    guess[p:, p:] /= max(1, len(fixed) - p - 1)
    guess = np.triu(guess, 1) + np.triu(guess, 1).T + np.diag(random.uniform(0.5, 1, len(fixed)))
    return np.where(np.isnan(fixed), guess, fixed)


def _signed(model: FactorModel, fixed: Floats) -> FactorModel:
    """Make each factor's loadings sum positive, unless a fixed value settles its sign."""
    p = len(model.loadings)
    settled = (np.nan_to_num(fixed) - np.diag(np.nan_to_num(fixed.diagonal())))[p:].any(axis=1)
    return model.rescaled(np.ones(p), np.where(settled, 1.0, column_signs(model.loadings)))
