"""Which cells of Λ, Φ and Ψ are free, and the values of the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import ModelError
from efakit.model.parameters import Parameters
from efakit.model.syntax import Term


@dataclass(frozen=True)
class Specification:
    """A constrained model. Factors have unit variance unless a term says otherwise."""

    terms: tuple[Term, ...]
    orthogonal: bool

    @cached_property
    def factors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(term.left for term in self.terms if term.operator == "=~"))

    @cached_property
    def items(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(term.right for term in self.terms if term.operator == "=~"))

    @cached_property
    def table(self) -> Floats:
        """The joined model, on the raw scale, with NaN in each free cell."""
        p, names = len(self.items), self.items + self.factors
        if both := set(self.items) & set(self.factors):
            raise ModelError(
                f"{min(both)} is both a factor and an indicator. Higher-order models are not "
                "supported; otherwise, give the factor a name of its own."
            )
        table = np.diag([np.nan] * p + [1.0] * len(self.factors))
        if not self.orthogonal:
            table[p:, p:] = np.where(table[p:, p:] == 1, 1.0, np.nan)
        places = {name: place for place, name in enumerate(names)}
        given: dict[frozenset[str], float | None] = {}
        for left, operator, right, value in self.terms:
            if unknown := {left, right} - places.keys():
                raise ModelError(
                    f"{min(unknown)}, in '{left} {operator} {right}', is neither a factor nor an "
                    "item of one."
                )
            i, j = places[left], places[right]
            if operator == "~~" and (i < p) != (j < p):
                raise ModelError(
                    f"'{left} ~~ {right}' joins a factor and an item, which is not supported. For "
                    "a loading, use =~."
                )
            if given.setdefault(frozenset((left, right)), value) != value:
                raise ModelError(
                    f"'{left} {operator} {right}' is given twice, with different values. Keep one."
                )
            table[i, j] = table[j, i] = np.nan if value is None else value
        return table

    @cached_property
    def free(self) -> Parameters:
        return Parameters.where(np.isnan(self.table), len(self.items))

    def term(self, row: int, column: int) -> tuple[str, str, str]:
        """A cell on or above the diagonal, as lavaan writes it."""
        names = self.items + self.factors
        if row < len(self.items) <= column:
            return names[column], "=~", names[row]
        return names[row], "~~", names[column]
