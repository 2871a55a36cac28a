"""Delimited text: bytes to records."""

import csv
import re
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path

from efakit.data.table import Grid
from efakit.errors import DataError

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 15, 20_000
# A table copied from Markdown brings its code fence along.
_FENCE = re.compile(r"^(```|~~~)\w*[ ,;\t]*$\n?", re.MULTILINE)


@dataclass(frozen=True)
class Text:
    content: str
    delimiter: str  # a space stands for any run of white space

    def records(self, most: int | None = None) -> Grid:
        lines = StringIO(self.content)
        if self.delimiter == " ":
            spaced = (line.replace("\t", " ").strip() for line in lines)
            reader = csv.reader(spaced, delimiter=" ", skipinitialspace=True)
        else:
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        return list(islice(reader, most))


def load_text(path: Path) -> Text:
    return decoded_text(path.read_bytes(), path)


def decoded(raw: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None or "\0" in str(best):
        raise DataError(
            f"Cannot read {path}: it is not text in a known encoding. Save it as UTF-8."
        )
    return str(best)


def decoded_text(raw: bytes, path: Path) -> Text:
    from clevercsv import Sniffer

    content = re.sub(r"\r+\n?", "\n", decoded(raw, path)).lstrip("\ufeff").rstrip("\x1a")
    if "```" in content or "~~~" in content:  # far quicker than the pattern on a large file
        content = _FENCE.sub("", content)
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', content, re.IGNORECASE):
        return Text(content[declared.end() :], declared[1])
    lines = islice(filter(str.strip, StringIO(content)), _SAMPLE_LINES)
    sample = "".join(lines)[:_SAMPLE_CHARACTERS]
    dialect = Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|"]) if sample else None
    return Text(content, (dialect and dialect.delimiter) or " ")
