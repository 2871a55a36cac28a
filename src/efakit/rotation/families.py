"""The criteria that take options."""

from dataclasses import dataclass, field

from efakit.core.errors import check_count, check_number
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

    normalize: bool | str = True
    name: str = fixed("varimax")
    function: CriterionKernel = fixed(criteria.orthomax)
    oblique: bool = fixed(False)

    def options(self, n_items: int, n_factors: int) -> tuple[float, ...]:
        return (1,)


@dataclass(frozen=True, repr=False)
class Quartimax(Varimax):
    """Quartimax: orthogonal and normalised. Its oblique counterpart is `Oblimin`."""

    name: str = fixed("quartimax")

    def options(self, n_items: int, n_factors: int) -> tuple[float, ...]:
        return (0,)


@dataclass(frozen=True, repr=False)
class CrawfordFerguson(Criterion):
    """The Crawford-Ferguson family.

    Parameters
    ----------
    kappa : float
        From 0, which asks for simple items, to 1, which asks for simple factors.
    """

    kappa: float = 0
    name: str = fixed("crawford_ferguson")
    function: CriterionKernel = fixed(criteria.crawford_ferguson)

    def options(self, n_items: int, n_factors: int) -> tuple[float, ...]:
        return (check_number("kappa", self.kappa, 0, 1),)


@dataclass(frozen=True, repr=False)
class Geomin(Criterion):
    """Geomin, which asks for one small loading in each row and so tolerates cross-loadings.

    Parameters
    ----------
    epsilon : float
        Added to each squared loading. lavaan uses .001.
    """

    epsilon: float = 0.01
    name: str = fixed("geomin")
    function: CriterionKernel = fixed(criteria.geomin)

    def options(self, n_items: int, n_factors: int) -> tuple[float, ...]:
        return (check_number("epsilon", self.epsilon, 1e-8, 10),)


@dataclass(frozen=True, repr=False)
class BiGeomin(Geomin):
    """A general factor, and geomin on the others. Orthogonal unless `oblique` is true."""

    name: str = fixed("bigeomin")
    function: CriterionKernel = fixed(criteria.bigeomin)
    general: bool = fixed(True)
    oblique: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, repr=False)
class Simplimax(Criterion):
    """Kiers' simplimax. It has many local minima, so give it many starts.

    Parameters
    ----------
    n_zeros : int, optional
        How many loadings should be near zero. By default all but one for each item, as in
        GPArotation.
    """

    n_zeros: int | None = None
    name: str = fixed("simplimax")
    function: CriterionKernel = fixed(criteria.simplimax)

    def options(self, n_items: int, n_factors: int) -> tuple[float, ...]:
        count = n_items * max(1, n_factors - 1) if self.n_zeros is None else self.n_zeros
        return (check_count("n_zeros", count, 1, n_items * n_factors),)
