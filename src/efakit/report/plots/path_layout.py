"""Where a path diagram's nodes go, in inches from the top left.

From the left: the indicators of exogenous factors, a column for each depth of prediction, the
other indicators, and general factors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.sparse.csgraph import connected_components

from efakit.core.arrays import Floats, Ints
from efakit.report.plots.canvas import WIDEST
from efakit.report.plots.lettering import inches
from efakit.report.plots.path_graph import Graph

_FACTOR_HEIGHT, _BOX_HEIGHT = 0.46, 0.36
_CLOSE_PITCH, _OPEN_PITCH = 0.58, 0.95  # the second leaves room for an arrow between neighbours
_ARROW_SPAN, _SPAN, _LEAST_SPAN = 2.3, 1.8, 0.6
_ITEM_ARCS = 0.8


@dataclass(frozen=True)
class Layout:
    centres: Floats
    sizes: Floats
    column: Ints
    outward: dict[int, int]  # for each node in a list of items, the side of the page: -1 or 1
    width: float
    height: float
    margins: tuple[float, float]  # for arcs, on the left and the right


def lay_out(graph: Graph) -> Layout:
    n, k = len(graph.labels), graph.n_factors
    depth = _depths(graph)
    left, right = _item_lists(graph, depth)
    outward = dict.fromkeys(left, -1) | dict.fromkeys(right, 1)
    inner = [i for i in range(n) if i not in outward and i not in graph.general]
    sizes = np.full((n, 2), _BOX_HEIGHT)
    sizes[:, 0] = [max(0.5, inches([label], graph.font_size) + 0.2) for label in graph.labels]
    sizes[:k] = sizes[:k, 0].max(initial=0.7), _FACTOR_HEIGHT
    for items in filter(None, (left, right)):
        box = inches([graph.labels[i] for i in items], graph.font_size) + 0.2
        sizes[items] = box, 0.88 * graph.pitch
        for i in items:
            if i not in graph.home and "\n" in graph.labels[i]:
                sizes[i, 1] = max(sizes[i, 1], graph.font_size / 28)

    first = left or [i for i in inner if graph.is_simple or depth[i] == 0]
    last = sorted(graph.general) or right or [i for i in inner if depth[i] == depth.max()]
    n_first, n_last = (
        sum(a in end and b in end for a, b, _ in graph.arcs) for end in (first, last)
    )
    n_last += sum(a in last and b in last for a, b, _ in graph.paths)
    after = _ITEM_ARCS if graph.is_simple else min(1.4, _ITEM_ARCS + 0.08 * n_last)
    margins = min(1.5, 0.6 + 0.1 * n_first) * bool(n_first), after * bool(n_last)
    room = WIDEST - 0.6 - margins[0] - margins[1]

    # Where the page is too narrow for a column at each depth, neighbouring depths share one.
    n_depths = depth[inner].max() + 1
    for n_inner in range(n_depths, 0, -1):
        middle = [[i for i in inner if depth[i] * n_inner // n_depths == c] for c in range(n_inner)]
        columns = [nodes for nodes in (left, *middle, right, sorted(graph.general)) if nodes]
        widths = np.array([sizes[nodes, 0].max() for nodes in columns])
        span = (room - widths.sum()) / max(1, len(columns) - 1)
        if span >= _LEAST_SPAN:
            break
    span = min(span, _SPAN if graph.paths else _ARROW_SPAN)
    centres, column = np.zeros((n, 2)), np.zeros(n, dtype=np.intp)
    for c, nodes in enumerate(columns):
        centres[nodes, 0], column[nodes] = widths[:c].sum() + c * span + widths[c] / 2, c

    height = _set_heights(graph, centres, sizes, columns, [left, right])
    width = widths.sum() + span * (len(columns) - 1)
    return Layout(centres, sizes, column, outward, width, height, margins)


def _depths(graph: Graph) -> Ints:
    """The longest chain of predictors behind each node. A feedback loop counts as one node."""
    n = len(graph.labels)
    leads = np.zeros((n, n), dtype=bool)
    for a, b, _ in graph.paths:
        leads[a, b] = a not in graph.home and b not in graph.home
    loop = connected_components(leads, connection="strong")[1]
    steps = [(a, b) for a, b in loop[np.argwhere(leads)] if a != b]
    of_loop = np.zeros(n, dtype=np.intp)
    for _ in steps:
        for a, b in steps:
            of_loop[b] = max(of_loop[b], of_loop[a] + 1)
    depth: Ints = of_loop[loop]
    # Factors that explain only their items stand next to them.
    ends = [f for f in range(graph.n_factors) if not leads[f].any()]
    depth[ends] = depth[: graph.n_factors].max(initial=0)
    return depth


def _item_lists(graph: Graph, depth: Ints) -> tuple[list[int], list[int]]:
    """The items down the left and down the right, from the top."""
    if graph.is_simple or not graph.n_factors:
        return [], list(graph.home)
    sources = {link.source for link in graph.paths}
    parents = {b: a for a, b, _ in reversed(graph.paths) if depth[a] < depth[b]}

    def lineage(node: int) -> tuple[int, ...]:
        """Sorting by this keeps together the factors under one higher-order factor."""
        return (*lineage(parents[node]), node) if node in parents else (node,)

    listed = sorted(graph.home, key=lambda i: (depth[graph.home[i]], lineage(graph.home[i])))
    outcomes = {b for _, b, _ in graph.paths if b >= graph.n_factors} - sources - set(listed)
    exogenous = {f for f in range(graph.n_factors) if f in sources and depth[f] == 0}
    left = [i for i in listed if graph.home[i] in exogenous]
    # Items move left only if they are narrow and none of their lines would cross the page.
    near = {*left, *(exogenous - graph.general)}
    lines = graph.loadings + graph.paths + graph.arcs
    if any(not {a, b} <= near for a, b, _ in lines if a in left or b in left) or (
        left and inches([graph.labels[i] for i in listed], graph.font_size) > 1.2
    ):
        left = []
    return left, [i for i in listed if i not in left] + sorted(outcomes)


def _set_heights(
    graph: Graph, centres: Floats, sizes: Floats, columns: list[list[int]], lists: list[list[int]]
) -> float:
    """Items are spread down the page, factors face their items, and the rest follow their links."""
    n, y = len(centres), centres[:, 1]
    pitch = _OPEN_PITCH if graph.paths else _CLOSE_PITCH
    inner = [nodes for nodes in columns if nodes not in lists]
    slots = [_slots(graph, items) for items in lists]
    height = max(max(map(len, inner)) * pitch, *(total for _, total in slots))
    for items, (places, total) in zip(lists, slots, strict=True):
        y[items] = places * height / (total or 1)
        if not graph.is_simple and height > 1.5 * total:
            # A short list spreads its groups down the page, but keeps each one together.
            for factor in range(graph.n_factors):
                if group := [i for i in items if graph.home.get(i) == factor]:
                    middle = y[group].mean()
                    y[group] = middle + (y[group] - middle) * 1.5 * total / height

    pull = np.zeros((n, n))
    for factor, item, _ in graph.loadings:
        pull[factor, item] = 1e-3
    for item, factor in graph.home.items():
        pull[factor, item] += factor not in graph.general
    free = [i for nodes in inner for i in nodes if not pull[i].any() and not graph.is_simple]
    for a, b, _ in graph.paths:
        pull[a, b] += a in free
        pull[b, a] += b in free
    pull[:, lists[0] + lists[1]] += 1e-9
    pull[free, free] += 1e-6
    for nodes in inner:
        y[nodes] = (np.arange(len(nodes)) + 0.5) * height / len(nodes)
    for _ in range(4 if free else 1):
        for nodes in reversed(inner):
            y[nodes] = _spaced(pull[nodes] @ y / pull[nodes].sum(axis=1), pitch, height)
    for node in free * 2:
        _step_aside(graph, node, centres, sizes)
    if free:
        y -= (y - sizes[:, 1] / 2).min()
        height = (y + sizes[:, 1] / 2).max()
    return height


def _slots(graph: Graph, items: list[int]) -> tuple[Floats, float]:
    """The items' heights and the list's, with a gap between groups and around each outcome."""
    if graph.is_simple or not items:
        return (np.arange(len(items)) + 0.5) * graph.pitch, len(items) * graph.pitch
    groups = [graph.home.get(i, i) for i in items]
    gaps = np.r_[0, np.diff(groups) != 0] * (0.3 if graph.paths else 0.12)
    places = (np.arange(len(items)) + 0.5) * graph.pitch + gaps.cumsum()
    return places, places[-1] + graph.pitch / 2


def _spaced(wanted: Floats, pitch: float, height: float) -> Floats:
    """As near these heights as nodes can be without touching."""
    order, offsets = np.argsort(wanted), pitch * (np.arange(len(wanted)) + 0.5)
    slack = isotonic_regression(wanted[order] - offsets).x
    heights = np.empty(len(wanted))
    heights[order] = offsets + slack.clip(0, height - pitch * len(wanted))
    return heights


def _step_aside(graph: Graph, node: int, centres: Floats, sizes: Floats) -> None:
    """Move a node out of the way of straight arrows, as a mediator rises to make a triangle."""
    links = [link[:2] for link in graph.loadings + graph.paths]
    start, end = centres[np.array(links, dtype=np.intp).reshape(-1, 2).T]
    x, y = centres[node]
    passing = (start[:, 0] - x) * (end[:, 0] - x) < 0
    start, run = start[passing], (end - start)[passing]
    slope = run[:, 1] / run[:, 0]
    in_column = (centres[:, 0] == x) & (np.arange(len(centres)) != node)
    places = y + 0.1 * np.array(sorted(range(-20, 21), key=abs))
    lines = start[:, 1] + (x - start[:, 0]) * slope
    clearance = sizes[node, 1] / 2 + np.abs(slope) * sizes[node, 0] / 2 + 0.4
    crowding = (1 - np.abs(places[:, None] - lines) / clearance).clip(0).sum(axis=1)
    touching = (np.abs(places[:, None] - centres[in_column, 1]) < _OPEN_PITCH - 1e-6).any(axis=1)
    centres[node, 1] = places[np.argmin(1e6 * touching + crowding + 0.2 * np.abs(places - y))]
