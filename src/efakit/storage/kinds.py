"""What each kind of result adds to the format: its estimator, its parameters and its details."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.exploratory import ExploratoryRecord
from efakit.analyses.solution import SolutionRecord
from efakit.core.deferred import Deferred
from efakit.estimators.problem import Problem
from efakit.extraction.solution import Extraction
from efakit.inference.constrained.modification import Modification
from efakit.inference.retention.parallel import ParallelAnalysis
from efakit.model.table import ParameterTable, Row
from efakit.moments.groups import Group
from efakit.moments.sample import SampleMoments
from efakit.rotation.search import LocalMinimum, RotatedLoadings
from efakit.storage.keys import Saved, keys, restored, restored_notes, written, written_notes

_EXTRACTION = keys("unrotated:loadings objective history converged at_bound starts")
_ROTATED = keys("transform criterion converged")
_TABLE = keys("covariates has_means thresholds theta defined")
_MOMENTS = keys("size means covariances vector weights incomplete:is_incomplete")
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
            "arrangement": record.arrangement,
        },
    }


def _read_exploratory(saved: Saved, _: object, **shared: Any) -> ExploratoryRecord:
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
        arrangement=details["arrangement"] and tuple(details["arrangement"]),
    )


def _write_constrained(record: ConstrainedRecord) -> Saved:
    problem, table = record.problem, record.problem.table
    values = np.concatenate([loss.implied.values for loss in record.point.losses]).tolist()
    rows = [row for layout in problem.layouts for row in layout.rows]
    cells = ((*row[:3], row.free >= 0, value) for row, value in zip(rows, values, strict=True))
    needs_rows = problem.is_incomplete and record.has_modification_indices
    return {
        "estimator": record.estimator,
        "parameters": _table(cells)
        | {
            "group": [problem.groups[row.group].name for row in rows],
            "label": [row.label or None for row in rows],
        },
        "details": written(table, _TABLE)
        | {
            "model": record.syntax,
            "numbers": [row.free if row.free >= 0 else None for row in rows],
            "moments": [written(group, _MOMENTS) for group in problem.groups],
            "covariance": record.covariance,
            "leverage": record.leverage.value,
            "converged": record.converged,
            "modifications": [*map(list, record.modifications)] if needs_rows else None,
            "notes": written_notes(record.input_notes),
        },
    }


def _read_constrained(
    saved: Saved, samples: dict[str | None, SampleMoments], **shared: Any
) -> ConstrainedRecord:
    details, columns, names = saved["details"], saved["parameters"], list(samples)
    cells = (columns[key] for key in ("lhs", "op", "rhs", "group", "label", "estimate"))
    rows = tuple(
        Row(lhs, op, rhs, names.index(group), label or "", -1 if free is None else free, value)
        for lhs, op, rhs, group, label, value, free in zip(*cells, details["numbers"], strict=True)
    )
    free = {row.free: row.value for row in rows if row.free >= 0}
    table = ParameterTable(
        items=tuple(saved["items"]),
        covariates=tuple(details["covariates"]),
        factors=tuple(saved["factors"]),
        n_groups=len(names),
        has_means=details["has_means"],
        thresholds=details["thresholds"],
        theta=details["theta"],
        rows=rows,
        n_free=len(free),
        defined=tuple(map(tuple, details["defined"])),
    )
    groups = tuple(
        Group(name=name, correlations=sample, **restored(moments, _MOMENTS))
        for (name, sample), moments in zip(samples.items(), details["moments"], strict=True)
    )
    covariance, found = details["covariance"], details["modifications"]
    return ConstrainedRecord(
        **shared,
        estimator=saved["estimator"],
        syntax=details["model"],
        problem=Problem(table, groups),
        solution=np.array([free[number] for number in range(len(free))]),
        uncertainty=Deferred.known(
            None if covariance is None else np.reshape(covariance, (len(free), len(free)))
        ),
        leverage=Deferred.known(details["leverage"]),
        converged=details["converged"],
        input_notes=restored_notes(details["notes"]),
        saved_modifications=None if found is None else [Modification(*each) for each in found],
    )


RESULT_KINDS: dict[str, tuple[Callable[[Any], Saved], Callable[..., SolutionRecord]]] = {
    "exploratory": (_write_exploratory, _read_exploratory),
    "constrained": (_write_constrained, _read_constrained),
}
