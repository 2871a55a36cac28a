"""Users' labels as plain text that fits, in fonts that have its characters."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.axis import Axis
from rich.cells import cell_len, chop_cells

from efakit.report.model import printable

_CJK_FAMILIES = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)


def plain(size: float) -> dict[str, Any]:
    """Text properties. Set on each label, they hold whenever the figure is saved."""
    return {"fontsize": size, "parse_math": False, "usetex": False, "fontfamily": list(_families())}


def fitted(text: str, columns: int, lines: int = 1) -> str:
    """`text` wrapped and cut to fit. A Chinese character takes two columns."""
    families = _families()
    # Left to matplotlib, a character that no font has is a box too, but with a warning each.
    rest = "".join(
        character if any(ord(character) in _characters(family) for family in families) else "□"
        for character in " ".join(printable(text).split())
    )
    kept: list[str] = []
    while cell_len(rest) > columns:
        line = chop_cells(rest, columns - 1)[0]
        if line.rfind(" ") > len(line) * 0.6:
            line = line[: line.rfind(" ")]
        if len(kept) == lines - 1:
            return "\n".join([*kept, f"{line}…"])
        kept.append(line)
        rest = rest[len(line) :].lstrip()
    return "\n".join([*kept, rest])


def inches(labels: Iterable[str], size: float) -> float:
    """About how wide the widest is. The figure must be sized before a renderer can measure it."""
    columns = max(cell_len(line) for label in labels for line in label.split("\n"))
    return (0.55 * columns + 1) * size / 72


def label_ticks(
    axis: Axis, places: Iterable[float], labels: Sequence[str], size: float, **properties: Any
) -> None:
    axis.set_ticks(list(places), labels, **plain(size), **properties)


def _families() -> tuple[str, ...]:
    return (*rcParams["font.family"], "DejaVu Sans", *_installed_cjk())


@cache
def _installed_cjk() -> tuple[str, ...]:
    installed = set(font_manager.get_font_names())
    return tuple(family for family in _CJK_FAMILIES if family in installed)


@cache
def _characters(family: str) -> frozenset[int]:
    file = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return frozenset(font_manager.get_font(file).get_charmap())
