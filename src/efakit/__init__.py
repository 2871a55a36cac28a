"""Exploratory factor analysis: right by default, fast, and ready for a paper.

Names load on first use, so that the command starts without importing what it does not need.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from efakit.api.assessing import assess as assess
    from efakit.api.confirming import cfa as cfa
    from efakit.api.confirming import split as split
    from efakit.api.correlating import correlate as correlate
    from efakit.api.exploring import efa as efa
    from efakit.api.numerical import congruence as congruence
    from efakit.api.numerical import extract as extract
    from efakit.api.numerical import rotate as rotate
    from efakit.api.numerical import simultaneous_minres as simultaneous_minres
    from efakit.api.retaining import retain as retain
    from efakit.api.saving import load as load
    from efakit.api.screening import screen as screen
    from efakit.data.examples import example as example
    from efakit.data.matrices.matrix import Correlation as Correlation
    from efakit.data.reading import read as read
    from efakit.errors import DataError as DataError
    from efakit.errors import EfakitError as EfakitError
    from efakit.errors import ModelError as ModelError
    from efakit.errors import OptionError as OptionError
    from efakit.errors import Remedy as Remedy
    from efakit.notes import Note as Note
    from efakit.results.comparison import compare as compare
    from efakit.rotation.families import BiGeomin as BiGeomin
    from efakit.rotation.families import CrawfordFerguson as CrawfordFerguson
    from efakit.rotation.families import GeneralizedOblimin as GeneralizedOblimin
    from efakit.rotation.families import Geomin as Geomin
    from efakit.rotation.families import Oblimin as Oblimin
    from efakit.rotation.families import Quartimax as Quartimax
    from efakit.rotation.families import Simplimax as Simplimax
    from efakit.rotation.families import Varimax as Varimax
    from efakit.rotation.promax import Promax as Promax
    from efakit.rotation.table import named_rotation as named_rotation
    from efakit.rotation.target import Target as Target

_HOMES = {
    "api.confirming": ["cfa", "split"],
    "api.correlating": ["correlate"],
    "api.exploring": ["efa"],
    "api.assessing": ["assess"],
    "api.numerical": ["congruence", "extract", "rotate", "simultaneous_minres"],
    "api.retaining": ["retain"],
    "api.saving": ["load"],
    "api.screening": ["screen"],
    "data.examples": ["example"],
    "data.matrices.matrix": ["Correlation"],
    "data.reading": ["read"],
    "errors": ["DataError", "EfakitError", "ModelError", "OptionError", "Remedy"],
    "notes": ["Note"],
    "results.comparison": ["compare"],
    "rotation.families": [
        "BiGeomin",
        "CrawfordFerguson",
        "GeneralizedOblimin",
        "Geomin",
        "Oblimin",
        "Quartimax",
        "Simplimax",
        "Varimax",
    ],
    "rotation.promax": ["Promax"],
    "rotation.table": ["named_rotation"],
    "rotation.target": ["Target"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

__all__ = sorted(_HOME_OF)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'efakit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"efakit.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
