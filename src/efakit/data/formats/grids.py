"""From a whole grid of cells to the matrix or the table that it holds."""

from collections.abc import Sequence
from dataclasses import replace

from efakit.core.errors import DataError
from efakit.core.notes import Note
from efakit.data.formats.layout import header_of, squared
from efakit.data.matrices.given import GivenMatrix
from efakit.data.matrices.typed import matrix_from_grid
from efakit.data.options import ReadOptions
from efakit.data.table import Grid, RawTable


def from_grid(
    grid: Grid, name: str, request: ReadOptions, spaced: bool = False
) -> RawTable | GivenMatrix:
    """`grid` has no empty rows."""
    check_filled(grid, name)
    if (matrix := matrix_from_grid(grid)) is not None:
        return matrix
    header = header_of(grid, request, spaced)
    return header.over(squared(grid[header.rows :], header.names, spaced))


def check_filled(grid: Grid, name: str) -> None:
    if not grid:
        raise DataError(f"Cannot read {name}: it is empty. Check that the data were saved in it.")


def noted(content: RawTable | GivenMatrix, notes: Sequence[Note]) -> RawTable | GivenMatrix:
    """With these notes before its own."""
    if isinstance(content, RawTable):
        content.notes[:0] = notes
    else:
        content.source = replace(content.source, notes=(*notes, *content.source.notes))
    return content
