"""Colours and strokes that readers with any colour vision can tell apart."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from efakit.core.arrays import Floats

BLUE, VERMILION = "#0072B2", "#D55E00"  # of Okabe and Ito's palette
INK, GREY, FAINT = "#222222", "#777777", "#E2E2E2"
DIVERGING = LinearSegmentedColormap.from_list(
    "efakit", ["#8F3200", "#EE9A55", "#FFFFFF", "#72B2DB", "#004C80"], N=255
)


def stroke(value: float) -> dict[str, Any]:
    """Sign is shown twice, so that it survives printing in grey."""
    if value < 0:
        return {"color": VERMILION, "linestyle": "--"}
    return {"color": BLUE, "linestyle": "-"}


def open_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)


def heat_map(ax: Axes, values: Floats, limit: float, name: str, height: float) -> None:
    """With a key that keeps its size however many inches high the map is."""
    image = ax.imshow(
        values, cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest"
    )
    share = min(1.0, 2.2 / height)
    key = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 1 - share, 0.03, share)))
    key.set_label(name, fontsize=9)
    key.ax.tick_params(labelsize=8)
    ax.tick_params(length=0)
    ax.grid(False)
    ax.spines[:].set_color(FAINT)
