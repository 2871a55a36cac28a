"""The sections of a solution's report, in reading order."""

from collections.abc import Callable, Sequence

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.full import FullAnalysis
from efakit.core.notes import counted
from efakit.report.context import data_blocks, notes_blocks
from efakit.report.figures import figures
from efakit.report.findings import findings_blocks
from efakit.report.fitting import comparison_blocks, fit_blocks
from efakit.report.methods import methods_blocks
from efakit.report.model import Block, Paragraph, Sections, Table
from efakit.report.parameters import modification_tables
from efakit.report.reliability import reliability_blocks
from efakit.report.retention import parallel_table
from efakit.report.solution import solution_blocks
from efakit.report.uncertainty import interval_tables


def _number_of_factors(analysis: FullAnalysis) -> list[Block]:
    result, parallel = analysis.result, analysis.parallel
    asked = f"The analyst asked for {counted(result.n_factors, result.noun)}."
    if result.is_constrained or parallel is None:
        return [] if result.is_constrained else [Paragraph(asked)]
    advice = Paragraph(f"{asked} Parallel analysis of components suggests {parallel.n_factors}.")
    return [*[advice] * (result.parallel is None), parallel_table(parallel)]


def _solution(analysis: FullAnalysis) -> list[Block]:
    intervals: list[Block] = [*interval_tables(analysis.bootstrap)] if analysis.bootstrap else []
    return solution_blocks(analysis.result, intervals + _figures(analysis, "intervals"))


def _fit(analysis: FullAnalysis) -> list[Table]:
    result = analysis.result
    changes = modification_tables(result) if isinstance(result, ConstrainedRecord) else []
    return [*fit_blocks(result.fit), *changes]


def _confirmation(analysis: FullAnalysis) -> list[Block]:
    found = analysis.confirmation
    return [*comparison_blocks(found), *solution_blocks(found.results[-1])] if found else []


# A title, what the section holds, and its figures. A section that holds nothing is left out.
SECTIONS: list[tuple[str, Callable[[FullAnalysis], Sequence[Block]], str]] = [
    ("Findings", lambda a: findings_blocks(a.result), ""),
    ("Notes", lambda a: notes_blocks(a.notes), ""),
    ("Data", lambda a: data_blocks(a.result.correlation), ""),
    ("Number of {noun}s", _number_of_factors, "scree"),
    ("Solution", _solution, "loadings path axes"),
    ("Fit", _fit, "residuals"),
    ("Reliability", lambda a: reliability_blocks(a.reliability) if a.result.factors else [], ""),
    (
        "Orthogonal against oblique",
        lambda a: comparison_blocks(a.comparison) if a.comparison else [],
        "",
    ),
    ("Confirmation", _confirmation, ""),
    ("Methods", methods_blocks, ""),
]


def sections_of(analysis: FullAnalysis) -> Sections:
    return {
        title.format(noun=analysis.result.noun): [*blocks, *_figures(analysis, names)]
        for title, content, names in SECTIONS
        if (blocks := content(analysis))
    }


def _figures(analysis: FullAnalysis, names: str) -> list[Block]:
    drawn = figures(analysis.result, analysis.bootstrap, analysis.parallel) if names else {}
    return [drawn[name] for name in names.split() if name in drawn]
