"""The report model: what is said, apart from how any format shows it. All text is plain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from efakit.notes import Note


@dataclass(frozen=True)
class Cell:
    """A table entry. `value` is the number behind the text, for formats that can keep it."""

    text: str
    value: float | None = None
    salient: bool = False


@dataclass(frozen=True)
class Table:
    """A table whose first `stubs` columns name the rows and whose others hold figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    stubs: int = 1


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Notes:
    notes: Sequence[Note]


Block: TypeAlias = Paragraph | Table | Notes


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    title: str
    sections: Sequence[Section]
