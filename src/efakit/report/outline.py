"""Which sections each kind of result has, in reading order."""

from collections.abc import Sequence
from functools import singledispatch

from efakit.data.matrix import Correlation
from efakit.extraction.methods import METHODS
from efakit.notes import Note, counted
from efakit.report.fitting import comparison_table, fit_section
from efakit.report.model import Notes, Paragraph, Report, Section
from efakit.report.numbers import percent
from efakit.report.solution import solution_section
from efakit.results.comparison import Comparison
from efakit.results.exploratory import ExploratoryResult
from efakit.results.fit import Fit


@singledispatch
def outline(subject: object) -> Report:
    raise TypeError(f"No report is defined for {type(subject).__name__}.")


@outline.register
def _exploratory(result: ExploratoryResult) -> Report:
    findings = (
        f"{counted(result.n_factors, 'factor')}, {percent(result.model.communalities().mean()).text} "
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
    return Report("Exploratory factor analysis", sections)


@outline.register
def _fit(fit: Fit) -> Report:
    return Report("Fit of a factor solution", [*_notes(fit.notes), fit_section(fit)])


@outline.register
def _comparison(comparison: Comparison) -> Report:
    sections = [*_notes(comparison.notes), Section("Fit", [comparison_table(comparison)])]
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
