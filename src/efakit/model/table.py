"""The parameter table: the one description of a constrained model that every later step reads."""

from dataclasses import dataclass
from typing import NamedTuple

from efakit.core.notes import Note


class Row(NamedTuple):
    """One parameter in one group, named as lavaan names it. Groups count from 0.

    `free` is its place among the free parameters, which tied rows share, or −1 if it is fixed at
    `value`.
    """

    lhs: str
    op: str  # =~, ~, ~~, ~1, | or ~*~
    rhs: str
    group: int
    label: str
    free: int
    value: float


@dataclass(frozen=True, kw_only=True, eq=False)
class ParameterTable:
    """`items` are the observed variables that the model explains, given the `covariates`.

    An ordinal item has a row for its residual variance and one for its scale. Under `theta` the
    scale follows from the rest, and otherwise the residual variance does.
    """

    items: tuple[str, ...]
    covariates: tuple[str, ...]
    factors: tuple[str, ...]
    n_groups: int
    has_means: bool
    thresholds: dict[str, int]  # how many each ordinal item has
    theta: bool
    rows: tuple[Row, ...]
    n_free: int
    defined: tuple[tuple[str, str], ...] = ()  # each name, and its expression
    notes: tuple[Note, ...] = ()
