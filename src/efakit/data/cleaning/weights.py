"""Case weights, from a column or as given."""

from typing import Any

import numpy as np

from efakit.arrays import Floats
from efakit.data.cleaning.answers import decode
from efakit.data.faults import RowError
from efakit.data.request import Request, option, select
from efakit.data.table import Table
from efakit.errors import DataError, OptionError


def checked_weights(given: Any, rows: int, name: str) -> Floats:
    remedy = f"Correct it, or give {option('weights')} another column."
    try:
        weights = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError(f"{name} must hold numbers only. {remedy}") from None
    if weights.shape != (rows,):
        raise OptionError(f"{option('weights')} must name a column, or hold {rows:,} numbers.")
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        raise RowError(
            f"{name} is {weights[row]:g} in row ",
            row,
            f", but a weight must be finite and not negative. {remedy}",
        )
    return weights


def weights_from(table: Table, request: Request) -> tuple[Floats | None, int | None]:
    rows = len(table.numbers)
    if request.weights is None:
        return None, None
    if not isinstance(request.weights, str):
        return checked_weights(request.weights, rows, "The weight"), None
    column, *others = select([request.weights], table.names, "weights")
    if others:
        raise OptionError(f"{option('weights')} must name one column, not {request.weights!r}.")
    if column in table.texts:
        decode(table, [column], Request(items=[request.weights]))
    return checked_weights(table.numbers[:, column], rows, table.names[column]), column
