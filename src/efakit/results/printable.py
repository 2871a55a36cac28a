"""Printing, for every kind of result."""


class Printable:
    """Hands a result over to the report layer."""

    def summary(self, width: int = 80) -> str:
        """The result as plain text, at most `width` columns wide."""
        from efakit.report import as_text

        return as_text(self, width)

    def __repr__(self) -> str:
        return self.summary()
