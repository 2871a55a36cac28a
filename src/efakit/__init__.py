"""Exploratory factor analysis: right by default, fast, and ready for a paper.

The names in __init__.pyi load on first use, so that the command starts quickly.
"""

import lazy_loader

from efakit.core.version import VERSION

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = VERSION
