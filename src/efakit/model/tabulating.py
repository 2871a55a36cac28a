"""From a model to its parameter table."""

from collections.abc import Iterable, Mapping
from math import nan
from types import MappingProxyType

from efakit.core.errors import ModelError
from efakit.core.notes import Note, listing
from efakit.model.defaults import check_ordinal_term, default_values, freed_in_later_groups
from efakit.model.scaling import scale_as_lavaan, scale_by_default
from efakit.model.syntax import Model
from efakit.model.table import ParameterTable, Row
from efakit.model.terms import Key, written
from efakit.model.ties import Draft, equal_kinds, partial_keys, tie_groups, tie_labels


def tabulate(
    model: Model,
    *,
    n_groups: int = 1,
    has_means: bool = False,
    thresholds: Mapping[str, int] = MappingProxyType({}),
    theta: bool = False,
    orthogonal: bool = False,
    equal: Iterable[str] = (),
    partial: Iterable[str] = (),
    markers: Mapping[str, str] | None = None,
    prefer_markers: bool = False,
) -> ParameterTable:
    """Every parameter of the model, with the defaults of lavaan's cfa().

    `thresholds` counts those of each ordinal item. `equal` and `partial` are lavaan's group.equal
    and group.partial. With `markers`, even empty, factors are scaled as in lavaan, by the first
    indicator or the one named. Otherwise they have unit variances wherever that gives the same
    model, unless `prefer_markers`.
    """
    counts = {item: int(thresholds[item]) for item in model.items if item in thresholds}
    has_means = has_means or n_groups > 1 or any(counts.values()) or model.mentions_means
    kinds = equal_kinds(equal, n_groups)
    draft = Draft(default_values(model, has_means, counts, orthogonal), n_groups)
    exempt = partial_keys(draft, partial)
    if exempt and not kinds:
        raise ModelError("`partial` lists exceptions to `equal`, which is not given.")
    for key in freed_in_later_groups(model, counts, theta, kinds):
        for row in draft.rows(key)[1:]:
            draft.values[row] = None
    for term in model.terms:
        if term.op != "=~":
            check_ordinal_term(term, counts, theta)
            draft.write(term)
        elif term.values or term.labels:
            draft.write(term)
    tie_labels(draft, model)
    tied = tie_groups(draft, set(model.factors), kinds, exempt) if kinds else []
    draft.spread_fixed_values()
    free_loadings = [key for key in exempt if key[1] == "=~" and _is_free(draft, key)]
    notes: tuple[Note, ...] = ()
    if markers is None:
        notes = scale_by_default(draft, model, prefer_markers)
    else:
        scale_as_lavaan(draft, model, markers)
    for rows in tied:
        if draft.values[rows[0]] is None:
            for row in rows:
                draft.labels[row] = f".p{rows[0] + 1}."
    table_rows, n_free = _numbered(draft)
    return ParameterTable(
        items=model.items,
        covariates=model.covariates,
        factors=model.factors,
        n_groups=n_groups,
        has_means=has_means,
        thresholds=counts,
        theta=theta,
        rows=table_rows,
        n_free=n_free,
        defined=model.defined,
        notes=notes + _partial_marker_notes(draft, free_loadings),
    )


def _is_free(draft: Draft, key: Key) -> bool:
    return any(draft.values[row] is None for row in draft.rows(key))


def _partial_marker_notes(draft: Draft, loadings: list[Key]) -> tuple[Note, ...]:
    markers = sorted(key for key in loadings if not _is_free(draft, key))
    if not markers:
        return ()
    message = (
        f"`partial` does not free {listing(repr(written(key)) for key in markers)}: a marker's "
        "loading is 1 in every group. List another indicator first."
    )
    return (Note("partial_marker", message, tuple(key[2] for key in markers)),)


def _numbered(draft: Draft) -> tuple[tuple[Row, ...], int]:
    """The rows, and how many distinct parameters are free."""
    rows: list[Row] = []
    numbers: dict[int, int] = {}
    values, labels, ties = draft.values, draft.labels, draft.ties
    for group in range(draft.n_groups):
        for row, (lhs, op, rhs) in enumerate(draft.keys, len(rows)):
            free, value = -1, values[row]
            if value is None:
                free = numbers.setdefault(ties[row][0] if row in ties else row, len(numbers))
                value = nan
            rows.append(Row._make((lhs, op, rhs, group, labels[row], free, value)))
    return tuple(rows), len(numbers)
