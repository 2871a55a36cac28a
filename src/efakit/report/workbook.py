"""An Excel workbook: the text on the first sheet, then a sheet for each table, then the figures."""

import re
from io import BytesIO
from math import ceil, isfinite
from pathlib import Path
from textwrap import wrap
from typing import Any

from rich.cells import cell_len
from xlsxwriter import Workbook

from efakit.report.model import Cell, Code, Figure, Notes, Paragraph, Report, Table, printable

_TEXT_WIDTH = 110
_WIDEST_STUB = 60
_WIDEST_HEADING = 18
# Excel shows some 27 lines in a row, so longer text continues in the next.
_LONGEST_PARAGRAPH = 2500
_LONGEST_NAME = 31
_HEADER_ROW = 2
_ROW_POINTS = 15
_NUMBER = re.compile(r"(?P<below>< )?-?(?P<whole>[\d,]*)(?P<decimals>\.\d+)?(?P<percent>%)?")


class _Sheet:
    """A worksheet on which text is only ever text."""

    def __init__(self, book: Any, name: str) -> None:
        self._book = book
        self._formats: dict[frozenset[tuple[str, object]], Any] = {}
        self.cells = book.add_worksheet(name)
        self.cells.hide_gridlines(2)
        self.cells.fit_to_pages(1, 0)

    def format(self, **style: object) -> Any:
        key = frozenset(style.items())
        if key not in self._formats:
            self._formats[key] = self._book.add_format({"valign": "top", **style})
        return self._formats[key]

    def text(self, row: int, column: int, text: str, **style: object) -> None:
        text, look = printable(text), self.format(**style)
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter takes such a string for its own markup, and would not escape it.
            self.cells.write_rich_string(row, column, text[:1], look, text[1:], look)
        elif text:
            # The prefix keeps =1+1 as text even after the reader edits the cell.
            if text[0] in "=+-@":
                look = self.format(**style, quote_prefix=True)
            self.cells.write_string(row, column, text, look)
        else:
            self.cells.write_blank(row, column, None, look)

    def prose(self, row: int, text: str, width: int, **style: object) -> None:
        """Wrapped text with its row's height set, which viewers do not reliably fit themselves."""
        self.text(row, 0, text, text_wrap=True, **style)
        if (lines := ceil(cell_len(text) / (0.9 * width))) > 1:
            self.cells.set_row(row, _ROW_POINTS * lines + 4)


def write(report: Report, path: Path) -> None:
    # Built in memory, since XlsxWriter hides a failed write in an exception of its own.
    buffer = BytesIO()
    book = Workbook(buffer, {"in_memory": True})
    book.set_properties({"title": printable(report.title)})
    summary = _Sheet(book, "Report")
    lines: list[tuple[str, dict[str, object]]] = [(report.title, {"bold": True, "font_size": 16})]
    figures: list[Figure] = []
    tables = 0
    for section in report.sections:
        lines += [("", {}), (section.title, {"bold": True, "font_size": 13})]
        for block in section.blocks:
            match block:
                case Paragraph(text):
                    lines.append((text, {}))
                case Notes(notes):
                    lines += [(f"• {note.message}", {}) for note in notes]
                case Code(text):
                    lines += [(line, {"font_name": "Courier New"}) for line in text.split("\n")]
                case Table():
                    tables += 1
                    _fill_table(_Sheet(book, _sheet_name(tables, block.title)), block, tables)
                    lines.append((f"Table {tables}. {block.title}", {"italic": True}))
                case Figure():
                    figures.append(block)
                    lines.append((f"Figure {len(figures)}. {block.title}", {"italic": True}))
    _fill_text(summary, lines)
    if figures:
        _fill_figures(_Sheet(book, "Figures"), figures)
    book.close()
    path.write_bytes(buffer.getvalue())


def _sheet_name(number: int, title: str) -> str:
    """The number makes it unique. Excel counts a name's length in UTF-16."""
    name = re.sub(r"[\[\]:*?/\\]", " ", f"{number} {printable(title)}")
    return name.encode("utf-16-le")[: 2 * _LONGEST_NAME].decode("utf-16-le", "ignore").rstrip(" '")


def _fill_text(sheet: _Sheet, lines: list[tuple[str, dict[str, object]]]) -> None:
    parts = [
        (part, style) for text, style in lines for part in wrap(text, _LONGEST_PARAGRAPH) or [""]
    ]
    for row, (text, style) in enumerate(parts):
        sheet.prose(row, text, _TEXT_WIDTH, **style)
    _widen(sheet, len(parts))


def _widen(sheet: _Sheet, rows: int) -> None:
    sheet.cells.set_column(0, 0, _TEXT_WIDTH)
    # LibreOffice would crop a lone column at the page's edge, but scales two to fit.
    sheet.cells.print_area(0, 0, rows - 1, 1)


def _fill_table(sheet: _Sheet, table: Table, number: int) -> None:
    sheet.text(0, 0, f"Table {number}", bold=True)
    sheet.text(1, 0, table.title, italic=True)
    widths = [_width(table, column) for column in range(len(table.header))]
    for column, title in enumerate(table.header):
        align = "left" if column < table.stubs else "right"
        sheet.cells.set_column(column, column, widths[column])
        sheet.text(
            _HEADER_ROW,
            column,
            title,
            top=1,
            bottom=1,
            align=align,
            valign="bottom",
            text_wrap=True,
        )
    last = _HEADER_ROW + len(table.rows)
    for row, cells in enumerate(table.rows, _HEADER_ROW + 1):
        for column, cell in enumerate(cells):
            stub = column < table.stubs
            style = {
                "align": "left" if stub else "right",
                "bold": cell.salient,
                "bottom": int(row == last),
            }
            if number_format := _number_format(cell):
                look = sheet.format(num_format=number_format, **style)
                sheet.cells.write_number(row, column, cell.value, look)
            else:
                sheet.text(row, column, cell.text, text_wrap=stub, **style)
    if table.note:
        if len(widths) > 1:
            sheet.cells.merge_range(last + 1, 0, last + 1, len(widths) - 1, "", sheet.format())
        sheet.prose(last + 1, f"Note. {table.note}", sum(widths))
    sheet.cells.freeze_panes(_HEADER_ROW + 1, table.stubs)
    sheet.cells.repeat_rows(_HEADER_ROW)
    if sum(widths) > _TEXT_WIDTH:
        sheet.cells.set_landscape()


def _width(table: Table, column: int) -> int:
    body = max((cell_len(row[column].text) for row in table.rows), default=0)
    heading = min(cell_len(table.header[column]), _WIDEST_HEADING)
    return min(max(body, heading, 6) + 2, _WIDEST_STUB)


def _number_format(cell: Cell) -> str | None:
    """The format that shows the cell's value as its text, if it holds a number."""
    found = _NUMBER.fullmatch(cell.text)
    if cell.value is None or not isfinite(cell.value) or not cell.text or not found:
        return None
    whole = "#,##0" if "," in found["whole"] else "0" * bool(found["whole"])
    digits = whole + re.sub(r"\d", "0", found["decimals"] or "")
    if found["below"]:
        return f'[<{float(found["whole"] + (found["decimals"] or ""))}]"{cell.text}";{digits}'
    # A bare % would multiply by 100 a second time.
    return digits + '"%"' * bool(found["percent"])


def _fill_figures(sheet: _Sheet, figures: list[Figure]) -> None:
    row, page_breaks = 0, []
    for number, figure in enumerate(figures, 1):
        picture, (_, height) = figure.png()
        sheet.text(row, 0, f"Figure {number}", bold=True)
        sheet.text(row + 1, 0, figure.title, italic=True)
        options = {"image_data": BytesIO(picture), "description": printable(figure.title)}
        sheet.cells.insert_image(row + 2, 0, f"figure{number}.png", options)
        row += 3 + ceil(72 * height / _ROW_POINTS)
        sheet.prose(row, figure.note and f"Note. {figure.note}", _TEXT_WIDTH)
        row += 2
        page_breaks.append(row)
    _widen(sheet, row)
    sheet.cells.set_h_pagebreaks(page_breaks[:-1])
