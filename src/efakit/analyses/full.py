"""A result together with the further analyses that its report shows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from efakit.analyses.bootstrapping import BootstrapRecord, bootstrapped
from efakit.analyses.comparing import ComparisonRecord
from efakit.analyses.confirming import ConfirmationRecord
from efakit.analyses.reliability import ReliabilityRecord, reliability_of
from efakit.analyses.solution import SolutionRecord
from efakit.core.errors import EfakitError, ModelError, OptionError
from efakit.core.notes import Note
from efakit.inference.retention.parallel import ParallelAnalysis, parallel_analysis

# Past this many items a report runs no simulation unasked.
MANY_ITEMS = 300


@dataclass(frozen=True)
class FullAnalysis:
    result: SolutionRecord
    bootstrap: BootstrapRecord | None = None
    parallel: ParallelAnalysis | None = None
    confirmation: ConfirmationRecord | None = None
    comparison: ComparisonRecord | None = None
    skipped: tuple[Note, ...] = ()

    @classmethod
    def full(
        cls, result: SolutionRecord, bootstrap: BootstrapRecord | int | None, seed: int = 0
    ) -> "FullAnalysis":
        """With a parallel analysis and, unless `bootstrap` is 0, intervals, where possible."""
        analysis = cls(result, parallel=parallel_for(result))
        if bootstrap is not None:
            return replace(
                analysis, bootstrap=bootstrap_for(result, bootstrap, seed) if bootstrap else None
            )
        try:
            if len(result.items) > MANY_ITEMS:
                raise ModelError(
                    f"With over {MANY_ITEMS} items they are computed only on request (bootstrap=, "
                    "--bootstrap)."
                )
            return replace(
                analysis, bootstrap=bootstrap_for(result, usual_replicates(result), seed)
            )
        except ModelError as error:
            return replace(
                analysis, skipped=(Note("no_intervals", f"No intervals are shown. {error}"),)
            )

    @cached_property
    def reliability(self) -> ReliabilityRecord:
        return reliability_of(self.result)

    @property
    def notes(self) -> list[Note]:
        notes = [*self.result.notes, *(self.bootstrap.notes if self.bootstrap else ())]
        notes += [*self.skipped, *(self.reliability.notes if self.result.factors else ())]
        notes += self.comparison.all_notes if self.comparison else ()
        later = self.confirmation.all_notes if self.confirmation else ()
        return notes + [replace(n, message=f"In the confirmation: {n.message}") for n in later]

    def to_dict(self) -> dict[str, Any]:
        parts = {
            "bootstrap": self.bootstrap,
            "confirmation": self.confirmation,
            "comparison": self.comparison,
        }
        return self.result.to_dict() | {
            name: part.to_dict() for name, part in parts.items() if part
        }


def usual_replicates(result: SolutionRecord) -> int:
    """Fewer where each needs thousands of polychoric correlations."""
    return 200 if result.correlation.estimate.is_latent and len(result.items) > 100 else 1000


def parallel_for(result: SolutionRecord) -> ParallelAnalysis | None:
    """The one that chose the number of factors, or else a new one if it is to be had."""
    if result.is_constrained:
        return None
    if result.parallel is None and result.n_obs and len(result.items) <= MANY_ITEMS:
        with suppress(EfakitError):  # the scree plot then has no band
            return parallel_analysis(
                result.correlation.estimate, seed=result.recipe.seed, factors=False
            )
    return result.parallel


def bootstrap_for(
    result: SolutionRecord, given: BootstrapRecord | int, seed: int = 0
) -> BootstrapRecord:
    """The intervals given, or that many new replicates."""
    if not isinstance(given, BootstrapRecord):
        return bootstrapped(
            result, given, seed if result.is_constrained else result.recipe.seed, 0.95
        )
    if not np.array_equal(given.result.model.loadings, result.model.loadings):
        raise OptionError(
            "These intervals belong to another solution. Use this result's own bootstrap()."
        )
    return replace(given, result=result)
