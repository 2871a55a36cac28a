"""The report on the number of factors."""

from collections.abc import Callable
from functools import partial

from efakit.analyses.retaining import RetentionRecord
from efakit.core.notes import counted
from efakit.extraction.methods import METHODS
from efakit.inference.indices import INDICES
from efakit.inference.retention.parallel import ParallelAnalysis
from efakit.report.context import data_blocks, notes_blocks
from efakit.report.fitting import index_cell
from efakit.report.model import Block, Cell, Paragraph, Sections, Table
from efakit.report.numbers import bounded, decimal

_RULES = {
    "parallel": ("PA", "Parallel analysis, components"),
    "parallel_factors": ("PF", "Parallel analysis, factors"),
    "map": ("MAP", "Minimum average partial"),
    "ekc": ("EKC", "Empirical Kaiser criterion"),
    "hull": ("Hull", "Hull method, on CFI"),
    "sequential": ("Seq", "Sequential χ² tests"),
    "bic": ("BIC", "Lowest BIC"),
    "kaiser": ("K1", "Eigenvalues above 1, for reference"),
}
_COLUMNS: dict[str, tuple[str, Callable[[float], Cell]]] = {
    "pearson_eigenvalue": ("Pearson", decimal),
    "ekc_threshold": ("EKC", decimal),
    "map": ("MAP", partial(bounded, digits=4)),
    **{
        n: (INDICES[n].label, partial(index_cell, n))
        for n in ("chi_square", "df", "p_value", "rmsea", "cfi", "bic")
    },
}


def retention_sections(result: RetentionRecord) -> Sections:
    found = choice_sentence(result.parallel, result.n_factors).replace(" 0 factors", " no factor")
    rules = [
        [*map(Cell, _RULES[rule]), Cell("no answer") if k is None else decimal(k, 0)]
        for rule, k in result.suggestions.items()
    ]
    findings: list[Block] = [
        Paragraph(found),
        Table("Suggestions", ["Rule", "Meaning", "Factors"], rules, stubs=2),
    ]
    evidence = [parallel_table(result.parallel, len(result.table) - 1)]
    evidence += [] if result.correlation.estimate.wide else [_criteria_table(result)]
    notes, data = notes_blocks(result.notes), data_blocks(result.correlation)
    return {"Findings": findings, "Notes": notes, "Data": data, "Evidence": evidence}


def parallel_table(parallel: ParallelAnalysis, count: int | None = None) -> Table:
    """The first `count` eigenvalues beside the null's; by default, two past those kept."""
    columns = {
        "Component": parallel.eigenvalues,
        "Null M": parallel.null_mean,
        "Null 95%": parallel.null_upper,
        "Factor": parallel.factor_eigenvalues,
        "Factor null M": parallel.factor_null_mean,
        "Factor null 95%": parallel.factor_null_upper,
    }
    shown = {title: values for title, values in columns.items() if values is not None}
    count = count or max(parallel.n_components, parallel.n_common_factors or 0) + 2
    rows = [
        [Cell(str(rank + 1)), *(decimal(values[rank], 3) for values in shown.values())]
        for rank in range(min(count, len(parallel.eigenvalues)))
    ]
    note = (
        f"{counted(parallel.draws, 'draw')} from the {parallel.null} null. Eigenvalues are kept "
        "until one is not above the null's 95th percentile."
    )
    return Table("Eigenvalues in parallel analysis", ["k", *shown], rows, note)


def _criteria_table(result: RetentionRecord) -> Table:
    table, suggestions = (
        result.table.reindex(columns=list(_COLUMNS)).dropna(axis=1, how="all"),
        result.suggestions,
    )
    titles, formats = zip(*(_COLUMNS[name] for name in table.columns), strict=True)
    rows = [
        [
            Cell(str(k)),
            Cell(" ".join(_RULES[rule][0] for rule in suggestions if suggestions[rule] == k)),
            *(show(number) for show, number in zip(formats, numbers, strict=True)),
        ]
        for k, *numbers in table.itertuples()
    ]
    note = (
        "EKC: what the component eigenvalue must exceed. MAP: mean squared partial correlation. "
        f"Extraction: {METHODS[result.recipe.method].label}."
    )
    if "pearson_eigenvalue" in table:
        note += " EKC and BIC assume Pearson correlations, and so use those and their eigenvalues."
    return Table("Criteria and fit", ["k", "Chosen by", *titles], rows, note, stubs=2)


def choice_sentence(parallel: ParallelAnalysis, chosen: int, noun: str = "factor") -> str:
    if chosen <= parallel.n_components:
        return f"Parallel analysis suggests {counted(parallel.n_components, noun)}."
    return (
        f"Parallel analysis suggests {parallel.n_components} to {parallel.n_common_factors} "
        f"factors, and {chosen} is the most that gives each a clear set of items."
    )
