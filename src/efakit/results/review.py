"""Items and factors that deserve a second look."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from efakit.arrays import Floats, selected
from efakit.results.printable import Printable


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Review(Printable):
    """What `review` returns.

    Attributes
    ----------
    table : DataFrame
        Each item's main `factor`, its `loading` there, and its `second` largest loading.
    weak : tuple of str
        Items that reach `threshold` on no factor.
    cross_loading : tuple of str
        Items that reach it on more than one, not counting a general factor.
    thin_factors : tuple of str
        Factors on which fewer than three items reach it.
    """

    table: pd.DataFrame
    weak: tuple[str, ...]
    cross_loading: tuple[str, ...]
    thin_factors: tuple[str, ...]
    threshold: float

    @classmethod
    def of(cls, pattern: pd.DataFrame, threshold: float, has_general: bool) -> "Review":
        loadings: Floats = pattern.to_numpy()
        items, factors = list(pattern.index), list(pattern.columns)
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
            cross_loading=selected(items, salient[:, int(has_general) :].sum(axis=1) > 1),
            thin_factors=selected(factors, salient.sum(axis=0) < 3),
            threshold=threshold,
        )
