"""Which sections each kind of result has, in reading order."""

from collections.abc import Callable, Sequence
from typing import Any

from efakit.analyses.bootstrapping import BootstrapRecord
from efakit.analyses.comparing import ComparisonRecord
from efakit.analyses.confirming import ConfirmationRecord
from efakit.analyses.fit import FitRecord
from efakit.analyses.full import FullAnalysis
from efakit.analyses.reliability import ReliabilityRecord
from efakit.analyses.retaining import RetentionRecord
from efakit.analyses.reviewing import ReviewRecord
from efakit.analyses.screening import ScreeningRecord
from efakit.analyses.solution import SolutionRecord
from efakit.analyses.standard_errors import StandardErrorsRecord
from efakit.report.context import data_blocks, notes_blocks
from efakit.report.findings import review_sentences
from efakit.report.fitting import comparison_blocks, fit_blocks
from efakit.report.model import Block, Paragraph, Report, Sections
from efakit.report.reliability import reliability_blocks
from efakit.report.retention import retention_sections
from efakit.report.screening import screening_sections
from efakit.report.sections import sections_of
from efakit.report.solution import solution_blocks
from efakit.report.uncertainty import error_tables, interval_tables


def outline(subject: Any) -> Report:
    if isinstance(subject, SolutionRecord):
        subject = FullAnalysis(subject, parallel=subject.parallel)
    if isinstance(subject, FullAnalysis):
        return Report.of(subject.result.title, sections_of(subject))
    title, sections = next(_OUTLINES[kind] for kind in type(subject).mro() if kind in _OUTLINES)
    return Report.of(title, sections(subject))


def _comparison(comparison: ComparisonRecord) -> Sections:
    last = comparison.results[-1]
    return {
        "Findings": comparison_blocks(comparison),
        "Notes": notes_blocks(comparison.all_notes),
        "Data": data_blocks(last.correlation),
        "Solution": solution_blocks(last) if isinstance(comparison, ConfirmationRecord) else [],
    }


def _noted(title: str, blocks: Callable[[Any], Sequence[Block]]) -> Callable[[Any], Sections]:
    return lambda subject: {"Notes": notes_blocks(subject.notes), title: blocks(subject)}


def _bootstrap(bootstrap: BootstrapRecord) -> Sections:
    notes = notes_blocks([*bootstrap.notes, *bootstrap.result.notes])
    return {"Notes": notes, "Intervals": interval_tables(bootstrap)}


def _review(review: ReviewRecord) -> Sections:
    clear = "No item is weak or cross-loads, and every factor has three salient items or more."
    return {"Findings": [Paragraph(review_sentences(review) or clear)]}


_OUTLINES: dict[type, tuple[str, Callable[[Any], Sections]]] = {
    BootstrapRecord: ("Bootstrap", _bootstrap),
    ComparisonRecord: ("Comparison of models", _comparison),
    FitRecord: ("Fit of a factor solution", _noted("Fit", fit_blocks)),
    ReliabilityRecord: (
        "Reliability of scales and scores",
        _noted("Reliability", reliability_blocks),
    ),
    RetentionRecord: ("Number of factors", retention_sections),
    ReviewRecord: ("Item review", _review),
    ScreeningRecord: ("Data screening", screening_sections),
    StandardErrorsRecord: ("Standard errors", _noted("Delta method", error_tables)),
}
