"""Quotation marks that open a cell and never close it, and so would swallow the rows below."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from efakit.core.errors import DataError
from efakit.core.notes import Note, listing
from efakit.data.cells import number
from efakit.data.formats.text import Text, lines_of

_SAMPLE_LINES = 30
FEW_COLUMNS = 5  # a line of prose may hold as many commas
_INSIDE = re.compile(r'(?:[^"]++|"")*+')


def mended(text: Text, name: str, width: int | None = None) -> Text:
    """With each stray mark made plain text. `width` is the number of cells in a row, if known."""
    content = text.content
    if '"' not in content:
        return text
    marks = _marks(text.delimiter)
    # All but a mark that may open a cell and does not close it on the same line.
    sound = re.compile(rf'(?:[^"]++|(?<=[^{marks}\n ])"|"(?:[^"\n]++|"")*+"(?=[{marks}\n ]|\Z))*+')
    rest_of_cell = re.compile(rf"[^{marks}\n]*")
    parts, strays, done, at = [], [], 0, 0
    while (at := _end(sound, content, at)) < len(content):
        before = content[content.rfind("\n", 0, at) + 1 : at].rstrip(" ")
        if before and not before.endswith(text.delimiter) and not text.is_spaced:
            at += 1
            continue
        width = width or usual_width(text)
        close = _end(_INSIDE, content, at + 1)
        if not _is_stray(text, at, close, width, name):
            at = min(close + 1, len(content))
            continue
        cell = content[at : _end(rest_of_cell, content, at)]
        parts += [content[done:at], '"', cell.replace('"', '""'), '"']
        strays.append(repr(cell[:30]))
        done = at = at + len(cell)
    if not strays:
        return text
    message = (
        f"A quotation mark is opened and not closed in {listing(strays, 3)}. It was read as plain "
        "text, so that the rows below are kept."
    )
    notes = (*text.notes, Note("stray_quote", message))
    return replace(text, content="".join([*parts, content[done:]]), notes=notes)


def usual_width(text: Text) -> int:
    """The number of cells in most of the first rows."""
    sample = "".join(islice(lines_of(text.content), _SAMPLE_LINES))
    rows = lines_of(_unquoted(sample, text.delimiter))
    widths = Counter(len(cells_of(row, text.delimiter)) for row in rows)
    return max(widths, key=lambda width: (width > 1, widths[width]), default=1)


def cells_of(line: str, delimiter: str) -> list[str]:
    """The cells of one line by itself, with a stand-in for each that is properly quoted."""
    return _unquoted(line.rstrip("\r\n"), delimiter).split(delimiter.strip(" ") or None)


def _marks(delimiter: str) -> str:
    return " \t" if delimiter == " " else re.escape(delimiter)


def _unquoted(content: str, delimiter: str) -> str:
    marks = _marks(delimiter)
    return re.sub(rf'(?<![^{marks}\n ])"(?:[^"]++|"")*+"(?= *(?:[{marks}\n]|\Z))', "q", content)


def _end(pattern: re.Pattern[str], content: str, start: int) -> int:
    found = pattern.match(content, start)
    return found.end() if found else start


def _is_stray(text: Text, at: int, close: int, width: int, name: str) -> bool:
    """Whether the mark `at` is plain text, or else opens a cell that ends at `close`."""
    content, delimiter = text.content, text.delimiter
    start, end = content.rfind("\n", 0, at) + 1, content.find("\n", at) + 1 or len(content)
    own = cells_of(f"{content[start:at]}q{content[at + 1 : end]}", delimiter)
    if close < end and close < len(content):
        return len(own) == width and delimiter in content[at:close]
    is_closed = bool(re.compile(rf'" *(?:[{_marks(delimiter)}\n]|\Z)').match(content, close))

    def is_row(line: str) -> bool:
        cells = cells_of(line, delimiter)
        if is_closed and width <= FEW_COLUMNS:
            return len(cells) == width and any(c in own or number(c) is not None for c in cells)
        return len(cells) == width

    swallowed = content[end : content.find("\n", close) + 1 or len(content)]
    rows = [is_row(line) for line in islice(lines_of(swallowed), _SAMPLE_LINES)]
    are_rows = all(rows) if is_closed else 2 * sum(rows) >= len(rows)
    if len(own) == width and are_rows:
        return True
    # The last line of a real cell may look whole, since it carries the rest of its row.
    loses_rows = 2 * sum(rows[:-1]) > len(rows[:-1]) or (len(own) > width and are_rows)
    if close == len(content) or loses_rows or (not is_closed and any(rows[:-1])):
        raise DataError(
            f"Cannot read {name}: the quotation mark that opens {content[at:end].strip()[:40]!r} "
            "is not closed in its row, so the rows below would be lost. Close the quote, or "
            "delete the mark."
        )
    return False
