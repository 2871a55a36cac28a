"""Rendering a record in a format. The renderers load on first use."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from efakit.core.errors import check_choice
from efakit.core.output import Location, check_destination, replacing

if TYPE_CHECKING:
    from efakit.report.model import Report

FORMATS = {
    ".html": "html",
    ".docx": "word",
    ".tex": "latex",
    ".md": "markdown",
    ".xlsx": "workbook",
    ".txt": "text",
}


def as_text(subject: object, width: int) -> str:
    from efakit.report import text

    return text.render(_outline(subject), max(width, 40))


def as_html(subject: object) -> str:
    from efakit.report import html

    return html.fragment(_outline(subject))


def check_report(path: Location, inputs: Iterable[Location | None]) -> str:
    """The renderer for `path`. Call this before any slow work."""
    renderer = FORMATS[check_choice("report format", Path(path).suffix.lower(), FORMATS)]
    check_destination(path, inputs)
    return renderer


def write_report(subject: object, path: Location, inputs: list[Location | None]) -> None:
    renderer = import_module(f"efakit.report.{check_report(path, inputs)}")
    with replacing(path, inputs) as draft:
        renderer.write(_outline(subject), draft)


def _outline(subject: object) -> "Report":
    from efakit.report import outline

    return outline.outline(subject)
