"""From each earlier format to the next, as functions on dictionaries.

They import nothing of efakit, so that no later change to it can alter what they do.
"""

from collections.abc import Callable, Iterator
from itertools import combinations, count
from typing import Any

_Saved = dict[str, Any]
_Row = tuple[str, str, str, bool, float]
_FIT_FIELDS = (
    "df",
    "n_parameters",
    "n_obs",
    "srmr",
    "adjusted",
    "discrepancy",
    "log_likelihood",
    "chi_square",
    "notes",
)


def _from_1(old: _Saved) -> _Saved:
    source, sample, fit = old["source"], dict(old["correlations"]), old["fit"]
    is_matrix = sample["missing"] is None
    options = {
        "n_factors": None,
        "orthogonal": old.get("orthogonal", False),
        "correlation": "auto" if is_matrix else sample["method"],
        "missing": sample["missing"] or "pairwise",
        "n_obs": sample["n_obs"] if is_matrix else None,
        "method": "minres",
        "preset": None,
        "seed": 0,
        "starts": 0,
        "min_uniqueness": 0.005,
        "estimator": "auto",
        "parameterization": "delta",
        "basis": "correlations",
        **dict.fromkeys(("group", "equal", "partial", "cluster", "ordered")),
        **old.get("recipe", {}),
    }
    rotation = options.get("rotation", {"name": "oblimin", "options": {}})
    if rotation["name"] == "simplimax" and rotation["options"].get("n_zeros") is None:
        rotation = rotation | {"options": rotation["options"] | {"n_zeros": len(old["items"])}}
    is_latent = sample["method"] in ("polychoric", "mixed")
    if old["kind"] == "exploratory":
        estimator, rows, details = options["method"], _explored_rows(old), _explored_details(old)
    else:
        estimator = (
            "ulsmv_standardised" if is_latent else "ml_residual" if fit["adjusted"] else "ml"
        )
        rows, details = _constrained(old, is_latent)
    columns = dict(
        zip(
            ("lhs", "op", "rhs", "free", "estimate"),
            map(list, zip(*rows, strict=True)),
            strict=True,
        )
    )
    test = "scaled and shifted" if fit["adjusted"] else "likelihood ratio"
    blank = [None] * len(columns["lhs"])
    renamed = {"correlation": sample.pop("method"), "correlations": sample.pop("matrix")}
    if (parallel := old.get("parallel")) is not None:
        message = (
            f"The number of factors was not given, and came from parallel analysis of "
            f"{parallel['draws']:,} random data sets."
        )
        chosen = {"code": "parallel_analysis", "message": message, "items": []}
        source = source | {"notes": [chosen, *source["notes"]]}
    unknown = dict.fromkeys(("name", "eigenvalues", "answers", "pair_counts", "total_weight"))
    return {
        "kind": old["kind"],
        "estimator": estimator,
        "items": old["items"],
        "factors": old["factors"],
        "source": {"file": source["name"], "read_options": source["options"]}
        | {key: source[key] for key in ("rows_read", "left_out", "labels", "notes", "half")},
        "options": options
        | {"rotation": {"name": rotation["name"], "settings": rotation["options"]}},
        "groups": [{**unknown, **sample, **renamed, "missing_reason": ""}],
        "pooled": None,
        "fit": {key: fit[key] for key in _FIT_FIELDS}
        | {"test": None if fit["chi_square"] is None else test, "forms": []}
        | {"likelihood_ratio": None if fit["adjusted"] else fit["chi_square"]}
        | {"indices": {key: fit[key] for key in fit if key not in _FIT_FIELDS}},
        "parameters": columns | {"group": blank, "label": blank},
        "details": details,
    }


def _explored_rows(old: _Saved) -> Iterator[_Row]:
    items, factors, rotated = old["items"], old["factors"], old["rotated"]
    for j, factor in enumerate(factors):
        yield from (
            (factor, "=~", item, True, rotated["loadings"][i][j]) for i, item in enumerate(items)
        )
    for j, factor in enumerate(factors):
        yield from (
            (factor, "~~", other, j != m, rotated["phi"][j][m]) for m, other in enumerate(factors)
        )
    for item, value in zip(items, old["extraction"]["uniquenesses"], strict=True):
        yield item, "~~", item, True, value


def _explored_details(old: _Saved) -> _Saved:
    extraction, rotated = old["extraction"], old["rotated"]
    minima = [{"criterion": criterion, "starts": starts} for criterion, starts in rotated["minima"]]
    return {
        "extraction": {"unrotated": extraction["loadings"]}
        | {
            key: extraction[key]
            for key in ("objective", "history", "converged", "at_bound", "starts")
        },
        "rotation": {key: rotated[key] for key in ("transform", "criterion", "converged")}
        | {"minima": minima},
        "parallel": old["parallel"],
        "arrangement": None,
    }


def _constrained(old: _Saved, is_latent: bool) -> tuple[Iterator[_Row], _Saved]:
    """Format 1 divided the items by their scales, and had no thresholds or means."""
    scales, sample, cells = old["scales"], old["correlations"], list(_constrained_rows(old))
    by_name, p = dict(zip(old["items"], scales, strict=True)), len(scales)
    units = [by_name.get(lhs, 1.0) * by_name.get(rhs, 1.0) for lhs, _, rhs, _, _ in cells]
    free = [unit for cell, unit in zip(cells, units, strict=True) if cell[3]]
    covariances, numbers = _rescaled(sample["matrix"], scales), count()
    pairs = [*((i, i) for i in range(p)), *combinations(range(p), 2)]
    moments = {
        "size": sample["n_obs"] or 1000.0,
        "means": [0.0] * p,
        "covariances": covariances,
        "vector": [covariances[i][j] for i, j in pairs] if is_latent else None,
        "weights": [(scales[i] * scales[j]) ** -2 for i, j in pairs] if is_latent else None,
        "incomplete": False,
    }
    details = {
        "model": _syntax(old["terms"]),
        "covariates": [],
        "has_means": False,
        "thresholds": {},
        "theta": False,
        "defined": [],
        "numbers": [next(numbers) if cell[3] else None for cell in cells],
        "moments": [moments],
        "covariance": old["covariance"] and _rescaled(old["covariance"], free),
        "leverage": None,
        "converged": old["converged"],
        "modifications": None,
        "notes": old["notes"],
    }
    rows = (
        (a, op, b, is_free, x * unit)
        for (a, op, b, is_free, x), unit in zip(cells, units, strict=True)
    )
    return rows, details


def _rescaled(matrix: list[list[float]], units: list[float]) -> list[list[float]]:
    return [
        [value * a * b for value, b in zip(row, units, strict=True)]
        for row, a in zip(matrix, units, strict=True)
    ]


def _constrained_rows(old: _Saved) -> Iterator[_Row]:
    """In the order of format 1's covariances: row by row, items before factors."""
    p, names, solution = len(old["items"]), old["items"] + old["factors"], old["solution"]
    given = {frozenset((left, right)): value for left, _, right, value in old["terms"]}
    for i, first in enumerate(names):
        for j, second in list(enumerate(names))[i:]:
            if j < p:
                default = None if i == j else 0
                estimate = (
                    solution["uniquenesses"][i]
                    if i == j
                    else solution["residual_covariances"][i][j]
                )
            elif i < p:
                default, estimate = 0, solution["loadings"][i][j - p]
            else:
                default = 1 if i == j else 0 if old["orthogonal"] else None
                estimate = solution["phi"][i - p][j - p]
            if (value := given.get(frozenset((first, second)), default)) != 0:
                term = (second, "=~", first) if i < p <= j else (first, "~~", second)
                yield (*term, value is None, estimate)


def _syntax(terms: list[list[Any]]) -> str:
    """A loading of 1 did not free its factor's variance, and now that must be said."""
    marked = {left for left, op, _, value in terms if op == "=~" and value == 1}
    marked -= {left for left, _, right, _ in terms if left == right}
    terms = [*terms, *([factor, "~~", factor, 1] for factor in sorted(marked))]
    return "\n".join(
        f"`{left}` {op} {'' if value is None else f'{value!r}*'}`{right}`"
        for left, op, right, value in terms
    )


MIGRATIONS: list[Callable[[_Saved], _Saved]] = [_from_1]
