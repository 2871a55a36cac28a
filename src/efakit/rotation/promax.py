"""Promax: a least-squares fit to a powered target."""

from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import ModelError, OptionError, check_choice, check_number
from efakit.rotation.base import Criterion, Rotation, fixed, unit_rows
from efakit.rotation.families import Varimax

_VARIANTS = {"r": "R's stats::promax", "spss": "SPSS", "psych": "R's psych"}


@dataclass(frozen=True, repr=False)
class Promax(Rotation):
    """Hendrickson and White's promax.

    With V the starting loadings, W the same with unit rows, and t(X) = sign(X)|X|^power, the
    pattern is V·A for the least-squares A.

    Parameters
    ----------
    power : float
    variant : {"r", "spss", "psych"}
        The regression: t(V) on V, t(W) on V, or t(W) on W.
    start : "varimax" or None
        V is the Kaiser-normalised varimax solution, or the loadings as given.
    rescale : bool
        Whether A's columns are rescaled so that the factors have unit variance. If not, Φ is a
        covariance matrix.
    """

    power: float = 4
    variant: str = "r"
    start: str | None = "varimax"
    rescale: bool = True
    name: str = fixed("promax")

    def __post_init__(self) -> None:
        check_number("power", self.power, 1, 50)
        check_choice("promax variant", self.variant, _VARIANTS)
        if self.start not in ("varimax", None):
            raise OptionError(f"Promax's start must be 'varimax' or None, not {self.start!r}.")

    @property
    def criterion(self) -> Criterion | None:
        return Varimax() if self.start else None

    @property
    def is_oblique(self) -> bool:
        return True

    def finish(self, unrotated: Floats, transform: Floats) -> Floats:
        start = unrotated @ transform
        powered = start if self.variant == "r" else unit_rows(start)
        predictors = powered if self.variant == "psych" else start
        target = np.sign(powered) * np.abs(powered) ** self.power
        try:
            fitted = np.linalg.solve(predictors.mT @ predictors, predictors.mT @ target)
            if self.rescale:
                fitted = fitted * np.linalg.norm(np.linalg.inv(fitted), axis=-1)[..., None, :]
        except np.linalg.LinAlgError:
            raise ModelError(
                "Promax needs linearly independent factors, and these loadings have an empty or "
                "repeated column. Use fewer factors."
            ) from None
        final: Floats = transform @ fitted
        return final

    def describe(self) -> str:
        details = [f"oblique, power = {self.power:g}", f"as in {_VARIANTS[self.variant]}"]
        details += [] if self.start else ["without varimax first"]
        details += [] if self.rescale else ["not rescaled"]
        return f"promax ({', '.join(details)})"
