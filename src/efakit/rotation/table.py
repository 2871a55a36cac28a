"""The table of rotations. The command's choices and the gradient tests follow from it."""

from dataclasses import replace
from typing import Any

from efakit.core.errors import OptionError, check_choice
from efakit.rotation import criteria
from efakit.rotation.base import Criterion, Rotation
from efakit.rotation.families import (
    BiGeomin,
    CrawfordFerguson,
    GeneralizedOblimin,
    Geomin,
    Oblimin,
    Quartimax,
    Simplimax,
    Varimax,
)
from efakit.rotation.promax import Promax
from efakit.rotation.target import Target

_ROWS = [
    Oblimin(),
    Promax(),
    Varimax(),
    Quartimax(),
    Criterion(name="equamax", function=criteria.equamax, oblique=False, normalize=True),
    Criterion(name="parsimax", function=criteria.parsimax, oblique=False, normalize=True),
    CrawfordFerguson(),
    Geomin(),
    Criterion(name="infomax", function=criteria.infomax),
    Criterion(name="bentler", function=criteria.bentler),
    Simplimax(),
    Criterion(name="bifactor", function=criteria.bifactor, oblique=False, general=True),
    BiGeomin(),
    Target(),
    GeneralizedOblimin(),
    Rotation(),
]
ROTATIONS = {row.name: row for row in _ROWS}


def named_rotation(name: str, **options: Any) -> Rotation:
    """The rotation called `name`, with any of its options changed.

    Parameters
    ----------
    name : str
        Any name that `efa` takes as its `rotation`.
    **options
        Such as ``normalize``, ``oblique`` or the criterion's own parameter.

    Returns
    -------
    Rotation
        To give to `efa` or `rotate`.

    Examples
    --------
    >>> import efakit as ek
    >>> ek.named_rotation("oblimin", normalize=True)
    Oblimin(gamma=0, oblique=True, normalize=True)
    """
    return with_options(ROTATIONS[check_choice("rotation", name, ROTATIONS)], options)


def with_options(rotation: Rotation, options: dict[str, Any]) -> Rotation:
    known = rotation.settings()
    for option in options:
        if option not in known:
            raise OptionError(
                f"The rotation {rotation.name!r} has no option {option!r}. "
                f"Its options are: {', '.join(known) or 'none'}."
            )
    return replace(rotation, **options)


def as_rotation(rotation: str | Rotation | None) -> Rotation:
    """A rotation from a name, an object or None."""
    if isinstance(rotation, Rotation):
        return rotation
    return ROTATIONS[check_choice("rotation", "none" if rotation is None else rotation, ROTATIONS)]
