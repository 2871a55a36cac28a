"""One self-contained page, or a fragment for a notebook."""

from base64 import b64encode
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template

from efakit.report.model import Figure, Report


def write(report: Report, path: Path) -> None:
    path.write_text(_template().render(report=report, page=True), "utf-8")


def fragment(report: Report) -> str:
    """Without figures, which would make every cell that shows a result slow."""
    return _template().render(report=report, page=False)


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["picture"] = picture
    return environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))


def picture(figure: Figure) -> tuple[str, int]:
    """The figure as a data address, and its natural width in CSS pixels."""
    png, inches = figure.png()
    return "data:image/png;base64," + b64encode(png).decode(), round(96 * inches[0])
