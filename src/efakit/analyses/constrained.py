"""A constrained (confirmatory) solution."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from efakit.analyses.improper import improper_notes
from efakit.analyses.parameter_tables import Estimates, estimates_of, parameter_table
from efakit.analyses.plain import records
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats, selected
from efakit.core.deferred import Deferred
from efakit.core.errors import ModelError, check_choice
from efakit.core.notes import Note, counted, listing
from efakit.core.threads import serial_blas
from efakit.estimators.constrained import estimate, flipped_factor, signed
from efakit.estimators.problem import Point, Problem
from efakit.inference.constrained.modification import Modification, modifications
from efakit.model.factors import FactorModel
from efakit.model.standardising import factor_model, pair_slopes, standardised_rows
from efakit.model.structure import Implied
from efakit.model.tangent import Tangent, constrained_tangent
from efakit.moments.correlation import Correlation


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ConstrainedRecord(SolutionRecord):
    """A constrained solution. With several groups, `loadings` and the like are the first's."""

    is_constrained = True
    estimator: str
    syntax: str
    problem: Problem
    solution: Floats  # the free parameters
    uncertainty: Deferred[Floats | None]
    leverage: Deferred[float | None]  # for small-sample intervals; None for large-sample ones
    converged: bool
    input_notes: tuple[Note, ...] = ()
    view: int | None = None  # the one group that is shown
    saved_modifications: list[Modification] | None = None  # under FIML they need the rows

    @property
    def covariance(self) -> Floats | None:
        """That of the free parameters, if they have a valid one."""
        return self.uncertainty.value

    @cached_property
    def point(self) -> Point:
        if self.problem.groups[0].rows is not None:
            return self.problem.at(self.solution)
        # A saved result has no rows, and needs none for what it implies.
        groups = (replace(group, is_incomplete=False) for group in self.problem.groups)
        return self.problem.on(tuple(groups)).at(self.solution)

    @property
    def implied(self) -> Implied:
        return self.point.losses[self.view or 0].implied

    @cached_property
    def model(self) -> FactorModel:
        return factor_model(self.implied).standardised()

    @property
    def scoring_model(self) -> FactorModel:
        return factor_model(self.implied, is_reduced=True).standardised()

    @property
    def fitted(self) -> FactorModel:
        group, table = self.problem.groups[self.view or 0], self.problem.table
        model = factor_model(self.implied)
        if table.thresholds:
            return model.standardised()
        return model.rescaled(group.covariances.diagonal()[len(table.covariates) :] ** -0.5)

    @property
    def groups(self) -> dict[str, Self]:
        """Each group's part of the result, by its label. The first is the reference."""
        whole = self.correlation
        return {
            group.name: replace(
                self,
                view=number,
                correlation=Correlation.assemble(group.correlations, whole.items, whole.source),
            )
            for number, group in enumerate(self.problem.groups)
            if group.name is not None
        }

    @property
    def one_group(self) -> Self:
        return next(iter(self.groups.values()), self) if self.view is None else self

    @property
    def factor_moments(self) -> tuple[Floats, Floats]:
        """The factors' means and standard deviations."""
        implied, layout = self.implied, self.implied.layout
        given = self.problem.groups[self.view or 0].means[: len(self.covariates)]
        means = implied.means + implied.effects[:, layout.given] @ (given - layout.given_means)
        return means[layout.factors], np.sqrt(np.abs(implied.total.diagonal()[layout.factors]))

    @property
    def covariates(self) -> tuple[str, ...]:
        return self.problem.table.covariates

    @property
    def label(self) -> str:
        equal = f", equal {listing(self.recipe.equal)}" if self.recipe.equal else ""
        return f"{counted(self.n_factors, 'factor')}, {self.geometry}{equal}"

    @property
    def geometry(self) -> str:
        return "oblique" if np.triu(self.model.phi, 1).any() else "orthogonal"

    @property
    def structural_paths(self) -> list[tuple[str, str, str, float]] | None:
        paths, items = [], set(self.items)
        rows = zip(self.implied.layout.rows, standardised_rows(self.implied).tolist(), strict=True)
        for (lhs, op, rhs, _, _, free, fixed), value in rows:
            if free < 0 and not fixed:
                continue
            if op == "~" or (op == "=~" and rhs not in items):
                paths.append((rhs, "->", lhs, value) if op == "~" else (lhs, "->", rhs, value))
            elif op == "~~" and lhs != rhs:
                paths.append((lhs, "<->", rhs, value))
        is_plain = all(kind == "<->" and not items & {a, b} for a, kind, b, _ in paths)
        has_general = self.n_factors > 2 and self.model.loadings.all(axis=0).any()
        return None if is_plain and not has_general else paths

    @property
    def raw_loadings(self) -> pd.DataFrame:
        """Λ on the items' own scale."""
        layout = self.implied.layout
        return self.by_item(self.implied.paths[layout.items, layout.factors])

    @property
    def parameters(self) -> pd.DataFrame:
        """One row for each parameter that is free, defined, or fixed at something other than zero.

        `lhs`, `op`, `rhs`, `group` and `label` name it. `estimate`, `se`, `z`, `p_value` and the
        95% interval from `lower` to `upper` are on the raw scale. The columns that begin with
        `standardized` have unit variances throughout.
        """
        return self.of_view(self.all_parameters)

    @property
    def all_parameters(self) -> pd.DataFrame:
        return parameter_table(self.estimates, self._names, self.leverage.value)

    @property
    def r_squared(self) -> "pd.Series[float]":
        """The share of variance explained, for each item and each factor that has a predictor."""
        implied, layout = self.implied, self.implied.layout
        explained = np.flatnonzero(implied.paths[:, 1:].any(axis=1))
        rest = implied.residuals.diagonal()[explained] / implied.total.diagonal()[explained]
        shares = np.where(rest < 0, np.nan, 1 - rest)
        return pd.Series(shares, [layout.names[j] for j in explained], name="r_squared")

    @cached_property
    @serial_blas
    def estimates(self) -> Estimates:
        return estimates_of(self.point, self.covariance)

    @property
    def has_modification_indices(self) -> bool:
        return self.covariance is not None

    def modification_indices(self) -> pd.DataFrame:
        """For each fixed parameter, the fall in χ² (`mi`) and its change (`epc`) if freed.

        As in lavaan, they refer to the statistic before any scaling.
        """
        if not self.has_modification_indices:
            raise ModelError(
                "Modification indices need standard errors, which this result lacks; its notes "
                "say why."
            )
        table = pd.DataFrame(self.modifications, columns=list(Modification._fields))
        groups = [self._names[group] for group in table.pop("group")]
        return self.of_view(table.assign(group=groups))

    @cached_property
    @serial_blas
    def modifications(self) -> list[Modification]:
        saved = self.saved_modifications
        return modifications(self.point) if saved is None else saved

    def flip(self, factor: str) -> Self:
        """Reverse a factor's direction, so that "calm" becomes "anxious".

        Parameters
        ----------
        factor : str
            Its loadings, its mean and its relations to other variables change sign.

        Returns
        -------
        ConstrainedResult

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.cfa(ek.example("holzinger"), "F =~ x4 + x5 + x6")
        >>> print(result.flip("F").loadings.loc["x4", "F"].round(2))
        -0.85
        """
        place = self.factors.index(check_choice("factor", factor, self.factors))
        turn = flipped_factor(self.problem.layouts, np.ones(len(self.solution)), place)
        if abs(self.point.problem.at(turn * self.solution).value - self.point.value) > 1e-9:
            raise ModelError(
                f"A fixed or tied value sets the direction of {factor}. Change it in the model."
            )
        covariance, saved = self.covariance, self.saved_modifications
        return replace(
            self,
            solution=turn * self.solution,
            uncertainty=Deferred.known(
                None if covariance is None else covariance * turn * turn[:, None]
            ),
            saved_modifications=saved and [each.flipped(factor) for each in saved],
        )

    @property
    def flipped(self) -> list[str]:
        """The factors that `flip` has reversed."""
        usual = self.point.problem.at(signed(self.point.problem, self.solution))
        ours, theirs = (x.losses[0].implied.paths for x in (self.point, usual))
        products = (ours * theirs)[self.implied.layout.items, self.implied.layout.factors]
        return list(selected(self.factors, products.sum(axis=0) < 0))

    def tangent(self) -> Tangent:
        return constrained_tangent(self.jacobian())

    def jacobian(self) -> Floats:
        layout, pairs = self.implied.layout, np.triu_indices(len(self.items), 1)
        slopes = np.zeros((len(self.solution), len(pairs[0])))
        own = pair_slopes(self.implied, *(layout.items.start + side for side in pairs))
        np.add.at(slopes, layout.columns, own.T)
        return slopes.T

    def misfit_to(self, matrix: Floats) -> float:
        (group,) = self.problem.groups
        scales = np.sqrt(group.covariances.diagonal())
        group = group.with_moments(group.means, matrix * scales * scales[:, None])
        if group.vector is not None:
            pairs = group.covariances[np.triu_indices(len(matrix), 1)]
            group = replace(group, vector=np.concatenate([group.vector[: -len(pairs)], pairs]))
        (loss,) = estimate(Problem(self.problem.table, (group,))).point.losses
        return float(np.abs(loss.covariances / scales / scales[:, None] - matrix).max())

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "model": self.syntax,
            "estimator": self.estimator,
            "groups": {g.name: g.size for g in self.problem.groups if g.name is not None},
            "parameters": records(self.parameters),
        }

    @property
    def _names(self) -> list[str | None]:
        return [group.name for group in self.problem.groups]

    def of_view(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.view is None:
            return table
        return table[table["group"] == self._names[self.view]].reset_index(drop=True)

    def _own_notes(self) -> list[Note]:
        return [*self.doubts, *self._group_notes(), *self.input_notes]

    @cached_property
    @serial_blas
    def doubts(self) -> tuple[Note, ...]:
        return tuple(improper_notes(self.point, self.converged))

    def _group_notes(self) -> Iterator[Note]:
        groups = self.problem.groups
        if len(groups) > 1:
            sizes = listing((f"{group.name} (N = {group.size:,.0f})" for group in groups), 30)
            yield Note(
                "groups",
                f"The groups are {sizes}, and {groups[0].name} is the reference. Loadings, factor "
                f"correlations, residuals, reliability and figures are those of "
                f"{groups[self.view or 0].name}; the fit is that of all groups.",
            )
