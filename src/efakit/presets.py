"""Other programs' conventions. A preset sets only what the caller left unset."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from efakit.core.errors import check_choice
from efakit.rotation.base import Rotation
from efakit.rotation.table import as_rotation, with_options


class Unset(str):
    """A default that reads as its value, yet can be told from the same value given by a caller."""


@dataclass(frozen=True)
class Preset:
    """`normalised` lists the rotations that get Kaiser normalisation, if the program differs."""

    method: str = "minres"
    rotation: str = "oblimin"
    correlation: str = "auto"
    missing: str = "auto"
    paf_tolerance: float | None = None
    normalised: bool | tuple[str, ...] | None = None
    options: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    component_rotation: str | None = None

    def resolve(self, rotation: str | Rotation | None) -> Rotation:
        """What this program means by a rotation's name. An object is taken as it is."""
        chosen = as_rotation(rotation)
        if chosen is rotation:
            return chosen
        options = dict(self.options.get(chosen.name, {}))
        if self.normalised is not None and "normalize" in chosen.settings():
            options["normalize"] = (
                self.normalised
                if isinstance(self.normalised, bool)
                else chosen.name in self.normalised
            )
        return with_options(chosen, options) if options else chosen


PRESETS = {
    "spss": Preset(
        "paf", "oblimin", "pearson", "listwise", 1e-3, True, {"promax": {"variant": "spss"}}
    ),
    "psych": Preset(
        "minres",
        "oblimin",
        "pearson",
        "pairwise",
        None,
        ("varimax",),
        {"promax": {"variant": "psych"}},
        "varimax",
    ),
    "lavaan": Preset(
        "ml",
        "geomin",
        "pearson",
        "listwise",
        None,
        ("varimax",),
        {"geomin": {"epsilon": 0.001}, "bigeomin": {"epsilon": 0.001, "oblique": True}},
    ),
}


def preset_named(name: str | None) -> Preset:
    return Preset() if name is None else PRESETS[check_choice("preset", name, PRESETS)]
