"""What one cell of text holds: nothing, a number, a date or words."""

import re
from functools import lru_cache
from math import nan
from unicodedata import normalize

BLANKS = frozenset(
    {"", ".", "-", "–", "—", "na", "n/a", "n.a.", "nan", "<na>", "null", "\\n", "#null!", "#n/a"}
)
DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}\b|\d{1,2}:\d\d|\d{1,2}[- ][a-z]{3,9}\.?[- ,]+\d{2,4}\b"
    r"|(\w+, )?[a-z]{3,9}\.? \d{1,2}, \d{4}"
)
UNSTORED = "#FORMULA!"  # stands for a formula whose value the workbook does not hold
# Either a thousand and more, or three decimals.
TWO_READINGS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_UNIT = re.compile(
    r"[-—]+|\[[^\]]*\]|\(([^\d()]*|\d+ ?(-|to) ?\d+)\)|%|points|score|years|[cm]m|kg|ms"
)
_PLAIN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ ',.])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_ENTRY = re.compile(
    r"[(\[]?\s*(-? ?[\d.,]+(?:e[+-]?\d+)?)\s*(?:[*†‡⁎∗+ ]*|(?<=\d)[a-c]|n\.?s\.?)[)\]]?\**"
)
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "’": "'", "\u200b": None, "\ufeff": None})


def tidy(cell: object) -> str:
    """The spelling under which cells are compared: no case, stray spaces or typography."""
    text = str(cell)
    if not text.isascii():
        text = normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.split()).casefold()


@lru_cache(maxsize=4096)
def answer_of(cell: str) -> str:
    """The same for an answer, which a final full stop does not change."""
    text = tidy(cell)
    return text if text in BLANKS else text.removesuffix(".").removesuffix("。").rstrip()


def number(text: str, decimal: str = "") -> float | None:
    """The value of a tidy cell. `decimal` is the table's decimal mark, where that is known."""
    text = text.removeprefix("'").removesuffix("%").strip("$€£ ")
    if TWO_READINGS.fullmatch(text):
        if decimal and decimal not in text:
            text = text[:-4] + text[-3:]
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    return float(text) if _PLAIN.fullmatch(text) else None


def decimal_mark(text: str) -> str:
    """The decimal mark that a tidy cell proves, if it proves one."""
    found = re.search(r"([.,])\d+$", text)
    if not found or TWO_READINGS.fullmatch(text) or text.count(found[1]) > 1:
        return ""
    return "" if number(text) is None else found[1]


def is_units(row: list[str]) -> bool:
    """Whether a row gives its columns' units, with a dash where there is none."""
    cells = [text for text in map(tidy, row) if text]
    return len(cells) > 1 and all(map(_UNIT.fullmatch, cells))


def is_words(cell: object) -> bool:
    text = tidy(cell)
    return text not in BLANKS and number(text) is None


def matrix_entry(cell: str) -> float | None:
    """A cell's number without its stars or brackets; NaN if it is empty, None if it is words."""
    text = tidy(cell)
    if text in BLANKS or not text.strip("-—_"):
        return nan
    found = _ENTRY.fullmatch(text)
    return number(found[1].replace(" ", "")) if found else None
