"""The sections that judge fit."""

from efakit.report.model import Block, Cell, Paragraph, Section, Table
from efakit.report.numbers import bounded, decimal, p_statement, probability
from efakit.results.comparison import Comparison
from efakit.results.constrained import ConstrainedResult
from efakit.results.fit import Fit


def fit_section(fit: Fit, *more: Block) -> Section:
    return Section(
        "Fit", [_statistics(fit), *([] if fit.estimate.wide else [_largest_residuals(fit)]), *more]
    )


def modification_tables(result: ConstrainedResult) -> list[Table]:
    if not result.has_modification_indices:
        return []
    rows = [
        [Cell(f"{left} {operator} {right}"), decimal(index), decimal(change, 3)]
        for left, operator, right, index, change in result.modification_indices().head().to_numpy()
    ]
    note = (
        "The fall in χ² expected if one fixed parameter were freed, and the change in that "
        "parameter."
    )
    return [
        Table("Largest modification indices", ["Parameter", "Index", "Expected change"], rows, note)
    ] * bool(rows)


def comparison_blocks(comparison: Comparison) -> list[Block]:
    if comparison.p_value is None:
        return [_comparison_table(comparison)]
    name = "adjusted Δχ²" if comparison.results[0].statistics.adjusted else "Δχ²"
    difference = (
        f"{name}({comparison.df_difference}) = {decimal(comparison.chi_square_difference).text}"
    )
    return [
        Paragraph(f"The models are nested: {difference}, {p_statement(comparison.p_value)}."),
        _comparison_table(comparison),
    ]


def _comparison_table(comparison: Comparison) -> Table:
    rows = []
    for label, result in zip(comparison.table.index, comparison.results, strict=True):
        fit = result.statistics
        test = [decimal(fit.chi_square), decimal(fit.df, 0), probability(fit.p_value)]
        indices = [bounded(index, 3) for index in (fit.rmsea, fit.cfi, fit.srmr)]
        rows.append([Cell(label), *test, *indices, decimal(fit.aic, 1), decimal(fit.bic, 1)])
    return Table(
        "Fit of each model", ["Model", "χ²", "df", "p", "RMSEA", "CFI", "SRMR", "AIC", "BIC"], rows
    )


def _statistics(fit: Fit) -> Table:
    interval = Cell("")
    if fit.rmsea is not None:
        interval = Cell(f"[{bounded(fit.rmsea_lower, 3).text}, {bounded(fit.rmsea_upper, 3).text}]")
    entries = {
        "χ², Bartlett-corrected": decimal(fit.chi_square_bartlett),
        "p, Bartlett-corrected": probability(fit.p_value_bartlett),
        "χ², adjusted" if fit.adjusted else "χ²": decimal(fit.chi_square),
        "df": decimal(fit.df, 0),
        "p": probability(fit.p_value),
        "RMSEA": bounded(fit.rmsea, 3),
        "RMSEA, 90% interval": interval,
        "CFI": bounded(fit.cfi, 3),
        "TLI": bounded(fit.tli, 3),
        "SRMR": bounded(fit.srmr, 3),
        "ML discrepancy": decimal(fit.discrepancy, 3),
        "Log-likelihood": decimal(fit.log_likelihood),
        "AIC": decimal(fit.aic),
        "BIC": decimal(fit.bic),
    }
    rows = [[Cell(name), cell] for name, cell in entries.items() if cell.text]
    return Table("Fit statistics", ["Statistic", "Value"], rows)


def _largest_residuals(fit: Fit) -> Table:
    rows = [
        [Cell(first), Cell(second), *(bounded(number, 3) for number in numbers)]
        for first, second, *numbers in fit.largest_residuals().itertuples(index=False)
    ]
    return Table(
        "Largest residuals", ["Item", "With", "Observed", "Implied", "Residual"], rows, stubs=2
    )
