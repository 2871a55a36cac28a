"""Excel and OpenDocument workbooks: which sheet, and its cells as text."""

from io import BytesIO
from typing import Any
from zipfile import ZipFile

from efakit.core.errors import DataError, OptionError, Remedy, suggestion
from efakit.core.notes import Note, listing
from efakit.data.cells import BLANKS, UNSTORED, tidy
from efakit.data.formats.archives import check_unpacked
from efakit.data.formats.formulas import unstored_cells
from efakit.data.formats.grids import from_grid, noted
from efakit.data.matrices.given import GivenMatrix
from efakit.data.naming import distinct_names
from efakit.data.options import ReadOptions
from efakit.data.table import Grid, RawTable


def load_workbook(raw: bytes, name: str, request: ReadOptions) -> RawTable | GivenMatrix:
    from python_calamine import CalamineWorkbook

    archive = ZipFile(BytesIO(raw)) if raw.startswith(b"PK") else None
    if archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), name)
    book = CalamineWorkbook.from_filelike(BytesIO(raw))
    if request.sheet is None:
        grids = {sheet: _cells(book, archive, sheet) for sheet in book.sheet_names}
        chosen, notes = _fullest(book, grids, name)
        grid = grids[chosen]
    else:
        chosen = _named(request.sheet, book.sheet_names, name)
        grid, notes = _cells(book, archive, chosen), [Note("sheet", f"Read the sheet {chosen!r}.")]
    content = from_grid(grid, name, request)
    if isinstance(content, RawTable) and any(UNSTORED in row for row in grid):
        content.notes += _formula_notes(content)
    return noted(content, notes)


def _fullest(book: Any, grids: dict[str, Grid], name: str) -> tuple[str, list[Note]]:
    """A cover sheet or a code book often comes first, and old data are often hidden."""
    from python_calamine import SheetVisibleEnum

    used = [sheet for sheet in book.sheets_metadata if grids[sheet.name]]
    shown = [sheet.name for sheet in used if sheet.visible == SheetVisibleEnum.Visible]
    hidden = [sheet.name for sheet in used if sheet.name not in shown]
    if hidden and not shown:
        raise DataError(
            f"Only hidden sheets of {name} hold data: {listing(map(repr, hidden))}.",
            *(Remedy(f"To read {sheet!r}", "sheet", sheet) for sheet in hidden),
        )
    chosen, notes = next(iter(shown or grids)), []
    how = "Choose another with sheet= (--sheet)."
    if len(shown) > 1:
        chosen = max(shown, key=lambda s: sum(tidy(c) not in BLANKS for r in grids[s] for c in r))
        others = listing(repr(sheet) for sheet in shown if sheet != chosen)
        notes.append(Note("sheet", f"Read the fullest sheet, {chosen!r}, and not {others}. {how}"))
    if hidden:
        passed = f"sheet{'s' * (len(hidden) > 1)} {listing(map(repr, hidden))}"
        message = f"Read the sheet {chosen!r}, and passed over the hidden {passed}. {how}"
        notes.append(Note("hidden_sheet", message))
    return chosen, notes


def _named(sheet: str | int, sheets: list[str], name: str) -> str:
    by_key = {str(n): each for n, each in enumerate(sheets, 1)} | {tidy(s): s for s in sheets}
    if tidy(sheet) not in by_key:
        raise OptionError(
            f"{name} has no sheet {sheet!r}.{suggestion(sheet, sheets)} Give a name, or a number "
            "from 1.",
            *(Remedy(f"To read sheet {n}", "sheet", each) for n, each in enumerate(sheets, 1)),
        )
    return by_key[tidy(sheet)]


def _cells(book: Any, archive: ZipFile | None, sheet: str) -> Grid:
    """The rows that are not empty, from the first column that is not."""
    from python_calamine import CellError

    # An error such as #REF! keeps its text, as in a CSV file, so that it is never a silent gap.
    rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
        skip_empty_area=False, preserve_errors=True
    )
    grid = [[c.value if isinstance(c, CellError) else _cell_text(c) for c in r] for r in rows]
    if unstored := unstored_cells(archive, sheet) if archive else []:
        height, width = (max(side) + 1 for side in zip(*unstored, strict=True))
        width = max([width, *map(len, grid)])
        grid = [row + [""] * (width - len(row)) for row in grid + [[]] * (height - len(grid))]
        for row, column in unstored:
            grid[row][column] = UNSTORED
    grid = [row for row in grid if any(map(str.strip, row))]
    margin = min((next(j for j, cell in enumerate(row) if cell) for row in grid), default=0)
    return [row[margin:] for row in grid] if margin else grid


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # The extra zero keeps 1.234 from ever being taken for a thousand and more.
    text = repr(cell)
    return (
        str(int(cell))
        if cell.is_integer()
        else text + "0" * (text[-4:-3] == "." and "e" not in text)
    )


def _formula_notes(table: RawTable) -> list[Note]:
    names = distinct_names(table.names)
    columns = tuple(names[j] for j, cells in table.texts.items() if (cells == UNSTORED).any())
    message = (
        f"The workbook stores no values for the formulas in {listing(columns)}. Open it in a "
        "spreadsheet program and save it, so that they are worked out."
    )
    return [Note("formulas", message, columns)] if columns else []
