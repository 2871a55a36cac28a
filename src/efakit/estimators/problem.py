"""A parameter table and the groups that it is fitted to: one objective, whatever the estimator."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.linalg.newton import MOST_STEPS, Minimum, newton
from efakit.estimators.likelihood import NormalLoss
from efakit.estimators.squares import SquaresLoss
from efakit.model.structure import Implied, Layout
from efakit.model.table import ParameterTable
from efakit.moments.groups import Group


@dataclass(frozen=True, eq=False)
class Problem:
    table: ParameterTable
    groups: tuple[Group, ...]

    @cached_property
    def size(self) -> float:
        return sum(group.size for group in self.groups)

    @cached_property
    def is_squares(self) -> bool:
        return self.groups[0].vector is not None

    @cached_property
    def is_incomplete(self) -> bool:
        return any(group.is_incomplete for group in self.groups)

    @cached_property
    def layouts(self) -> list[Layout]:
        m, is_centred = len(self.table.covariates), self.is_squares or not self.table.has_means
        return [
            Layout(self.table, g, group.means[:m] * (not is_centred), group.covariances[:m, :m])
            for g, group in enumerate(self.groups)
        ]

    @cached_property
    def columns(self) -> Ints:
        """Which free parameter each group's own are, group after group."""
        return np.concatenate([layout.columns for layout in self.layouts])

    def on(self, groups: tuple[Group, ...]) -> "Problem":
        """The same table for other data."""
        other = Problem(self.table, groups)
        if not self.table.covariates:
            vars(other)["layouts"] = self.layouts
        return other

    def at(self, parameters: Floats) -> "Point":
        """The latest is kept, since the search asks again for where it started and ended."""
        point: Point | None = vars(self).get("latest")
        if point is None or point.parameters.tobytes() != parameters.tobytes():
            point = vars(self)["latest"] = Point(self, parameters.copy())
        return point

    @cached_property
    def _is_direct(self) -> bool:
        """Whether there is one group, whose own parameters are the free ones."""
        first, *others = self.layouts
        return not others and np.array_equal(first.columns, np.arange(self.table.n_free))

    def descend(self, start: Floats, units: Floats, most_steps: int = MOST_STEPS) -> Minimum:
        """`units` make a step in each parameter comparable."""
        is_exact = not (self.is_squares or self.is_incomplete)
        with np.errstate(all="ignore"):
            return newton(self.at, start, units=units, is_exact=is_exact, most_steps=most_steps)

    def joined(self, blocks: Iterable[Floats]) -> Floats:
        """The sum of square matrices on each group's own parameters, on the free ones."""
        if self._is_direct:
            return next(iter(blocks))
        total = np.zeros((self.table.n_free,) * 2)
        for layout, block in zip(self.layouts, blocks, strict=True):
            cells = (layout.columns[:, None] * len(total) + layout.columns).ravel()
            np.add.at(total.reshape(-1), cells, block.ravel())
        return total


class Point:
    """The objective, scaled so that N times its excess over a perfect fit is the statistic."""

    def __init__(self, problem: Problem, parameters: Floats) -> None:
        self.problem, self.parameters = problem, parameters
        loss = SquaresLoss if problem.is_squares else NormalLoss
        self.losses: list[NormalLoss | SquaresLoss] = [
            loss(group, Implied(layout, parameters))
            for group, layout in zip(problem.groups, problem.layouts, strict=True)
        ]
        self.value = sum(loss.size * loss.value for loss in self.losses) / problem.size

    def gradient(self) -> Floats:
        own = np.concatenate([loss.size * loss.gradient() for loss in self.losses])
        return np.bincount(self.problem.columns, own, len(self.parameters)) / self.problem.size

    def curvatures(self) -> Iterator[Floats]:
        if not (self.problem.is_squares or self.problem.is_incomplete):
            yield self.hessian
        yield self.information

    @cached_property
    def information(self) -> Floats:
        return self._mean(loss.information() for loss in self.losses)

    @property
    def units(self) -> Floats:
        """Comparable steps in each parameter, for a descent that starts here."""
        return np.asarray(1 / np.sqrt(np.maximum(self.information.diagonal(), 1e-30)))

    @cached_property
    def expected_information(self) -> Floats:
        """The same, but given which answers are missing."""
        return self._mean(loss.expected_information() for loss in self.losses)

    @cached_property
    def hessian(self) -> Floats:
        return self._mean(loss.hessian() for loss in self.losses)

    def _mean(self, blocks: Iterable[Floats]) -> Floats:
        if self.problem.table.n_groups == 1:
            return self.problem.joined(blocks)
        shares = (group.size / self.problem.size for group in self.problem.groups)
        return self.problem.joined(s * block for s, block in zip(shares, blocks, strict=True))
