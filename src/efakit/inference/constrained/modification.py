"""Modification indices: the score test for freeing each fixed parameter alone."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

from efakit.core.linalg.dense import generalised_inverse
from efakit.core.threads import spans
from efakit.estimators.problem import Point, Problem
from efakit.model.standardising import standard_units
from efakit.model.table import ParameterTable, Row

_CANDIDATES_PER_TASK = 400


class Modification(NamedTuple):
    lhs: str
    op: str
    rhs: str
    group: int
    mi: float
    epc: float
    standardized_epc: float

    def flipped(self, factor: str) -> "Modification":
        sign = -1 if (self.lhs == factor) != (self.rhs == factor) else 1
        return self._replace(epc=sign * self.epc, standardized_epc=sign * self.standardized_epc)


def modifications(point: Point) -> list[Modification]:
    """Those that could be identified, by expected information and with no scaling, as in lavaan."""
    problem, table, found = point.problem, point.problem.table, []
    inverse = generalised_inverse(point.expected_information)
    for group, loss in enumerate(point.losses):
        rows, columns = loss.implied.layout.rows, loss.implied.layout.columns
        own, spread = np.arange(len(columns)), inverse[np.ix_(columns, columns)]
        candidates = list(_candidates(table, rows, set(loss.implied.layout.derived.tolist())))
        for span in spans(len(candidates), _CANDIDATES_PER_TASK):
            chosen = candidates[span]
            keys = {row[:3] for row in chosen}
            kept = [row._replace(group=0) for row in rows if row[:3] not in keys]
            freed = [r._replace(group=0, free=table.n_free + j) for j, r in enumerate(chosen)]
            wider = replace(
                table, rows=(*kept, *freed), n_groups=1, n_free=table.n_free + len(freed)
            )
            values = np.concatenate([point.parameters, [row.value for row in chosen]])
            (at,) = Point(Problem(wider, (loss.group,)), values).losses
            share = loss.group.size / problem.size
            information = share * at.expected_information()
            shared, whole = information[own, len(own) :], information.diagonal()[len(own) :]
            left = whole - np.einsum("fc,fc->c", shared, spread @ shared)
            gradient = at.size / problem.size * at.gradient()[len(own) :]
            units = standard_units(at.implied)[len(kept) :]
            for j in np.flatnonzero((left > 1e-7 * whole) & (whole > 0)).tolist():
                change = -gradient[j] / left[j]
                index = problem.size / 2 * left[j] * change**2
                found.append(Modification(*chosen[j][:3], group, index, change, change * units[j]))
    return sorted(found, key=lambda each: -each.mi)


def _candidates(table: ParameterTable, rows: list[Row], derived: set[int]) -> Iterator[Row]:
    """The fixed rows, and the loadings, covariances and regressions that have no row."""
    yield from (row for j, row in enumerate(rows) if row.free < 0 and j not in derived)
    taken = {(frozenset((row.lhs, row.rhs)), row.op == "~~") for row in rows}
    paths = {
        (r.rhs, r.lhs) if r.op == "=~" else (r.lhs, r.rhs) for r in rows if r.op in ("=~", "~")
    }
    regressed = list(dict.fromkeys(n for row in rows if row.op == "~" for n in (row.lhs, row.rhs)))
    indicators = [item for item in table.items if item not in regressed]
    keys = [(f, "=~", i) for f, i in product(table.factors, indicators) if (i, f) not in paths]
    keys += [
        (a, "~~", b)
        for names in (table.items, table.factors)
        for a, b in combinations(names, 2)
        if (frozenset((a, b)), True) not in taken
    ]
    keys += [
        (a, "~", b)
        for a, b in permutations(regressed, 2)
        if a not in table.covariates and (a, b) not in paths
    ]
    yield from (Row(*key, 0, "", -1, 0.0) for key in keys)
