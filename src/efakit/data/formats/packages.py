"""SPSS, Stata and SAS files: their codes, with declared missing values as NaN."""

import codecs
import struct
from io import BytesIO
from typing import Any

import numpy as np

from efakit.core.errors import DataError, Remedy
from efakit.core.notes import Note, listing
from efakit.data.matrices.given import GivenMatrix
from efakit.data.matrices.spss import is_spss_matrix
from efakit.data.matrices.typed import matrix_from_table
from efakit.data.options import ReadOptions
from efakit.data.table import RawTable, from_frame

# Places in a .sav file, and the kind of record that describes eight bytes of a case.
_LAYOUT_AT, _WEIGHT_AT, _RECORDS_AT, _VARIABLE = 64, 76, 176, 2


def load_package(kind: str, raw: bytes, name: str, request: ReadOptions) -> RawTable | GivenMatrix:
    frame, meta = _read(kind, raw, name, request.encoding)
    table = from_frame(frame)
    if is_spss_matrix(table.names):
        return matrix_from_table(table) or table
    table.labels = {name: label for name, label in meta.column_names_to_labels.items() if label}
    table.value_labels = meta.variable_value_labels
    if kind == "sav":
        table.nominal = frozenset(n for n, how in meta.variable_measure.items() if how == "nominal")
        if (position := _weight_position(raw)) is not None:
            types = meta.readstat_variable_types
            table.weighted_by = [n for n in meta.column_names if types[n] != "string"][position]
        meta = _read(kind, raw, name, request.encoding, metadataonly=True, user_missing=True)[1]
        gaps = zip(table.names, np.isnan(table.numbers).sum(axis=0).tolist(), strict=True)
        if items := tuple(n for n, count in gaps if count and n in meta.missing_ranges):
            message = (
                f"The file declares missing values for {listing(items)}; they count as missing."
            )
            table.notes.append(Note("declared_missing", message, items))
    return table


def _read(kind: str, raw: bytes, name: str, encoding: str | None, **options: Any) -> Any:
    import pyreadstat

    if encoding is not None and kind != "por":  # a portable file has its own character table
        options["encoding"] = codecs.lookup(encoding).name.replace("_", "-")  # as iconv spells it
    try:
        return getattr(pyreadstat, f"read_{kind}")(BytesIO(raw), **options)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        if not any(word in str(error) for word in ("encoding", "character set", "codec")):
            raise
        raise DataError(
            f"Cannot read {name}: its text cannot be read as {encoding or 'the file declares'}.",
            Remedy("Name the encoding in which it was saved, such as cp1252", "encoding"),
        ) from None


def _weight_position(raw: bytes) -> int | None:
    """The place of the WEIGHT BY variable among the numeric ones.

    The header counts records, of which a string takes one for each eight bytes.
    """
    order = "<" if struct.unpack_from("<i", raw, _LAYOUT_AT)[0] in (2, 3) else ">"
    at, numeric, width = _RECORDS_AT, 0, None
    for _ in range(struct.unpack_from(f"{order}i", raw, _WEIGHT_AT)[0]):
        record, width, has_label, missing = struct.unpack_from(f"{order}4i", raw, at)
        if record != _VARIABLE:
            return None
        at += 32
        if has_label:
            at += 4 + (struct.unpack_from(f"{order}i", raw, at)[0] + 3) // 4 * 4
        at += 8 * abs(missing)
        numeric += width == 0
    return numeric - 1 if width == 0 else None
