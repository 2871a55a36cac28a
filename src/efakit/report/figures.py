"""The figures of a report."""

from efakit.report.model import Figure
from efakit.results.base import Result
from efakit.results.uncertainty import Bootstrap
from efakit.retention.parallel import ParallelAnalysis


def figures(
    result: Result, bootstrap: Bootstrap | None, parallel: ParallelAnalysis | None
) -> dict[str, Figure]:
    return {}
