"""SPSS's matrix files, whose ROWTYPE_ column says what each row holds."""

from dataclasses import replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import DataError
from efakit.data.cells import matrix_entry, tidy
from efakit.data.matrices.given import GivenMatrix
from efakit.data.matrices.square import completed_matrix
from efakit.data.table import Grid

_LEADING = 10  # only the variables of a split file come before ROWTYPE_


def is_spss_matrix(names: list[str]) -> bool:
    return "rowtype_" in map(tidy, names[:_LEADING])


def spss_matrix(grid: Grid) -> GivenMatrix:
    header = [tidy(cell) for cell in grid[0]]
    kind = header.index("rowtype_")
    start = header.index("varname_") + 1 if "varname_" in header else kind + 1
    names = grid[0][start:]

    def rows(*kinds: str) -> Floats:
        chosen = [row[start:] for row in grid[1:] if tidy(row[kind]) in kinds]
        padded = [(row + [""] * len(names))[: len(names)] for row in chosen]
        return np.array([[matrix_entry(cell) for cell in row] for row in padded], dtype=np.float64)

    values = rows("corr")
    values = values if values.size else rows("cov")
    matrix = completed_matrix(values, names, named=True) if len(values) == len(names) > 1 else None
    if matrix is None:
        raise DataError(
            f"This SPSS matrix file has {len(values)} CORR or COV rows for {len(names)} variables. "
            "Save one matrix, of one group."
        )
    sizes = rows("n", "n_scalar", "n_vector", "n_matrix")
    if sizes.shape == values.shape:
        np.fill_diagonal(sizes, np.nan)  # the pairs' counts alone
    sizes = sizes[sizes > 0]
    return replace(matrix, n_obs=round(sizes.size / (1 / sizes).sum(), 6) if sizes.size else None)
