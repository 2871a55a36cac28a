"""Bootstrap intervals."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats
from efakit.core.errors import ModelError, check_count, check_number
from efakit.core.notes import Note
from efakit.core.threads import serial_blas
from efakit.inference.bootstrap import (
    Replicates,
    centred_intervals,
    percentile_intervals,
    replicate,
)
from efakit.inference.resampling import resampler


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

    @property
    def n_failed(self) -> int:
        return self.n - len(self.replicates.phi)

    @property
    def is_parametric(self) -> bool:
        return self.result.correlation.estimate.rows is None

    loadings_lower, loadings_upper, loadings_se = _tables("_loadings", "by_item")
    phi_lower, phi_upper, phi_se = _tables("_phi", "by_factor")
    communalities_lower, communalities_upper, communalities_se = _tables(
        "_communalities", "per_item"
    )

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
        ]
        tables = {name: getattr(self, name).to_numpy().tolist() for name in [*names, "stability"]}
        return {
            "n": self.n,
            "n_failed": self.n_failed,
            "level": self.level,
            **tables,
            "notes": [asdict(note) for note in self.notes],
        }

    @cached_property
    def _loadings(self) -> Floats:
        return percentile_intervals(self.replicates.loadings, self.level)

    @cached_property
    def _phi(self) -> Floats:
        return centred_intervals(self.replicates.phi, self.result.model.phi, self.level)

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
    resample = resampler(result.correlation.estimate, result.fitted.implied())
    replicates = replicate(
        resample, result.refit(), result.model, not result.is_constrained, n, seed
    )
    return BootstrapRecord(result=result, n=n, seed=seed, level=level, replicates=replicates)
