"""Which sections each kind of result has, in reading order."""

from collections.abc import Sequence
from functools import singledispatch

from efakit.data.matrix import Correlation
from efakit.extraction.methods import METHODS
from efakit.notes import Note, counted
from efakit.report.fitting import comparison_table, fit_section, modification_tables
from efakit.report.model import Block, Notes, Paragraph, Report, Section
from efakit.report.numbers import decimal, p_statement, percent
from efakit.report.solution import solution_section
from efakit.results.comparison import Comparison, Confirmation
from efakit.results.constrained import ConstrainedResult
from efakit.results.exploratory import ExploratoryResult
from efakit.results.fit import Fit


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
        *_notes(result.notes),
        _data(result.correlation),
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
        *_notes(result.notes),
        _data(result.correlation),
        solution_section(result),
        fit_section(result.fit, *modification_tables(result)),
    ]
    return Report("Confirmatory factor analysis", sections)


@outline.register
def _fit(fit: Fit) -> Report:
    return Report("Fit of a factor solution", [*_notes(fit.notes), fit_section(fit)])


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
    sections = [*_notes(list(notes)), Section("Fit", blocks)]
    if isinstance(comparison, Confirmation):
        sections += [
            _data(comparison.results[-1].correlation),
            solution_section(comparison.results[-1]),
        ]
    return Report("Comparison of models", sections)


def _notes(notes: Sequence[Note]) -> list[Section]:
    return [Section("Notes", [Notes(notes)])] if notes else []


def _data(correlation: Correlation) -> Section:
    source, estimate = correlation.source, correlation.estimate
    if source.rows_read is None:
        text = (
            f"A matrix, with N {'unknown' if estimate.n_obs is None else f'= {estimate.n_obs:,g}'}."
        )
    else:
        text = (
            f"{counted(source.rows_read, 'row')} read, {estimate.rows_used:,} used. Pearson "
            f"correlations, {estimate.missing} deletion."
        )
    return Section("Data", [Paragraph(text)])
