"""Rotation towards a target."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from efakit.core.arrays import Bools, Floats, Names, contiguous, numbered
from efakit.core.errors import OptionError
from efakit.core.notes import listing
from efakit.rotation import criteria
from efakit.rotation.base import Criterion, CriterionKernel, fixed


@dataclass(frozen=True, repr=False)
class Target(Criterion):
    """Least squares towards a target pattern. The factors keep the target's order.

    Parameters
    ----------
    matrix : array of shape (p, k) or DataFrame
        NaN leaves a cell free, which makes a partial target. A DataFrame's rows are matched to
        the items by name, and its columns name the factors.
    """

    matrix: Any = None
    name: str = fixed("target")
    function: CriterionKernel = fixed(criteria.distance)
    rows: tuple[str, ...] = field(default=(), kw_only=True, metadata={"fixed": True})
    columns: tuple[str, ...] = field(default=(), kw_only=True, metadata={"fixed": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.matrix is None:
            return
        for own, axis in (("rows", "index"), ("columns", "columns")):
            labels = getattr(self.matrix, axis, ()) if hasattr(self.matrix, "columns") else ()
            if any(isinstance(label, str) for label in labels):
                object.__setattr__(self, own, tuple(map(str, labels)))
        try:
            cells = np.array(self.matrix, dtype=float)
        except (TypeError, ValueError):
            cells = np.empty(0)
        if cells.ndim != 2 or np.isinf(cells).any() or np.isnan(cells).all():
            raise OptionError("A target must be a table of numbers, with NaN in any free cell.")
        # Tuples keep the object frozen, and None keeps it equal to itself.
        frozen = tuple(
            tuple(None if np.isnan(cell) else cell for cell in row) for row in cells.tolist()
        )
        object.__setattr__(self, "matrix", frozen)

    def for_items(self, items: Names) -> "Target":
        if not self.rows:
            return self
        by_item = dict(zip(self.rows, self.matrix, strict=True))
        if absent := [item for item in items if item not in by_item]:
            raise OptionError(
                f"The target has no row for {listing(absent)}. Add one for each item."
            )
        return replace(self, matrix=[by_item[item] for item in items], rows=tuple(items))

    def arguments(self, n_items: int, n_factors: int) -> tuple[Floats, Floats]:
        cells = self._cells()
        if cells.shape != (n_items, n_factors):
            raise OptionError(
                f"The target has shape {cells.shape}, but there are {n_items} items and "
                f"{n_factors} factors. Give it a row for each item and a column for each factor."
            )
        return np.empty(0), contiguous(cells.T)

    def pinned(self, n_factors: int) -> tuple[Bools, Bools]:
        # A column of zeros and free cells is met equally well by either sign.
        signed = np.array(
            [n_factors > 1 and bool(column.any()) for column in np.nan_to_num(self._cells()).T]
        )[:n_factors]
        return np.ones(n_factors, bool), signed

    def factor_names(self, n_factors: int, prefix: str) -> tuple[str, ...]:
        return self.columns if len(self.columns) == n_factors else numbered(prefix, n_factors)

    def _cells(self) -> Floats:
        if self.matrix is None:
            raise OptionError(
                "Target rotation needs a target: use Target(matrix), or --target FILE on the "
                "command line."
            )
        return np.array(self.matrix, dtype=float)
