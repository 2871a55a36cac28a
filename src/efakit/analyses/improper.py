"""What makes a constrained solution untrustworthy."""

from collections.abc import Iterator

import numpy as np

from efakit.core.arrays import Floats, selected
from efakit.core.linalg.dense import log_determinant
from efakit.core.notes import Note, listing
from efakit.estimators.constrained import undetermined
from efakit.estimators.problem import Point
from efakit.model.structure import Implied


def improper_notes(point: Point, converged: bool) -> Iterator[Note]:
    if not converged:
        yield Note(
            "not_converged",
            "The estimation did not converge, so do not trust these estimates. The model may be "
            "nearly unidentified, or far from the data.",
        )
    for loss in point.losses:
        where = "" if loss.group.name is None else f" in the group {loss.group.name}"
        yield from _of_group(loss.implied, where)
    if loose := undetermined(point):
        yield Note(
            "empirically_unidentified",
            f"These data cannot determine {listing(loose, 8)}, so standard errors are withheld. A "
            "loading or factor correlation that identifies them is near zero.",
        )


def _of_group(implied: Implied, where: str) -> Iterator[Note]:
    layout, table = implied.layout, implied.layout.table
    scales = np.sqrt(np.maximum(np.abs(implied.total.diagonal()), 1e-300))
    residuals = implied.residuals / scales / scales[:, None]
    if negative := selected(layout.names, residuals.diagonal() < -1e-9):
        yield Note(
            "heywood",
            f"Improper solution (Heywood case){where}: the residual variance of "
            f"{listing(negative)} is negative. The model may be wrong, or the sample too small.",
            negative,
        )
    factors = _impossible(residuals[layout.factors, layout.factors], table.factors, 0.3)
    if factors and not set(negative) & set(table.factors):
        yield Note(
            "improper_phi",
            f"Improper solution{where}: the covariances of {listing(factors)} are impossible, as "
            "with a correlation past ±1. Consider merging these factors.",
        )
    if not negative and not factors and (joint := _impossible(residuals, layout.names, 1e-6)):
        yield Note(
            "improper_residuals",
            f"Improper solution{where}: the residual covariances of {listing(joint)} are "
            "impossible. Remove some of them.",
            joint,
        )


def _impossible(covariances: Floats, names: tuple[str, ...], share: float) -> tuple[str, ...]:
    if not names or log_determinant(covariances + 1e-8 * np.eye(len(names))) is not None:
        return ()
    values, vectors = np.linalg.eigh(covariances)
    axis = np.abs(vectors[:, 0])
    return selected(names, axis > share * axis.max()) if values[0] < -1e-9 else ()
