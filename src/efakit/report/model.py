"""The report model: what is said, apart from how any format shows it. All text is plain."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, TypeAlias

from efakit.core.notes import Note

if TYPE_CHECKING:
    import matplotlib.figure

# Control and direction characters in a label could move a cursor, reorder a line or break XML.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _CONTROLS.sub(" ", text)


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


@dataclass(frozen=True)
class Code:
    """Python, to be shown line for line."""

    text: str


@dataclass(frozen=True)
class Figure:
    """A picture that is drawn only if the format shows it."""

    title: str
    note: str
    draw: Callable[[], "matplotlib.figure.Figure"]

    def png(self) -> tuple[bytes, tuple[float, float]]:
        """The picture, and its width and height in inches."""
        figure, buffer = self.draw(), BytesIO()
        figure.savefig(buffer, format="png", dpi=160, pil_kwargs={"compress_level": 3})
        width, height = figure.get_size_inches()
        return buffer.getvalue(), (float(width), float(height))


Block: TypeAlias = Paragraph | Table | Notes | Code | Figure
Sections: TypeAlias = Mapping[str, Sequence[Block]]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    title: str
    sections: Sequence[Section]

    @classmethod
    def of(cls, title: str, sections: Sections) -> "Report":
        """Without the sections that hold nothing."""
        return cls(title, [Section(name, blocks) for name, blocks in sections.items() if blocks])
