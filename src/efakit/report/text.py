"""Plain text, for a terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.cells import cell_len, chop_cells

from efakit.report.model import Block, Cell, Code, Notes, Paragraph, Report, Table, printable

_GAP = "  "


def render(report: Report, width: int) -> str:
    lines = [report.title, "=" * min(width, len(report.title))]
    for section in report.sections:
        lines += ["", section.title, "-" * len(section.title)]
        shown = [text for block in section.blocks if (text := list(_block(block, width)))]
        for number, text in enumerate(shown):
            lines += [""] * bool(number) + text
    return "\n".join(line.rstrip() for line in lines)


def write(report: Report, path: Path) -> None:
    path.write_text(render(report, 80) + "\n", "utf-8")


def _block(block: Block, width: int) -> Iterator[str]:
    match block:
        case Paragraph(text):
            yield from _wrapped(text, width)
        case Notes(notes):
            for note in notes:
                for number, line in enumerate(_wrapped(note.message, width - 2)):
                    yield ("  " if number else "! ") + line
        case Code(text):
            for line in text.split("\n"):
                yield from chop_cells(printable(line), width) or [""]
        case Table():
            yield from _table(block, width)


def _wrapped(text: str, width: int) -> list[str]:
    """Word wrapping by the columns that characters take, which is two for Chinese."""
    text = printable(text)
    if cell_len(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split():
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += " " + word
        else:
            lines += chop_cells(word, width)
    return lines


def _table(table: Table, width: int) -> Iterator[str]:
    """A table too wide for the terminal is cut into panels that each repeat the row names."""
    columns = [
        _column(title, [row[number] for row in table.rows])
        for number, title in enumerate(table.header)
    ]
    widths = [max(map(cell_len, column)) for column in columns]
    for number in range(table.stubs, len(columns)):
        widths[number] = min(
            widths[number], max(12, *map(cell_len, columns[number][1:]), 0), width // 2
        )
    stubs = range(table.stubs)
    figures = sum(widths[table.stubs :]) + len(_GAP) * (len(widths) - 1)
    room = max(width - figures, width // 3)
    while sum(widths[: table.stubs]) > room:
        widths[max(stubs, key=widths.__getitem__)] -= 1

    panels = [list(stubs)]
    for number in range(table.stubs, len(columns)):
        if sum(widths[n] + len(_GAP) for n in panels[-1]) + widths[number] > width:
            panels.append(list(stubs))
        panels[-1].append(number)

    yield from _wrapped(table.title, width)
    for panel in panels:
        if panel is not panels[0]:
            yield ""
        for row in range(len(table.rows) + 1):
            texts = [columns[n][row] for n in panel]
            if panel is not panels[0] and cell_len(texts[0]) > widths[0]:  # the first gave it whole
                texts[0] = chop_cells(texts[0], widths[0] - 1)[0] + "…"
            yield from _row(texts, [widths[n] for n in panel], table.stubs)
    if table.note:
        yield from _wrapped(table.note.replace("in bold", "marked *"), width)


def _column(title: str, cells: Sequence[Cell]) -> list[str]:
    if not any(cell.salient for cell in cells):
        return [printable(text) for text in (title, *(cell.text for cell in cells))]
    return [printable(title) + " ", *(printable(cell.text) + " *"[cell.salient] for cell in cells)]


def _row(texts: list[str], widths: list[int], stubs: int) -> Iterator[str]:
    cells = [_wrapped(text, width) for text, width in zip(texts, widths, strict=True)]
    for line in range(max(map(len, cells))):
        parts = []
        for number, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            text = cell[line] if line < len(cell) else ""
            padding = " " * (width - cell_len(text))
            parts.append(text + padding if number < stubs else padding + text)
        yield _GAP.join(parts)
