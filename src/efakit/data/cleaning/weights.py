"""Case weights and frequencies: from a column, as given, or as an SPSS file declares them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import DataError, OptionError, Remedy
from efakit.core.notes import Note
from efakit.data.cleaning.parsing import Words
from efakit.data.cleaning.tally import Tally
from efakit.data.faults import Fault
from efakit.data.naming import select
from efakit.data.options import NO_WEIGHTS, ReadOptions
from efakit.data.table import RawTable


@dataclass(frozen=True)
class Weighting:
    """The weights stand in a `column`, or were `given`."""

    option: str
    column: str | None = None
    given: Floats | None = None
    is_declared: bool = False  # by the file, whose rule is that a case without a weight is out

    @classmethod
    def of(cls, table: RawTable, request: ReadOptions) -> "Weighting | None":
        """For a table that still has all its rows."""
        option = "weights" if request.frequencies is None else "frequencies"
        asked = getattr(request, option)
        if asked is None:
            is_weighted = table.weighted_by in table.names
            return cls(option, table.weighted_by, is_declared=True) if is_weighted else None
        if not isinstance(asked, str):
            return cls(option, given=_checked(asked, len(table), option))
        if asked == NO_WEIGHTS and asked not in table.names:
            return None
        column, *others = select([asked], table.names)
        if others:
            raise OptionError(f"{option} must name one column, not {asked!r}.")
        return cls(option, table.names[column])

    @property
    def counts_people(self) -> bool:
        return self.is_declared or self.option == "frequencies"

    def values(self, table: RawTable) -> Floats:
        """For the rows of a parsed table."""
        if self.given is not None:
            return self.given[table.row_numbers]
        column = table.numbers[:, table.names.index(str(self.column))]
        weights: Floats = np.fmax(column, 0) if self.is_declared else column.copy()
        return weights

    def notes(self) -> list[Note]:
        message = (
            f"The file is weighted by {self.column}, as it is in SPSS. To ignore that, give "
            f"weights='{NO_WEIGHTS}' (--weights {NO_WEIGHTS})."
        )
        return [Note("weight_by", message)] * self.is_declared

    def faults(self, tally: Tally, words: Words | None, rows: int) -> Iterator[Fault]:
        """Given the tally of its column alone."""
        name, levels = str(self.column), tally.levels(0)
        remedies = (Remedy("To use another column", self.option),)
        bad: list[float | str] = [*(words.counts if words else ())]
        if not self.is_declared:
            bad += [value for value in reversed(levels) if not 0 <= value < np.inf]
            bad += [np.nan] * int(tally.answered[0] + (words.total if words else 0) < rows)
        for value in bad[:1]:
            shown = repr(value) if isinstance(value, str) else f"{value:g}".replace("nan", "empty")
            after = ", but a weight must be a number, finite and not negative."
            yield Fault(f"{name} is {shown} in row ", remedies, (name, value), after)
        if not bad and max(levels, default=0) <= 0:
            yield Fault(f"{name} is zero in every row.", remedies)
        if self.option == "frequencies" and tally.fractions[0]:
            yield Fault(
                f"{name} holds fractions, but frequencies are whole numbers.",
                (Remedy("If they are sampling weights", "weights", name),),
            )


def _checked(given: object, rows: int, option: str) -> Floats:
    try:
        weights = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError(f"The {option} must be numbers. Correct them.") from None
    if weights.shape != (rows,):
        raise OptionError(f"{option} must name a column, or hold {rows:,} numbers.")
    is_bad = ~(np.isfinite(weights) & (weights >= 0))
    is_bad |= (weights != weights.round()) & (option == "frequencies")
    for row in np.flatnonzero(is_bad)[:1]:
        kind = "whole" if option == "frequencies" else "finite"
        raise DataError(
            f"The weight is {weights[row]:g} in row {row + 1}, but {option} must be {kind} and not "
            "negative. Correct it."
        )
    if not weights.any():
        raise DataError("The weight is zero in every row. Correct it.")
    return weights
