"""Rows under the answers that are no respondent's: totals, means, tallies and remarks."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from efakit.core.arrays import Bools, Floats, Ints
from efakit.core.notes import Note, counted
from efakit.data.cells import answer_of, is_words
from efakit.data.cleaning.codes import are_usual_codes
from efakit.data.cleaning.scales import is_known_answer
from efakit.data.table import RawTable

LAST_ROWS = 30
_SUMMARY = re.compile(r"(grand )?(totals?|sum|means?|average|sd|median):?")
_MOST_COLUMNS, _GLANCE_ROWS, _FEWEST_ABOVE = 40, 100, 8


def footer_rows(first: RawTable, last: RawTable, rows: int, columns: Sequence[str]) -> int:
    """How many rows end a table of `rows`, given its first and last ones with `columns` parsed."""
    size = min(len(last), LAST_ROWS, max(rows // 3, min(rows - 2, 3)))
    if size < 1 or not columns:
        return 0
    count = min(len(first), rows - size)
    columns = columns[:: -(-len(columns) // _MOST_COLUMNS)]
    places, late_places = ([t.names.index(name) for name in columns] for t in (first, last))
    tail, marked = last.numbers[-size:, late_places], _labelled(first, count, last, size)
    if count >= _FEWEST_ABOVE:
        is_text = np.array([j in first.texts for j in places], bool)
        marked |= _foreign(first.numbers[:count], places, tail, is_text)
    if not marked.any():
        return 0
    above = pd.DataFrame(first.numbers[:count, places]).replace([np.inf, -np.inf], np.nan)
    marked |= _tallies(above.count().to_numpy(), tail, marked)
    # These look like answers, so they count only below a row that does not.
    statistics = above.agg(["min", "max", "median", "std", "var"]).to_numpy()
    plausible = _is_blank(last, size)
    for statistic in statistics:
        plausible |= _mostly(np.isclose(tail, statistic, 0.1), tail, 0.9)
    is_in_run = np.logical_and.accumulate((marked | plausible)[::-1])[::-1]
    start = int(np.argmax(marked & is_in_run)) if (marked & is_in_run).any() else size
    # When all of the last rows are unlike the first, the table has changed and not ended.
    return size - start if start or size < LAST_ROWS else 0


def footer_note(count: int) -> Note:
    rows = counted(count, "row")
    return Note("footer", f"Left out {rows} under the answers: totals, means, tallies or remarks.")


def _labelled(first: RawTable, count: int, last: RawTable, size: int) -> Bools:
    """The rows that start with a word such as "Total", or hold nothing but a remark."""
    marked = np.zeros(size, bool)
    if 0 not in last.texts or last.names[0] != first.names[0]:
        return marked
    is_alone = _is_blank(last, size, 1) & (len(last.names) > 2)
    for row, cell in enumerate(last.texts[0].iloc[-size:].tolist()):
        answer = answer_of(str(cell))
        is_remark = is_alone[row] and " " in answer and not is_known_answer(answer)
        if (is_remark or _SUMMARY.fullmatch(answer)) and is_words(cell):
            marked[row] = 0 not in first.texts or not (first.texts[0].iloc[:count] == cell).any()
    return marked


def _is_blank(table: RawTable, size: int, start: int = 0) -> Bools:
    blank: Bools = np.logical_and.reduce(np.isnan(table.numbers[-size:, start:]), axis=1)
    for j, column in table.texts.items():
        if j >= start and blank.any():
            cells = column.iloc[-size:].tolist()
            blank &= [not (isinstance(cell, str) and cell.strip()) for cell in cells]
    return blank


def _foreign(above: Floats, places: list[int], tail: Floats, is_text: Bools) -> Bools:
    """The rows in which most numbers are unlike their column's: fractions, counts or means."""
    glance = above[-_GLANCE_ROWS:, places]
    low, high = np.fmin.reduce(glance), np.fmax.reduce(glance)
    is_graded = (glance > np.floor(glance)).any(axis=0)
    with np.errstate(invalid="ignore"):
        unlike = (tail > 3 * high - 2 * low) & (low < high)
        unlike |= ~is_graded & (low <= high) & (tail > np.floor(tail))
        unlike |= is_text & np.isnan(low) & ~np.isnan(tail)
        if unlike.any():
            unlike &= ~are_usual_codes(tail)
        if is_graded.sum() < 4:
            return _mostly(unlike, tail, 0.6)
        # No respondent lies this close to the mean on every measure.
        mean = (np.ones(len(above)) @ above)[places] / len(above)
        if np.isnan(mean).any():
            mean = np.nansum(above[:, places], 0) / (~np.isnan(above[:, places])).sum(0)
        central = is_graded & (np.abs(tail - mean) < (high - low) / 200)
    is_mean: Bools = central.sum(axis=1) >= max(4, 0.8 * is_graded.sum())
    return _mostly(unlike, tail, 0.6) | is_mean


def _tallies(answers: Ints, tail: Floats, marked: Bools) -> Bools:
    """A run of rows that add up to the number of answers above them. Some may look like answers."""
    found = np.zeros(len(tail), bool)
    for start in range(int(np.flatnonzero(marked)[-1])):
        answered = answers + (~np.isnan(tail[:start])).sum(axis=0)
        sums = np.nancumsum(tail[start:], axis=0)
        for end in np.flatnonzero(_mostly(sums == answered, tail[start:], 0.9))[:1]:
            found[start : start + end + 1] = marked[start : start + end + 1].any()
    return found


def _mostly(holds: Bools, rows: Floats, share: float) -> Bools:
    filled = (~np.isnan(rows)).sum(axis=1)
    mostly: Bools = (filled >= min(3, rows.shape[1])) & (holds.sum(axis=1) >= share * filled)
    return mostly
