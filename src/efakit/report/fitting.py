"""The sections that judge fit."""

from efakit.analyses.comparing import ComparisonRecord
from efakit.analyses.constraining import ConstrainedRecord
from efakit.analyses.fit import FitRecord
from efakit.analyses.solution import SolutionRecord
from efakit.inference.indices import COMPARED, INDICES
from efakit.report.model import Block, Cell, Paragraph, Table
from efakit.report.numbers import bounded, decimal, p_statement, probability


def fit_blocks(fit: FitRecord) -> list[Table]:
    return [_statistics(fit), *([] if fit.estimate.wide else [_largest_residuals(fit)])]


def index_cell(name: str, value: float | None) -> Cell:
    index = INDICES[name]
    if index.style == "probability":
        return probability(value)
    return (bounded if index.style == "bounded" else decimal)(value, index.digits)


def modification_tables(result: SolutionRecord) -> list[Table]:
    if not (isinstance(result, ConstrainedRecord) and result.has_modification_indices):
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


def comparison_blocks(comparison: ComparisonRecord) -> list[Block]:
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


def _comparison_table(comparison: ComparisonRecord) -> Table:
    rows = [
        [Cell(label), *(index_cell(name, getattr(result.statistics, name)) for name in COMPARED)]
        for label, result in zip(comparison.table.index, comparison.results, strict=True)
    ]
    return Table("Fit of each model", ["Model", *(INDICES[n].label for n in COMPARED)], rows)


def _statistics(fit: FitRecord) -> Table:
    rows = []
    for name, index in INDICES.items():
        if index.label and (cell := index_cell(name, getattr(fit, name))).text:
            if index.upper:
                cell = Cell(f"[{cell.text}, {index_cell(name, getattr(fit, index.upper)).text}]")
            rows.append(
                [Cell(index.label + ", adjusted" * (fit.adjusted and name == "chi_square")), cell]
            )
    return Table("Fit statistics", ["Statistic", "Value"], rows)


def _largest_residuals(fit: FitRecord) -> Table:
    rows = [
        [Cell(first), Cell(second), *(bounded(number, 3) for number in numbers)]
        for first, second, *numbers in fit.largest_residuals().itertuples(index=False)
    ]
    return Table(
        "Largest residuals", ["Item", "With", "Observed", "Implied", "Residual"], rows, stubs=2
    )
