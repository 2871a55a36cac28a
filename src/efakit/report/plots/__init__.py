"""Figures of a result."""

from dataclasses import dataclass

from efakit.results.base import Result


@dataclass(frozen=True)
class Plots:
    result: Result
