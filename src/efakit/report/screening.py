"""The report of a screening."""

from collections.abc import Callable, Iterator
from functools import partial

from efakit.analyses.screening import OUTLIER_LEVEL, ScreeningRecord
from efakit.core.notes import counted, listing
from efakit.report.context import data_blocks, notes_blocks
from efakit.report.model import Block, Cell, Paragraph, Sections, Table
from efakit.report.numbers import bounded, decimal, p_statement, percent

_COLUMNS: dict[str, tuple[str, Callable[[float], Cell]]] = {
    "missing": ("Missing", percent),
    "mean": ("M", decimal),
    "sd": ("SD", decimal),
    "skew": ("Skew", decimal),
    "floor": ("Floor", percent),
    "ceiling": ("Ceiling", percent),
    "categories": ("Values", partial(decimal, digits=0)),
    "smallest_category": ("Rarest", partial(decimal, digits=0)),
    "kmo": ("KMO", bounded),
    "smc": ("SMC", bounded),
}
_MOST_SHOWN = 10


def screening_sections(result: ScreeningRecord) -> Sections:
    return {
        "Notes": notes_blocks(result.notes),
        "Data": data_blocks(result.correlation),
        "Correlations": [*_factorability(result), *_dependencies(result)],
        "Items": list(_items(result)),
        "Respondents": list(_respondents(result)),
    }


def _factorability(result: ScreeningRecord) -> Iterator[Block]:
    if result.kmo is not None:
        on = ", on Pearson correlations" * (result.correlation.estimate.answers is not None)
        yield Paragraph(
            f"Kaiser–Meyer–Olkin sampling adequacy: KMO = {bounded(result.kmo).text}{on}."
        )
    if result.bartlett_p_value is not None:
        yield Paragraph(
            f"Bartlett's test of sphericity, for Pearson correlations: χ²({result.bartlett_df}) = "
            f"{decimal(result.bartlett_chi_square).text}, {p_statement(result.bartlett_p_value)}."
        )


def _dependencies(result: ScreeningRecord) -> Iterator[Block]:
    pairs = [
        [Cell(first), Cell(second), bounded(correlation, 3)]
        for first, second, correlation in result.close_pairs.to_numpy()
    ]
    sets = [
        [Cell(listing(each.items, len(each.items))), bounded(each.eigenvalue, 4)]
        for each in result.dependencies or ()
    ]
    for title, header, rows in (
        ("Closely correlated pairs", ["Item", "With", "r"], pairs),
        ("Near-dependencies", ["Items", "Eigenvalue"], sets),
    ):
        if rows:
            note = f"The first {_MOST_SHOWN} of {len(rows):,}." if len(rows) > _MOST_SHOWN else ""
            yield Table(title, header, rows[:_MOST_SHOWN], note, stubs=len(header) - 1)
    if not pairs and result.dependencies == ():
        yield Paragraph("No near-dependencies were found among the items.")


def _items(result: ScreeningRecord) -> Iterator[Block]:
    table = result.items.dropna(axis=1, how="all")
    if table.empty:
        return
    titles, formats = zip(*(_COLUMNS[name] for name in table.columns), strict=True)
    rows = [
        [Cell(item), *(show(number) for show, number in zip(formats, numbers, strict=True))]
        for item, *numbers in table.itertuples()
    ]
    legend = {
        "floor": "Floor, Ceiling: answers at the lowest and the highest observed value.",
        "categories": "Values: distinct answers. Rarest: the count of the least used one.",
        "smc": "SMC: squared multiple correlation with the other items.",
    }
    note = " ".join(text for name, text in legend.items() if name in table)
    yield Table("Item statistics", ["Item", *titles], rows, note)


def _respondents(result: ScreeningRecord) -> Iterator[Block]:
    if (mardia := result.mardia) is not None:
        yield Paragraph(
            f"Mardia's tests of normality, on {result.complete_rows:,} complete rows: skewness "
            f"{decimal(mardia.skewness).text}, χ²({mardia.skewness_df}) = "
            f"{decimal(mardia.skewness_chi_square).text}, {p_statement(mardia.skewness_p_value)}; "
            f"kurtosis {decimal(mardia.kurtosis).text}, z = {decimal(mardia.kurtosis_z).text}, "
            f"{p_statement(mardia.kurtosis_p_value)}."
        )
    if result.outliers is not None:
        what = f"Outliers by Mahalanobis distance (p < {bounded(OUTLIER_LEVEL, 3).text})"
        yield _rows_found(what, list(result.outliers.index))
    if result.straight_liners is not None:
        yield _rows_found("The same answer throughout", list(result.straight_liners))


def _rows_found(what: str, labels: list[object]) -> Paragraph:
    where = f", with index {listing(labels, _MOST_SHOWN)}" if labels else ""
    return Paragraph(f"{what}: {counted(len(labels), 'row')}{where}.")
