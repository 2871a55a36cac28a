"""Constrained (confirmatory) models."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.correlating import analysable
from efakit.analyses.plain import records
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats, selected
from efakit.core.errors import DataError, ModelError
from efakit.core.notes import Note, counted, listing
from efakit.core.threads import serial_blas
from efakit.estimators.constrained import (
    Problem,
    check_identified,
    estimate,
    refit_constrained,
    undetermined,
)
from efakit.estimators.discrepancy import LeastSquares
from efakit.inference.approaches import approach_to
from efakit.inference.assessment import assess_model, sampling_of
from efakit.inference.bootstrap import Refit
from efakit.inference.precision import (
    modification,
    sandwich,
    standardised_errors,
    standardised_table,
)
from efakit.model.factors import FactorModel
from efakit.model.parameters import Parameters, joined
from efakit.model.specification import Specification
from efakit.model.syntax import as_syntax, parse
from efakit.model.tangent import Tangent, constrained_tangent, jacobian
from efakit.moments.checks import smoothing_note
from efakit.options import Options


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ConstrainedRecord(SolutionRecord):
    """A constrained solution."""

    is_constrained = True
    estimator: str
    problem: Problem
    solution: FactorModel
    converged: bool
    input_notes: tuple[Note, ...] = ()
    saved_covariance: Floats | None = None  # a sandwich needs the rows, which a saved result lacks

    @property
    def model(self) -> FactorModel:
        return self.solution.standardised()

    @property
    def fitted(self) -> FactorModel:
        return self.solution

    @property
    def label(self) -> str:
        return f"{counted(self.n_factors, 'factor')}, {self.geometry}"

    @property
    def geometry(self) -> str:
        p = len(self.items)
        return (
            "oblique"
            if np.triu(self.problem.specification.table[p:, p:], 1).any()
            else "orthogonal"
        )

    @property
    def syntax(self) -> str:
        """The model in lavaan's syntax."""
        return as_syntax(self.problem.specification.terms)

    @property
    def raw_loadings(self) -> pd.DataFrame:
        """Λ on the items' own scale."""
        return self.by_item(self.solution.rescaled(self.problem.scales).loadings)

    @property
    def parameters(self) -> pd.DataFrame:
        """One row for each parameter that is free, or fixed at something other than zero.

        `lhs`, `op` and `rhs` name it as lavaan does. `estimate`, `se`, `z` and `p_value` are on
        the raw scale; `standardized` and `standardized_se` have unit variances throughout.
        """
        return self._parameters.copy()

    @property
    def has_modification_indices(self) -> bool:
        return self.covariance is not None and self.statistics.log_likelihood is not None

    @serial_blas
    def modification_indices(self) -> pd.DataFrame:
        """For each fixed parameter, the fall in χ² (`mi`) and its change (`epc`) if freed."""
        if not (self.has_modification_indices and self.n_obs):
            raise ModelError(
                "Modification indices need a likelihood and standard errors, which this result "
                "lacks; its notes say why."
            )
        specification = self.problem.specification
        candidates = Parameters.where(~np.isnan(specification.table), len(self.items))
        index, change = modification(self._point, candidates, self.n_obs)
        table = self._named(candidates).assign(mi=index, epc=change * self._raw_units(candidates))
        return table.dropna().sort_values("mi", ascending=False, ignore_index=True)

    def refit(self) -> Refit:
        return partial(refit_constrained, self.problem, self.solution)

    def tangent(self) -> Tangent:
        return constrained_tangent(self.solution, self.problem.specification.free)

    def jacobian(self) -> Floats:
        return jacobian(self.solution, self.problem.specification.free)

    def misfit_to(self, matrix: Floats) -> float:
        problem = Problem(self.problem.specification, matrix, self.problem.scales, LeastSquares)
        return float(np.abs(estimate(problem)[0].implied() - matrix).max())

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "model": self.syntax, "parameters": records(self.parameters)}

    @cached_property
    def _point(self) -> LeastSquares:
        return self.problem.at(joined(self.solution))

    @cached_property
    def _undetermined(self) -> tuple[str, ...]:
        return tuple(undetermined(self._point.information(), self.problem.specification))

    @cached_property
    def covariance(self) -> Floats | None:
        """That of the free parameters: a sandwich wherever the test of fit is adjusted."""
        if self.saved_covariance is not None:
            return self.saved_covariance
        if self.n_obs is None or self._undetermined or not self.converged:
            return None
        estimate = self.correlation.estimate
        errors = approach_to(estimate).errors
        if errors == "sandwich" and (sampling := sampling_of(estimate)) and estimate.rows:
            scales = None if estimate.is_latent else estimate.rows.scale_influence
            return sandwich(self._point, sampling, scales)
        if estimate.is_latent or errors == "none":
            return None
        return 2 / self.n_obs * np.linalg.inv(self._point.information())

    @cached_property
    @serial_blas
    def _parameters(self) -> pd.DataFrame:
        from scipy.special import ndtr

        specification = self.problem.specification
        shown = Parameters.where(specification.table != 0, len(self.items))
        is_free, units = np.isnan(shown.of(specification.table)), self._raw_units(shown)
        estimates = shown.of(joined(self.solution)) * units
        errors, unit_errors = np.full((2, len(shown)), np.nan)
        if self.covariance is not None and is_free.any():
            errors[is_free] = np.sqrt(self.covariance.diagonal()) * units[is_free]
            unit_errors = standardised_errors(
                self.solution, specification.free, shown, self.covariance
            )
        table = self._named(shown).assign(
            free=is_free,
            estimate=estimates,
            se=errors,
            z=estimates / errors,
            p_value=2 * ndtr(-np.abs(estimates / errors)),
            standardized=shown.of(standardised_table(self.solution)),
            standardized_se=np.where(unit_errors < 1e-8, np.nan, unit_errors),
        )
        loading = (shown.rows < shown.p) & (shown.columns >= shown.p)
        order = np.lexsort((shown.rows, shown.columns, shown.rows == shown.columns, ~loading))
        return table.iloc[order].reset_index(drop=True)

    def _named(self, cells: Parameters) -> pd.DataFrame:
        terms = map(self.problem.specification.term, cells.rows.tolist(), cells.columns.tolist())
        return pd.DataFrame(list(terms), columns=["lhs", "op", "rhs"])

    def _raw_units(self, cells: Parameters) -> Floats:
        scales = np.concatenate([self.problem.scales, np.ones(self.n_factors)])
        return scales[cells.rows] * scales[cells.columns]

    def _own_notes(self) -> list[Note]:
        notes, model = [], self.solution
        if not self.converged:
            message = (
                "The estimation did not converge, so do not trust these estimates. The model "
                "may be nearly unidentified, or far from the data."
            )
            notes.append(Note("not_converged", message))
        if negative := selected(self.items, model.uniquenesses < 0):
            message = (
                f"Improper solution (Heywood case): the residual variance of {listing(negative)} "
                "is negative. The model may be wrong, or the sample too small."
            )
            notes.append(Note("heywood", message, negative))
        if np.linalg.eigvalsh(model.phi)[0] < -1e-9:
            axis = np.abs(np.linalg.eigh(self.model.phi)[1][:, 0])
            message = (
                "Improper solution: the covariances of "
                f"{listing(selected(self.factors, axis > 0.3 * axis.max()))} are impossible, as "
                "with a correlation past ±1. Consider merging these factors."
            )
            notes.append(Note("improper_phi", message))
        if not negative and np.linalg.eigvalsh(model.psi())[0] < -1e-9:
            joint = selected(self.items, np.abs(np.linalg.eigh(model.psi())[1][:, 0]) > 1e-6)
            message = (
                f"Improper solution: the residual covariances of {listing(joint)} are "
                "impossible. Remove some of them."
            )
            notes.append(Note("improper_residuals", message, joint))
        if self._undetermined:
            message = (
                f"These data cannot determine {listing(self._undetermined, 8)}, so standard "
                "errors are withheld. A loading or factor correlation that identifies them is "
                "near zero."
            )
            notes.append(Note("empirically_unidentified", message))
        return [*notes, *self.input_notes]


@serial_blas
def constrain(data: Any, model: Any, options: Options) -> ConstrainedRecord:
    specification = Specification(tuple(parse(model)), bool(options.orthogonal))
    specification.table  # noqa: B018  (a fault in the model is reported before any in the data)
    sample, options = analysable(data, specification.items, options)
    given, notes = sample.estimate, []
    p = given.n_items
    if given.log_determinant is None and not given.is_latent:
        if (given.n_obs or np.inf) <= p:
            raise DataError(
                "A constrained model needs more rows than items, and there are "
                f"{given.n_obs:,.0f} for {p:,}. Use fewer items."
            )
        notes.append(smoothing_note(given.matrix))
    table = specification.table
    if marked := [
        name
        for j, name in enumerate(specification.factors, p)
        if table[j, j] == 1 and (table[:p, j] == 1).any()
    ]:
        message = (
            f"For {listing(marked)}, both a loading and the factor's variance are fixed at 1, "
            "which restricts the model. To set the scale by the loading alone, add "
            f"'{marked[0]} ~~ NA*{marked[0]}'."
        )
        notes.append(Note("scale_fixed_twice", message))
    scales = np.ones(p) if given.deviations is None else given.deviations
    if given.is_latent and given.basis is not None:
        if tied := selected(sample.items, given.basis.ordinal & ~np.isnan(table.diagonal()[:p])):
            raise ModelError(
                "The residual variance of an ordinal item follows from its loadings, and cannot "
                f"be fixed: {listing(tied)}. Free it, or use correlation='pearson'."
            )
        scales = np.where(given.basis.ordinal, 1.0, scales)
    estimator = approach_to(given).estimator
    problem = Problem.of(specification, given, scales, estimator)
    check_identified(problem)
    solution, converged = estimate(problem)
    return ConstrainedRecord(
        correlation=sample,
        factors=specification.factors,
        statistics=assess_model(
            given,
            solution.implied(),
            len(specification.free),
            lambda: constrained_tangent(solution, specification.free),
        ),
        recipe=options,
        estimator=estimator,
        problem=problem,
        solution=solution,
        converged=converged,
        input_notes=tuple(notes),
    )
