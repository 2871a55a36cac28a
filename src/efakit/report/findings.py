"""The opening paragraphs: what was found, in words and without verdicts."""

import numpy as np

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.reviewing import ReviewRecord
from efakit.analyses.solution import SolutionRecord
from efakit.core.notes import counted, listing
from efakit.extraction.methods import METHODS
from efakit.inference.indices import YUAN
from efakit.inference.statistics import FitStatistics
from efakit.model.factors import SALIENT
from efakit.report.model import Paragraph
from efakit.report.numbers import bounded, decimal, p_statement, percent
from efakit.report.retention import choice_sentence
from efakit.report.solution import is_oblique


def findings_blocks(result: SolutionRecord) -> list[Paragraph]:
    if not result.factors:
        return [Paragraph(fit_sentence(result.statistics))]
    model = result.model
    noun = f"{result.geometry} factor" if isinstance(result, ConstrainedRecord) else result.noun
    verb = "accounts" if result.n_factors == 1 else "account"
    texts = [
        f"{counted(result.n_factors, noun)} {verb} for "
        f"{percent(model.communalities().mean()).text} of the variance of {len(result.items):,} "
        "items."
    ]
    if isinstance(result, ConstrainedRecord) and (
        name := result.problem.groups[result.view or 0].name
    ):
        texts[0] = f"{texts[0][:-1]} in the group {name}."
    if not result.is_constrained:
        texts[0] += f" Extraction: {METHODS[result.recipe.method].label}."
        texts[0] += f" Rotation: {result.recipe.rotation.describe()}." * (result.n_factors > 1)
    if result.parallel is not None:
        texts[0] += f" {choice_sentence(result.parallel, result.n_factors, result.noun)}"
    if is_oblique(result):
        between = model.phi[np.triu_indices(result.n_factors, 1)]
        low, high = bounded(between.min()).text, bounded(between.max()).text
        texts[0] += (
            f" The {result.noun}s correlate "
            f"{f'at {low}' if low == high else f'from {low} to {high}'}."
        )
    texts.append(fit_sentence(result.statistics))
    if not result.is_constrained:
        texts.append(review_sentences(ReviewRecord.on(result, SALIENT)))
    return [Paragraph(text) for text in texts if text]


def fit_sentence(fit: FitStatistics) -> str:
    parts = []
    name, statistic, p = "Adjusted χ²" if fit.adjusted else "χ²", fit.chi_square, fit.p_value
    if fit.test == YUAN:
        name = "Small-sample χ²"
    elif fit.chi_square_bartlett is not None and not fit.adjusted:
        name, statistic, p = "Bartlett-corrected χ²", fit.chi_square_bartlett, fit.p_value_bartlett
    if p is not None:
        parts.append(f"{name}({fit.df}) = {decimal(statistic).text}, {p_statement(p)}")
    if fit.rmsea is not None:
        rmsea, low, high = (
            bounded(value, 3).text for value in (fit.rmsea, fit.rmsea_lower, fit.rmsea_upper)
        )
        form = "robust " * (fit.index_form == "robust")
        parts.append(f"{form}RMSEA = {rmsea}, 90% CI [{low}, {high}]")
        parts.append(f"{form}CFI = {bounded(fit.cfi, 3).text}")
    return "; ".join([*parts, f"SRMR = {bounded(fit.srmr, 3).text}"]) + "."


def review_sentences(review: ReviewRecord) -> str:
    size = bounded(review.threshold).text
    findings = {
        f"Items with no loading of {size} or more": review.weak,
        f"Items with several loadings of {size} or more": review.cross_loading,
        "Factors with fewer than three salient items": review.thin_factors,
    }
    return " ".join(
        f"{finding}: {listing(names, 30)}." for finding, names in findings.items() if names
    )
