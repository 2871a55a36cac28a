"""The course of each line in a path diagram: a cubic curve that keeps off the nodes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from efakit.core.arrays import Floats
from efakit.report.plots.path_graph import Graph, Link
from efakit.report.plots.path_layout import Layout

_CLEARANCE = 0.06
_BOWS = (0.25, 0.45, 0.7, 1.0, 1.4, 1.9, 2.6)  # inches that a control point moves sideways
# Evenly bowed curves are tried before those that swerve at one end.
_SWERVES = [
    (side * bow * first, side * bow * second)
    for (first, second), bow, side in product(((1, 1), (1, 0), (0, 1), (1, -1)), _BOWS, (1, -1))
]


@dataclass(frozen=True)
class Route:
    link: Link
    is_arc: bool
    points: Floats  # two ends, or a cubic curve's four control points

    def at(self, shares: Floats) -> Floats:
        return _along(self.points, shares)


def routes_of(graph: Graph, layout: Layout) -> list[Route]:
    router = _Router(graph, layout)
    arrows = [router.route(link, is_arc=False) for link in graph.loadings + graph.paths]
    return arrows + [router.route(link, is_arc=True) for link in graph.arcs]


def _along(points: Floats, shares: Floats) -> Floats:
    t = shares[:, None]
    if len(points) == 2:
        return np.asarray(points[0] + t * (points[1] - points[0]))
    return np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]) @ points


class _Router:
    def __init__(self, graph: Graph, layout: Layout) -> None:
        self.graph, self.layout = graph, layout
        self.arrows = {(a, b) for a, b, _ in graph.paths}
        self.middles: dict[frozenset[int], list[Floats]] = {}
        self.radii = layout.sizes / 2 + _CLEARANCE
        self.radii[list(layout.outward)] -= _CLEARANCE
        self.stacked: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for a, b, _ in sorted(graph.arcs, key=lambda arc: round(self._rise(*arc[:2]), 6)):
            if layout.column[a] == layout.column[b]:
                self.stacked[layout.column[a]].append((a, b))

    def route(self, link: Link, is_arc: bool) -> Route:
        """The first course that is clear, or else the least obstructed."""
        a, b, _ = link
        twins = self.middles.setdefault(frozenset((a, b)), [])
        tried = []
        for points in self._courses(a, b, is_arc):
            middle = _along(points, np.array([0.5]))[0]
            cost = 0 if self.graph.is_simple else self._obstruction(points, a, b)
            cost += 5 * sum(bool(np.hypot(*(middle - twin)) < 0.2) for twin in twins)
            tried.append((cost, middle, points))
            if not cost:
                break
        _, middle, points = min(tried, key=lambda course: course[0])
        twins.append(middle)
        return Route(link, is_arc, points)

    def _courses(self, a: int, b: int, is_arc: bool) -> Iterator[Floats]:
        layout = self.layout
        start, end = layout.centres[a], layout.centres[b]
        is_stacked = layout.column[a] == layout.column[b]
        # Beside an inner column, an arc would run through the arrows that arrive there.
        is_outer = layout.column[a] in (0, layout.column.max())
        if is_stacked and (a in layout.outward or (is_arc and is_outer)):
            yield from self._brackets(a, b)
        if not is_stacked and {a, b} & self.graph.general and not {a, b} & layout.outward.keys():
            yield from self._detours(a, b, start, end)
        side = np.sign(end[0] - start[0])
        # Lines meet a list of items at its edge, and a factor's loadings fan out from its tip.
        if a in layout.outward or (b in layout.outward and a < self.graph.n_factors):
            start = self._tip(a, side)
        if b in layout.outward:
            end = self._tip(b, -side)
        if not is_arc and (b, a) not in self.arrows:
            yield np.array([self._rim(a, start, end), self._rim(b, end, start)])
        run = end - start
        normal = np.array([run[1], -run[0]]) / np.hypot(*run)
        for first, second in _SWERVES:
            one, two = start + run / 3 + first * normal, end - run / 3 + second * normal
            yield np.array([self._rim(a, start, one), one, two, self._rim(b, end, two)])
        yield from self._brackets(a, b) if is_stacked else self._detours(a, b, start, end)

    def _detours(self, a: int, b: int, start: Floats, end: Floats) -> Iterator[Floats]:
        """Over or under everything, as to a general factor on the far side of the items."""
        height, side = self.layout.height, np.sign(end[0] - start[0])
        edges = [(0.0, -1), (height, 1)][:: 1 if start[1] + end[1] <= height + 1e-6 else -1]
        for beyond, (edge, away), first, second in product(
            (0.2, 0.5, 0.9, 1.5), edges, (0, 0.8, -0.8), (0, 0.8, -0.8)
        ):
            level = (edge + away * beyond - (start[1] + end[1]) / 8) / 0.75
            one = np.array([start[0] + side * first, level])
            two = np.array([end[0] - side * second, level])
            yield np.array([self._rim(a, start, one), one, two, self._rim(b, end, two)])

    def _brackets(self, a: int, b: int) -> Iterator[Floats]:
        """Beside a column. Longer arcs bulge further, so that they nest."""
        layout = self.layout
        column = layout.column[a]
        is_last = column == layout.column.max() and column > 0
        outer = layout.outward.get(a, 1 if is_last else -1)
        margin = layout.margins[0] if column == 0 else layout.margins[1] * is_last
        arcs = self.stacked[column]
        if self.graph.is_simple:
            share = 0.25 + 0.75 * self._rise(a, b) / self._rise(*arcs[-1])
        else:
            # By rank, since repeated measures give arcs of one length, which would merge.
            share = 0.25 + 0.75 * (arcs.index((a, b)) + 1) / len(arcs) if (a, b) in arcs else 0.4
        for scale, side in product((1, 1.4, 0.6), (outer, -outer)):
            start, end = self._tip(a, side), self._tip(b, side)
            # A cubic curve gets three quarters of the way to its control points.
            bend = side * (
                max(side * start[0], side * end[0]) + scale * (margin or 0.6) / 0.75 * share
            )
            yield np.array([start, [bend, start[1]], [bend, end[1]], end])

    def _rise(self, a: int, b: int) -> float:
        return float(abs(self.layout.centres[a, 1] - self.layout.centres[b, 1]))

    def _tip(self, node: int, side: float) -> Floats:
        tip: Floats = self.layout.centres[node] + [side * self.layout.sizes[node, 0] / 2, 0]
        return tip

    def _rim(self, node: int, anchor: Floats, towards: Floats) -> Floats:
        """Where a line from a node's centre leaves it. An anchor on the rim stays there."""
        if anchor[0] != self.layout.centres[node, 0]:
            return anchor
        reach = np.abs(towards - anchor) / (self.layout.sizes[node] / 2)
        scale = np.hypot(*reach) if node < self.graph.n_factors else reach.max()
        rim: Floats = anchor + (towards - anchor) / scale
        return rim

    def _obstruction(self, points: Floats, a: int, b: int) -> int:
        """How many points along a course are on a node or off the page."""
        layout, k = self.layout, self.graph.n_factors
        length = np.abs(np.diff(points, axis=0)).sum()
        x, y = _along(points, np.linspace(0, 1, 10 + int(15 * length))[1:-1]).T
        radii = self.radii.copy()
        radii[[a, b]] = 0.49 * layout.sizes[[a, b]]
        across = np.abs(x[:, None] - layout.centres[:, 0]) / radii[:, 0]
        point, node = np.nonzero(across < 1)
        down = np.abs(y[point] - layout.centres[node, 1]) / radii[node, 1]
        on_node = np.where(node < k, np.hypot(across[point, node], down), down) < 1
        off_page = (x < -layout.margins[0] - 0.1) | (x > layout.width + layout.margins[1] + 0.1)
        return int(on_node.sum() + off_page.sum())
