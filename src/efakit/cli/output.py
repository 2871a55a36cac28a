"""What a subcommand does with its result: print it, and write any files."""

import shutil
import sys
from dataclasses import dataclass, replace
from json import dumps
from typing import Annotated, Any

from cyclopts import Parameter

from efakit.core.output import Location, check_destination
from efakit.report.writing import FORMATS, as_text, check_report, write_report

Inputs = list[Location | None]


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    report: Annotated[
        list[str] | None, Parameter(help=f"Write a report: {', '.join(FORMATS)}. Can be repeated.")
    ] = None
    json: Annotated[bool, Parameter(help="Print one JSON object.")] = False

    def check(self, inputs: Inputs, save: str | None = None) -> None:
        """Refuse a bad destination before any slow work."""
        for path in self.report or ():
            check_report(path, inputs)
        if save:
            check_destination(save, inputs)

    def finish(
        self, result: Any, inputs: Inputs, draws: int | None, seed: int, **more: Any
    ) -> None:
        """Deliver a fitted model. A report gets intervals and a parallel analysis unasked."""
        from efakit.analyses.full import FullAnalysis

        if self.report:
            analysis = FullAnalysis.full(result, draws, seed)
        else:
            intervals = result.bootstrap(draws, seed=seed) if draws else None
            analysis = FullAnalysis(result, intervals, result.parallel)
        self.deliver(replace(analysis, **more), inputs)

    def deliver(self, subject: Any, inputs: Inputs) -> None:
        for path in self.report or ():
            write_report(subject, path, inputs)
        width = shutil.get_terminal_size().columns
        print(dumps(subject.to_dict()) if self.json else as_text(subject, width))
        if self.report and not self.json:
            stream = sys.stderr if sys.stderr.isatty() else sys.stdout
            print(f"\nWrote {', '.join(self.report)}.", file=stream)
