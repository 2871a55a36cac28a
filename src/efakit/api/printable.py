"""What every public result can do: print itself, and write a report."""

from typing import Self

from efakit.core.output import Location


class Printable:
    """A record that hands itself to the report layer."""

    @classmethod
    def of(cls, record: object) -> Self:
        result = object.__new__(cls)
        vars(result).update(vars(record))
        return result

    def summary(self, width: int = 80) -> str:
        """The result as plain text. This is what `print` shows.

        Parameters
        ----------
        width : int
            The most characters in a line.

        Returns
        -------
        str

        Examples
        --------
        >>> import efakit as ek
        >>> result = ek.efa(ek.example("holzinger"), 3)
        >>> result.summary().splitlines()[0]
        'Exploratory factor analysis'
        """
        from efakit.report.writing import as_text

        return as_text(self, width)

    def report(self, path: Location) -> None:
        """Write this result as a document.

        Parameters
        ----------
        path : str or path
            Its suffix sets the format: .html, .docx, .tex, .md, .xlsx or .txt.

        Examples
        --------
        >>> import efakit as ek
        >>> ek.screen(ek.example("holzinger")).report("screening.md")
        """
        from efakit.report.writing import write_report

        write_report(self, path, self._input_files())

    def _input_files(self) -> list[Location | None]:
        """The files that this came from, which no output may replace."""
        parts = getattr(self, "results", [getattr(self, "result", self)])
        return [part.correlation.source.name for part in parts if hasattr(part, "correlation")]

    def _repr_html_(self) -> str:
        from efakit.report.writing import as_html

        return as_html(self)

    def __repr__(self) -> str:
        return self.summary()
