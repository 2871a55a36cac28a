"""The sections that judge fit."""

from efakit.analyses.comparing import ComparisonRecord
from efakit.analyses.fit import FitRecord
from efakit.inference.indices import BARTLETT, COMPARED, INDICES, LIKELIHOOD_RATIO, YUAN
from efakit.inference.statistics import FitStatistics
from efakit.report.model import Block, Cell, Paragraph, Table
from efakit.report.numbers import bounded, decimal, p_statement, probability


def fit_blocks(fit: FitRecord) -> list[Table]:
    has_pairs = len(fit.items) > 1 and not fit.estimate.wide
    return [
        _statistics(fit),
        *_tests(fit),
        *_forms(fit),
        *([_largest_residuals(fit)] if has_pairs else []),
    ]


def index_cell(name: str, value: float | None) -> Cell:
    index = INDICES[name]
    if index.style == "probability":
        return probability(value)
    return (bounded if index.style == "bounded" else decimal)(value, index.digits)


def comparison_blocks(comparison: ComparisonRecord) -> list[Block]:
    blocks: list[Block] = [_comparison_table(comparison), _differences(comparison)]
    if comparison.p_value is not None:
        name = "adjusted Δχ²" if comparison.results[0].statistics.adjusted else "Δχ²"
        size = decimal(comparison.chi_square_difference).text
        test = f"{name}({comparison.df_difference}) = {size}, {p_statement(comparison.p_value)}"
        blocks.insert(0, Paragraph(f"The models are nested: {test}."))
    return blocks[: -1 if comparison.same_fit else None]


def _comparison_table(comparison: ComparisonRecord) -> Table:
    rows = [
        [Cell(label), *(index_cell(name, getattr(result.statistics, name)) for name in COMPARED)]
        for label, result in zip(comparison.labels, comparison.results, strict=True)
    ]
    kinds = {_forms_note(result.statistics) for result in comparison.results}
    note = (
        kinds.pop()
        if len(kinds) == 1
        else "These models do not share one test and form of the indices."
    )
    return Table("Fit of each model", ["Model", *(INDICES[n].label for n in COMPARED)], rows, note)


def _differences(comparison: ComparisonRecord) -> Table:
    rows = [
        [
            Cell(str(label)),
            decimal(row["chi_square_difference"]),
            decimal(row["df_difference"], 0),
            probability(row["p_difference"]),
            bounded(row["cfi_difference"], 3),
            bounded(row["rmsea_difference"], 3),
        ]
        for label, row in comparison.table[1:].iterrows()
    ]
    note = "Only nested models are tested."
    if comparison.results[0].statistics.adjusted:
        note += " Δχ² is Satorra's (2000) statistic, not the difference of the two χ² values."
    header = ["Model", "Δχ²", "Δdf", "p", "ΔCFI", "ΔRMSEA"]
    return Table("Each model against the one before", header, rows, note)


def _forms_note(fit: FitStatistics) -> str:
    if fit.index_form in (None, "standard"):
        is_corrected = fit.test in (BARTLETT, YUAN)
        return f"χ² has the {fit.test} correction; the indices do not." * is_corrected
    return f"The test is the {fit.test} χ². RMSEA, CFI and TLI are the {fit.index_form} forms."


def _statistics(fit: FitRecord) -> Table:
    rows = []
    for name, index in INDICES.items():
        if name.endswith("bartlett") and fit.test != LIKELIHOOD_RATIO:
            continue
        if index.label and (cell := index_cell(name, getattr(fit, name))).text:
            if index.upper:
                cell = Cell(f"[{cell.text}, {index_cell(name, getattr(fit, index.upper)).text}]")
            rows.append(
                [Cell(index.label + ", adjusted" * (fit.adjusted and name == "chi_square")), cell]
            )
    return Table("Fit statistics", ["Statistic", "Value"], rows, _forms_note(fit))


def _tests(fit: FitRecord) -> list[Table]:
    rows = [
        [Cell(name[0].upper() + name[1:]), decimal(value), decimal(df, 0), probability(p)]
        for name, value, df, p in fit.tests.itertuples()
    ]
    note = "The last is the one to report. The others are given for comparison with other programs."
    is_shown = len(rows) > 1 and fit.test != LIKELIHOOD_RATIO and fit.df > 0
    return [Table("Tests of fit", ["Test", "χ²", "df", "p"], rows, note)] * is_shown


def _forms(fit: FitRecord) -> list[Table]:
    rows = [
        [
            Cell(str(form).capitalize()),
            bounded(row["rmsea"], 3),
            Cell(f"[{bounded(row['rmsea_lower'], 3).text}, {bounded(row['rmsea_upper'], 3).text}]"),
            bounded(row["cfi"], 3),
            bounded(row["tli"], 3),
        ]
        for form, row in (fit.indices.iterrows() if len(fit.forms) > 1 else ())
    ]
    note = (
        "Standard forms use the unscaled χ², and scaled ones the scaled χ². Robust forms estimate "
        "what complete, normal data would give."
    )
    header = ["Form", "RMSEA", "90% interval", "CFI", "TLI"]
    return [Table("Forms of the indices", header, rows, note)] * bool(rows)


def _largest_residuals(fit: FitRecord) -> Table:
    rows = [
        [Cell(first), Cell(second), *(bounded(number, 3) for number in numbers)]
        for first, second, *numbers in fit.largest_residuals().itertuples(index=False)
    ]
    return Table(
        "Largest residuals", ["Item", "With", "Observed", "Implied", "Residual"], rows, stubs=2
    )
