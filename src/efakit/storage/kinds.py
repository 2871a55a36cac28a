"""What each kind of result adds to the format: its estimator, its parameters and its details."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np

from efakit.analyses.constraining import ConstrainedRecord
from efakit.analyses.exploring import ExploratoryRecord
from efakit.analyses.solution import SolutionRecord
from efakit.estimators.constrained import Problem
from efakit.extraction.solution import Extraction
from efakit.inference.retention.parallel import ParallelAnalysis
from efakit.model.parameters import joined, parted
from efakit.model.specification import Specification
from efakit.model.syntax import parse
from efakit.rotation.search import LocalMinimum, RotatedLoadings
from efakit.storage.keys import Saved, keys, restored, restored_notes, written, written_notes

_EXTRACTION = keys("unrotated:loadings objective history converged at_bound starts")
_ROTATED = keys("transform criterion converged")
_PARALLEL = keys(
    "draws null eigenvalues null_mean null_lower null_upper factor_eigenvalues factor_null_mean "
    "factor_null_lower factor_null_upper"
)


def _table(rows: Iterable[tuple[str, str, str, bool, float]]) -> Saved:
    lhs, op, rhs, free, estimate = map(list, zip(*rows, strict=True))
    blank = [None] * len(lhs)
    return {
        "lhs": lhs,
        "op": op,
        "rhs": rhs,
        "group": blank,
        "label": blank,
        "free": free,
        "estimate": estimate,
    }


def _write_exploratory(record: ExploratoryRecord) -> Saved:
    model, items, factors = record.model, record.items, record.factors
    cells = chain(
        (
            (f, "=~", item, True, value)
            for f, row in zip(factors, model.loadings.T.tolist(), strict=True)
            for item, value in zip(items, row, strict=True)
        ),
        (
            (f, "~~", g, f != g, model.phi[j, m])
            for j, f in enumerate(factors)
            for m, g in enumerate(factors)
        ),
        (
            (item, "~~", item, True, value)
            for item, value in zip(items, model.uniquenesses, strict=True)
        ),
    )
    minima = [
        {"criterion": each.criterion, "starts": each.starts} for each in record.rotated.minima
    ]
    return {
        "estimator": record.recipe.method,
        "parameters": _table(cells),
        "details": {
            "extraction": written(record.extraction, _EXTRACTION),
            "rotation": written(record.rotated, _ROTATED) | {"minima": minima},
            "parallel": record.parallel and written(record.parallel, _PARALLEL),
        },
    }


def _read_exploratory(saved: Saved, **shared: Any) -> ExploratoryRecord:
    p, k, details = len(saved["items"]), len(saved["factors"]), saved["details"]
    loadings, phi, uniquenesses = np.split(
        np.array(saved["parameters"]["estimate"]), [p * k, (p + k) * k]
    )
    return ExploratoryRecord(
        **shared,
        extraction=Extraction(
            **restored(details["extraction"], _EXTRACTION), uniquenesses=uniquenesses
        ),
        rotated=RotatedLoadings(
            **restored(details["rotation"], _ROTATED),
            loadings=loadings.reshape(k, p).T.copy(),
            phi=phi.reshape(k, k),
            minima=tuple(
                LocalMinimum(m["criterion"], m["starts"]) for m in details["rotation"]["minima"]
            ),
        ),
        parallel=details["parallel"]
        and ParallelAnalysis(**restored(details["parallel"], _PARALLEL)),
    )


def _write_constrained(record: ConstrainedRecord) -> Saved:
    specification, values = record.problem.specification, joined(record.solution)
    cells = np.argwhere(np.triu(specification.table != 0)).tolist()
    return {
        "estimator": record.estimator,
        "parameters": _table(
            (*specification.term(i, j), bool(np.isnan(specification.table[i, j])), values[i, j])
            for i, j in cells
        ),
        "details": {
            "model": record.syntax,
            "scales": record.problem.scales,
            "covariance": record.covariance,
            "converged": record.converged,
            "notes": written_notes(record.input_notes),
        },
    }


def _read_constrained(saved: Saved, **shared: Any) -> ConstrainedRecord:
    details, table = saved["details"], saved["parameters"]
    specification = Specification(tuple(parse(details["model"])), shared["recipe"].orthogonal)
    places = {name: place for place, name in enumerate(saved["items"] + saved["factors"])}
    values = np.zeros((len(places), len(places)))
    for lhs, rhs, estimate in zip(table["lhs"], table["rhs"], table["estimate"], strict=True):
        values[places[lhs], places[rhs]] = values[places[rhs], places[lhs]] = estimate
    sample, scales = shared["correlation"].estimate, np.array(details["scales"])
    return ConstrainedRecord(
        **shared,
        estimator=saved["estimator"],
        problem=Problem.of(specification, sample, scales, saved["estimator"]),
        solution=parted(values, len(saved["items"])),
        converged=details["converged"],
        input_notes=restored_notes(details["notes"]),
        saved_covariance=details["covariance"] and np.array(details["covariance"]),
    )


RESULT_KINDS: dict[str, tuple[Callable[[Any], Saved], Callable[..., SolutionRecord]]] = {
    "exploratory": (_write_exploratory, _read_exploratory),
    "constrained": (_write_constrained, _read_constrained),
}
