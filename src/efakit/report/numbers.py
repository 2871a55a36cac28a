"""Numbers as APA style writes them."""

from math import isnan

from efakit.report.model import Cell


def decimal(value: float | None, digits: int = 2) -> Cell:
    """A number, or an empty cell for one that is withheld."""
    if value is None or isnan(value):
        return Cell("")
    return Cell(f"{value:z,.{digits}f}", float(value))


def bounded(value: float | None, digits: int = 2, salient: bool = False) -> Cell:
    """A correlation, loading or proportion, which is written without its leading zero."""
    cell = decimal(value, digits)
    text = cell.text.replace("0.", ".", 1) if abs(cell.value or 0) < 1 else cell.text
    return Cell(text, cell.value, bool(salient))


def probability(value: float | None) -> Cell:
    return (
        Cell("< .001", float(value)) if value is not None and value < 0.001 else bounded(value, 3)
    )


def percent(share: float) -> Cell:
    return Cell(f"{100 * share:z.1f}%", 100 * float(share))


def p_statement(value: float) -> str:
    return f"p {'' if value < 0.001 else '= '}{probability(value).text}"


def interval(lower: float, upper: float, salient: bool = False) -> Cell:
    """Empty for a fixed value, whose interval has no width."""
    if upper - lower < 1e-9:
        return Cell("")
    return Cell(f"[{bounded(lower).text}, {bounded(upper).text}]", salient=bool(salient))
