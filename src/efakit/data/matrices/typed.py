"""Finding a matrix among titles, labels, statistics and footnotes."""

import re
from dataclasses import replace

import numpy as np

from efakit.core.arrays import numbered
from efakit.core.errors import DataError
from efakit.data.cells import is_units, matrix_entry, tidy
from efakit.data.matrices.given import GivenMatrix
from efakit.data.matrices.spss import is_spss_matrix, spss_matrix
from efakit.data.matrices.square import add_note, completed_matrix
from efakit.data.table import Grid, RawTable

_STATISTIC = re.compile(
    r"\(?(m|means?|s\.?d\.?|std\.? ?dev\w*\.?|standard deviations?|n|α|ω|alpha|omega|cr|ave|min|max"
    r"|cronbach.*|reliability|range|skew\w*|kurtosis|median|m \(sd\)|sig\..*)\)?"
)
_NUMBERING = re.compile(r"\(?(\d+)(?:[.):]\s*|\s+|$)")
_MARGIN = 15  # rows or columns of titles, statistics and footnotes


def could_hold_matrix(rows: int, filled: int, columns: int, is_worded: bool) -> bool:
    """Whether a grid has the shape for it. Rows labelled in words may give N and p as well."""
    return filled - _MARGIN <= rows <= (3 if is_worded else 1) * columns + _MARGIN


def matrix_from_table(table: RawTable) -> GivenMatrix | None:
    """The matrix in a table or an array, if that is what it holds."""
    rows, columns = table.numbers.shape
    labels = table.index
    labelled = labels.dtype.kind == "O"
    if table.frame is not None and (table.texts or (labelled and rows != columns)):
        if abs(rows - columns) > _MARGIN and not is_spss_matrix(table.names):
            return None
        cells = table.frame.astype(object).where(table.frame.notna(), "").to_numpy().tolist()
        grid = [table.names, *([str(cell) for cell in row] for row in cells)]
        if labelled:
            grid = [[str(label), *row] for label, row in zip(["", *labels], grid, strict=True)]
        # Text beyond the row labels means stars or dashes, as a paper prints them.
        return matrix_from_grid(grid, printed=len(table.texts) > 1)
    if rows != columns or rows < 2:
        return None
    order = _order([str(label).strip() for label in labels], table.names) if labelled else None
    values = table.numbers[order] if order else table.numbers.copy()
    return completed_matrix(values, table.names, named=bool(order))


def _order(given: list[str], wanted: list[str]) -> list[int] | None:
    """Where each wanted name stands among those given, if they are the same distinct names."""
    positions = {name: j for j, name in enumerate(given)}
    if len(positions) < len(given) or sorted(given) != sorted(wanted):
        return None
    return [positions[name] for name in wanted]


def matrix_from_grid(grid: Grid, printed: bool = True) -> GivenMatrix | None:
    """The matrix among rows of cells, if that is what they hold."""
    width = max(map(len, grid))
    if len(grid) > 3 * width + _MARGIN and not is_spss_matrix(grid[0]):
        return None
    grid = [[cell.strip() for cell in row] for row in grid]
    if is_spss_matrix(grid[0]):
        return spss_matrix(grid)
    while grid and _is_title(grid):
        grid = grid[1:]
    if len(grid) < 2:
        return None
    grid = _labels_first(grid)
    header = grid[0] if _is_heading(grid[0]) else None
    body = grid[1:] if header else grid
    remarks = []
    while body and not _has_entries(body[-1]) and not _continues(body, header):
        remarks.append(" ".join(body.pop()))
    if len(body) < 2:
        return None
    if header and len(header) < len(body) + 1 == max(map(len, body)):
        header = ["", *header]  # no heading above the row labels
    if header:
        if not body[0][0] and is_units(body[0]) and matrix_entry(body[1][0]) is None:
            body = body[1:]
        spacers = {
            j for j in range(len(header)) if not any(any(r[j : j + 1]) for r in [header, *body])
        }
        header, *body = _without([header, *body], spacers)
        if not (header and all(body)):
            return None
    labels, start = _row_labels(body, header)
    entries = [row[start:] for row in body]
    headings = header[start:] if header else []
    while headings and not headings[-1]:
        headings.pop()
    # M, SD and the like stand beside or under the matrix, never both.
    items = {tidy(_unnumbered(name)) for name in labels} & set(map(tidy, headings))
    extra = {tidy(n) for n in labels + headings if _STATISTIC.fullmatch(tidy(n))} - items
    if labels:
        entries = [row for row, n in zip(entries, labels, strict=True) if tidy(n) not in extra]
        labels = [label for label in labels if tidy(label) not in extra]
    dropped = {j for j, heading in enumerate(headings) if tidy(heading) in extra}
    worded = _worded_columns(entries, headings, labels)
    left_out = {headings[j]: "free text" for j in worded}
    headings, *entries = _without([headings, *entries], dropped.union(worded))
    matrix = _aligned(entries, labels, headings, printed)
    if matrix is not None:
        matrix.source = replace(matrix.source, left_out=left_out)
    size = re.search(r"\b[Nn] ?= ?(\d[\d,]*)", " ".join(remarks))
    if matrix is not None and size:
        add_note(
            matrix,
            "matrix_n",
            f"The note under the matrix gives N = {size[1].rstrip(',')}. If that is the sample "
            "size, pass it as n_obs= (--n-obs).",
        )
    return matrix


def _worded_columns(entries: Grid, headings: list[str], labels: list[str]) -> list[int]:
    """Columns of remarks beside a matrix: words under a heading that names no item."""
    items = {tidy(_unnumbered(label)) for label in labels}
    found = []
    for j, heading in enumerate(headings if labels else ()):
        cells = [row[j] for row in entries if any(row[j : j + 1])]
        foreign = tidy(_unnumbered(heading)) not in items
        if (
            foreign
            and len(cells) > 1
            and all(matrix_entry(cell) is None for cell in [heading, *cells])
        ):
            found.append(j)
    return found


def _without(grid: Grid, columns: set[int]) -> Grid:
    return [[cell for j, cell in enumerate(row) if j not in columns] for row in grid]


def _labels_first(grid: Grid) -> Grid:
    """Move the column that repeats the headings to the front, wherever it stands."""
    headings = {tidy(cell) for cell in grid[0] if matrix_entry(cell) is None}
    for j in range(1, len(grid[0])) if headings else ():
        cells = {tidy(row[j]) for row in grid[1:] if j < len(row)}
        if len(cells & headings) > max(1, len(grid) / 2 - 1):
            numbering = j == 1 and all(row[0].rstrip(".").isdigit() for row in grid[1:3])
            return grid if numbering else [[*r[j : j + 1], *r[:j], *r[j + 1 :]] for r in grid]
    return grid


def _has_entries(row: list[str]) -> bool:
    if re.match(r"(notes?\b|[*†]|n ?=)", tidy(" ".join(row))):
        return False
    return any(cell and matrix_entry(cell) is not None for cell in row)


def _is_title(grid: Grid) -> bool:
    row = grid[0]
    alone = sum(map(bool, row)) == 1 and matrix_entry("".join(row)) is None
    first_item = alone and len(grid) > 1 and not _is_heading(grid[1]) and _has_entries(grid[1])
    first_item = first_item and matrix_entry(grid[1][0]) is None
    return (alone and not first_item) or bool(re.match(r"table \w?\d", tidy(" ".join(row))))


def _is_heading(row: list[str]) -> bool:
    cells = [cell for cell in row[1:] if cell]
    numbers = [matrix_entry(cell) for cell in cells]
    counting = len(cells) > 1 and all(n in (j, j + 1, j + 2) for j, n in enumerate(numbers))
    counting |= not row[0] and len(cells) > 2 and set(numbers) == set(range(1, len(cells) + 1))
    return bool(cells) and (None in numbers or (counting and len(set(numbers)) == len(numbers)))


def _continues(body: Grid, header: list[str] | None) -> bool:
    """Whether a last row without entries is the last item of an upper triangle."""
    label = body[-1][0]
    numbering = _NUMBERING.match(label)
    in_header = bool(label) and tidy(label) in map(tidy, header or ())
    return in_header or bool(numbering and int(numbering[1]) == len(body))


def _unnumbered(label: str) -> str:
    found = _NUMBERING.match(label)
    return (label[found.end() :] if found else label) or label


def _row_labels(body: Grid, header: list[str] | None) -> tuple[list[str], int]:
    """The items' names, and the first column after them."""
    for column in (1, 0):  # numbers and names may stand in two columns
        cells = [row[column] if column < len(row) else "" for row in body]
        if sum(matrix_entry(cell) is None for cell in cells) > len(cells) / 2:
            return cells, column + 1
    if header and (not header[0] or cells == header[1:]):
        return cells, 1
    return [], 0


def _aligned(
    entries: Grid, labels: list[str], headings: list[str], printed: bool
) -> GivenMatrix | None:
    """Square the entries, restoring a row or column that was dropped for being empty."""
    names = [_unnumbered(label) for label in labels]
    rows, columns = ([tidy(_unnumbered(n)) for n in side] for side in (labels, headings))
    numbers = [found[1] for label in labels if (found := _NUMBERING.match(label))]
    counted = [column.strip("().") for column in columns]
    by_name = len(columns) > 1 and any(matrix_entry(column) is None for column in columns)
    named = by_name and columns in (rows, rows[:-1])
    named |= len(counted) > 1 and names != labels and counted in (numbers, numbers[:-1])
    order = _order(columns, rows) if by_name else _order(counted, numbers)
    if order and not named and len(order) == len(entries):
        padded = (row + [""] * len(order) for row in entries)
        entries, named = [[*(r[j] for j in order), *r[len(order) :]] for r in padded], True
    elif by_name and rows and rows[:-1] == columns[1:]:
        names, entries, named = [headings[0], *names], [[], *entries], True
    elif by_name and rows and rows[1:] == columns:
        entries, named = [["", *row] for row in entries], True
    elif by_name and rows and rows[1:] == columns[:-1]:
        names, entries, named = [*names, headings[-1]], [["", *r] for r in [*entries, []]], True
    elif by_name and rows and rows == columns[:-1]:
        names, entries, named = headings, [*entries, []], True
    size = len(entries)
    if size < 2 or any(any(row[size:]) for row in entries):
        return None
    if not named and headings and len(headings) not in (size, size - bool(labels)):
        return None
    if [len(row) for row in entries] == list(range(size, 0, -1)):
        entries = [[""] * i + row for i, row in enumerate(entries)]  # an upper triangle, flush left
    if by_name and not named and len(headings) == size:
        names = names or headings
    names = names or list(numbered("x", size))
    values = np.full((size, size), np.nan)
    for i, row in enumerate(entries):
        for j, cell in enumerate(row[:size]):
            # Off the diagonal, brackets may mean a negative number or another statistic.
            if (value := matrix_entry(cell)) is None or (i != j and cell.startswith("(")):
                if not named:
                    return None
                raise DataError(
                    f"The matrix holds {cell!r} for {names[i]} and {names[j]}, which is not a "
                    "plain number. Correct it."
                )
            values[i, j] = value
    bracketed = any(row[i : i + 1] and row[i][:1] in ("(", "[") for i, row in enumerate(entries))
    return completed_matrix(values, names, named, bracketed, printed)
