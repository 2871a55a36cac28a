"""The tables of a constrained model's parameters."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from efakit.analyses.constrained import ConstrainedRecord
from efakit.report.model import Cell, Table
from efakit.report.numbers import bounded, decimal, probability

_MEANINGS = {
    "=~": "a loading",
    "~": "a regression",
    "~~": "a variance or covariance",
    "|": "a threshold",
    "~*~": "a scale",
    "~1": "an intercept or mean",
    ":=": "a defined parameter",
}
_MOST_LEAST_SQUARES_ITEMS = 60  # past this, their modification indices would hold up a report


def parameter_tables(result: ConstrainedRecord) -> list[Table]:
    return [*estimate_tables(result.parameters, "Parameter estimates"), *_explained(result)]


def estimate_tables(parameters: pd.DataFrame, title: str, level: float = 0.95) -> Iterator[Table]:
    """One for each group, and one for any parameters defined across them."""
    has_tests = "p_value" in parameters
    header = ["Parameter", "Estimate", "SE", f"{100 * level:g}% CI", *["p"] * has_tests]
    for group, own in parameters.groupby("group", sort=False, dropna=False):
        rows = [
            [
                Cell(_name(row)),
                decimal(row["estimate"], 3),
                decimal(row["se"], 3),
                _interval(row["lower"], row["upper"]),
                *([probability(row["p_value"])] if has_tests else []),
                bounded(row["standardized"], 3),
                bounded(row["standardized_se"], 3),
            ]
            for row in own.to_dict("records")
        ]
        signs = ", ".join(
            f"{op} is {text}" for op, text in _MEANINGS.items() if op in set(own["op"])
        )
        note = f"{signs}. Std. = fully standardised. Fixed parameters have no SE."
        if own["label"].any():
            note += " Parameters with the same label, in brackets, are equal."
        where = f" in {group}" if isinstance(group, str) else ""
        yield Table(title + where, [*header, "Std.", "SE (std.)"], rows, note)


def modification_tables(result: ConstrainedRecord) -> list[Table]:
    is_slow = result.problem.is_squares and len(result.items) > _MOST_LEAST_SQUARES_ITEMS
    if is_slow or not result.has_modification_indices:
        return []
    rows = [
        [
            Cell(_name(row) + (f" in {row['group']}" if isinstance(row["group"], str) else "")),
            decimal(row["mi"]),
            decimal(row["epc"], 3),
        ]
        for row in result.modification_indices().head().to_dict("records")
    ]
    note = (
        f"The fall in {'the unscaled ' * result.statistics.adjusted}χ² expected if one fixed "
        "parameter were freed, and the change in that parameter."
    )
    header = ["Parameter", "Index", "Expected change"]
    return [Table("Largest modification indices", header, rows, note)] * bool(rows)


def _explained(result: ConstrainedRecord) -> list[Table]:
    """Without structural paths or groups, R² is the communality, which is shown already."""
    groups = result.groups if result.view is None else {}
    if not groups and all(kind == "<->" for _, kind, _, _ in result.structural_paths or ()):
        return []
    shares = pd.DataFrame(
        {name: each.r_squared for name, each in (groups or {"R²": result}).items()}
    )
    rows = [[Cell(str(name)), *(bounded(x, 3) for x in row)] for name, row in shares.iterrows()]
    return [
        Table("Variance explained by predictors (R²)", ["Variable", *shares.columns], rows)
    ] * bool(rows)


def _name(row: dict[Any, Any]) -> str:
    label = row.get("label") if row["op"] != ":=" else None
    return f"{row['lhs']} {row['op']} {row['rhs']}".strip() + (f" [{label}]" if label else "")


def _interval(lower: float, upper: float) -> Cell:
    return Cell("" if pd.isna(lower) else f"[{decimal(lower, 3).text}, {decimal(upper, 3).text}]")
