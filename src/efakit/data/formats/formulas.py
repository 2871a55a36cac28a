"""Formulas in an .xlsx file that no spreadsheet program has yet worked out."""

import re
from io import BytesIO
from xml.etree.ElementTree import fromstring, iterparse
from zipfile import ZipFile

_FORMULA = re.compile(rb"[<:]f[ >/]")
_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


def unstored_cells(archive: ZipFile, sheet: str) -> list[tuple[int, int]]:
    """The row and column, from 0, of each formula without a value."""
    if not {_BOOK, _LINKS} <= set(archive.namelist()):
        return []
    book = fromstring(archive.read(_BOOK))
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    link = next(each for each in fromstring(archive.read(_LINKS)) if each.get("Id") == key)
    target = link.get("Target", "")
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    values = _formula_values(xml) if _FORMULA.search(xml) else {}
    # Some writers store 0 for every formula, and ask for all to be worked out on opening.
    is_pending = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
    if is_pending and set(values.values()) <= {"0", None}:
        return list(values)
    return [place for place, value in values.items() if value is None]


def _formula_values(xml: bytes) -> dict[tuple[int, int], str | None]:
    values, row = {}, -1
    for _, element in iterparse(BytesIO(xml)):
        if not element.tag.endswith("}row"):
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            column = _column(cell.get("r", "")) if "r" in cell.attrib else column + 1
            if cell.find("{*}f") is not None:
                value = cell.findtext("{*}v")
                # Empty text is a result, as of =IF(A1="", "", 6-A1).
                values[row, column] = value if cell.get("t") == "str" else value or None
        element.clear()
    return values


def _column(reference: str) -> int:
    number = 0
    for letter in filter(str.isalpha, reference.upper()):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
