"""Keeping small labels off one another."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from efakit.core.arrays import Floats


@dataclass
class Space:
    """The boxes taken so far, each a centre and a size."""

    taken: list[tuple[float, float, float, float]] = field(default_factory=list)

    def take(self, x: float, y: float, width: float, height: float) -> None:
        self.taken.append((x, y, width, height))

    def find(
        self, centres: Iterable[Floats], width: float, height: float
    ) -> tuple[float, float] | None:
        """Take the first of these places that is free, if any is."""
        for x, y in centres:
            if not any(
                2 * abs(x - other_x) < width + other_width
                and 2 * abs(y - other_y) < height + other_height
                for other_x, other_y, other_width, other_height in self.taken
            ):
                self.take(x, y, width, height)
                return x, y
        return None
