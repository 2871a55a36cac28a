"""Delimited text: the header from its first records, and the body by pandas' C parser."""

import re
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import chain, islice

import pandas as pd

from efakit.data.cells import decimal_mark, tidy
from efakit.data.cleaning.roles import ID_NAME
from efakit.data.formats.grids import from_grid, noted
from efakit.data.formats.layout import Header, filled, header_of, squared
from efakit.data.formats.quotes import mended
from efakit.data.formats.text import Text, decoded_text
from efakit.data.matrices.given import GivenMatrix
from efakit.data.matrices.spss import is_spss_matrix
from efakit.data.matrices.typed import could_hold_matrix, matrix_from_grid
from efakit.data.options import ReadOptions
from efakit.data.table import Grid, RawTable

FIRST_RECORDS = 100
_FEWEST_RECORDS, _ENOUGH_CELLS = 20, 6000  # fewer records of a wide file tell as much
# As a number, 007 would lose its zeros and a long serial number its last digits.
_CODE = re.compile(r"\n(?:0\d+|\d{16,})(?=\n)")


@dataclass(frozen=True)
class TextLayout:
    """What the first records settle for all the others."""

    header: Header
    texts: frozenset[int]  # the columns that are not to be parsed as numbers

    @classmethod
    def of(cls, head: Grid, request: ReadOptions, spaced: bool) -> "TextLayout":
        header = header_of(head, request, spaced)
        body = head[header.rows :]
        cells = set(chain.from_iterable(body))
        marks = (decimal_mark(tidy(cell)) for cell in cells if "," in cell)
        if request.decimal == "," or "," in marks:  # then 1.075 is a thousand and more
            return cls(header, frozenset(range(len(header.names))))
        texts = {j for j, name in enumerate(header.names) if ID_NAME.fullmatch(name)}
        if codes := {code[1:] for code in _CODE.findall("\n".join(["", *cells, ""]))}:
            texts |= {j for row in body for j, cell in enumerate(row) if cell in codes}
        return cls(header, frozenset(texts))

    def body_of(self, text: Text) -> Text:
        ends = [end for _, end in islice(text.placed_records(), self.header.rows)]
        return replace(text, content=text.content[max(ends, default=0) :])

    def rows(self, body: Text) -> pd.DataFrame:
        frame = self.parsed(body)
        if frame is None:  # the slower reader names the row at fault
            frame = squared(body.records(), self.header.names, body.is_spaced)
        return frame

    def parsed(self, body: Text) -> pd.DataFrame | None:
        """The rows by the C parser, or None if they do not fit the header."""
        names = self.header.names
        try:
            frame = _parse(body, self.texts)
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            return None
        # The parser makes True and False into booleans, and cannot be told not to.
        other = [j for j, dtype in enumerate(frame.dtypes.tolist()) if dtype.kind not in "iuf"]
        if changed := [j for j in other if j not in self.texts and not _is_text(frame[j])]:
            frame = _parse(body, self.texts.union(changed))
        if body.is_spaced:
            # A short row was padded at its end, though its gap may lie anywhere.
            is_short = frame.iloc[:, -1].isna().any() and len(body.content.split()) != frame.size
            if is_short or frame.shape[1] != len(names) or '"' in body.content:
                return None
        if frame.shape[1] != len(names):
            if frame.iloc[:, len(names) :].notna().to_numpy().any():
                return None
            frame = frame.reindex(columns=range(len(names)))
        suspects = frame.index[frame[0].isna().to_numpy()]
        if len(suspects) and len(names) > 1:
            suspects = suspects[frame[1].isna().to_numpy()[suspects]]
        if len(suspects):
            empty = suspects[frame.iloc[suspects].notna().to_numpy().sum(axis=1) == 0]
            frame = frame.drop(empty).reset_index(drop=True) if len(empty) else frame
        frame.columns = pd.Index(names)
        return frame


def _parse(body: Text, texts: frozenset[int]) -> pd.DataFrame:
    return pd.read_csv(
        BytesIO(body.content.encode()),
        sep=r"\s+" if body.is_spaced else body.delimiter,
        header=None,
        dtype=dict.fromkeys(texts, object) or None,
        keep_default_na=False,
        na_values=["", "NA"],
        skipinitialspace=True,
        low_memory=False,
    )


def _is_text(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) == "string"


def first_records(text: Text) -> Grid:
    head: Grid = []
    cells = 0
    for record, _ in islice(text.placed_records(), FIRST_RECORDS):
        head.append(record)
        cells += len(record)
        if len(head) >= _FEWEST_RECORDS and cells >= _ENOUGH_CELLS:
            break
    return head


def load_delimited(raw: bytes, name: str, request: ReadOptions) -> RawTable | GivenMatrix:
    text = mended(decoded_text(raw, name, request.encoding), name)
    return noted(_content(text, name, request), text.notes)


def _content(text: Text, name: str, request: ReadOptions) -> RawTable | GivenMatrix:
    head = first_records(text)
    if head and not is_spss_matrix(head[0]):
        plan = TextLayout.of(head, request, text.is_spaced)
        if (frame := plan.parsed(plan.body_of(text))) is not None:
            table = plan.header.over(frame)
            is_worded = any(not ID_NAME.fullmatch(table.names[j]) for j in table.texts)
            widths = max(map(filled, head)), max(map(len, head))
            if could_hold_matrix(plan.header.rows + len(frame), *widths, is_worded):
                return matrix_from_grid(text.records()) or table
            return table
    return from_grid(text.records(), name, request, text.is_spaced)
