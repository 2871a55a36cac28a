"""Matrices as papers print them and as programs save them."""

import re
from dataclasses import replace

import numpy as np

from efakit.arrays import Floats, numbered
from efakit.data.cells import BLANKS, is_units, number, tidy
from efakit.data.matrix import Correlation, looks_like_matrix
from efakit.data.table import Grid, Table
from efakit.errors import DataError
from efakit.notes import Note

_STATISTIC = re.compile(
    r"\(?(m|means?|s\.?d\.?|std\.? ?dev\w*\.?|standard deviations?|n|α|ω|alpha|omega|cr|ave|min|max"
    r"|cronbach.*|reliability|range|skew\w*|kurtosis|median|m \(sd\)|sig\..*)\)?"
)
_NUMBERING = re.compile(r"\(?(\d+)(?:[.):]\s*|\s+|$)")
_ENTRY = re.compile(
    r"[(\[]?\s*(-? ?[\d.,]+(?:e[+-]?\d+)?)\s*(?:[*†‡⁎∗+ ]*|(?<=\d)[a-c]|n\.?s\.?)[)\]]?\**"
)
_MARGIN = 15  # rows or columns of titles, statistics and footnotes


def could_be_matrix(rows: int, columns: int) -> bool:
    return columns - _MARGIN <= rows <= columns + _MARGIN


def matrix_from_table(table: Table) -> Correlation | None:
    """The matrix in a table or an array, if that is what it holds."""
    rows, columns = table.numbers.shape
    labels = table.index
    labelled = labels.dtype.kind == "O"
    if table.frame is not None and (table.texts or (labelled and rows != columns)):
        if not could_be_matrix(rows, columns):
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
    return _matrix(values, table.names, named=bool(order))


def _order(given: list[str], wanted: list[str]) -> list[int] | None:
    """Where each wanted name stands among those given, if they are the same distinct names."""
    positions = {name: j for j, name in enumerate(given)}
    if len(positions) < len(given) or sorted(given) != sorted(wanted):
        return None
    return [positions[name] for name in wanted]


def matrix_from_grid(grid: Grid, printed: bool = True) -> Correlation | None:
    """The matrix among rows of cells, if that is what they hold."""
    width = max(map(len, grid))
    if len(grid) > 3 * width + _MARGIN:
        return None
    grid = [[cell.strip() for cell in row] for row in grid]
    if "rowtype_" in map(tidy, grid[0]):
        return _spss_matrix(grid)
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
        if not body[0][0] and is_units(body[0]) and _entry(body[1][0]) is None:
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
        _add_note(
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
        if foreign and len(cells) > 1 and all(_entry(cell) is None for cell in [heading, *cells]):
            found.append(j)
    return found


def _without(grid: Grid, columns: set[int]) -> Grid:
    return [[cell for j, cell in enumerate(row) if j not in columns] for row in grid]


def _labels_first(grid: Grid) -> Grid:
    """Move the column that repeats the headings to the front, wherever it stands."""
    headings = {tidy(cell) for cell in grid[0] if _entry(cell) is None}
    for j in range(1, len(grid[0])) if headings else ():
        cells = {tidy(row[j]) for row in grid[1:] if j < len(row)}
        if len(cells & headings) > max(1, len(grid) / 2 - 1):
            numbering = j == 1 and all(row[0].rstrip(".").isdigit() for row in grid[1:3])
            return grid if numbering else [[*r[j : j + 1], *r[:j], *r[j + 1 :]] for r in grid]
    return grid


def _entry(cell: str) -> float | None:
    """A cell's number without its stars or brackets; NaN if it is empty, None if it is words."""
    text = tidy(cell)
    if text in BLANKS or not text.strip("-—_"):
        return np.nan
    found = _ENTRY.fullmatch(text)
    return number(found[1].replace(" ", "")) if found else None


def _has_entries(row: list[str]) -> bool:
    if re.match(r"(notes?\b|[*†]|n ?=)", tidy(" ".join(row))):
        return False
    return any(cell and _entry(cell) is not None for cell in row)


def _is_title(grid: Grid) -> bool:
    row = grid[0]
    alone = sum(map(bool, row)) == 1 and _entry("".join(row)) is None
    first_item = alone and len(grid) > 1 and not _is_heading(grid[1]) and _has_entries(grid[1])
    first_item = first_item and _entry(grid[1][0]) is None
    return (alone and not first_item) or bool(re.match(r"table \w?\d", tidy(" ".join(row))))


def _is_heading(row: list[str]) -> bool:
    cells = [cell for cell in row[1:] if cell]
    numbers = [_entry(cell) for cell in cells]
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
        if sum(_entry(cell) is None for cell in cells) > len(cells) / 2:
            return cells, column + 1
    if header and (not header[0] or cells == header[1:]):
        return cells, 1
    return [], 0


def _aligned(
    entries: Grid, labels: list[str], headings: list[str], printed: bool
) -> Correlation | None:
    """Square the entries, restoring a row or column that was dropped for being empty."""
    names = [_unnumbered(label) for label in labels]
    rows, columns = ([tidy(_unnumbered(n)) for n in side] for side in (labels, headings))
    numbers = [found[1] for label in labels if (found := _NUMBERING.match(label))]
    counted = [column.strip("().") for column in columns]
    by_name = len(columns) > 1 and any(_entry(column) is None for column in columns)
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
            if (value := _entry(cell)) is None or (i != j and cell.startswith("(")):
                if not named:
                    return None
                raise DataError(
                    f"The matrix holds {cell!r} for {names[i]} and {names[j]}, which is not a "
                    "plain "
                    "number. Correct it."
                )
            values[i, j] = value
    bracketed = any(row[i : i + 1] and row[i][:1] in ("(", "[") for i, row in enumerate(entries))
    return _matrix(values, names, named, bracketed, printed)


def _matrix(
    values: Floats, names: list[str], named: bool, bracketed: bool = False, printed: bool = False
) -> Correlation | None:
    """Complete a square table. Unless its labels show it to be a matrix, its numbers must."""
    above = np.triu(np.ones(values.shape, dtype=bool), 1)
    given = values[np.isfinite(values)]
    whole = bool((given == np.round(given)).all())
    triangle = False
    for side in (values, values.T):
        unused = np.isnan(side[above]).all() or (not side[above].any() and (named or not whole))
        if unused and not triangle:
            side[above], triangle = side.T[above], True
    if named and not triangle:  # a triangle whose items were reordered lies on both sides
        values = np.where(np.isnan(values), values.T, values)
    diagonal = values.diagonal().copy()
    shown = diagonal[~np.isnan(diagonal)]
    correlations = np.mean(np.abs(values[above]) < 1) > 0.8
    # Reliabilities are printed to two or three decimals, and are seldom under a half.
    rounded = printed and (given == np.round(given, 3)).all()
    modest = rounded and ((shown >= 0.5) & (shown <= 1)).all()
    reliabilities = correlations and (shown != 1).any() and (bracketed or modest)
    np.fill_diagonal(values, 1.0 if reliabilities else np.nan_to_num(diagonal, nan=1.0))
    mirrored = np.isclose(values, values.T)[above].mean()
    if not named:
        if reliabilities and mirrored < 0.8:
            return None
        if not looks_like_matrix(values) or (shown.size < len(values) and mirrored < 0.8):
            return None
        # Rows of whole-number answers can be symmetric by chance.
        if whole and not (triangle and len(values) > 3) and not _is_covariance(values, mirrored):
            return None
    ones = values.diagonal() == 1
    if correlations and 0.75 <= ones.mean() < 1:
        slip = int(np.argmin(ones))
        raise DataError(
            f"The diagonal entry of {names[slip]} is {diagonal[slip]:g}, while others are 1. "
            "Correct it or, for covariances, use efakit.Correlation."
        )
    matrix = Correlation(values, items=names)
    if reliabilities:
        _add_note(
            matrix,
            "reliabilities",
            "The diagonal was taken for reliabilities and set to 1. If it holds variances, pass "
            "the matrix through efakit.Correlation.",
        )
    return matrix


def _is_covariance(values: Floats, mirrored: float) -> bool:
    if mirrored < 1 or not np.isfinite(values).all() or np.linalg.eigvalsh(values)[0] <= 1e-9:
        return False
    return len(values) > 3 or bool(values.min() <= 0 or values.max() > 10)


def _spss_matrix(grid: Grid) -> Correlation:
    header = [tidy(cell) for cell in grid[0]]
    kind = header.index("rowtype_")
    start = header.index("varname_") + 1 if "varname_" in header else kind + 1
    names = grid[0][start:]

    def rows(*kinds: str) -> Floats:
        chosen = [row[start:] for row in grid[1:] if tidy(row[kind]) in kinds]
        padded = [(row + [""] * len(names))[: len(names)] for row in chosen]
        return np.array([[_entry(cell) for cell in row] for row in padded], dtype=np.float64)

    values = rows("corr") if rows("corr").size else rows("cov")
    matrix = _matrix(values, names, named=True) if len(values) == len(names) > 1 else None
    if matrix is None:
        raise DataError(
            f"This SPSS matrix file has {len(values)} CORR or COV rows for {len(names)} variables. "
            "Save one matrix, of one group."
        )
    sizes = rows("n", "n_scalar", "n_vector", "n_matrix")
    if sizes.shape == values.shape:
        np.fill_diagonal(sizes, np.nan)  # the pairs' counts alone
    sizes = sizes[sizes > 0]
    return matrix.with_n_obs(round(sizes.size / (1 / sizes).sum(), 6) if sizes.size else None)


def _add_note(matrix: Correlation, code: str, message: str) -> None:
    matrix.source = replace(matrix.source, notes=(*matrix.source.notes, Note(code, message)))
