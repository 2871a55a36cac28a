"""Word, with tables and figures in APA 7 style."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from io import BytesIO
from itertools import count
from math import ceil
from pathlib import Path
from xml.sax.saxutils import escape

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches, Pt, RGBColor

from efakit.report.model import Cell, Code, Figure, Notes, Paragraph, Report, Table, printable
from efakit.report.panels import GAP, Panel, panels

# Inches. The text block fits A4 as well as US Letter, and a figure leaves room for its caption.
_TEXT_WIDTH = 6.5
_FIGURE_HEIGHT = 7.4
_TABLE_POINTS = 10
_TWIPS_PER_EM = 20 * _TABLE_POINTS
_RULE = 'w:val="single" w:sz="6" w:space="0" w:color="000000"'

# Name: size, bold, italic, space before, space after (in points), and keep with next.
_STYLES = {
    "Normal": (11, False, False, 0, 8, False),
    "Title": (16, True, False, 0, 12, True),
    "Heading 1": (13, True, False, 18, 6, True),
    "List Bullet": (11, False, False, 0, 4, False),
    "Caption": (11, True, False, 14, 2, True),
    "Caption Title": (11, False, True, 0, 6, True),
    "Table Text": (_TABLE_POINTS, False, False, 1.5, 1.5, False),
    "Note": (_TABLE_POINTS, False, False, 4, 12, False),
    "Code": (9, False, False, 0, 8, False),
}


def write(report: Report, path: Path) -> None:
    document = _blank(printable(report.title))
    tables, figures = count(1), count(1)
    document.add_paragraph(printable(report.title), "Title")
    for section in report.sections:
        document.add_heading(printable(section.title))
        after_table = False
        for block in section.blocks:
            match block:
                case Paragraph(text):
                    paragraph = document.add_paragraph(printable(text))
                    paragraph.paragraph_format.space_before = Pt(12) if after_table else None
                case Notes(notes):
                    for note in notes:
                        document.add_paragraph(printable(note.message), "List Bullet")
                case Code(text):
                    document.add_paragraph("\n".join(map(printable, text.split("\n"))), "Code")
                case Table():
                    _add_table(document, block, next(tables))
                case Figure():
                    _add_figure(document, block, next(figures))
            after_table = isinstance(block, Table)
    document.save(str(path))


def _blank(title: str) -> Document:
    """python-docx's template, without its colours, theme fonts and authorship."""
    document = docx.Document()
    properties = document.core_properties
    properties.title = title[:255]
    properties.author = properties.last_modified_by = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    for setting in document.settings.element.xpath("//*[@w:name='compatibilityMode']"):
        setting.set(qn("w:val"), "15")

    page = document.sections[0]
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Inches(1)
    running_head = page.header.paragraphs[0]
    running_head.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    running_head._p.append(
        parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE">{_run("1")}</w:fldSimple>')
    )

    for name, (size, bold, italic, before, after, keep) in _STYLES.items():
        if name not in document.styles:
            document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style = document.styles[name]
        for element in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
            element.getparent().remove(element)
        font, spacing = style.font, style.paragraph_format
        font.name = "Courier New" if name == "Code" else "Times New Roman"
        font.size, font.bold, font.italic = Pt(size), bold, italic
        font.color.rgb = RGBColor(0, 0, 0)
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1.15 if name == "Normal" else 1.0
        spacing.keep_with_next = keep
    return document


def _add_note(document: Document, note: str) -> None:
    if note:
        paragraph = document.add_paragraph(style="Note")
        paragraph.add_run("Note.").italic = True
        paragraph.add_run(f" {printable(note)}")


def _add_figure(document: Document, figure: Figure, number: int) -> None:
    for part, (picture, width) in enumerate(_pages(figure)):
        # One paragraph, since LibreOffice lets a picture leave a caption that is to be kept with
        # it.
        paragraph = document.add_paragraph(
            f"Figure {number}{' (continued)' * bool(part)}\n", "Caption"
        )
        title = paragraph.add_run(f"{printable(figure.title)}\n")
        title.bold, title.italic = False, True
        paragraph.paragraph_format.keep_together = True
        shape = paragraph.add_run().add_picture(picture, width=Inches(width))
        shape._inline.docPr.set("descr", printable(figure.title))
    paragraph.paragraph_format.keep_with_next = bool(figure.note)
    _add_note(document, figure.note)


def _pages(figure: Figure) -> Iterator[tuple[BytesIO, float]]:
    """The picture and its width, in overlapping strips if one page would shrink it past reading."""
    from PIL import Image

    picture, (width, height) = figure.png()
    scale = min(1, _TEXT_WIDTH / width)
    count = ceil(0.8 * scale * height / _FIGURE_HEIGHT)
    image = Image.open(BytesIO(picture))
    step, overlap = ceil(image.height / count), round(0.25 * image.height / height) * (count > 1)
    scale = min(scale, _FIGURE_HEIGHT / (height * (step + overlap) / image.height))
    for top in range(0, image.height, step):
        strip = BytesIO()
        image.crop((0, top, image.width, min(top + step + overlap, image.height))).save(
            strip, "png", compress_level=3
        )
        strip.seek(0)
        yield strip, scale * width


def _add_table(document: Document, table: Table, number: int) -> None:
    for panel in panels(table, _TEXT_WIDTH * 72 / _TABLE_POINTS - GAP):
        document.add_paragraph(f"Table {number}{' (continued)' * panel.continued}", "Caption")
        document.add_paragraph(printable(table.title), "Caption Title")
        # Written as XML, because python-docx takes quadratic time to fill a table cell by cell.
        document.element.body.sectPr.addprevious(parse_xml(_table(panel)))
    _add_note(document, table.note)


def _table(panel: Panel) -> str:
    table = panel.table
    widths = [int((width + GAP) * _TWIPS_PER_EM) for width in panel.widths]
    margin = f'w:w="{GAP / 2 * _TWIPS_PER_EM:.0f}" w:type="dxa"'
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    header = _row([Cell(title) for title in table.header], widths, table.stubs, header=True)
    body = "".join(
        _row(row, widths, table.stubs, keep=panel.stays_with_next(number))
        for number, row in enumerate(table.rows)
    )
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f"<w:tblBorders><w:top {_RULE}/><w:bottom {_RULE}/></w:tblBorders>"
        '<w:tblLayout w:type="fixed"/>'
        f"<w:tblCellMar><w:left {margin}/><w:right {margin}/></w:tblCellMar></w:tblPr>"
        f"<w:tblGrid>{grid}</w:tblGrid>{header}{body}</w:tbl>"
    )


def _row(
    cells: Sequence[Cell],
    widths: Sequence[int],
    stubs: int,
    *,
    header: bool = False,
    keep: bool = True,
) -> str:
    ruled = f'<w:tcBorders><w:bottom {_RULE}/></w:tcBorders><w:vAlign w:val="bottom"/>'
    hanging = f'<w:ind w:left="{_TWIPS_PER_EM}" w:hanging="{_TWIPS_PER_EM}"/><w:jc w:val="left"/>'
    flush_right = '<w:jc w:val="right"/>'
    content = "".join(
        f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{ruled * header}</w:tcPr>'
        f'<w:p><w:pPr><w:pStyle w:val="TableText"/>{"<w:keepNext/>" * keep}'
        f"{hanging if column < stubs else flush_right}</w:pPr>"
        f"{_run(cell.text, cell.salient)}</w:p></w:tc>"
        for column, (cell, width) in enumerate(zip(cells, widths, strict=True))
    )
    return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * header}</w:trPr>{content}</w:tr>"


def _run(text: str, bold: bool = False) -> str:
    weight = "<w:rPr><w:b/></w:rPr>" * bold
    return f'<w:r>{weight}<w:t xml:space="preserve">{escape(printable(text))}</w:t></w:r>'
