"""Delimited text: bytes to records."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from efakit.core.errors import DataError, OptionError, Remedy
from efakit.core.notes import Note
from efakit.data.table import Grid

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 15, 20_000
_DELIMITERS = ",;\t|"
# A table copied from Markdown brings its code fence along.
_FENCE = re.compile(r"^(```|~~~)\w*[ ,;\t]*$\n?", re.MULTILINE)
_LINE = re.compile(r".*\n|.+")
_NAME_IT = Remedy("Name the encoding in which it was saved, such as cp1251 or gb18030", "encoding")


@dataclass(frozen=True)
class Text:
    content: str
    delimiter: str  # a space stands for any run of white space
    notes: tuple[Note, ...] = ()

    @property
    def is_spaced(self) -> bool:
        return self.delimiter == " "

    def records(self) -> Grid:
        """Those that are not empty."""
        return [record for record, _ in self.placed_records()]

    def placed_records(self) -> Iterator[tuple[list[str], int]]:
        """Each record that is not empty, with the place where it ends."""
        end = 0

        def lines() -> Iterator[str]:
            nonlocal end
            for line in _LINE.finditer(self.content):
                end = line.end()
                yield line[0].replace("\t", " ").strip() if self.is_spaced else line[0]

        for record in csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True):
            if any(map(str.strip, record)):
                yield record, end


def lines_of(content: str, start: int = 0) -> Iterator[str]:
    """Those that are not blank, without copying the rest."""
    return filter(str.strip, (line[0] for line in _LINE.finditer(content, start)))


def check_encoding(encoding: str | None) -> None:
    if encoding is None:
        return
    try:
        "a".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise OptionError(f"Unknown encoding {encoding!r}.", _NAME_IT) from None


def decoded(raw: bytes, name: str, encoding: str | None) -> tuple[str, tuple[Note, ...]]:
    """The text with plain line ends, and a note if its code page was assumed."""
    content, notes = _assumed(raw) if encoding is None else (_declared(raw, encoding), ())
    if content is None or "\0" in content:
        raise DataError(
            f"Cannot read {name}: it is not text in {encoding or 'a known encoding'}.", _NAME_IT
        )
    if "\r" in content:
        plain = content.replace("\r\n", "\n")  # far quicker than the pattern
        content = re.sub(r"\r+\n?", "\n", content) if "\r" in plain else plain
    return content.lstrip("\ufeff").rstrip("\x1a"), notes


def _declared(raw: bytes, encoding: str) -> str | None:
    try:
        return raw.decode(encoding)
    except UnicodeError:
        return None


def _assumed(raw: bytes) -> tuple[str | None, tuple[Note, ...]]:
    from charset_normalizer import from_bytes

    best = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None:
        return None, ()
    if best.encoding.startswith("utf") or raw.isascii():
        return str(best), ()
    message = (
        f"The text is not Unicode, and was read as {best.encoding} (Western European). If names "
        "or answers look garbled, name its code page with encoding= (--encoding)."
    )
    return str(best), (Note("encoding", message),)


def decoded_text(raw: bytes, name: str, encoding: str | None = None) -> Text:
    content, notes = decoded(raw, name, encoding)
    if "`" in content or "~" in content:  # far quicker than the pattern on a large file
        content = _FENCE.sub("", content)
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', content, re.IGNORECASE):
        return Text(content[declared.end() :], declared[1], notes)
    return Text(content, _delimiter(list(islice(lines_of(content), _SAMPLE_LINES))), notes)


def _delimiter(lines: list[str]) -> str:
    from clevercsv import Sniffer

    # One mark, as often in every line, leaves nothing to weigh.
    sample = "".join(lines)
    marks = [mark for mark in _DELIMITERS if mark in sample]
    if len(marks) == 1 and len({line.count(marks[0]) for line in lines}) == 1 and " " not in sample:
        return marks[0]
    sample = sample[:_SAMPLE_CHARACTERS]
    dialect = Sniffer().sniff(sample, delimiters=list(_DELIMITERS)) if sample else None
    return (dialect and dialect.delimiter) or " "
