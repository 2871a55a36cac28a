"""A standalone LaTeX document. It is one text file, so it has no figures.

Tables use no macro of ours, so they can be cut out into any paper that loads array, booktabs
and longtable.
"""

from collections.abc import Iterator
from pathlib import Path

from efakit.report.model import Block, Code, Notes, Paragraph, Report, Table
from efakit.report.panels import GAP, Panel, panels
from efakit.report.tex_text import beyond_pdflatex, escaped, is_cjk

# 6.5 inches of 10-point type.
_TEXT_EMS = 46.8
# A heading, a caption, column titles and a note.
_LINES_AROUND_ROWS = 12

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[textwidth=6.5in,vmargin=1in]{geometry}
\usepackage{array,booktabs,longtable,iftex}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \usepackage{lmodern}
\else
  \usepackage{fontspec}
\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\emergencystretch}{3em}
% APA captions: a bold number above an italic title, flush left.
\makeatletter
\renewcommand{\LT@makecaption}[3]{\LT@mcol\LT@cols{@{}l@{}}{\rlap{\parbox[t]{\textwidth}{%
  \normalsize\textbf{Table~\thetable}\\[2pt]\textit{#3}\par\vspace{6pt}}}}}
\makeatother"""

_OTHER_SCRIPTS = r"""% Latin Modern has Latin letters only. Name here any font that has your script.
\IfFontExistsTF{Times New Roman}{\setmainfont{Times New Roman}}{%
  \IfFontExistsTF{DejaVu Serif}{\setmainfont{DejaVu Serif}[Scale=0.82]}{}}
\IfFontExistsTF{DejaVu Sans Mono}{\setmonofont{DejaVu Sans Mono}[Scale=0.85]}{%
  \IfFontExistsTF{Courier New}{\setmonofont{Courier New}[Scale=0.85]}{}}"""

_CJK = r"""\ifXeTeX
  \usepackage{xeCJK}
  \xeCJKsetup{CJKspace=true}
  \IfFontExistsTF{Noto Serif CJK SC}{%
    \setCJKmainfont{Noto Serif CJK SC}\setCJKmonofont{Noto Serif CJK SC}}{}
\else
  \usepackage[scheme=plain]{ctex}
\fi"""


def write(report: Report, path: Path) -> None:
    parts = [rf"\begin{{center}}\Large\bfseries {escaped(report.title)}\end{{center}}"]
    for section in report.sections:
        if section.blocks and isinstance(first := section.blocks[0], Table):
            parts.append(_room_for(first))
        parts.append(rf"\section*{{{escaped(section.title)}}}")
        parts += ["\n".join(lines) for block in section.blocks if (lines := list(_block(block)))]
    body = "\n\n".join(parts)
    lines = [*_preamble(body), r"\begin{document}", "", body, "", r"\end{document}", ""]
    path.write_text("\n".join(lines), "utf-8")


def _preamble(body: str) -> Iterator[str]:
    letters = beyond_pdflatex(body)
    if not letters:
        yield _PREAMBLE
        return
    yield "% !TeX program = xelatex"
    yield "% Compile with xelatex: the text has characters that pdflatex cannot set."
    yield from (_PREAMBLE, r"\RequireTUTeX")
    if not all(map(is_cjk, letters)):
        yield _OTHER_SCRIPTS
    if any(map(is_cjk, letters)):
        yield _CJK


def _room_for(table: Table) -> str:
    """longtable would move to the next page and leave its section's heading behind."""
    lines = _LINES_AROUND_ROWS + panels(table, _TEXT_EMS)[0].opening_lines
    return rf"\ifdim\dimexpr\pagegoal-\pagetotal\relax<{lines}\baselineskip\newpage\fi"


def _block(block: Block) -> Iterator[str]:
    match block:
        case Paragraph(text):
            yield escaped(text)
        case Notes(notes) if notes:
            yield r"\begin{itemize}"
            yield from (rf"\item {escaped(note.message)}" for note in notes)
            yield r"\end{itemize}"
        case Code(text):
            # Escaped like any text, since a label could end a verbatim environment.
            yield r"\begin{flushleft}\footnotesize\ttfamily\setlength{\parskip}{0pt}"
            for line in text.split("\n"):
                yield r"\mbox{}" + escaped(line).replace(" ", r"\ ") + r"\par"
            yield r"\end{flushleft}"
        case Table():
            yield rf"\begingroup\small\setlength{{\tabcolsep}}{{{GAP / 2}em}}"
            for panel in panels(block, _TEXT_EMS):
                yield from _panel(panel)
            yield r"\endgroup"


def _panel(panel: Panel) -> Iterator[str]:
    table = panel.table
    title = escaped(table.title)
    continued = rf"\caption[]{{{title} \textup{{(continued)}}}}\\"
    header = " & ".join(map(escaped, table.header))
    if panel.continued:
        yield r"\addtocounter{table}{-1}"
    yield r"\begin{longtable}[l]{@{}"
    for column, width in enumerate(panel.widths):
        ragged = r"raggedright\hangindent=1em" if column < table.stubs else "raggedleft"
        yield rf"  >{{\{ragged}\arraybackslash}}p{{{width:.2f}em}}"
    yield "  @{}}"
    yield continued if panel.continued else rf"\caption{{{title}}}\\"
    yield rf"\toprule {header} \\ \midrule \endfirsthead"
    yield continued
    yield rf"\toprule {header} \\ \midrule \endhead"
    yield r"\bottomrule \endfoot"
    yield r"\endlastfoot"
    for number, row in enumerate(table.rows):
        cells = (rf"\textbf{{{escaped(c.text)}}}" if c.salient else escaped(c.text) for c in row)
        yield " & ".join(cells) + r" \\" + "*" * panel.stays_with_next(number)
    yield r"\bottomrule"
    if table.note:
        yield (
            rf"\noalign{{\nobreak\smallskip}}\multicolumn{{{len(table.header)}}}{{@{{}}l@{{}}}}"
            rf"{{\rlap{{\parbox[t]{{\textwidth}}{{\textit{{Note.}} {escaped(table.note)}}}}}}}\\"
        )
    yield r"\end{longtable}"
