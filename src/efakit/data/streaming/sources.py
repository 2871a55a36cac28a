"""Which inputs are streamed, and their pieces."""

from os.path import isfile
from pathlib import Path
from typing import Any

from efakit.core import limits
from efakit.data.faults import RowError
from efakit.data.formats.files import PARQUET, opening
from efakit.data.formats.folders import check_same_columns, files_note, partition_values
from efakit.data.options import ReadOptions
from efakit.data.streaming.parquet_pieces import parquet_pieces, parquet_shape
from efakit.data.streaming.passes import Pieces
from efakit.data.streaming.pieces import FramePiece, Piece, Unchanged, stamp_of
from efakit.data.streaming.text_pieces import text_pieces, text_shape

_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", *PARQUET}


def is_tall(files: list[Path]) -> bool:
    """Whether to stream. A large matrix, or far more items than rows, is needed whole."""
    if not all(path.suffix.lower() in _SUFFIXES and isfile(path) for path in files):
        return False
    # A cell of text takes a byte at least, so a small file need not be opened.
    if not any(map(_is_parquet, files)) and (
        sum(path.stat().st_size for path in files) <= limits.MOST_CELLS_IN_MEMORY
    ):
        return False
    rows, widths = zip(*map(_shape, files), strict=True)
    return bool(
        sum(rows) * max(widths) > limits.MOST_CELLS_IN_MEMORY and sum(rows) > 2 * max(widths)
    )


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in PARQUET


def _shape(path: Path) -> tuple[float, float]:
    with opening(path):
        return parquet_shape(path) if _is_parquet(path) else text_shape(path)


def of_files(files: list[Path], request: ReadOptions, name: str, folder: Path | None) -> Pieces:
    pieces: list[Piece] = []
    expected: list[str] = []
    for path in files:
        stamp, constants = stamp_of(path), partition_values(folder, path) if folder else {}
        try:
            with opening(path):
                if _is_parquet(path):
                    names, more = parquet_pieces(path, constants)
                else:
                    names, more = text_pieces(path, request, constants)
        except RowError as error:
            raise error.within(str(path), 0) from None
        expected = expected or names
        check_same_columns(files[0], expected, path, names)
        pieces += [Unchanged(piece, path.resolve(), stamp) for piece in more]
    return Pieces(pieces, name=name, notes=(files_note(files),) if folder else ())


def is_dask_frame(data: Any) -> bool:
    kind = type(data)
    return kind.__module__.startswith(("dask.", "dask_expr")) and kind.__name__ == "DataFrame"


def of_partitions(frame: Any) -> Pieces:
    from dask.delayed import delayed

    pieces = [
        delayed(FramePiece)(partition, f"partition {number}")
        for number, partition in enumerate(frame.to_delayed())
    ]
    return Pieces(pieces, is_lazy=True)
