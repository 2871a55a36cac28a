"""The sections that describe a solution: pattern, factor correlations, structure, variance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Floats, Ints
from efakit.model.factors import SALIENT
from efakit.report.model import Block, Cell, Table
from efakit.report.numbers import bounded, decimal, percent
from efakit.report.parameters import parameter_tables

_MOST_LISTED = 1000
_LISTED_PER_FACTOR = 20


def item_order(loadings: Floats) -> Ints:
    """Items grouped by the factor they load on most, and within it by absolute loading."""
    sizes = np.abs(loadings)
    return np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))


def listed_items(loadings: Floats) -> Ints:
    """Those that a table shows, in order: all or, of very many, each factor's strongest."""
    order = item_order(loadings)
    if len(order) <= _MOST_LISTED:
        return order
    main = np.abs(loadings).argmax(axis=1)[order]
    return np.compress(
        np.arange(len(order)) - np.searchsorted(main, main) < _LISTED_PER_FACTOR, order
    )


def worded(result: SolutionRecord, item: str) -> str:
    """An item's name, with its wording if the file gave one."""
    wording = " ".join(result.correlation.source.labels.get(item, item).split())
    return item if wording == item else f"{item}. {wording}"


def is_oblique(result: SolutionRecord) -> bool:
    return bool(np.triu(result.model.phi, 1).any())


def solution_blocks(result: SolutionRecord, intervals: Sequence[Block] = ()) -> list[Block]:
    blocks: list[Block] = []
    if result.factors:
        blocks.append(_pattern(result))
        blocks += (
            [_factor_correlations(result), *intervals, _structure(result)]
            if is_oblique(result)
            else intervals
        )
        blocks.append(_variance(result))
    else:
        blocks += intervals
    if isinstance(result, ConstrainedRecord):
        name = result.problem.groups[result.view or 0].name
        blocks = [
            replace(b, title=f"{b.title} in {name}") if name and isinstance(b, Table) else b
            for b in blocks
        ]
        blocks += parameter_tables(result)
    return blocks


def _pattern(result: SolutionRecord) -> Table:
    model = result.model
    communalities = model.communalities()
    # A loading that the model fixes at zero is left blank.
    shown = (
        np.where(model.loadings == 0, np.nan, model.loadings)
        if result.is_constrained
        else model.loadings
    )
    rows = [
        [
            Cell(worded(result, result.items[i])),
            *(bounded(loading, salient=abs(loading) >= SALIENT) for loading in shown[i]),
            bounded(communalities[i]),
            bounded(model.uniquenesses[i]),
        ]
        for i in listed_items(model.loadings)
    ]
    note = (
        f"Loadings of {bounded(SALIENT).text} or more in size are in bold. "
        "h² = communality; u² = uniqueness."
    )
    if len(rows) < len(result.items):
        note += (
            f" Only each factor's {_LISTED_PER_FACTOR} strongest items are listed; `loadings` and "
            "--json have all."
        )
    title = "Pattern loadings" if is_oblique(result) else "Loadings"
    return Table(title, ["Item", *result.factors, "h²", "u²"], rows, note)


def _factor_correlations(result: SolutionRecord) -> Table:
    phi = result.model.phi
    rows = [
        [Cell(factor), *(bounded(phi[j, m] if m <= j else None) for m in range(len(phi)))]
        for j, factor in enumerate(result.factors)
    ]
    return Table(
        f"{result.noun.capitalize()} correlations",
        [result.noun.capitalize(), *result.factors],
        rows,
    )


def _structure(result: SolutionRecord) -> Table:
    structure = result.model.structure()
    rows = [
        [Cell(result.items[i]), *map(bounded, structure[i])]
        for i in listed_items(result.model.loadings)
    ]
    note = f"Correlations of the items with the {result.noun}s."
    return Table("Structure coefficients", ["Item", *result.factors], rows, note)


def _variance(result: SolutionRecord) -> Table:
    variance = result.variance
    stages = {"variance": "Variance"}
    note = "Shares are of the items' total variance."
    if "initial" in variance:
        stages = {"initial": "Initial", "extracted": "Extracted", "variance": "Rotated"}
        note = (
            "Initial = eigenvalue of the correlation matrix; extracted = before rotation. "
            "Shares are of the items' total variance, after rotation."
        )
    rows = [
        [
            Cell(str(factor)),
            *(decimal(row[stage]) for stage in stages),
            percent(row["proportion"]),
            percent(row["cumulative"]),
        ]
        for factor, row in variance.iterrows()
    ]
    return Table(
        "Variance explained",
        [result.noun.capitalize(), *stages.values(), "Share", "Cumulative"],
        rows,
        note,
    )
