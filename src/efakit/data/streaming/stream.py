"""Rows of answers that are too many to hold, and are read a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os.path import isfile
from pathlib import Path
from typing import Any

from efakit import limits
from efakit.data.cleaning.coding import Coding
from efakit.data.dataset import Dataset, Source
from efakit.data.faults import RowError
from efakit.data.formats.files import PARQUET, opening
from efakit.data.formats.folders import check_same_columns
from efakit.data.request import Request, option, select
from efakit.data.streaming.parquet_pieces import parquet_pieces, parquet_shape
from efakit.data.streaming.pieces import FramePiece, Piece
from efakit.data.streaming.text_pieces import text_pieces, text_shape
from efakit.data.table import Table
from efakit.errors import DataError, OptionError
from efakit.notes import Note

IN_MEMORY = "Load the rows, or a sample of them, into a pandas table and give that."
_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", *PARQUET}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Stream:
    """A large file, a folder or a Dask DataFrame, of which only the first chunk has been read.

    A Dask DataFrame's `pieces` are delayed, and so `is_lazy`.
    """

    pieces: Sequence[Any]
    is_lazy: bool
    name: str | None
    notes: tuple[Note, ...]
    request: Request
    coding: Coding

    @classmethod
    def of(
        cls,
        pieces: Sequence[Any],
        request: Request,
        name: str | None = None,
        notes: tuple[Note, ...] = (),
        is_lazy: bool = False,
    ) -> "Stream":
        for piece in pieces:
            coding = _lazily_settled(piece, request) if is_lazy else _settled(piece, request)
            if coding is not None:
                return cls(
                    pieces=pieces,
                    is_lazy=is_lazy,
                    name=name,
                    notes=notes,
                    request=request,
                    coding=coding,
                )
        raise DataError("The data have no rows of answers. Give a row per respondent.")

    @property
    def items(self) -> tuple[str, ...]:
        return self.coding.items

    @property
    def source(self) -> Source:
        source = self.coding.source
        return replace(source, name=self.name, notes=(*self.notes, *source.notes))

    def revised(self, request: Request) -> "Stream":
        """With further options. Codes add to the earlier ones, and the rest replace them."""
        earlier, later = self.request.record(), request.record()
        if earlier.get("reverse") and isinstance(request.reverse, list):
            raise OptionError(
                f"For data that are read in chunks, give {option('reverse')} once, with every item."
            )
        for name in ("missing_codes", "real_values"):
            if name in earlier and name in later:
                later[name] = list(dict.fromkeys([*earlier[name], *later[name]]))
        if request.items is not None:
            later["items"] = [self.items[j] for j in select(request.items, self.items)]
        if "reverse" in earlier:  # the ends of the scales were judged from all the items
            earlier["reverse"] = self.source.options.get("reverse")
        stream = self.of(
            self.pieces, Request(**earlier | later), self.name, self.notes, self.is_lazy
        )
        left_out = {**stream.source.left_out, **self.source.left_out}
        source = replace(stream.coding.source, left_out=left_out)
        return replace(
            stream,
            coding=replace(stream.coding, source=source, identifiers=self.coding.identifiers),
        )

    def chunks(self) -> Iterator[Dataset]:
        """Every chunk in order, with its identifiers."""
        for piece in self.pieces:
            yield from coded_chunks(piece.compute() if self.is_lazy else piece, self.coding)

    def __repr__(self) -> str:
        return f"{len(self.items):,} items of {self.name or 'a Dask DataFrame'}, read in chunks"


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


def stream_files(files: list[Path], request: Request, name: str, notes: tuple[Note, ...]) -> Stream:
    pieces: list[Piece] = []
    expected: list[str] = []
    for path in files:
        try:
            with opening(path):
                names, more = (
                    parquet_pieces(path) if _is_parquet(path) else text_pieces(path, request)
                )
        except RowError as error:
            raise error.within(str(path), 0) from None
        expected = expected or names
        check_same_columns(files[0], expected, path, names)
        pieces += more
    return Stream.of(pieces, request, name, notes)


def is_dask_frame(data: Any) -> bool:
    kind = type(data)
    return kind.__module__.startswith(("dask.", "dask_expr")) and kind.__name__ == "DataFrame"


def stream_partitions(frame: Any, request: Request) -> Stream:
    from dask.delayed import delayed

    pieces = [
        delayed(FramePiece)(partition, f"partition {number}")
        for number, partition in enumerate(frame.to_delayed())
    ]
    return Stream.of(pieces, request, is_lazy=True)


def coded_chunks(piece: Piece, coding: Coding) -> Iterator[Dataset]:
    done = 0

    def identified(table: Table) -> Dataset:
        chunk, places = coding.apply(table), [table.names.index(n) for n in coding.identifiers]
        return replace(chunk, identifiers=table.as_given(places)) if places else chunk

    try:
        for table in piece.tables(coding.columns):
            if len(table.numbers):
                yield identified(table)
                done += len(table.numbers)
            del table  # the next chunk can then take its memory, which is still in the cache
    except RowError as error:
        raise error.within(piece.place, piece.rows_before() + done) from None


def _settled(piece: Piece, request: Request) -> Coding | None:
    """None if the piece has no rows."""
    try:
        table = next(piece.tables(None), None)
        return Coding.settled_by(table, request) if table and len(table.numbers) else None
    except RowError as error:
        raise error.within(piece.place, piece.rows_before()) from None


def _lazily_settled(piece: Any, request: Request) -> Coding | None:
    from dask.delayed import delayed

    coding: Coding | None = delayed(partial(_settled, request=request))(piece).compute()
    return coding
