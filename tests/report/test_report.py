import html
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from support import DATA, close, published, real

import efakit as ek
from efakit.analyses.full import FullAnalysis
from efakit.report.methods import reproduction
from efakit.report.writing import FORMATS

LABELS = [
    "<b>x</b>",
    "=1+1",
    "50% $a_1$ &",
    "a|b",
    "[red]",
    "我感到平静",
    "<script>1</script>",
    "\x1b[2Jq",
    "x9",
]
INPUTS = DATA / "inputs"


@pytest.fixture(scope="module")
def awkward():
    return ek.efa(real("holzinger").set_axis(LABELS, axis=1), 3).rename(["<i>", "$x$", "*y*"])


def written(subject, path, **options):
    subject.report(path, **options)
    return path.read_text("utf-8")


def test_sections_come_in_reading_order(tmp_path):
    text = written(ek.efa(INPUTS / "labelled.sav"), tmp_path / "r.md")
    assert re.findall("^## (.*)", text, re.MULTILINE) == [
        "Findings",
        "Notes",
        "Data",
        "Number of factors",
        "Solution",
        "Fit",
        "Reliability",
        "Methods",
    ]
    assert re.findall(r"\*\*Table \d+\.\*\* \*(.*)\*", text)[1:4] == [
        "Pattern loadings",
        "Factor correlations",
        "95% intervals of the loadings",
    ]
    assert "calm. I feel calm" in text


def test_items_sort_by_absolute_loading():
    result = ek.efa(real("bfi"), 5)
    pattern = result.summary().split("Pattern loadings")[1].splitlines()[2:27]
    sizes = result.loadings.abs().loc[[line.split()[0] for line in pattern]]
    assert sizes.idxmax(axis=1).is_monotonic_increasing
    assert all(
        group.is_monotonic_decreasing
        for _, group in sizes.max(axis=1).groupby(sizes.idxmax(axis=1))
    )


def test_labels_stay_text_in_the_terminal_markdown_and_a_notebook(awkward, tmp_path):
    summary = awkward.summary()
    assert all(label in summary for label in LABELS[:7])
    assert "\x1b" not in summary
    markdown = written(awkward, tmp_path / "r.md", bootstrap=0).split("```")[0]
    assert all(
        escaped in markdown
        for escaped in (r"\<b\>x\</b\>", r"50% \$a\_1\$ \&", r"a\|b", r"\[red\]")
    )
    assert "<script" not in awkward._repr_html_()


@pytest.mark.parametrize("ending", [".html", ".md", ".txt"])
def test_every_note_appears(ending, tmp_path):
    result = ek.efa(ek.Correlation(published("burt")), 3, rotation="generalized_oblimin")
    text = "".join(
        html.unescape(written(result, tmp_path / f"r{ending}")).replace("\\", "").split()
    )
    assert len(result.notes) >= 3
    assert all("".join(note.message.split()) in text for note in result.notes)
    assert "Nointervalsareshown" in text


@pytest.mark.parametrize(
    "make",
    [
        lambda: ek.efa(
            ek.read(INPUTS / "google-forms.csv", reverse="*tense*"),
            rotation="promax",
            preset="spss",
        ),
        lambda: (
            ek.efa(
                DATA / "bfi.csv",
                5,
                method="ml",
                missing="listwise",
                rotation=ek.Geomin(0.02),
                starts=5,
            )
            .drop("O4")
            .rename(list("abcde"))
        ),
        lambda: ek.efa(
            ek.split(DATA / "bfi.csv", 3)[1], 2, correlation="polychoric", rotation=None
        ),
        lambda: ek.efa(
            INPUTS / "matrix.csv",
            2,
            n_obs=150,
            rotation=ek.Target(np.repeat([[np.nan, 0], [0, np.nan]], 3, axis=0)),
        ),
        lambda: ek.cfa(DATA / "bfi.csv", "A =~ A1 + A2 + A3; C =~ C1 + C2 + C3; A1 ~~ C1", True),
    ],
)
def test_the_printed_call_reproduces_the_analysis(make):
    result, names = make(), {}
    exec(reproduction(FullAnalysis(result)), names)
    pd.testing.assert_frame_equal(names["result"].loadings, result.loadings)
    close(names["result"].fit.chi_square, result.fit.chi_square, 1e-9)


def test_the_methods_paragraph_states_the_choices_made():
    result = ek.efa(real("bfi_gaps"), method="ml", rotation=ek.Promax(3), missing="listwise")
    text = " ".join(result.summary().split("Methods")[-1].split())
    for words in (
        "2,436 respondents",
        "listwise",
        "parallel analysis",
        "maximum likelihood",
        "power = 3",
    ):
        assert words in text


@pytest.mark.parametrize("ending", FORMATS)
def test_constrained_results_and_comparisons_have_reports(ending, tmp_path):
    first, second = ek.split(real("holzinger"), 1)
    confirmation = ek.efa(first, 3).confirm(second)
    confirmation.report(tmp_path / f"a{ending}")
    confirmation.oblique.report(tmp_path / f"b{ending}", bootstrap=20)
    assert (
        (tmp_path / f"b{ending}").stat().st_size > (tmp_path / f"a{ending}").stat().st_size > 1000
    )


@pytest.mark.parametrize("option", ["--report", "--save"])
def test_no_output_can_overwrite_the_input(option, command, tmp_path):
    book = shutil.copy(INPUTS / "workbook.xlsx", tmp_path)
    status, _, err = command("fit", book, option, tmp_path / "." / "workbook.xlsx")
    assert (status, "overwrite" in err) == (1, True)
    assert (tmp_path / "workbook.xlsx").read_bytes() == (INPUTS / "workbook.xlsx").read_bytes()


def test_a_failed_report_leaves_the_earlier_one(awkward, tmp_path, monkeypatch):
    def fail(report, path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    earlier = written(awkward, tmp_path / "r.md", bootstrap=0)
    monkeypatch.setattr("efakit.report.markdown.write", fail)
    with pytest.raises(ek.EfakitError, match="unchanged"):
        awkward.report(tmp_path / "r.md", bootstrap=0)
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == [earlier]


@pytest.mark.parametrize("name", ["qualtrics.csv", "labelled.sav"])
def test_one_command_reaches_a_word_table(name, command, tmp_path):
    import docx

    assert command("fit", INPUTS / name, "--report", tmp_path / "r.docx")[0] == 0
    stubs = [
        row.cells[0].text
        for table in docx.Document(tmp_path / "r.docx").tables
        for row in table.rows
    ]
    assert any(re.search("feel.*calm", stub) for stub in stubs)


def test_the_page_in_a_real_browser(awkward, tmp_path):
    if not os.environ.get("EFAKIT_REQUIRE_BROWSER") and not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    if not os.environ.get("EFAKIT_REQUIRE_BROWSER"):
        pytest.importorskip("playwright")
    from playwright.sync_api import sync_playwright

    awkward.report(tmp_path / "r.html", bootstrap=50)
    address, requests, complaints = (tmp_path / "r.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(address)
        assert set(LABELS[:7]) <= set(
            page.get_by_label("Pattern loadings", exact=True).locator("tbody th").all_inner_texts()
        )
        assert page.locator("table").count() >= 10
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert page.locator("script, td b, th b, th i").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert len(widths) == 6
    assert min(widths) > 300
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
