"""The fit of a solution, with labelled matrices."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from efakit.arrays import Floats
from efakit.correlation.estimate import Estimate
from efakit.fit.model import FactorModel
from efakit.fit.statistics import FitStatistics
from efakit.limits import check_dense
from efakit.results.printable import Printable


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fit(Printable, FitStatistics):
    """How well Σ = ΛΦΛ′ + Ψ reproduces the observed matrix. No rotation changes it.

    A statistic that is not valid for the input is None, and `notes` says why.

    Attributes
    ----------
    discrepancy : float
        F = ln|Σ| − ln|S| + tr(SΣ⁻¹) − p.
    chi_square, df, p_value
        The test of N·F or, if `adjusted`, of the mean-and-variance adjusted statistic.
    chi_square_bartlett, p_value_bartlett
        The same with Bartlett's correction, as SPSS, factanal and psych print it.
    rmsea, rmsea_lower, rmsea_upper
        RMSEA and its 90% interval.
    cfi, tli, srmr, log_likelihood, aic, bic
        As in lavaan.
    """

    items: tuple[str, ...]
    estimate: Estimate
    model: FactorModel

    @property
    def observed(self) -> Floats:
        return self.estimate.matrix

    @property
    def implied(self) -> pd.DataFrame:
        """Σ, on the scale of the observed matrix."""
        return self._labelled(self._implied())

    @property
    def residuals(self) -> pd.DataFrame:
        """S − Σ."""
        return self._labelled(self.observed - self._implied())

    def largest_residuals(self, n: int = 5) -> pd.DataFrame:
        """The `n` pairs of items that the model reproduces worst."""
        implied = self._implied()
        rows, columns = np.triu_indices(len(implied), 1)
        residuals = (self.observed - implied)[rows, columns]
        worst = np.argsort(-np.abs(residuals), kind="stable")[:n]
        rows, columns = rows[worst], columns[worst]
        return pd.DataFrame(
            {
                "item_1": [self.items[i] for i in rows],
                "item_2": [self.items[j] for j in columns],
                "observed": self.observed[rows, columns],
                "implied": implied[rows, columns],
                "residual": residuals[worst],
            }
        )

    def to_dict(self) -> dict[str, float | None]:
        """The statistics by name."""
        return {f.name: getattr(self, f.name) for f in fields(FitStatistics) if f.name != "notes"}

    def _implied(self) -> Floats:
        check_dense(
            len(self.items),
            4,
            "The implied matrix",
            "Compute the entries you need from `loadings` and `phi`.",
        )
        return self.model.implied()

    def _labelled(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix, list(self.items), list(self.items))
