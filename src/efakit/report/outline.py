"""Which sections each kind of result has, in reading order."""

from dataclasses import replace
from functools import singledispatch

from efakit.notes import counted
from efakit.report.analysis import Analysis
from efakit.report.context import data_section, notes_sections
from efakit.report.figures import figures
from efakit.report.findings import findings_section, review_sentences
from efakit.report.fitting import comparison_blocks, fit_section, modification_tables
from efakit.report.methods import methods_section
from efakit.report.model import Block, Figure, Paragraph, Report, Section
from efakit.report.reliability import reliability_report, reliability_section
from efakit.report.retention import parallel_table, retention_report
from efakit.report.screening import screening_report
from efakit.report.solution import solution_section
from efakit.report.uncertainty import error_tables, interval_tables
from efakit.results.base import Result
from efakit.results.comparison import Comparison, Confirmation
from efakit.results.constrained import ConstrainedResult
from efakit.results.exploratory import ExploratoryResult
from efakit.results.fit import Fit
from efakit.results.review import Review
from efakit.results.uncertainty import Bootstrap, StandardErrors


@singledispatch
def outline(subject: object) -> Report:
    raise TypeError(f"No report is defined for {type(subject).__name__}.")


@outline.register
def _result(result: Result) -> Report:
    return outline(Analysis.of(result))


@outline.register
def _analysis(analysis: Analysis) -> Report:
    result, bootstrap, confirmation = analysis.result, analysis.bootstrap, analysis.confirmation
    drawn, reliability = figures(result, bootstrap, analysis.parallel), result.reliability()

    def shown(*names: str) -> list[Figure]:
        return [drawn[name] for name in names if name in drawn]

    solution = solution_section(
        result, [*interval_tables(bootstrap), *shown("intervals")] if bootstrap else []
    )
    modifications = modification_tables(result) if isinstance(result, ConstrainedResult) else []
    notes = [
        *result.notes,
        *(bootstrap.notes if bootstrap else ()),
        *analysis.skipped,
        *reliability.notes,
    ]
    sections = [
        data_section(result.correlation),
        *(
            [Section(f"Number of {result.noun}s", [*_retention(result, analysis), *shown("scree")])]
            if isinstance(result, ExploratoryResult)
            else []
        ),
        replace(solution, blocks=[*solution.blocks, *shown("loadings", "path", "axes")]),
        fit_section(result.fit, *modifications, *shown("residuals")),
        reliability_section(reliability),
    ]
    if analysis.comparison is not None:
        notes += analysis.comparison.all_notes
        sections.append(
            Section("Orthogonal against oblique", comparison_blocks(analysis.comparison))
        )
    if confirmation is not None:
        notes += [
            replace(note, message=f"In the confirmation: {note.message}")
            for note in confirmation.all_notes
        ]
        sections.append(
            Section(
                "Confirmation",
                [
                    *comparison_blocks(confirmation),
                    *solution_section(confirmation.results[-1]).blocks,
                ],
            )
        )
    title = (
        "Confirmatory factor analysis"
        if isinstance(result, ConstrainedResult)
        else "Exploratory factor analysis"
    )
    title = "Principal component analysis" if result.noun == "component" else title
    return Report(
        title,
        [findings_section(result), *notes_sections(notes), *sections, methods_section(analysis)],
    )


def _retention(result: ExploratoryResult, analysis: Analysis) -> list[Block]:
    count = counted(result.n_factors, result.noun)
    if analysis.parallel is None:
        return [Paragraph(f"The analyst asked for {count}.")]
    choice = "" if result.parallel else f"The analyst asked for {count}. "
    return [
        Paragraph(f"{choice}Parallel analysis suggests {analysis.parallel.n_factors}."),
        parallel_table(analysis.parallel),
    ]


@outline.register
def _fit(fit: Fit) -> Report:
    return Report("Fit of a factor solution", [*notes_sections(fit.notes), fit_section(fit)])


@outline.register
def _comparison(comparison: Comparison) -> Report:
    last = comparison.results[-1]
    sections = [
        Section("Findings", comparison_blocks(comparison)),
        *notes_sections(comparison.all_notes),
        data_section(last.correlation),
    ]
    return Report(
        "Comparison of models",
        sections + [solution_section(last)] * isinstance(comparison, Confirmation),
    )


@outline.register
def _bootstrap(bootstrap: Bootstrap) -> Report:
    notes = notes_sections([*bootstrap.notes, *bootstrap.result.notes])
    return Report("Bootstrap", [*notes, Section("Intervals", interval_tables(bootstrap))])


@outline.register
def _standard_errors(errors: StandardErrors) -> Report:
    return Report(
        "Standard errors",
        [*notes_sections(errors.notes), Section("Delta method", error_tables(errors))],
    )


@outline.register
def _review(review: Review) -> Report:
    text = (
        review_sentences(review)
        or "No item is weak or cross-loads, and every factor has three salient items or more."
    )
    return Report("Item review", [Section("Findings", [Paragraph(text)])])


outline.register(reliability_report)
outline.register(retention_report)
outline.register(screening_report)
