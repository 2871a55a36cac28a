"""Errors that name a row, and can name it anew when a chunk turns out to be part of a file."""

from efakit.errors import DataError


class RowError(DataError):
    """Its message is `before`, the number from 1 of the row at `position`, and `after`."""

    def __init__(self, before: str, position: int, after: str) -> None:
        super().__init__(f"{before}{position + 1}{after}")
        self.before, self.position, self.after = before, int(position), after

    def __reduce__(self) -> tuple[type["RowError"], tuple[str, int, str]]:
        return RowError, (self.before, self.position, self.after)

    def within(self, place: str, offset: int) -> DataError:
        return DataError(f"In {place}: {RowError(self.before, self.position + offset, self.after)}")
