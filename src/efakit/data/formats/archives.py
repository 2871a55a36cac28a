"""The one table inside a .gz or .zip file."""

import gzip
import re
from collections.abc import Collection
from dataclasses import replace
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile

from efakit.core import limits
from efakit.core.errors import DataError, OptionError, Remedy, suggestion
from efakit.core.notes import Note, listing
from efakit.data.cells import tidy
from efakit.data.options import ReadOptions

_BLOCK = 1 << 22
_MOST_RATIO = 1032  # of deflate; a stated size past it belongs to a damaged file
_DOCUMENT = re.compile(r"code[ _-]?book|read[ _-]?me|licen[cs]e", re.IGNORECASE)


def gunzipped(raw: bytes, name: str) -> bytes:
    # The stated size is only the last part's, and wraps at 4 GiB, so the bytes are counted too.
    blocks, size = [], 0
    with gzip.GzipFile(fileobj=BytesIO(raw)) as stream:
        while block := stream.read(_BLOCK):
            size += len(block)
            check_unpacked(size, name)
            blocks.append(block)
            if len(blocks) == 1 and _stated_size(raw) <= _MOST_RATIO * len(raw):
                check_unpacked(_stated_size(raw), name)
    return b"".join(blocks)


def _stated_size(raw: bytes) -> int:
    return int.from_bytes(raw[-4:], "little")


def check_unpacked(size: int, name: str) -> None:
    if size > limits.MOST_UNPACKED_BYTES:
        raise DataError(
            f"Cannot read {name}: it unpacks to more than {limits.MOST_UNPACKED_BYTES:,} bytes. "
            "Unpack it, or save it as CSV or Parquet, so that it can be read in chunks."
        )


def unzipped(
    raw: bytes, name: str, request: ReadOptions, suffixes: Collection[str]
) -> tuple[bytes, str, ReadOptions, list[Note]]:
    """The table's bytes and name, and the request without a `sheet` that served to choose it."""
    with ZipFile(BytesIO(raw)) as archive:
        members = [member for member in archive.namelist() if _suffix(member) in suffixes]
        tables = _likely_tables(members)
        if not tables:
            raise DataError(
                f"Cannot read {name}: it holds no table. Give an archive with a CSV file, a "
                "workbook, or a Parquet, SPSS, Stata or SAS file in it."
            )
        by_key = {str(n): member for n, member in enumerate(tables, 1) if len(tables) > 1}
        by_key |= {tidy(member): member for member in members}
        remedies = [Remedy(f"To read {member}", "sheet", member) for member in tables]
        if request.sheet is not None and tidy(request.sheet) in by_key:
            chosen, request = by_key[tidy(request.sheet)], replace(request, sheet=None)
        elif len(tables) == 1:
            chosen = tables[0]
        elif request.sheet is None:
            raise DataError(f"{name} holds several tables: {listing(tables)}.", *remedies)
        else:
            problem = f"{name} has no table {request.sheet!r}.{suggestion(request.sheet, tables)}"
            raise OptionError(problem, *remedies)
        check_unpacked(archive.getinfo(chosen).file_size, name)
        others = listing(member for member in members if member != chosen)
        message = f"Read {chosen} from the archive{f', and not {others}' if others else ''}."
        return archive.read(chosen), chosen, request, [Note("archive", message)]


def _suffix(member: str) -> str:
    """Nothing for a folder, or for what an operating system slips in."""
    path = PurePosixPath(member.lower().removesuffix(".gz"))
    is_junk = member.endswith("/") or "__macosx" in path.parts or path.name.startswith((".", "~$"))
    return "" if is_junk else path.suffix


def _likely_tables(members: list[str]) -> list[str]:
    """A .txt file beside a table of another kind is its code book, in whatever language."""
    texts = [member for member in members if _suffix(member) == ".txt"]
    others = [member for member in members if member not in texts]
    return others or [m for m in texts if not _DOCUMENT.search(PurePosixPath(m).name)] or texts
