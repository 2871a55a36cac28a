"""What a path diagram shows: its nodes, and the numbered lines between them."""

from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats
from efakit.model.factors import FactorModel
from efakit.report.plots.lettering import fitted
from efakit.report.plots.rows import PlotRows
from efakit.report.solution import worded

_MOST_ARCS = 15  # all the correlations of six factors


class Link(NamedTuple):
    source: int
    target: int
    value: float


@dataclass(frozen=True)
class Graph:
    """Nodes are numbered: the factors first, then the observed variables."""

    labels: list[str]
    n_factors: int
    loadings: list[Link]
    paths: list[Link]
    arcs: list[Link]
    home: dict[int, int]  # the factor beside which each indicator is listed, in their order
    general: set[int]  # factors that face the others across the items
    font_size: float
    pitch: float  # inches for an item
    is_simple: bool  # one column of factors, and one of items
    caption: str = ""


def graph_of(result: SolutionRecord) -> Graph:
    if not result.is_constrained:
        return _simple(result)
    graph = _structural(result)
    return graph if graph.general or result.structural_paths is not None else _simple(result)


def _simple(result: SolutionRecord) -> Graph:
    rows, k = PlotRows.of(result, 50), len(result.factors)
    # Main loadings come first, so that their numbers get the places next to the items.
    main = rows.main
    cells = sorted(np.argwhere(rows.drawn), key=lambda at: at[1] != main[at[0]])
    correlations, caption = _links(result.model.phi), ""
    if len(correlations) > _MOST_ARCS:
        caption = f"Arcs: the {_MOST_ARCS} largest of {len(correlations):,} correlations"
    return Graph(
        labels=[*(fitted(factor, 14, 2) for factor in result.factors), *rows.labels],
        n_factors=k,
        loadings=[Link(factor, k + row, rows.loadings[row, factor]) for row, factor in cells],
        paths=[],
        arcs=correlations[:_MOST_ARCS] + _residual_links(result.model, rows.items.tolist()),
        home=dict(enumerate(main.tolist(), k)),
        general=set(),
        font_size=rows.font_size,
        pitch=rows.inches_each + 0.02,
        is_simple=True,
        caption=caption,
    )


def _structural(result: SolutionRecord) -> Graph:
    """Items keep the data's order, which is that of time in a longitudinal model."""
    model, k, listed = result.model, len(result.factors), result.structural_paths
    rows = PlotRows.of(result, 34) if k else None
    short = dict(zip(rows.items.tolist(), rows.labels, strict=True)) if rows else {}
    named = {name for a, _, b, _ in listed or () for name in (a, b)}
    items = [i for i, item in enumerate(result.items) if not k or i in short or item in named]
    pattern = model.loadings[items]
    names = [*result.factors, *(result.items[i] for i in items)]
    names += [name for name in result.covariates if name not in names]
    node = {name: i for i, name in enumerate(names)}
    paths, arcs = (
        [Link(node[a], node[b], value) for a, sign, b, value in listed or () if sign == wanted]
        for wanted in ("->", "<->")
    )
    if listed is None:
        arcs = _links(model.phi) + _residual_links(model, items)
    loadings = [Link(f, k + row, pattern[row, f]) for row, f in np.argwhere(pattern).tolist()]
    members = [{link.target for link in loadings if link.source == f} for f in range(k)]
    general = _general(members, paths, arcs)
    home = _homes(loadings, members, general)

    labels = [fitted(factor, 14, 2) for factor in result.factors]
    for i, name in enumerate(names[k:], k):
        is_listed = i in home and items[i - k] in short
        labels.append(short[items[i - k]] if is_listed else fitted(worded(result, name), 16, 2))
    size, pitch = (rows.font_size, rows.inches_each + 0.04) if rows else (9, 0.3)
    return Graph(labels, k, loadings, paths, arcs, home, general, size, pitch, is_simple=False)


def _general(members: list[set[int]], paths: list[Link], arcs: list[Link]) -> set[int]:
    """Factors whose items fall into groups that have unrelated factors of their own."""
    tied = {pair for a, b, _ in paths + arcs for pair in ((a, b), (b, a))}
    general = set()
    for factor, own in enumerate(members):
        groups = [g for f, g in enumerate(members) if g and g < own and (factor, f) not in tied]
        # A growth model's slopes are nested in one another, which groups are not.
        if any(not a & b for a, b in permutations(groups, 2)):
            general.add(factor)
    return general


def _homes(loadings: list[Link], members: list[set[int]], general: set[int]) -> dict[int, int]:
    """Each item's strongest factor, but a group before its general and a level before a slope."""
    nested = {
        a
        for a, b in permutations(set(range(len(members))) - general, 2)
        if members[a] < members[b] or (members[a] == members[b] and a > b)
    }
    best_last = sorted(
        loadings, key=lambda link: (link[0] not in general, link[0] not in nested, abs(link.value))
    )
    return dict(sorted({item: factor for factor, item, _ in best_last}.items()))


def _links(correlations: Floats, first: int = 0) -> list[Link]:
    """The pairs that are correlated, largest first."""
    pairs = np.argwhere(np.abs(np.triu(correlations, 1)) > 1e-9).tolist()
    links = (Link(first + i, first + j, correlations[i, j]) for i, j in pairs)
    return sorted(links, key=lambda link: -abs(link.value))


def _residual_links(model: FactorModel, items: list[int]) -> list[Link]:
    if model.residual_covariances is None:
        return []
    deviations = np.sqrt(np.abs(model.uniquenesses[items])).clip(1e-9)
    covariances = model.residual_covariances[np.ix_(items, items)]
    return _links(covariances / np.outer(deviations, deviations), len(model.phi))
