"""What each rule says about the number of factors."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.correlating import analysable
from efakit.analyses.plain import records
from efakit.core.arrays import Floats
from efakit.core.notes import Note
from efakit.core.threads import serial_blas
from efakit.inference.indices import COMPARED
from efakit.inference.retention.choice import default_count
from efakit.inference.retention.criteria import (
    average_partials,
    empirical_kaiser_thresholds,
    leading_count,
)
from efakit.inference.retention.fits import FitSeries, fit_series
from efakit.inference.retention.parallel import ParallelAnalysis, parallel_analysis
from efakit.model.factors import most_factors
from efakit.moments.correlation import Correlation
from efakit.options import Options

_EXTRA_FACTORS = 2
_FIT_COLUMNS = [name for name in COMPARED if name != "aic"]
_CAUTIONS: dict[str, tuple[Callable[["RetentionRecord"], object], str]] = {
    "no_factors": (
        lambda found: found.n_factors == 0,
        "Parallel analysis finds no factor: the first eigenvalue is no larger than unrelated items "
        "would give. These items may have too little in common.",
    ),
    "no_parallel_factors": (
        lambda found: found.parallel.factor_eigenvalues is None,
        "Parallel analysis of factor eigenvalues gives no answer: it needs a positive definite "
        "matrix and, for normal data, at most 200 items.",
    ),
    "wide_data": (
        lambda found: found.correlation.estimate.wide,
        "With far more items than rows, MAP and Kaiser's rules give no answer. Use parallel "
        "analysis.",
    ),
    "kendall_rules": (
        lambda found: found.correlation.method == "kendall",
        "Kendall's correlations run smaller than others, so MAP and Kaiser's rule may keep too "
        "few factors.",
    ),
    "ekc_assumes_pearson": (
        lambda found: (
            found.correlation.estimate.is_latent and found.correlation.estimate.answers is None
        ),
        "The empirical Kaiser criterion assumes Pearson correlations. These vary more from sample "
        "to sample, so it may keep too many factors.",
    ),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RetentionRecord:
    """What each rule suggests. Models are fitted when a rule that needs them is first read."""

    correlation: Correlation
    parallel: ParallelAnalysis
    recipe: Options

    @cached_property
    def n_factors(self) -> int:
        """The number that `efa` takes by default, which can be 0."""
        if self.recipe.has_components:
            return self.parallel.n_factors
        return default_count(self.correlation.estimate, self.parallel, self.recipe.seed)

    @property
    def suggestions(self) -> dict[str, int | None]:
        """Each rule's number of factors. It is None if the rule has no answer; `notes` says why."""
        kaiser = None if self._ekc_thresholds is None else self._kaiser
        return self._eigenvalue_rules | self._series.suggestions | {"kaiser": kaiser}

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each number of factors: eigenvalues, thresholds, MAP, fit and `chosen_by`."""
        parallel, fits, suggestions = self.parallel, self._series.fits, self.suggestions
        by_rank = {
            "eigenvalue": parallel.eigenvalues,
            "parallel_threshold": parallel.null_upper,
            "factor_eigenvalue": parallel.factor_eigenvalues,
            "factor_threshold": parallel.factor_null_upper,
            "ekc_threshold": self._ekc_thresholds,
        }
        if self.correlation.estimate.answers is not None:
            by_rank["pearson_eigenvalue"] = self._pearson_eigenvalues
        p, largest = len(parallel.eigenvalues), max(k or 0 for k in suggestions.values())
        counts = pd.RangeIndex(min(p, max(largest + 1, len(fits) - 1)) + 1, name="n_factors")
        parts = [
            pd.DataFrame(by_rank, range(1, p + 1), dtype=float),
            pd.DataFrame({"map": self._average_partials}),
            pd.DataFrame(
                {name: [getattr(fit, name) for fit in fits] for name in _FIT_COLUMNS}
                | {"bic": self._series.bic},
                dtype=float,
            ),
        ]
        table = pd.concat([part.reindex(counts) for part in parts], axis=1)
        table["chosen_by"] = [
            ", ".join(rule for rule, choice in suggestions.items() if choice == k) for k in counts
        ]
        return table

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        own = (Note(code, text) for code, (holds, text) in _CAUTIONS.items() if holds(self))
        return tuple(dict.fromkeys([*self.correlation.notes, *own, *self._series.notes]))

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain lists and numbers."""
        return {
            "data": self.correlation.record(),
            "items": list(self.correlation.items),
            "n_factors": self.n_factors,
            "suggestions": self.suggestions,
            "method": self.recipe.method,
            "seed": self.recipe.seed,
            "table": records(self.table.reset_index()),
            "parallel": {
                name: np.asarray(value).tolist() for name, value in asdict(self.parallel).items()
            },
            "notes": [asdict(note) for note in self.notes],
        }

    @property
    def _kaiser(self) -> int:
        return leading_count(self.parallel.eigenvalues, 1.0)

    @cached_property
    def _ekc_thresholds(self) -> Floats | None:
        if self.correlation.n_obs is None or self.correlation.estimate.wide:
            return None
        return empirical_kaiser_thresholds(self._pearson_eigenvalues, self.correlation.n_obs)

    @cached_property
    def _pearson_eigenvalues(self) -> Floats:
        return self.correlation.estimate.as_pearson().eigenvalues()

    @cached_property
    def _average_partials(self) -> Floats:
        if self.correlation.estimate.wide:
            return np.empty(0)
        # Components far past those with eigenvalues above 1 only raise the average.
        reach = max(self._kaiser, self.parallel.n_common_factors or 0, self.recipe.max_factors or 0)
        matrix = self.correlation.estimate.matrix
        with serial_blas:
            return average_partials(matrix, min(reach + _EXTRA_FACTORS, len(matrix) - 1))

    @property
    def _eigenvalue_rules(self) -> dict[str, int | None]:
        partials, ekc = self._average_partials, self._ekc_thresholds
        return {
            "parallel": self.parallel.n_factors,
            "parallel_factors": self.parallel.n_common_factors,
            "map": int(np.nanargmin(partials)) if len(partials) else None,
            "ekc": None if ekc is None else leading_count(self._pearson_eigenvalues, ekc),
        }

    @cached_property
    def _series(self) -> FitSeries:
        suggested = max(k or 0 for k in self._eigenvalue_rules.values())
        wanted = self.recipe.max_factors or suggested + _EXTRA_FACTORS
        most = min(wanted, most_factors(len(self.correlation.items)))
        return fit_series(self.correlation.estimate, self.recipe, most)


@serial_blas
def suggest(data: Any, items: Sequence[str] | None, options: Options) -> RetentionRecord:
    sample, options = analysable(data, items, options)
    parallel = parallel_analysis(sample.estimate, options.draws, options.seed)
    return RetentionRecord(correlation=sample, parallel=parallel, recipe=options)
