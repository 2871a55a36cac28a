"""What a rotation is: a criterion to minimise, and perhaps a step after it."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from efakit.core.arrays import Bools, Floats, Names, contiguous, numbered
from efakit.core.errors import ModelError, OptionError
from efakit.core.jit import Kernel

CriterionKernel = Kernel[[Floats, Floats, Floats, Floats], float]
_NORMALISATIONS: dict[bool | str, str] = {
    False: "no normalisation",
    True: "Kaiser normalisation",
    "cureton-mulaik": "Cureton-Mulaik weights",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Rotation:
    """Base class of all rotations. By itself it leaves the loadings as they are."""

    name: str = field(default="none", metadata={"fixed": True})

    @property
    def criterion(self) -> "Criterion | None":
        """The criterion that is minimised first, if any."""
        return None

    @property
    def is_oblique(self) -> bool:
        return False

    def finish(self, unrotated: Floats, transform: Floats) -> Floats:
        """The final transform, given the criterion's. Both arguments may be stacks."""
        return transform

    def for_items(self, items: Names) -> "Rotation":
        """This rotation, with anything that it holds for each item put in this order."""
        return self

    def pinned(self, n_factors: int) -> tuple[Bools, Bools]:
        """Which factors keep their place, and which their sign, when factors are sorted."""
        return np.zeros(n_factors, bool), np.zeros(n_factors, bool)

    def factor_names(self, n_factors: int, prefix: str) -> tuple[str, ...]:
        return numbered(prefix, n_factors)

    def settings(self) -> dict[str, Any]:
        """The options that a user can set."""
        settable = [f for f in fields(self) if f.init and not f.metadata.get("fixed")]
        return {
            f.name: getattr(self, f.name) for f in sorted(settable, key=lambda f: f.kw_only is True)
        }

    def describe(self) -> str:
        """The rotation and its options, in words."""
        return "none"

    def __repr__(self) -> str:
        arguments = [f"{option}={value!r}" for option, value in self.settings().items()]
        if type(self) in (Rotation, Criterion):
            return f"named_rotation({', '.join([repr(self.name), *arguments])})"
        return f"{type(self).__name__}({', '.join(arguments)})"


@dataclass(frozen=True, kw_only=True, repr=False)
class Criterion(Rotation):
    """A rotation that minimises a function of the pattern.

    Parameters
    ----------
    oblique : bool
        Whether the factors may correlate.
    normalize : bool or "cureton-mulaik"
        True scales rows to unit length during the rotation (Kaiser normalisation).
        "cureton-mulaik" also gives less weight to rows that lie along, or across, the first
        unrotated factor.
    """

    function: CriterionKernel = field(metadata={"fixed": True})
    oblique: bool = True
    normalize: bool | str = False
    general: bool = field(default=False, metadata={"fixed": True})  # the first factor is general

    def __post_init__(self) -> None:
        if self.oblique not in (True, False):
            raise OptionError(f"oblique must be True or False, not {self.oblique!r}.")
        if not isinstance(self.normalize, Hashable) or self.normalize not in _NORMALISATIONS:
            raise OptionError(
                f"normalize must be True, False or 'cureton-mulaik', not {self.normalize!r}."
            )

    @property
    def criterion(self) -> "Criterion":
        return self

    @property
    def is_oblique(self) -> bool:
        return self.oblique

    def value(self, loadings: Any) -> float:
        """The criterion at `loadings`, of shape (p, k), as they are given."""
        return self.value_and_gradient(loadings)[0]

    def value_and_gradient(self, loadings: Any) -> tuple[float, Floats]:
        pattern = contiguous(np.asarray(loadings).T)
        if pattern.ndim != 2 or not pattern.size:
            raise OptionError("Loadings must be a table with one row per item.")
        gradient = np.empty_like(pattern)
        return self.function(pattern, gradient, *self.arguments(*pattern.T.shape)), gradient.T

    def arguments(self, n_items: int, n_factors: int) -> tuple[Floats, Floats]:
        """The kernel's numeric options and its target."""
        if self.general and n_factors < 3:
            raise ModelError(
                f"{self.name} rotation needs a general factor and at least two group factors. "
                "Use 3 factors or more."
            )
        return np.array(self.options(n_items, n_factors), dtype=float), np.empty((0, 0))

    def options(self, n_items: int, n_factors: int) -> tuple[float, ...]:
        return ()

    def weighted(self, unrotated: Floats) -> Floats:
        """The loadings that the criterion sees."""
        if not self.normalize:
            return unrotated
        rows = unit_rows(unrotated)
        return rows * _cureton_mulaik(rows) if self.normalize == "cureton-mulaik" else rows

    def pinned(self, n_factors: int) -> tuple[Bools, Bools]:
        return (np.arange(n_factors) == 0) & self.general, np.zeros(n_factors, bool)

    def factor_names(self, n_factors: int, prefix: str) -> tuple[str, ...]:
        return (
            ("G", *numbered(prefix, n_factors - 1)) if self.general else numbered(prefix, n_factors)
        )

    def describe(self) -> str:
        details = ["oblique" if self.oblique else "orthogonal"]
        details += [
            f"{option} = {value:g}"
            for option, value in self.settings().items()
            if isinstance(value, int | float) and option not in ("oblique", "normalize")
        ]
        details.append(_NORMALISATIONS[self.normalize])
        return f"{self.name.replace('_', ' ')} ({', '.join(details)})"


def fixed(value: Any) -> Any:
    """A field that a subclass settles for its users."""
    return field(default=value, init=False)


def unit_rows(loadings: Floats) -> Floats:
    """Rows scaled to length one; a row of zeros stays as it is."""
    lengths = np.linalg.norm(loadings, axis=-1, keepdims=True)
    return loadings / np.where(lengths > 1e-10, lengths, 1.0)


def _cureton_mulaik(rows: Floats) -> Floats:
    """Weights that peak where a pure item of a simple structure lies from the first axis."""
    ideal = np.arccos(rows.shape[-1] ** -0.5)
    angles = np.arccos(np.minimum(np.abs(rows[..., :1]), 1))
    reach = np.where(angles > ideal, np.pi / 2 - ideal, ideal)
    weights: Floats = np.cos((angles - ideal) / reach * np.pi / 2) ** 2 + 0.001
    return weights
