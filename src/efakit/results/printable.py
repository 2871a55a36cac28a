"""Printing, for every kind of result."""

from efakit.output import Location


class Printable:
    """Hands a result over to the report layer."""

    def summary(self, width: int = 80) -> str:
        """The result as plain text, at most `width` columns wide."""
        from efakit.report import as_text

        return as_text(self, width)

    def report(self, path: Location) -> None:
        """Write this as .html, .docx, .tex, .md, .xlsx or .txt."""
        from efakit.report import write_report

        write_report(self, path, self.input_files())

    def input_files(self) -> list[Location | None]:
        """The files that this came from, which no output may replace."""
        return [self.correlation.source.name] if hasattr(self, "correlation") else []

    def _repr_html_(self) -> str:
        from efakit.report import as_html

        return as_html(self)

    def __repr__(self) -> str:
        return self.summary()
