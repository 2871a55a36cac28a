"""Array types, and the one conversion that every array passes on its way to a kernel."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Names: TypeAlias = Sequence[str]


def contiguous(values: Any) -> Floats:
    """Writable, C-ordered float64: any other layout would compile each kernel anew."""
    array = np.ascontiguousarray(values, dtype=np.float64)
    return array if array.flags.writeable else array.copy()


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """Default names: x1, x2, … or F1, F2, …"""
    return tuple(f"{prefix}{number}" for number in range(1, count + 1))


def selected(names: Names, chosen: Bools) -> tuple[str, ...]:
    """The names at which `chosen` is true."""
    return tuple(names[index] for index in np.flatnonzero(chosen).tolist())
