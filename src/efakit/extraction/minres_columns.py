"""Zegers and ten Berge's column updating for the MINRES objective."""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.jit import typed_kernel
from efakit.core.linalg.small import dot
from efakit.extraction.descent import STEP
from efakit.extraction.minres_rows import update_block


@typed_kernel(STEP)
def sweep_columns(correlations: Floats, _: Floats, loadings: Floats, floor: float) -> float:
    """Replace each column, one element at a time, against the others' residual; return f's fall."""
    p, k = loadings.shape
    gram = np.dot(loadings.T, loadings)
    column = np.empty(p)
    fall = 0.0
    for j in range(k):
        for i in range(p):
            column[i] = loadings[i, j]
        for i in range(p):
            row, old = loadings[i], column[i]
            weight = gram[j, j] - old * old
            if weight < 1e-14:
                continue
            communality = dot(row, row)
            slope = dot(correlations[i], column) - dot(gram[j], row) - old * (1.0 - communality)
            room = np.sqrt(max(0.0, 1.0 - floor - communality + old * old))
            change = min(room, max(-room, old + slope / weight)) - old
            fall += 2.0 * change * (2.0 * slope - weight * change)
            for m in range(k):
                gram[j, m] += change * row[m]
                gram[m, j] += change * row[m]
            gram[j, j] += change * change
            row[j] = column[i] = old + change

    # On the bound, one element can only grow if another shrinks, so such a row moves as a whole.
    for i in range(p):
        if dot(loadings[i], loadings[i]) > 1.0 - floor - 1e-6:
            band, rows = correlations[i : i + 1], loadings[i : i + 1]
            fall += update_block(rows, np.dot(band, loadings), band, i, gram, gram, False, floor)[0]
    return fall
