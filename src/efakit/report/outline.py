"""Which sections each kind of result has, in reading order."""

from functools import singledispatch

from efakit.extraction.methods import METHODS
from efakit.notes import counted, listing
from efakit.report.context import data_section, notes_sections
from efakit.report.fitting import comparison_table, fit_section, modification_tables
from efakit.report.model import Block, Paragraph, Report, Section
from efakit.report.numbers import bounded, decimal, p_statement, percent
from efakit.report.solution import solution_section
from efakit.report.uncertainty import error_tables, interval_tables
from efakit.results.comparison import Comparison, Confirmation
from efakit.results.constrained import ConstrainedResult
from efakit.results.exploratory import ExploratoryResult
from efakit.report.screening import screening_report
from efakit.report.retention import retention_report
from efakit.report.reliability import reliability_report
from efakit.results.fit import Fit
from efakit.results.review import Review
from efakit.results.uncertainty import Bootstrap, StandardErrors


@singledispatch
def outline(subject: object) -> Report:
    raise TypeError(f"No report is defined for {type(subject).__name__}.")


@outline.register
def _exploratory(result: ExploratoryResult) -> Report:
    findings = (
        f"{counted(result.n_factors, result.noun)}, {percent(result.model.communalities().mean()).text} "
        f"of the variance of {len(result.items):,} items. Extraction: "
        f"{METHODS[result.recipe.method].label}. Rotation: {result.recipe.rotation.describe()}."
    )
    sections = [
        Section("Findings", [Paragraph(findings)]),
        *notes_sections(result.notes),
        data_section(result.correlation),
        solution_section(result),
        fit_section(result.fit),
    ]
    title = (
        "Principal component analysis"
        if result.recipe.has_components
        else "Exploratory factor analysis"
    )
    return Report(title, sections)


@outline.register
def _constrained(result: ConstrainedResult) -> Report:
    findings = (
        f"{counted(result.n_factors, f'{result.geometry} factor')} for {len(result.items):,} items."
    )
    sections = [
        Section("Findings", [Paragraph(findings)]),
        *notes_sections(result.notes),
        data_section(result.correlation),
        solution_section(result),
        fit_section(result.fit, *modification_tables(result)),
    ]
    return Report("Confirmatory factor analysis", sections)


@outline.register
def _fit(fit: Fit) -> Report:
    return Report("Fit of a factor solution", [*notes_sections(fit.notes), fit_section(fit)])


@outline.register
def _comparison(comparison: Comparison) -> Report:
    blocks: list[Block] = [comparison_table(comparison)]
    if comparison.p_value is not None:
        difference = (
            f"Δχ²({comparison.df_difference}) = {decimal(comparison.chi_square_difference).text}"
        )
        blocks.append(
            Paragraph(f"The models are nested: {difference}, {p_statement(comparison.p_value)}.")
        )
    notes = dict.fromkeys(
        [*comparison.notes, *(note for result in comparison.results for note in result.notes)]
    )
    sections = [*notes_sections(list(notes)), Section("Fit", blocks)]
    if isinstance(comparison, Confirmation):
        sections += [
            data_section(comparison.results[-1].correlation),
            solution_section(comparison.results[-1]),
        ]
    return Report("Comparison of models", sections)


@outline.register
def _bootstrap(bootstrap: Bootstrap) -> Report:
    sections = [
        *notes_sections([*bootstrap.notes, *bootstrap.result.notes]),
        Section("Intervals", interval_tables(bootstrap)),
    ]
    return Report("Bootstrap", sections)


@outline.register
def _standard_errors(errors: StandardErrors) -> Report:
    return Report(
        "Standard errors",
        [*notes_sections(errors.notes), Section("Delta method", error_tables(errors))],
    )


@outline.register
def _review(review: Review) -> Report:
    return Report(
        "Item review",
        [
            Section(
                "Findings",
                [
                    Paragraph(
                        review_sentences(review)
                        or "No item is weak or cross-loads, and every factor has three salient items or more."
                    )
                ],
            )
        ],
    )


def review_sentences(review: Review) -> str:
    size = bounded(review.threshold).text
    findings = {
        f"Items with no loading of {size} or more": review.weak,
        f"Items with several loadings of {size} or more": review.cross_loading,
        "Factors with fewer than three such items": review.thin_factors,
    }
    return " ".join(
        f"{finding}: {listing(names, 30)}." for finding, names in findings.items() if names
    )


outline.register(screening_report)


outline.register(retention_report)


outline.register(reliability_report)
