"""What case weights stand for, judged from totals that add up across chunks."""

from dataclasses import dataclass

from efakit.core.arrays import Floats
from efakit.core.notes import Note


@dataclass(frozen=True)
class WeightTotals:
    """`whole` weights are frequencies, and any others are sampling weights."""

    total: float
    squares: float
    whole: bool

    @classmethod
    def of(cls, weights: Floats) -> "WeightTotals":
        whole = bool((weights == weights.round()).all())
        return cls(float(weights.sum()), float(weights @ weights), whole)

    def merged(self, other: "WeightTotals") -> "WeightTotals":
        return WeightTotals(
            self.total + other.total, self.squares + other.squares, self.whole and other.whole
        )

    @property
    def scale(self) -> float:
        """The factor that makes sampling weights sum to Kish's effective sample size."""
        return 1.0 if self.whole else self.total / self.squares

    @property
    def size(self) -> float:
        return self.total * self.scale

    def note(self) -> Note:
        return Note(
            "weights",
            f"The weights are whole numbers, and were taken as frequencies: {self.size:,.0f} cases."
            if self.whole
            else f"The cases have sampling weights. Kish's effective N is {self.size:,.1f}.",
        )
