"""What each rule says about the number of factors."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from efakit.arrays import Floats
from efakit.data.matrices.matrix import Correlation
from efakit.fit.model import most_factors
from efakit.notes import Note
from efakit.results.plain import records
from efakit.results.printable import Printable
from efakit.retention.criteria import average_partials, empirical_kaiser_thresholds, leading_count
from efakit.retention.fits import FitSeries, fit_series
from efakit.retention.parallel import ParallelAnalysis
from efakit.threads import serial_blas

_EXTRA_FACTORS = 2
_FIT_COLUMNS = ("chi_square", "df", "p_value", "rmsea", "cfi", "tli", "srmr", "bic")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Retention(Printable):
    """What `retain` returns. Models are fitted when a rule that needs them is first read.

    Attributes
    ----------
    parallel : ParallelAnalysis
        Every observed eigenvalue, with the null's mean and percentiles.
    """

    correlation: Correlation
    parallel: ParallelAnalysis
    method: str
    max_factors: int | None
    seed: int

    @property
    def n_factors(self) -> int:
        """The suggestion of parallel analysis on component eigenvalues, which can be 0."""
        return self.parallel.n_factors

    @property
    def suggestions(self) -> dict[str, int | None]:
        """Each rule's number of factors. It is None if the rule has no answer; `notes` says why."""
        return (
            self._eigenvalue_rules
            | self._series.suggestions
            | {"kaiser": None if self.correlation.estimate.wide else self._kaiser}
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each number of factors: eigenvalues, thresholds, MAP, fit and `chosen_by`."""
        parallel, fits, suggestions = self.parallel, self._series.fits, self.suggestions
        by_rank = {
            "eigenvalue": parallel.eigenvalues,
            "parallel_threshold": parallel.null_upper,
            "factor_eigenvalue": parallel.factor_eigenvalues,
            "factor_threshold": parallel.factor_null_upper,
            "ekc_threshold": None if self.correlation.estimate.wide else self._ekc_thresholds,
        }
        p, largest = len(parallel.eigenvalues), max(k or 0 for k in suggestions.values())
        counts = pd.RangeIndex(min(p, max(largest + 1, len(fits) - 1)) + 1, name="n_factors")
        parts = [
            pd.DataFrame(by_rank, range(1, p + 1), dtype=float),
            pd.DataFrame({"map": self._average_partials}),
            pd.DataFrame(
                {name: [getattr(fit, name) for fit in fits] for name in _FIT_COLUMNS}, dtype=float
            ),
        ]
        table = pd.concat([part.reindex(counts) for part in parts], axis=1)
        table["chosen_by"] = [
            ", ".join(rule for rule, choice in suggestions.items() if choice == k) for k in counts
        ]
        return table

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        notes = list(self.correlation.notes)
        if self.n_factors == 0:
            message = (
                "Parallel analysis finds no factor: the first eigenvalue is no larger than "
                "unrelated items would give. These items may have too little in common."
            )
            notes.append(Note("no_factors", message))
        if self.parallel.factor_eigenvalues is None:
            message = (
                "Parallel analysis of factor eigenvalues gives no answer: it needs a positive "
                "definite matrix and, for normal data, at most 200 items."
            )
            notes.append(Note("no_parallel_factors", message))
        if self.correlation.estimate.wide:
            notes.append(
                Note(
                    "wide_data",
                    "With far more items than rows, MAP and Kaiser's rules give no answer. Use "
                    "parallel analysis.",
                )
            )
        if self.correlation.method == "kendall":
            notes.append(
                Note(
                    "kendall_rules",
                    "Kendall's correlations run smaller than others, so MAP and Kaiser's rules "
                    "may keep too few factors.",
                )
            )
        if self.correlation.estimate.is_latent:
            message = (
                "The empirical Kaiser criterion assumes Pearson correlations. These vary more from "
                "sample to sample, so it may keep too many factors."
            )
            notes.append(Note("ekc_assumes_pearson", message))
        return tuple(dict.fromkeys([*notes, *self._series.notes]))

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain lists and numbers."""
        return {
            "data": self.correlation.record(),
            "items": list(self.correlation.items),
            "n_factors": self.n_factors,
            "suggestions": self.suggestions,
            "method": self.method,
            "seed": self.seed,
            "table": records(self.table.reset_index()),
            "parallel": {
                name: np.asarray(value).tolist() for name, value in asdict(self.parallel).items()
            },
            "notes": [asdict(note) for note in self.notes],
        }

    @property
    def _kaiser(self) -> int:
        return leading_count(self.parallel.eigenvalues, 1.0)

    @property
    def _ekc_thresholds(self) -> Floats:
        assert self.correlation.n_obs is not None
        return empirical_kaiser_thresholds(self.parallel.eigenvalues, self.correlation.n_obs)

    @cached_property
    def _average_partials(self) -> Floats:
        if self.correlation.estimate.wide:
            return np.empty(0)
        # Components far past those with eigenvalues above 1 only raise the average.
        reach = max(self._kaiser, self.parallel.n_common_factors or 0, self.max_factors or 0)
        matrix = self.correlation.estimate.matrix
        with serial_blas:
            return average_partials(matrix, min(reach + _EXTRA_FACTORS, len(matrix) - 1))

    @property
    def _eigenvalue_rules(self) -> dict[str, int | None]:
        return {
            "parallel": self.n_factors,
            "parallel_factors": self.parallel.n_common_factors,
            "map": int(np.nanargmin(self._average_partials))
            if len(self._average_partials)
            else None,
            "ekc": None
            if self.correlation.estimate.wide
            else leading_count(self.parallel.eigenvalues, self._ekc_thresholds),
        }

    @cached_property
    def _series(self) -> FitSeries:
        suggested = max(k or 0 for k in self._eigenvalue_rules.values())
        wanted = self.max_factors or suggested + _EXTRA_FACTORS
        most = min(wanted, most_factors(len(self.correlation.items)))
        return fit_series(self.correlation.estimate, self.method, most, self.seed)
