"""Where a plot is drawn. A plot knows the size it wants, so it asks a canvas for its axes."""

from collections.abc import Callable
from typing import TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from efakit.core.errors import OptionError

Canvas: TypeAlias = Callable[[float, float], Axes]
WIDEST = 9.0  # inches


def detached(width: float, height: float) -> Axes:
    """Axes on a figure that pyplot does not know, so no window opens and nothing is retained."""
    return Figure(figsize=(min(width, WIDEST), height), layout="constrained").add_subplot()


def canvas_for(ax: Axes | None) -> Canvas:
    if ax is None:
        return _through_pyplot
    if not isinstance(ax, Axes):
        raise OptionError(
            f"ax must be matplotlib axes, not {type(ax).__name__}. Give other arguments by name."
        )
    return lambda width, height: ax


def _through_pyplot(width: float, height: float) -> Axes:
    from matplotlib import pyplot

    return pyplot.figure(figsize=(min(width, WIDEST), height), layout="constrained").add_subplot()
