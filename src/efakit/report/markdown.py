"""Markdown with pipe tables. It is one text file, so it has no figures."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from efakit.report.model import Block, Code, Notes, Paragraph, Report, Table, printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|$&~^#@!{}]|(?<=\w):(?=//)|(?<=www)\.")


def write(report: Report, path: Path) -> None:
    lines, tables = [f"# {_escaped(report.title)}"], 0
    for section in report.sections:
        lines += ["", f"## {_escaped(section.title)}"]
        for block in section.blocks:
            tables += isinstance(block, Table)
            lines += ["", *text] if (text := list(_block(block, tables))) else []
    path.write_text("\n".join(lines) + "\n", "utf-8")


def _block(block: Block, number: int) -> Iterator[str]:
    match block:
        case Paragraph(text):
            yield _line(text)
        case Notes(notes):
            yield from (f"- {_line(note.message)}" for note in notes)
        case Code(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            yield from (f"{fence}python", text, fence)
        case Table():
            yield from (f"**Table {number}.** *{_escaped(block.title)}*", "")
            yield _row([_escaped(title) for title in block.header])
            yield _row([":--"] * block.stubs + ["--:"] * (len(block.header) - block.stubs))
            for row in block.rows:
                yield _row(
                    [
                        f"**{_escaped(cell.text)}**" if cell.salient else _escaped(cell.text)
                        for cell in row
                    ]
                )
            yield from ("", f"*Note.* {_escaped(block.note)}") if block.note else ()


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _line(text: str) -> str:
    """Text at the start of a line, where a name could also begin a list."""
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", _escaped(text).lstrip())


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], printable(text))
