"""A matrix as it was typed or saved, before it is checked."""

from dataclasses import dataclass, field

from efakit.core.arrays import Floats
from efakit.data.dataset import Source


@dataclass
class GivenMatrix:
    values: Floats
    items: list[str]
    n_obs: float | None = None
    source: Source = field(default_factory=Source)
