"""The criteria that take options."""

from dataclasses import dataclass

from efakit.errors import check_number
from efakit.rotation import criteria
from efakit.rotation.base import Criterion, CriterionKernel, fixed


@dataclass(frozen=True, repr=False)
class Oblimin(Criterion):
    """Direct oblimin, as in R and SPSS.

    Parameters
    ----------
    gamma : float
        SPSS's "delta". Zero is quartimin; a positive value lets the factors correlate more, and
        can make them collapse.
    """

    gamma: float = 0
    name: str = fixed("oblimin")
    function: CriterionKernel = fixed(criteria.oblimin)

    def options(self, n_items: int, n_factors: int) -> tuple[float, ...]:
        return (check_number("gamma", self.gamma, -1e4, 1e4),)


@dataclass(frozen=True, repr=False)
class GeneralizedOblimin(Oblimin):
    """Σᵢ(Σⱼ λᵢⱼ²)² − (γ/p) Σⱼ(Σᵢ λᵢⱼ²)². Unlike `Oblimin`, it does not seek simple structure."""

    name: str = fixed("generalized_oblimin")
    function: CriterionKernel = fixed(criteria.generalized_oblimin)


@dataclass(frozen=True, repr=False)
class Varimax(Criterion):
    """Kaiser's varimax: orthogonal, and normalised unless `normalize` is false."""

    normalize: bool = True
    name: str = fixed("varimax")
    function: CriterionKernel = fixed(criteria.orthomax)
    oblique: bool = fixed(False)

    def options(self, n_items: int, n_factors: int) -> tuple[float, ...]:
        return (1,)
