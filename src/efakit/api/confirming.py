"""Constrained models, and the step from exploring to confirming."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from efakit.api.correlating import analysable
from efakit.arrays import selected
from efakit.assessment import assess_model
from efakit.confirmatory.estimation import Problem, check_identified, estimate
from efakit.confirmatory.specification import Specification
from efakit.confirmatory.syntax import parse
from efakit.correlation.checks import smoothing_note
from efakit.data.dataset import Dataset
from efakit.data.matrices.matrix import Correlation
from efakit.data.reading import read, read_as
from efakit.data.streaming.stream import IN_MEMORY, Stream
from efakit.errors import DataError, ModelError, check_count, check_number
from efakit.fit.tangent import constrained_tangent
from efakit.notes import Note, listing
from efakit.results.comparison import Comparison, Confirmation, compare
from efakit.results.constrained import ConstrainedResult
from efakit.results.exploratory import ExploratoryResult
from efakit.threads import serial_blas


@serial_blas
def cfa(
    data: Any,
    model: str | Mapping[str, Any],
    orthogonal: bool = False,
    *,
    correlation: str = "auto",
    missing: str = "pairwise",
    n_obs: float | None = None,
) -> ConstrainedResult:
    """Fit a constrained (confirmatory) factor model by maximum likelihood.

    On polychoric correlations the estimator is least squares, as in lavaan's ULSMV.

    Factors have unit variance, as under lavaan's ``std.lv = TRUE``, and items are matched by name.

    Parameters
    ----------
    data : path, table, array or Correlation
    model : dict or str
        ``{"F": ["x1", "x2", "x3"]}``, in which ``{"x1": 0.8, "x2": None}`` can stand for a list
        to fix a value; or lavaan's ``=~`` and ``~~`` syntax, with ``0.8*x1`` to fix one.
    orthogonal : bool
        Whether factor covariances are zero unless the model mentions them.
    correlation, missing, n_obs
        As in `efa`.
    """
    specification = Specification(tuple(parse(model)), bool(orthogonal))
    specification.table  # noqa: B018  (a fault in the model is reported before any in the data)
    return _fit(analysable(data, correlation, missing, specification.items, n_obs), specification)


def _fit(sample: Correlation, specification: Specification) -> ConstrainedResult:
    given, notes = sample.estimate, []
    p = given.n_items
    if given.log_determinant is None and not given.is_latent:
        if (given.n_obs or np.inf) <= p:
            raise DataError(
                "A constrained model needs more rows than items, and there are "
                f"{given.n_obs:,.0f} for {p:,}. Use fewer items."
            )
        notes.append(smoothing_note(given.matrix))
    table = specification.table
    if marked := [
        name
        for j, name in enumerate(specification.factors, p)
        if table[j, j] == 1 and (table[:p, j] == 1).any()
    ]:
        message = (
            f"For {listing(marked)}, both a loading and the factor's variance are fixed at 1, "
            "which restricts the model. To set the scale by the loading alone, add "
            f"'{marked[0]} ~~ NA*{marked[0]}'."
        )
        notes.append(Note("scale_fixed_twice", message))
    scales = np.ones(p) if given.deviations is None else given.deviations
    if given.is_latent and given.basis is not None:
        if tied := selected(sample.items, given.basis.ordinal & ~np.isnan(table.diagonal()[:p])):
            raise ModelError(
                "The residual variance of an ordinal item follows from its loadings, and cannot "
                f"be fixed: {listing(tied)}. Free it, or use correlation='pearson'."
            )
        scales = np.where(given.basis.ordinal, 1.0, scales)
    problem = Problem.of(specification, given, scales)
    check_identified(problem)
    solution, converged = estimate(problem)
    return ConstrainedResult(
        correlation=sample,
        factors=specification.factors,
        statistics=assess_model(
            given,
            solution.implied(),
            len(specification.free),
            lambda: constrained_tangent(solution, specification.free),
        ),
        problem=problem,
        solution=solution,
        converged=converged,
        input_notes=tuple(notes),
    )


@serial_blas
def confirm(result: ExploratoryResult, data: Any, threshold: float) -> Confirmation:
    """See `ExploratoryResult.confirm`."""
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
    method = "auto" if earlier.method == "given" else earlier.method
    specification = Specification(tuple(parse(model)), orthogonal=False)
    if not isinstance(data, Dataset | Correlation | Stream):
        # New data are read as the first were: the same codes, answer order and reverse keying.
        data = read_as(data, result.correlation.source.repeated(specification.items))
    sample = analysable(data, method, earlier.missing or "pairwise", specification.items, None)
    notes = []
    if weak:
        notes.append(
            Note(
                "weak_items",
                f"{listing(weak)} reached {threshold:g} on no factor, and went to the one with "
                "the largest loading.",
                tuple(weak),
            )
        )
    if np.allclose(sample.matrix.loc[list(result.items), list(result.items)], earlier.matrix):
        notes.append(
            Note(
                "same_data",
                "These are the data that suggested the pattern, so the fit is optimistic. "
                "Confirm on new data, or split the sample first.",
            )
        )

    fits: dict[str, ConstrainedResult] = {}
    for geometry in ("orthogonal", "oblique")[result.n_factors == 1 :]:
        try:
            fits[geometry] = _fit(
                sample, replace(specification, orthogonal=geometry == "orthogonal")
            )
        except ModelError as error:
            if geometry == "oblique" and not fits:
                raise
            notes.append(Note("not_compared", f"The {geometry} model was not fitted. {error}"))
    results = tuple(fits.values())
    comparison = (
        compare(*results) if len(results) > 1 else Comparison(results=results, same_fit=True)
    )
    comparison = replace(comparison, notes=(*notes, *comparison.notes))
    return Confirmation(
        **vars(comparison),
        model=model,
        oblique=fits.get("oblique"),
        orthogonal=fits.get("orthogonal"),
    )


def split(data: Any, seed: int = 0) -> tuple[Dataset, Dataset]:
    """Split rows at random into two halves: one to explore, and one to confirm."""
    dataset = read(data)
    if isinstance(dataset, Correlation):
        raise DataError("A matrix cannot be split in two. Give the rows of answers.")
    if isinstance(dataset, Stream):
        raise DataError(f"Data that are read in chunks cannot be split in two. {IN_MEMORY}")
    shuffled = np.random.default_rng(check_count("seed", seed, 0)).permutation(len(dataset.values))
    first, second = (
        dataset.rows(np.sort(half), [seed, number])
        for number, half in enumerate(np.array_split(shuffled, 2))
    )
    return first, second
