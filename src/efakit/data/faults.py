"""What is wrong with a table, gathered into one error that names the cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from efakit.core.errors import DataError, Remedy
from efakit.data.options import ReadOptions

Cell = tuple[str, float | str]  # a column, and a number or an answer that it holds
Place = tuple[str | None, int]  # a file or partition, if there are several, and a row in it
_MOST_PROBLEMS, _MOST_VALUES = 12, 100


@dataclass(frozen=True)
class Fault:
    """If it is about a `cell`, the number of the first such row stands before `after`."""

    problem: str
    remedies: tuple[Remedy, ...] = ()
    cell: Cell | None = None
    after: str = ""


class Refusal(Exception):
    """Faults whose rows have yet to be looked up."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(faults)
        self.faults = faults

    def error(
        self, request: ReadOptions, locate: Callable[[set[Cell]], dict[Cell, Place]]
    ) -> DataError:
        shown, more = self.faults[:_MOST_PROBLEMS], len(self.faults) - _MOST_PROBLEMS
        places = locate({fault.cell for fault in shown if fault.cell})
        problems = []
        for fault in shown:
            if fault.cell is None:
                problems.append(fault.problem)
            else:
                name, row = places[fault.cell]
                problems.append(
                    f"{f'In {name}: ' * bool(name)}{fault.problem}{row + 1}{fault.after}"
                )
        problems += [f"There are {more:,} more such faults."] * (more > 0)
        return DataError(problems, *map(request.adding, self._remedies()))

    def _remedies(self) -> list[Remedy]:
        """Those with one purpose become one, with all their values."""
        merged: dict[tuple[str, str], Remedy] = {}
        for remedy in (remedy for fault in self.faults for remedy in fault.remedies):
            earlier = merged.setdefault(key := (remedy.purpose, remedy.option), remedy)
            if isinstance(remedy.value, list):
                values = list(dict.fromkeys(earlier.value + remedy.value))
                merged[key] = replace(earlier, value=values[:_MOST_VALUES])
        return list(merged.values())


def as_missing(*values: float | str) -> Remedy:
    return Remedy("To treat as missing", "missing_codes", list(values))


def as_real(*values: float) -> Remedy:
    return Remedy("To keep as real values", "real_values", list(values))


def leaving_out(*columns: str) -> Remedy:
    return Remedy("To leave out", "exclude", list(columns))


class RowError(DataError):
    """Its message is `before`, the number from 1 of the row at `position`, and `after`."""

    def __init__(self, before: str, position: int, after: str) -> None:
        super().__init__(f"{before}{position + 1}{after}")
        self.before, self.position, self.after = before, int(position), after

    def __reduce__(self) -> tuple[type["RowError"], tuple[str, int, str]]:
        return RowError, (self.before, self.position, self.after)

    def within(self, place: str, offset: int) -> DataError:
        return DataError(f"In {place}: {RowError(self.before, self.position + offset, self.after)}")
