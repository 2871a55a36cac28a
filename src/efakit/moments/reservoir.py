"""A seeded sample of a stream's rows: those that drew the smallest random keys."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from efakit.core.arrays import Floats

_SAMPLE_CELLS = 1_000_000
_SAMPLE_ROWS = 5_000, 100_000


class _Part(NamedTuple):
    keys: Floats
    values: Floats
    weights: Floats

    def below(self, limit: float) -> "_Part":
        kept = np.flatnonzero(self.keys < limit)
        return self if len(kept) == len(self.keys) else _Part(*(each[kept] for each in self))


@dataclass(frozen=True)
class Reservoir:
    """Every row so far whose key is below `limit`. The result does not depend on merging order."""

    parts: tuple[_Part, ...]
    capacity: int
    limit: float = 1.0

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> "Reservoir":
        # A chunk does not know its place in the file, so its own answers seed it.
        seed = crc32(np.nan_to_num(values[:: -(-len(values) // 64)]).tobytes())
        keys = np.random.default_rng(seed).random(len(values))
        part = _Part(keys, values, np.ones(len(values)) if weights is None else weights)
        return cls((part,), int(np.clip(_SAMPLE_CELLS // values.shape[1], *_SAMPLE_ROWS)))

    def merged(self, other: "Reservoir") -> "Reservoir":
        limit = min(self.limit, other.limit)
        both = Reservoir((*self._below(limit), *other._below(limit)), self.capacity, limit)
        is_full = sum(len(part.keys) for part in both.parts) > 2 * self.capacity
        return both._trimmed() if is_full else both

    def rows(self) -> tuple[Floats, Floats]:
        """The sample's answers and weights, in the order of their keys."""
        keys, values, weights = map(np.concatenate, zip(*self._trimmed().parts, strict=True))
        order = keys.argsort(kind="stable")
        return values[order], weights[order]

    def subset(self, columns: list[int]) -> "Reservoir":
        parts = (part._replace(values=part.values[:, columns]) for part in self.parts)
        return replace(self, parts=tuple(parts))

    def __reduce__(self) -> tuple[Any, ...]:
        """Only what can still be chosen travels between workers."""
        trimmed = self._trimmed()
        return Reservoir, (trimmed.parts, trimmed.capacity, trimmed.limit)

    def _below(self, limit: float) -> Iterable[_Part]:
        return self.parts if limit == self.limit else (part.below(limit) for part in self.parts)

    def _trimmed(self) -> "Reservoir":
        keys = np.concatenate([part.keys for part in self.parts])
        if len(keys) <= self.capacity:
            return self
        limit = float(np.partition(keys, self.capacity)[self.capacity])
        return Reservoir(tuple(self._below(limit)), self.capacity, limit)
