"""Reports as Word, LaTeX and xlsx."""

import re
import shutil
import subprocess
import zipfile

import docx
import matplotlib.figure
import openpyxl
import pytest

from efakit.core.notes import Note
from efakit.report import latex, word, workbook
from efakit.report.model import Cell, Code, Figure, Notes, Paragraph, Report, Section, Table
from efakit.report.numbers import bounded, decimal, interval, percent, probability
from efakit.report.panels import GAP, panels

LABELS = [
    "[red]",
    "*a",
    "<b>x</b>",
    "<r>&</r>",
    "=1+1",
    "{=1+1}",
    "007",
    "https://example.org",
    "50% $a_1$ &",
    "a|b",
    r"\input{x} ~^#",
    r"^^5cinput{x} \end{verbatim}",
    "a--b ,,'c' \"d\" !`",
    "χ² Δ h² ± − × ≥ γ Φ · — ωₕ é",
]
CHINESE = "我感到平静"
NOTES = [Note("first", "One item is weak."), Note("second", "Two items cross-load.")]


def report_of(*blocks):
    return Report("Analysis", [Section("Solution", blocks)])


def labelled(labels):
    rows = [[Cell(label), bounded(-0.4567, salient=True), bounded(0.1)] for label in labels]
    return report_of(
        Notes(NOTES),
        *map(Paragraph, labels),
        Code("\n".join(labels)),
        Table("Loadings", ["Item", "F1", "F2"], rows, "Salient loadings are in bold."),
    )


def wide_table():
    rows = [[Cell(f"{i} " + "long wording " * 9), *[interval(-0.2, -0.1)] * 27] for i in range(20)]
    return Table("Intervals", ["Item", *(f"F{j}" for j in range(27))], rows, "From replicates.")


def tall_figure():
    return Figure("Heat map", "Dark is large.", lambda: matplotlib.figure.Figure(figsize=(4, 12)))


@pytest.fixture
def written(tmp_path):
    def write(renderer, report):
        path = tmp_path / {word: "r.docx", latex: "r.tex", workbook: "r.xlsx"}[renderer]
        renderer.write(report, path)
        assert list(tmp_path.iterdir()) == [path]
        return path

    return write


def test_panels_fit_the_page_repeat_the_stub_and_keep_every_column():
    table = wide_table()
    parts = panels(table, 46)
    assert [name for part in parts for name in part.table.header[1:]] == table.header[1:]
    assert [part.table.note for part in parts] == [""] * (len(parts) - 1) + [table.note]
    for part in parts:
        assert sum(part.widths) + GAP * (len(part.widths) - 1) <= 46 + 1e-9
        assert [row[0] for row in part.table.rows] == [row[0] for row in table.rows]


def test_only_a_table_that_fits_a_page_is_kept_on_one():
    short, wrapped = (
        panels(Table("Loadings", ["Item", "F1"], [[Cell(text), bounded(0.5)]] * 12), 46)[0]
        for text in ("x1", "long wording " * 40)
    )
    assert short.stays_with_next(5)
    assert not wrapped.stays_with_next(5)


def test_word_tables_follow_apa(written):
    document = docx.Document(written(word, labelled(["x1"])))
    number, title, note = document.paragraphs[-3:]
    assert (number.text, number.style.font.bold) == ("Table 1", True)
    assert (title.text, title.style.font.italic) == ("Loadings", True)
    assert (note.runs[0].text, note.runs[0].italic) == ("Note.", True)
    table = document.tables[0]
    rules = table._tbl.xpath(".//w:tblBorders/* | .//w:tcBorders/*")
    assert {rule.tag.split("}")[1] for rule in rules} == {"top", "bottom"}
    assert len(table._tbl.xpath(".//w:tblHeader")) == 1
    assert len(table._tbl.xpath(".//w:cantSplit")) == 2
    runs = [cell.paragraphs[0].runs[0] for cell in table.rows[1].cells[1:]]
    assert [(run.text, bool(run.bold)) for run in runs] == [("−.46", True), (".10", False)]
    assert document.core_properties.author == document.core_properties.last_modified_by == ""


def test_word_keeps_labels_and_notes_as_text(written):
    labels = [*LABELS, CHINESE]
    document = docx.Document(written(word, labelled([*labels, "bell\a"])))
    expected = [*labels, "bell "]
    assert [cell.text for cell in document.tables[0].columns[0].cells[1:]] == expected
    texts = {paragraph.text for paragraph in document.paragraphs}
    assert texts >= {*expected, "\n".join(expected), *map(str, NOTES)}


def test_word_fits_a_figure_to_the_page_and_numbers_panels_as_one_table(written):
    document = docx.Document(written(word, report_of(tall_figure(), wide_table())))
    strips = list(document.inline_shapes)
    assert max(strip.height.inches for strip in strips) < 8
    # The strips overlap a little, and together keep the figure's shape.
    assert 3 <= sum(strip.height / strip.width for strip in strips) < 3.1
    captions = {p.text for p in document.paragraphs if p.style.name == "Caption"}
    assert captions == {
        "Figure 1\nHeat map\n",
        "Figure 1 (continued)\nHeat map\n",
        "Table 1",
        "Table 1 (continued)",
    }


def test_latex_has_the_notes_and_apa_rules_and_no_command_from_a_label(written):
    source = written(latex, labelled(LABELS)).read_text("utf-8")
    assert source.startswith(r"\documentclass")
    assert not re.search(r"\\input|\^\^|\\end\{verbatim|\\hline|\|", source)
    wanted = [r"\caption{Loadings}", r"\toprule", r"\textbf{\textminus{}.46}", r"\textit{Note.}"]
    assert [text for text in [*wanted, *map(str, NOTES)] if text not in source] == []


@pytest.mark.parametrize("label", [CHINESE, "спокоен", "ψυχη"])
def test_latex_names_the_engine_that_other_scripts_need(written, label):
    source = written(latex, labelled([label])).read_text("utf-8")
    assert source.startswith("% !TeX program = xelatex\n")
    assert ("xeCJK" in source) == (label == CHINESE)
    assert label in source


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_latex_compiles_with_nothing_lost_or_in_the_margin(written, engine):
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    path = written(latex, report_of(*labelled(LABELS).sections[0].blocks, wide_table()))
    command = [engine, "-interaction=batchmode", "-no-shell-escape", path.name]
    status = subprocess.run(command, cwd=path.parent, capture_output=True).returncode
    log = path.with_suffix(".log").read_text("utf-8", "replace")
    assert re.findall(r"^(?:!|Missing character|Overfull).*", log, re.M) == []
    assert status == 0


def test_workbook_keeps_labels_and_notes_as_text(written):
    labels = [*LABELS, CHINESE]
    text, table = openpyxl.load_workbook(written(workbook, labelled(labels))).worksheets
    assert {cell.value for cell in text["A"]} >= {*labels, *(f"• {note}" for note in NOTES)}
    stubs = [(cell.value, cell.data_type, cell.hyperlink) for cell in table["A"][3:-1]]
    assert stubs == [(label, "s", None) for label in labels]
    assert table["A"][-1].value == "Note. Salient loadings are in bold."
    assert (table.freeze_panes, table["B4"].font.b, table["C4"].font.b) == ("B4", True, False)


@pytest.mark.parametrize(
    ("cell", "value", "number_format"),
    [
        (bounded(-0.123456789), -0.123456789, ".00"),
        (decimal(1234.5678), 1234.5678, "#,##0.00"),
        (decimal(24, 0), 24, "0"),
        (percent(0.125), 12.5, '0.0"%"'),
        (probability(1e-9), 1e-9, '[<0.001]"< .001";.000'),
        (decimal(float("inf")), "inf", "General"),
        (interval(0.1, 0.2), "[.10, .20]", "General"),
    ],
)
def test_workbook_holds_full_numbers_shown_as_the_text(written, cell, value, number_format):
    report = report_of(Table("Fit", ["Index", "Value"], [[Cell("x"), cell]]))
    found = openpyxl.load_workbook(written(workbook, report)).worksheets[1]["B4"]
    assert (found.value, found.number_format) == (value, number_format)


def test_workbook_names_sheets_validly_and_holds_the_figures(written):
    table = Table("a/b [c]: " + "long " * 9, ["Item"], [], "A note.")
    path = written(workbook, report_of(table, table, tall_figure()))
    name = "a b  c   long long long long"
    assert openpyxl.load_workbook(path).sheetnames == [
        "Report",
        f"1 {name}",
        f"2 {name}",
        "Figures",
    ]
    with zipfile.ZipFile(path) as package:
        assert "xl/media/image1.png" in package.namelist()


@pytest.mark.parametrize("renderer", [word, latex, workbook])
def test_a_failed_write_is_an_os_error(renderer, tmp_path):
    with pytest.raises(FileNotFoundError):
        renderer.write(labelled(["x1"]), tmp_path / "absent" / "report")
