"""The report of reliability."""

from efakit.analyses.reliability import ReliabilityRecord
from efakit.core.notes import listing
from efakit.report.model import Block, Cell, Paragraph, Table
from efakit.report.numbers import bounded, decimal

_TERMS = {"answers": "items", "correlations": "standardised items"}


def reliability_blocks(reliability: ReliabilityRecord) -> list[Block]:
    scales = list(reliability.table.iterrows())
    rows = [
        [
            Cell(str(factor)),
            decimal(len(scale["items"]), 0),
            *(bounded(scale[name]) for name in ("omega", "alpha", "determinacy")),
        ]
        for factor, scale in scales
    ]
    members = " ".join(
        f"{factor}: {listing((i + ' (R)' * (i in scale['reversed']) for i in scale['items']), 60)}."
        for factor, scale in scales
        if scale["items"]
    )
    legend = (
        f"Omega and alpha are for the sum of the {_TERMS[reliability.basis]} that load most on the "
        "factor; (R) marks one that is reversed. Determinacy is the factor's correlation with its "
        "regression scores."
    )
    header = ["Factor", "Items", "Omega", "Alpha", "Determinacy"]
    blocks: list[Block] = [
        Table("Reliability by factor", header, rows, f"{legend} {members}"),
    ]
    if len(scales) > 1:
        blocks.append(_total(reliability))
        correlations = reliability.score_correlations
        rows = [[Cell(name), *map(bounded, row)] for name, *row in correlations.itertuples()]
        note = "These are correlations of regression scores, not of the factors."
        blocks.append(Table("Score correlations", ["Score", *correlations.columns], rows, note))
    return blocks


def _total(reliability: ReliabilityRecord) -> Paragraph:
    if not reliability.has_total:
        return Paragraph("The factors share no clear general one, so score each by itself.")
    overall = {
        "omega total": reliability.omega_total,
        "omega hierarchical": reliability.omega_hierarchical,
        "alpha": reliability.alpha,
    }
    figures = ", ".join(f"{n} = {bounded(v).text}" for n, v in overall.items() if v is not None)
    return Paragraph(
        f"The sum of all {_TERMS[reliability.basis]}: {figures}. Reversed in that sum, by their "
        f"loadings: {listing(reliability.reversed_items, 200) or 'none'}."
    )
