"""Items and factors that deserve a second look."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import selected
from efakit.core.errors import check_number


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ReviewRecord:
    """The items and factors that deserve a second look."""

    table: pd.DataFrame
    weak: tuple[str, ...]
    cross_loading: tuple[str, ...]
    thin_factors: tuple[str, ...]
    threshold: float

    @classmethod
    def on(cls, result: SolutionRecord, threshold: float) -> Self:
        threshold = check_number("threshold", threshold, 0, 1)
        is_specific = np.arange(result.n_factors) != result.general_factor
        loadings, items, factors = result.model.loadings, list(result.items), list(result.factors)
        order, salient = np.argsort(-np.abs(loadings), axis=1), np.abs(loadings) >= threshold
        ranked = np.take_along_axis(loadings, order, axis=1)
        columns = {
            "factor": np.array(factors)[order[:, 0]],
            "loading": ranked[:, 0],
            "second": ranked[:, 1] if len(factors) > 1 else np.nan,
        }
        return cls(
            table=pd.DataFrame(columns, items),
            weak=selected(items, salient.sum(axis=1) == 0),
            cross_loading=selected(items, salient[:, is_specific].sum(axis=1) > 1),
            thin_factors=selected(factors, salient.sum(axis=0) < 3),
            threshold=threshold,
        )
