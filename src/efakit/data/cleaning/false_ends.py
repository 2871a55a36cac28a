"""Whether the end of a scale, such as the 0 of 0 to 5, is in truth a code for a skipped item.

Those who give an extreme answer lean the same way on related items. Those who skip do not.
"""

import numpy as np

from efakit.core.arrays import Bools, Floats, Ints

_MOST_ITEMS, _FEWEST_ROWS, _ENOUGH_CASES = 40, 300, 150
# The evidence that it takes: less for a 0 below 1, which is the commonest code by far.
_LOG_ODDS, _LOG_ODDS_OF_ZERO = 4.5, 2.0


def is_false_end(
    rows: Floats, items: Ints, code: float, nearest: float, span: tuple[float, float]
) -> str | None:
    """The reason to doubt `code`, which lies next to the answer `nearest`; or None."""
    columns, count = items[:_MOST_ITEMS], _FEWEST_ROWS
    while count < len(rows) and (rows[:count, columns] == code).any(axis=1).sum() < _ENOUGH_CASES:
        count *= 2
    values = rows[:count, columns]
    is_code, is_answer = values == code, (values >= span[0]) & (values <= span[1])
    coded, answered = is_code.sum(axis=1), is_answer.sum(axis=1)
    is_whole = (answered == 0) & (coded >= 4)
    # On a true scale, rows wholly at the end are the tail of those that are nearly so.
    is_close = (coded >= 1) & (answered > 0) & ((values == nearest).sum(axis=1) >= 0.75 * answered)
    is_close |= (answered > 0) & (coded > answered)
    is_only_there = is_whole.any() and not coded[~is_whole].any()
    if is_only_there or is_whole.sum() >= max(2, 2 * is_close.sum() + 1):
        return "which fills whole rows and is rare in the others"
    needed = _LOG_ODDS_OF_ZERO if code == 0 else _LOG_ODDS
    if values.shape[1] > 2 and _log_odds(values, is_code, is_answer, values == nearest) > needed:
        return "which is rare, and is not given by people at that end of the scale"
    return None


def _log_odds(values: Floats, is_code: Bools, is_answer: Bools, is_next: Bools) -> float:
    """That those with the code lean nowhere, and not as those with the next answer do."""
    scores = _standardised(values, is_answer)
    products = scores.T @ scores
    np.fill_diagonal(products, 0)
    # Each answer as the other items predict it, with weights that its own row had no part in.
    squares = scores**2
    expected = scores @ products - scores * (squares.sum(axis=1, keepdims=True) - squares)
    lean = _standardised(expected, is_answer, everywhere=True)
    is_code = is_code & (is_answer.sum(axis=1, keepdims=True) >= values.shape[1] / 2)
    if not is_code.any() or not is_next.any():
        return 0.0
    found, due = float(lean[is_code].mean()), float(lean[is_next].mean())
    # One person's skips are not independent.
    per_row = is_code.sum(axis=1)
    count = per_row.sum() ** 2 / (per_row**2).sum()
    count = 1 / (1 / count + 1 / is_next.any(axis=1).sum())
    return float(count * ((found - due) ** 2 - found**2) / 2) if found * due < 0.4 * due**2 else 0.0


def _standardised(values: Floats, counted: Bools, everywhere: bool = False) -> Floats:
    """By the `counted` cells of each column. The others become 0, unless `everywhere`."""
    sizes = np.maximum(counted.sum(axis=0), 1)
    centred = values - np.where(counted, values, 0).sum(axis=0) / sizes
    kept = np.where(counted, centred, 0)
    spread = np.maximum(np.sqrt((kept**2).sum(axis=0) / sizes), 1e-12)
    scores: Floats = (centred if everywhere else kept) / spread
    return scores
