"""Which items and loadings a plot shows, and the room that each row of them gets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from efakit.analyses.full import MANY_ITEMS
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats, Ints
from efakit.model.factors import SALIENT
from efakit.report.plots.lettering import fitted
from efakit.report.solution import item_order, worded

_ROOMY = 40  # items, up to which wording may take two lines
_STRONGEST, _BUDGET = (
    10,
    135,
)  # of very many items: the most for a factor, and about how many in all


@dataclass(frozen=True)
class PlotRows:
    """Items sorted by factor. `drawn` marks the loadings that merit a line of their own."""

    items: Ints
    loadings: Floats
    drawn: NDArray[np.bool_]
    labels: list[str]
    font_size: float
    inches_each: float

    @classmethod
    def of(cls, result: SolutionRecord, columns: int = 64) -> "PlotRows":
        pattern = result.model.loadings
        items = _strongest(pattern)
        items = items[item_order(pattern[items])]
        sizes, is_roomy = np.abs(pattern[items]), len(items) <= _ROOMY
        drawn = sizes > 0
        if not result.is_constrained:
            drawn &= (sizes >= SALIENT) | (sizes == sizes.max(axis=1, keepdims=True))
        labels = [fitted(worded(result, result.items[i]), columns, 1 + is_roomy) for i in items]
        if not is_roomy:
            return cls(items, pattern[items], drawn, labels, 7.5, 0.15)
        is_wrapped = any("\n" in label for label in labels)
        return cls(items, pattern[items], drawn, labels, 9, 0.36 if is_wrapped else 0.25)

    @property
    def main(self) -> Ints:
        """The factor on which each item loads most."""
        main: Ints = np.abs(self.loadings).argmax(axis=1)
        return main

    @property
    def breaks(self) -> Floats:
        """The places between one factor's items and the next's."""
        return np.flatnonzero(np.diff(self.main)) + 0.5


def _strongest(pattern: Floats) -> Ints:
    if len(pattern) <= MANY_ITEMS:
        return np.arange(len(pattern))
    each = min(_STRONGEST, max(2, _BUDGET // pattern.shape[1]))
    return np.unique(np.argpartition(-np.abs(pattern), each, axis=0)[:each])
