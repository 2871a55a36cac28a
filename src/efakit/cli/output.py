"""What a subcommand does with its result: print it, and write any files."""

import shutil
import sys
from dataclasses import dataclass, replace
from json import dumps
from typing import Annotated, Any

from cyclopts import Parameter

from efakit.output import Location, check_destination
from efakit.report import FORMATS, as_text, check_report, write_report


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    report: Annotated[
        list[str] | None, Parameter(help=f"Write a report: {', '.join(FORMATS)}. Can be repeated.")
    ] = None
    json: Annotated[bool, Parameter(help="Print one JSON object.")] = False

    def check(self, inputs: list[Location | None], save: str | None = None) -> None:
        """Refuse a bad destination before any slow work."""
        for path in self.report or ():
            check_report(path, inputs)
        if save:
            check_destination(save, inputs)

    def deliver(self, subject: Any, inputs: list[Location | None]) -> None:
        for path in self.report or ():
            write_report(subject, path, inputs)
        print(
            dumps(subject.to_dict())
            if self.json
            else as_text(subject, shutil.get_terminal_size().columns)
        )
        if self.report and not self.json:
            print(
                f"\nWrote {', '.join(self.report)}.",
                file=sys.stderr if sys.stderr.isatty() else sys.stdout,
            )


def finish(
    result: Any,
    output: Output,
    inputs: list[Location | None],
    bootstrap: int | None,
    save: str | None,
    seed: int,
    **more: Any,
) -> None:
    """Deliver a fitted model. A report gets intervals and a parallel analysis unasked."""

    from efakit.report.analysis import Analysis

    if output.report:
        analysis = Analysis.full(result, bootstrap, seed)
    else:
        analysis = replace(
            Analysis.of(result),
            bootstrap=result.bootstrap(bootstrap, seed=seed) if bootstrap else None,
        )
    if save:
        result.save(save)
    output.deliver(replace(analysis, **more), inputs)
