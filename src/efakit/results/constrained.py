"""The result of a constrained (confirmatory) analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from efakit.arrays import Floats, selected
from efakit.assessment import sampling_of
from efakit.confirmatory.estimation import Problem, estimate, undetermined
from efakit.confirmatory.precision import (
    modification,
    sandwich,
    standardised_errors,
    standardised_table,
)
from efakit.confirmatory.syntax import as_syntax
from efakit.errors import ModelError
from efakit.fit.discrepancy import LeastSquares
from efakit.fit.model import FactorModel
from efakit.fit.parameters import Parameters, joined
from efakit.fit.tangent import Tangent, constrained_tangent, jacobian
from efakit.notes import Note, counted, listing
from efakit.results.base import Result
from efakit.results.plain import records
from efakit.results.uncertainty import StandardErrors
from efakit.threads import serial_blas


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ConstrainedResult(Result):
    """What `cfa` returns. `loadings`, `phi` and the like are fully standardised."""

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

    @serial_blas
    def standard_errors(self) -> StandardErrors:
        """Those of the standardised loadings and factor correlations; zero where fixed."""
        if self.covariance is None:
            raise ModelError("This result has no standard errors; its notes say why.")
        specification, p = self.problem.specification, len(self.items)
        shown = Parameters.where(specification.table != 0, p)
        errors = standardised_errors(self.solution, specification.free, shown, self.covariance)
        table = shown.into(np.zeros(specification.table.shape), errors.round(10))
        return StandardErrors(
            loadings=self.by_item(table[:p, p:]),
            phi=self.by_factor(table[p:, p:]),
            robust=self.statistics.adjusted,
        )

    def tangent(self) -> Tangent:
        return constrained_tangent(self.solution, self.problem.specification.free)

    def jacobian(self) -> Floats:
        return jacobian(self.solution, self.problem.specification.free)

    def misfit_to(self, matrix: Floats) -> float:
        problem = Problem(self.problem.specification, matrix, self.problem.scales, LeastSquares)
        return float(np.abs(estimate(problem)[0].implied() - matrix).max())

    def to_dict(self) -> dict[str, Any]:
        return {
            **super().to_dict(),
            "model": self.syntax,
            "parameters": records(self.parameters),
        }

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
        if self.statistics.adjusted and (sampling := sampling_of(estimate)) and estimate.rows:
            scales = None if estimate.is_latent else estimate.rows.scale_influence
            return sandwich(self._point, sampling, scales)
        if estimate.is_latent or estimate.method == "kendall":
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
            notes.append(
                Note(
                    "not_converged",
                    "The estimation did not converge, so do not trust these estimates. The model "
                    "may be nearly unidentified, or far from the data.",
                )
            )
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
            notes.append(
                Note(
                    "improper_residuals",
                    f"Improper solution: the residual covariances of {listing(joint)} are "
                    "impossible. Remove some of them.",
                    joint,
                )
            )
        if self._undetermined:
            message = (
                f"These data cannot determine {listing(self._undetermined, 8)}, so standard "
                "errors are withheld. A loading or factor correlation that identifies them is "
                "near zero."
            )
            notes.append(Note("empirically_unidentified", message))
        return [*notes, *self.input_notes]
