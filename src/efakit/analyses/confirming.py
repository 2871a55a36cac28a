"""The step from exploring to confirming."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from efakit.analyses.comparing import ComparisonRecord, compared
from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.constraining import constrain
from efakit.analyses.correlating import analysable
from efakit.analyses.exploratory import ExploratoryRecord
from efakit.core.errors import DataError, ModelError, check_count, check_number
from efakit.core.notes import Note, listing
from efakit.core.threads import serial_blas
from efakit.data.dataset import Dataset
from efakit.data.streaming.stream import IN_MEMORY, Stream
from efakit.moments.choosing import whole_of
from efakit.moments.correlation import Correlation
from efakit.moments.reading import read_as
from efakit.options import Options


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ConfirmationRecord(ComparisonRecord):
    """The comparison of one pattern under both geometries."""

    model: dict[str, list[str]]
    oblique: ConstrainedRecord | None
    orthogonal: ConstrainedRecord | None


@serial_blas
def confirmed(
    result: ExploratoryRecord,
    data: Any,
    threshold: float,
    wrapped: Callable[[ConstrainedRecord], ConstrainedRecord],
) -> ConfirmationRecord:
    sizes = np.abs(result.model.loadings)
    salient = sizes >= check_number("threshold", threshold, 0, 1)
    weak = [item for item, row in zip(result.items, salient, strict=True) if not row.any()]
    salient[np.arange(len(sizes)), sizes.argmax(axis=1)] = True
    model = {
        factor: [item for item, on in zip(result.items, column, strict=True) if on]
        for factor, column in zip(result.factors, salient.T, strict=True)
    }
    if empty := [factor for factor, items in model.items() if not items]:
        raise ModelError(
            f"No item is salient on {listing(empty)}, so there is no pattern to confirm. Use "
            "fewer factors."
        )

    earlier = result.correlation.estimate
    items = list(dict.fromkeys(item for members in model.values() for item in members))
    if not isinstance(data, Dataset | Correlation | Stream):
        # New data are read as the first were: the same codes, answer order and reverse keying.
        data = read_as(data, result.correlation.source.repeated(items))
    is_plain = result.recipe.is_plain and earlier.method in ("pearson", "given")
    options = Options(
        correlation=result.recipe.correlation,
        missing="auto" if earlier.missing_reason else result.recipe.missing,
        estimator="ml" if is_plain else "auto",
    )
    sample, options = analysable(data, items, options)
    notes = []
    if weak:
        message = (
            f"{listing(weak)} reached {threshold:g} on no factor, and went to the one with "
            "the largest loading."
        )
        notes.append(Note("weak_items", message, tuple(weak)))
    if np.allclose(sample.matrix.loc[list(result.items), list(result.items)], earlier.matrix):
        message = (
            "These are the data that suggested the pattern, so the fit is optimistic. "
            "Confirm on new data, or split the sample first."
        )
        notes.append(Note("same_data", message))

    fits: dict[str, ConstrainedRecord] = {}
    for geometry in ("orthogonal", "oblique")[result.n_factors == 1 :]:
        try:
            fitted = constrain(sample, model, replace(options, orthogonal=geometry == "orthogonal"))
            agreement = (fitted.loadings * result.loadings).sum()
            for factor in agreement.index[agreement < 0]:
                fitted = fitted.flip(factor)
            fits[geometry] = wrapped(fitted)
        except ModelError as error:
            if geometry == "oblique" and not fits:
                raise
            notes.append(Note("not_compared", f"The {geometry} model was not fitted. {error}"))
    results = tuple(fits.values())
    comparison = (
        compared(*results) if len(results) > 1 else ComparisonRecord(results=results, same_fit=True)
    )
    comparison = replace(comparison, notes=(*notes, *comparison.notes))
    return ConfirmationRecord(
        **vars(comparison),
        model=model,
        oblique=fits.get("oblique"),
        orthogonal=fits.get("orthogonal"),
    )


def halves(data: Any, seed: int) -> tuple[Dataset, Dataset]:
    dataset = read_as(data)
    if isinstance(dataset, Correlation):
        raise DataError("A matrix cannot be split in two. Give the rows of answers.")
    if isinstance(dataset, Stream):
        raise DataError(f"Data that are read in chunks cannot be split in two. {IN_MEMORY}")
    shuffled = np.random.default_rng(check_count("seed", seed, 0)).permutation(len(dataset.values))
    dataset = replace(dataset, source=replace(dataset.source, whole=whole_of(dataset)))
    first, second = (
        dataset.rows(np.sort(half), [seed, number])
        for number, half in enumerate(np.array_split(shuffled, 2))
    )
    return first, second
