"""Each kind of file, as a grid of cells or as a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from efakit.data.cells import BLANKS, is_units, is_words, tidy
from efakit.data.cleaning.roles import ID_NAME
from efakit.data.formats.layout import table_from_grid
from efakit.data.formats.text import Text, load_text
from efakit.data.matrices.matrix import Correlation
from efakit.data.matrices.typed import could_be_matrix, matrix_from_grid
from efakit.data.request import Request, option
from efakit.data.table import Grid, Table, from_frame
from efakit.errors import DataError, EfakitError, OptionError, suggestion
from efakit.notes import Note, listing

PARQUET = (".parquet", ".pq")
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PACKAGES = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def load(path: Path, request: Request) -> tuple[Table | Correlation, list[Note]]:
    suffix, sheet = path.suffix.lower(), request.sheet
    if sheet is not None and suffix not in _WORKBOOKS:
        raise OptionError(f"{option('sheet')} is for workbooks, and {path} is not one. Omit it.")
    notes: list[Note] = []
    with opening(path):
        if suffix in _PACKAGES:
            return _package(path, _PACKAGES[suffix]), notes
        if suffix in PARQUET:
            return from_frame(pd.read_parquet(path)), notes
        if suffix in _WORKBOOKS:
            grid, notes = _workbook(path, sheet)
        else:
            text = load_text(path)
            if (table := _clean_table(text)) is not None:
                return table, notes
            grid = text.records()
    grid = _filled(grid)
    if not grid:
        raise DataError(f"Cannot read {path}: it is empty. Check that the data were saved in it.")
    spaced = suffix not in _WORKBOOKS and text.delimiter == " "
    return matrix_from_grid(grid) or table_from_grid(grid, spaced), notes


def table_from_text(text: Text) -> Table:
    """The header and rows of text that is known not to be a matrix."""
    return _clean_table(text) or table_from_grid(_filled(text.records()), text.delimiter == " ")


def load_target(name: str) -> pd.DataFrame:
    """A table of loadings with item names in its first column. Empty cells are NaN."""
    path = Path(name).expanduser()
    with opening(path, "the target "):
        text = load_text(path)
        frame = pd.read_csv(StringIO(text.content), sep=text.delimiter, index_col=0, dtype=str)
        frame = frame.replace({",": ".", "−": "-"}, regex=True)
        return frame.rename(index=lambda item: str(item).strip()).astype(float)


@contextmanager
def opening(path: Path, role: str = "") -> Iterator[None]:
    try:
        with path.open("rb"):
            yield
    except (EfakitError, MemoryError):
        raise
    except OSError as error:
        raise DataError(
            f"Cannot read {role}{path}: {error.strerror or error}. Check the name and the file."
        ) from None
    except Exception as error:  # each parser has its own classes for a damaged file
        raise DataError(
            f"Cannot read {role}{path}: {str(error).strip()}. Check that the file is whole and "
            "that its suffix fits its format, or save it again."
        ) from None


def _filled(grid: Grid) -> Grid:
    return [row for row in grid if any(map(str.strip, row))]


def _clean_table(text: Text) -> Table | None:
    """A header above rows of numbers, by the C parser. None for any other layout."""
    head = text.records(2)
    if len(head) < 2 or text.delimiter == " " or len(head[0]) != len(head[1]):
        return None
    names, first = head
    if len(names) < 3 or not all(map(is_words, names[1:])) or not is_words(names[0] or "row"):
        return None
    if is_units(first) or sum(map(is_words, first)) > len(names) / 4:
        return None
    if could_be_matrix(text.content.count("\n"), len(names)):
        return None
    if (frame := parsed_rows(text, names, 1)) is None:
        return None  # the slower reader names the row
    table = from_frame(frame)
    # Text in the first cell of the last row may be a footer; text elsewhere, decimal commas.
    if len(frame) == 0 or any(not ID_NAME.fullmatch(table.names[j]) for j in table.texts):
        return None
    return None if table.texts and is_words(frame.iat[-1, 0]) else table


def parsed_rows(text: Text, names: list[str], skipped: int) -> pd.DataFrame | None:
    """The rows after the first `skipped`, by the C parser. None if they do not fit the names."""
    try:
        frame = pd.read_csv(
            BytesIO(text.content.encode()),
            sep=text.delimiter,
            header=None,
            skiprows=skipped,
            dtype={j: str for j, name in enumerate(names) if ID_NAME.fullmatch(name.strip())},
            keep_default_na=False,
            na_values=["", "NA"],
            low_memory=False,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    if frame.shape[1] != len(names):
        return None
    return frame.dropna(how="all").reset_index(drop=True).set_axis(names, axis=1)


def _workbook(path: Path, sheet: str | int | None) -> tuple[Grid, list[Note]]:
    from python_calamine import CalamineWorkbook, CellError

    with path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    names = book.sheet_names

    def cells(name: str) -> Grid:
        # An error such as #REF! keeps its text, as in a CSV file, so that it is never a silent gap.
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(preserve_errors=True)
        return [[c.value if isinstance(c, CellError) else _cell_text(c) for c in r] for r in rows]

    if sheet is None:
        grids = {name: cells(name) for name in names}
        # A cover sheet or a code book often comes first.
        chosen = max(
            names, key=lambda n: sum(tidy(c) not in BLANKS for row in grids[n] for c in row)
        )
        others = [name for name in names if name != chosen and _filled(grids[name])]
        message = (
            f"Read the fullest sheet, {chosen!r}, and not {listing(map(repr, others))}. "
            f"Choose another with {option('sheet')}."
        )
        return grids[chosen], [Note("sheet", message)] if others else []
    by_key = {str(n): name for n, name in enumerate(names, 1)} | {tidy(n): n for n in names}
    if tidy(sheet) not in by_key:
        raise OptionError(
            f"{path} has no sheet {sheet!r}.{suggestion(sheet, names)} Give {option('sheet')} a "
            f"number from 1, or one of: {', '.join(names)}."
        )
    chosen = by_key[tidy(sheet)]
    return cells(chosen), [Note("sheet", f"Read the sheet {chosen!r}.")]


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


def _package(path: Path, kind: str) -> Table:
    """An SPSS, Stata or SAS file: its codes, with declared missing values as NaN."""
    import pyreadstat

    reader: Any = getattr(pyreadstat, f"read_{kind}")
    frame, meta = reader(str(path))
    table = from_frame(frame)
    table.labels = {name: label for name, label in meta.column_names_to_labels.items() if label}
    table.value_labels = meta.variable_value_labels
    if kind == "sav":
        declared = reader(str(path), metadataonly=True, user_missing=True)[1].missing_ranges
        gaps = np.isnan(table.numbers).sum(axis=0).tolist()
        items = tuple(n for n, gap in zip(table.names, gaps, strict=True) if gap and n in declared)
        if items:
            message = (
                f"The file declares missing values for {listing(items)}; they count as missing."
            )
            table.notes.append(Note("declared_missing", message, items))
    return table
