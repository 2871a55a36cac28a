"""What case weights stand for, judged from totals that add up across chunks."""

from dataclasses import dataclass

from efakit.core.arrays import Floats


@dataclass(frozen=True)
class WeightTotals:
    """If the weights are not `frequencies`, they are sampling weights."""

    total: float
    squares: float
    frequencies: bool

    @classmethod
    def of(cls, weights: Floats, are_frequencies: bool) -> "WeightTotals":
        """An SPSS file may declare fractions, which cannot count people."""
        frequencies = are_frequencies and bool((weights == weights.round()).all())
        return cls(float(weights.sum()), float(weights @ weights), frequencies)

    def merged(self, other: "WeightTotals") -> "WeightTotals":
        return WeightTotals(
            self.total + other.total,
            self.squares + other.squares,
            self.frequencies and other.frequencies,
        )

    @property
    def scale(self) -> float:
        """The factor that makes sampling weights sum to Kish's effective sample size."""
        return 1.0 if self.frequencies else self.total / self.squares

    @property
    def size(self) -> float:
        return self.total * self.scale
