"""The sections that describe a solution: pattern, factor correlations, structure, variance."""

import numpy as np

from efakit.arrays import Floats, Ints
from efakit.report.model import Block, Cell, Section, Table
from efakit.report.numbers import bounded, decimal, percent
from efakit.results.base import Result

SALIENT = 0.3


def item_order(loadings: Floats) -> Ints:
    """Items grouped by the factor they load on most, and within it by absolute loading."""
    sizes = np.abs(loadings)
    return np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))


def is_oblique(result: Result) -> bool:
    return bool(np.triu(result.model.phi, 1).any())


def solution_section(result: Result) -> Section:
    blocks: list[Block] = [_pattern(result)]
    if is_oblique(result):
        blocks += [_factor_correlations(result), _structure(result)]
    return Section("Solution", [*blocks, _variance(result)])


def _pattern(result: Result) -> Table:
    model = result.model
    communalities = model.communalities()
    rows = [
        [
            Cell(result.items[i]),
            *(bounded(loading, salient=abs(loading) >= SALIENT) for loading in model.loadings[i]),
            bounded(communalities[i]),
            bounded(model.uniquenesses[i]),
        ]
        for i in item_order(model.loadings)
    ]
    note = (
        f"Loadings of {bounded(SALIENT).text} or more in size are in bold. "
        "h² = communality; u² = uniqueness."
    )
    title = "Pattern loadings" if is_oblique(result) else "Loadings"
    return Table(title, ["Item", *result.factors, "h²", "u²"], rows, note)


def _factor_correlations(result: Result) -> Table:
    phi = result.model.phi
    rows = [
        [Cell(factor), *(bounded(phi[j, m] if m <= j else None) for m in range(len(phi)))]
        for j, factor in enumerate(result.factors)
    ]
    return Table("Factor correlations", ["Factor", *result.factors], rows)


def _structure(result: Result) -> Table:
    structure = result.model.structure()
    rows = [
        [Cell(result.items[i]), *map(bounded, structure[i])]
        for i in item_order(result.model.loadings)
    ]
    note = "Correlations of the items with the factors."
    return Table("Structure coefficients", ["Item", *result.factors], rows, note)


def _variance(result: Result) -> Table:
    rows = [
        [
            Cell(str(factor)),
            decimal(row["initial"]),
            decimal(row["extracted"]),
            decimal(row["variance"]),
            percent(row["proportion"]),
            percent(row["cumulative"]),
        ]
        for factor, row in result.variance.iterrows()
    ]
    header = ["Factor", "Initial", "Extracted", "Rotated", "Share", "Cumulative"]
    note = (
        "Initial = eigenvalue of the correlation matrix; extracted = before rotation. "
        "Shares are of the items' total variance, after rotation."
    )
    return Table("Variance explained", header, rows, note)
