"""Bootstrap intervals."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.exploratory import ExploratoryRecord
from efakit.analyses.parameter_tables import shown_rows, values_of
from efakit.analyses.plain import records
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats
from efakit.core.errors import ModelError, check_count, check_number
from efakit.core.notes import Note
from efakit.core.threads import serial_blas
from efakit.estimators.problem import Point, Problem
from efakit.inference.approaches import MOST_ADJUSTED_ITEMS
from efakit.inference.bootstrap import Replicates, replicate, replicated
from efakit.inference.constrained.bootstrap import refitted
from efakit.inference.intervals import (
    bias_corrected_intervals,
    correlation_intervals,
    critical_value,
    percentile_intervals,
)
from efakit.inference.resampling import check_resamplable, resampler
from efakit.model.standardising import factor_model


def _tables(stack: str, labelled: str) -> Iterator[Any]:
    """Properties for the lower ends, the upper ends and the errors in a stack of three."""

    def table(part: int, bootstrap: "BootstrapRecord") -> Any:
        return getattr(bootstrap.result, labelled)(getattr(bootstrap, stack)[part])

    return (property(partial(table, part)) for part in range(3))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BootstrapRecord:
    """Replicates, and the intervals that they give."""

    result: SolutionRecord
    n: int
    seed: int
    level: float
    replicates: Replicates
    draws: Floats | None = None  # of a constrained model's parameters, raw and standardised

    @property
    def n_failed(self) -> int:
        return self.n - len(self.replicates.phi)

    @property
    def is_parametric(self) -> bool:
        sample = self.result.correlation.estimate
        return sample.rows is None and not (
            sample.summary and sample.n_items <= MOST_ADJUSTED_ITEMS
        )

    @property
    def is_bias_corrected(self) -> bool:
        """Whether the loadings' intervals are. Rotation and weak factors bias their replicates."""
        return not (self.result.is_constrained or self.result.recipe.is_plain)

    loadings_lower, loadings_upper, loadings_se = _tables("_loadings", "by_item")
    phi_lower, phi_upper, phi_se = _tables("_phi", "by_factor")
    communalities_lower, communalities_upper, communalities_se = _tables(
        "_communalities", "per_item"
    )

    @property
    def parameters(self) -> pd.DataFrame:
        """A constrained model's `parameters`, with bootstrap errors and percentile intervals."""
        if self.draws is None or not isinstance(self.result, ConstrainedRecord):
            raise ModelError("Only a constrained model has a table of parameters.")
        table = self.result.all_parameters.drop(columns=["z", "p_value"])
        for prefix, draws in zip(("", "standardized_"), self.draws.swapaxes(0, 1), strict=True):
            ends = percentile_intervals(draws, self.level)
            columns = [prefix + name for name in ("lower", "upper", "se")]
            table[columns] = np.where(ends[2] > 1e-10, ends, np.nan).T
        return self.result.of_view(table)

    @property
    def stability(self) -> "pd.Series[float]":
        """The share of replicates in which each item keeps its main factor."""
        main = np.abs(self.result.model.loadings).argmax(axis=1)
        return self.result.per_item(
            (np.abs(self.replicates.loadings).argmax(axis=2) == main).mean(axis=0)
        )

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = []
        if self.is_parametric:
            message = (
                "Without the rows, replicates were drawn from a normal population with this "
                "matrix. The intervals assume normal data."
            )
            notes.append(Note("parametric_bootstrap", message))
        if self.n_failed:
            message = (
                f"{self.n_failed:,} of {self.n:,} bootstrap replicates could not be fitted, "
                "and were left out."
            )
            notes.append(Note("failed_replicates", message))
        return tuple(notes)

    def to_dict(self) -> dict[str, Any]:
        """The intervals as plain lists and numbers."""
        names = [
            f"{table}_{part}"
            for table in ("loadings", "phi", "communalities")
            for part in ("lower", "upper", "se")
        ] + ["stability"] * bool(self.result.factors)
        tables = {name: getattr(self, name).to_numpy().tolist() for name in names}
        return {
            "n": self.n,
            "n_failed": self.n_failed,
            "level": self.level,
            **tables,
            **({} if self.draws is None else {"parameters": records(self.parameters)}),
            "notes": [asdict(note) for note in self.notes],
        }

    @cached_property
    def _loadings(self) -> Floats:
        stack, estimate = self.replicates.loadings, self.result.model.loadings
        if self.is_bias_corrected:
            return bias_corrected_intervals(stack, estimate, self._critical)
        return percentile_intervals(stack, self.level)

    @property
    def _critical(self) -> float:
        return critical_value(self.level, self.result.one_group.correlation.estimate.leverage)

    @cached_property
    def _phi(self) -> Floats:
        return correlation_intervals(self.replicates.phi, self.result.model.phi, self._critical)

    @cached_property
    def _communalities(self) -> Floats:
        loadings, phi = self.replicates
        return percentile_intervals(((loadings @ phi) * loadings).sum(axis=2), self.level)


@serial_blas
def bootstrapped(result: SolutionRecord, n: int, seed: int, level: float) -> BootstrapRecord:
    n, level = check_count("n", n, 2), check_number("level", level, 0.5, 0.9999)
    if result.correlation.estimate.wide:
        raise ModelError(
            "The bootstrap needs a correlation matrix for each replicate, which wide data do not "
            "allow. Choose fewer items."
        )
    check_resamplable(result.correlation.estimate)
    if isinstance(result, ConstrainedRecord):
        shape = result.model.loadings.shape
        task = partial(
            _constrained_batch,
            result.point.problem,
            result.solution,
            result.estimator,
            result.view or 0,
        )
        loadings, phi, draws = replicated(
            task, n, 20, prod(shape) + result.estimates.values.size, seed
        )
        replicates = Replicates(loadings, phi)
        return BootstrapRecord(
            result=result, n=n, seed=seed, level=level, replicates=replicates, draws=draws
        )
    assert isinstance(result, ExploratoryRecord)
    resample = resampler(result.correlation.estimate, result.fitted.implied())
    replicates = replicate(resample, result.refit(), result.model, n, seed)
    return BootstrapRecord(result=result, n=n, seed=seed, level=level, replicates=replicates)


def _constrained_batch(
    problem: Problem,
    solution: Floats,
    estimator: str,
    view: int,
    random: np.random.Generator,
    count: int,
) -> list[Floats]:
    """Each replicate starts from the estimate, and so keeps its factors' signs."""
    shown = list(map(shown_rows, problem.layouts))

    def parts(at: Point) -> tuple[Floats, Floats, Floats]:
        model = factor_model(at.losses[view].implied).standardised()
        return model.loadings, model.phi, values_of(at, shown)

    found = map(
        parts, [problem.at(solution), *refitted(problem, solution, estimator, random, count)]
    )
    return [np.stack(stack)[1:] for stack in zip(*found, strict=True)]
