"""The sandwich covariance of the estimates, and the traces that scale a test.

Each group is given in coordinates where its statistic is the squared length of its residuals. Its
`directions` D are the model's derivatives there, and the information is E = ΣD′D.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.linalg.dense import generalised_inverse, square_root
from efakit.estimators.problem import Problem
from efakit.inference.traces import traces
from efakit.moments.sampling import Sampling


class Linear(NamedTuple):
    directions: Floats
    sampling: Sampling


class Sandwich:
    """Without a `problem` there are no parameters, and so the traces are those of Γ."""

    def __init__(self, parts: Sequence[Linear], problem: Problem | None = None) -> None:
        self.parts, self.problem = parts, problem

    @cached_property
    def information(self) -> Floats:
        return self._joined([part.directions.T @ part.directions for part in self.parts])

    @cached_property
    def inverse(self) -> Floats:
        return generalised_inverse(self.information)

    @cached_property
    def meat(self) -> Floats:
        return self._joined([sums[:-1, :-1] for sums in self._sums])

    @property
    def covariance(self) -> Floats:
        return self.inverse @ self.meat @ self.inverse

    @property
    def trace(self) -> float:
        """tr(UΓ), which is the statistic's mean under a true model."""
        return float(sum(sums[-1, -1] for sums in self._sums) - np.vdot(self.inverse, self.meat))

    @property
    def square_trace(self) -> float:
        """tr((UΓ)²), which is half its variance. Groups interact only through the parameters."""
        total = _trace_of_square(self.inverse @ self.meat)
        for group, ((directions, sampling), sums) in enumerate(
            zip(self.parts, self._sums, strict=True)
        ):
            own = np.zeros(0, int) if self.problem is None else self.problem.layouts[group].columns
            inverse = self.inverse[np.ix_(own, own)]
            axes = (directions @ square_root(inverse)).astype(np.float32)
            single = sampling.compressed(len(axes)).mapped(lambda part: part.astype(np.float32))
            (_, square), _ = traces(axes.__rmatmul__, single, len(axes))
            total += square - _trace_of_square(inverse @ sums[:-1, :-1])
        return total

    @cached_property
    def _sums(self) -> list[Floats]:
        """Each group's meat, with the trace of its Γ in one more corner."""

        def of_group(directions: Floats, sampling: Sampling) -> Floats:
            def with_length(part: Floats) -> Floats:
                lengths = np.sqrt(np.einsum("nq,nq->n", part, part))
                return np.column_stack([part @ directions, lengths])

            return sampling.covariance(len(directions), with_length)

        return [of_group(*part) for part in self.parts]

    def _joined(self, blocks: list[Floats]) -> Floats:
        return np.zeros((0, 0)) if self.problem is None else self.problem.joined(blocks)


def alone(sampling: Sampling, chosen: np.ndarray) -> Linear:
    """The `chosen` coordinates, as those that a baseline model leaves unexplained."""
    columns = np.flatnonzero(chosen)
    return Linear(np.zeros((len(columns), 0)), sampling.mapped(lambda part: part.T[columns].T))


class Reweighted(NamedTuple):
    """A group whose estimates weight by W, judged by the weight V. All are in raw coordinates."""

    slopes: Floats
    weighted: Floats  # WΔ
    sampling: Sampling
    judge: Callable[[Floats], Floats]  # V, applied to each row


def reweighted_trace(
    groups: Sequence[Reweighted], joined: Callable[[list[Floats]], Floats], inverse: Floats
) -> float:
    """tr(Q′VQΓ) for Q = I − ΔE⁻¹Δ′W: what the misfit by V averages under a true model."""
    wholes, meats, crossed, metrics = map(list, zip(*map(_reweighted_sums, groups), strict=True))
    spread = inverse @ joined(meats) @ inverse
    return float(
        sum(wholes) - 2 * np.vdot(inverse, joined(crossed)) + np.vdot(spread, joined(metrics))
    )


def _reweighted_sums(group: Reweighted) -> tuple[float, Floats, Floats, Floats]:
    """tr(VΓ), Δ′WΓWΔ, Δ′WΓVΔ and Δ′VΔ."""
    slopes, weighted, sampling, judge = group
    judged, width = judge(slopes.T).T, slopes.shape[1]
    both = np.hstack([weighted, judged])

    def with_length(part: Floats) -> Floats:
        squares = np.maximum(np.einsum("nq,nq->n", part, judge(part)), 0)
        return np.column_stack([part @ both, np.sqrt(squares)])

    sums = sampling.covariance(len(slopes), with_length)
    return sums[-1, -1], sums[:width, :width], sums[:width, width:-1], slopes.T @ judged


def _trace_of_square(matrix: Floats) -> float:
    return float(np.vdot(matrix, matrix.T))
