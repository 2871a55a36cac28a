"""A result together with the further analyses that its report shows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from efakit.errors import EfakitError, ModelError, OptionError
from efakit.notes import Note
from efakit.results.base import Result
from efakit.results.comparison import Comparison, Confirmation
from efakit.results.exploratory import ExploratoryResult
from efakit.results.uncertainty import Bootstrap
from efakit.retention.parallel import ParallelAnalysis, parallel_analysis

REPLICATES = 1000
# Past this many items a report runs no simulation unasked.
MANY_ITEMS = 300


@dataclass(frozen=True)
class Analysis:
    result: Result
    bootstrap: Bootstrap | None = None
    parallel: ParallelAnalysis | None = None
    confirmation: Confirmation | None = None
    comparison: Comparison | None = None
    skipped: tuple[Note, ...] = ()

    @classmethod
    def of(cls, result: Result) -> "Analysis":
        """Only what the result already holds, for printing at once."""
        return cls(
            result, parallel=result.parallel if isinstance(result, ExploratoryResult) else None
        )

    @classmethod
    def full(cls, result: Result, bootstrap: Bootstrap | int | None, seed: int = 0) -> "Analysis":
        """With a parallel analysis and, unless `bootstrap` is 0, intervals, where possible."""
        analysis = replace(cls.of(result), parallel=parallel_for(result))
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
            return replace(analysis, bootstrap=bootstrap_for(result, REPLICATES, seed))
        except ModelError as error:
            return replace(
                analysis, skipped=(Note("no_intervals", f"No intervals are shown. {error}"),)
            )

    def to_dict(self) -> dict[str, Any]:
        parts = {
            "bootstrap": self.bootstrap,
            "confirmation": self.confirmation,
            "comparison": self.comparison,
        }
        return self.result.to_dict() | {
            name: part.to_dict() for name, part in parts.items() if part
        }


def parallel_for(result: Result) -> ParallelAnalysis | None:
    """The one that chose the number of factors, or else a new one if it is to be had."""
    if not isinstance(result, ExploratoryResult):
        return None
    if result.parallel is None and result.n_obs and len(result.items) <= MANY_ITEMS:
        with suppress(EfakitError):  # the scree plot then has no band
            return parallel_analysis(
                result.correlation.estimate, seed=result.recipe.seed, factors=False
            )
    return result.parallel


def bootstrap_for(result: Result, given: Bootstrap | int, seed: int = 0) -> Bootstrap:
    """The intervals given, or that many new replicates."""
    if not isinstance(given, Bootstrap):
        return result.bootstrap(
            given, seed=result.recipe.seed if isinstance(result, ExploratoryResult) else seed
        )
    if not np.array_equal(given.result.model.loadings, result.model.loadings):
        raise OptionError(
            "These intervals belong to another solution. Use this result's own bootstrap()."
        )
    return replace(given, result=result)
