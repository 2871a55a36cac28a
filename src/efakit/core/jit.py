"""Numba kernels that compile on first use and never run from a stale cache.

Numba itself is imported only when a kernel is first called, so tables of kernels are free to
import. Kernels release the GIL and stay serial: threads are started from Python.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from threading import RLock
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(rb"^from (efakit[\w.]*) import", re.MULTILINE)
# Reordering sums lets loops vectorise. NaN and infinity keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}
_building = RLock()
_compile_listeners: list[Callable[[], None]] = []


class Kernel(Generic[P, R]):
    """A function that Numba compiles when it is first called, from Python or another kernel."""

    def __init__(
        self, function: Callable[P, R], signature: str | None = None, **options: bool
    ) -> None:
        update_wrapper(self, function)
        self._function = function
        self._signature = signature
        self._options = options

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if "no_cpython_wrapper" in self._options:
            return self._function(*args, **kwargs)
        result: R = self._dispatcher(*args, **kwargs)
        return result

    @cached_property
    def pointer(self) -> Callable[P, R]:
        """The kernel as an argument for a driver whose signature declares a FunctionType."""
        compiled = self._build("cfunc")
        compiled._numba_type_ = _numba().typeof(compiled)  # or Numba works it out at every call
        pointer: Callable[P, R] = compiled
        return pointer

    @cached_property
    def _dispatcher(self) -> Any:
        return self._build("njit", nogil=True, no_cfunc_wrapper=True, **self._options)

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher._numba_type_

    def _build(self, decorator: str, **options: bool) -> Any:
        with _building:
            compiler = getattr(_numba(), decorator)
            function = _stamped(self._function, decorator)
            signature = [] if self._signature is None else [self._signature]
            try:
                return compiler(*signature, cache=True, **_OPTIONS, **options)(function)
            except RuntimeError as error:
                if "cannot cache" not in str(error):
                    raise
                # No folder is writable: compile for this process alone.
                return compiler(*signature, **_OPTIONS, **options)(function)


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """A kernel that Python calls."""
    return Kernel(function)


def inner_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """A kernel that only kernels call. Without an entry from Python it compiles sooner."""
    return Kernel(function, no_cpython_wrapper=True)


def leaf_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """An inner kernel that allocates nothing, and so can skip counting references to arrays."""
    return Kernel(function, no_cpython_wrapper=True, _nrt=False)


def typed_kernel(signature: str) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """A kernel of one signature. One that is passed to another needs this, as does its driver."""
    return lambda function: Kernel(function, signature)


def on_compile(listener: Callable[[], None]) -> None:
    """Call `listener` once, the next time that a kernel is missing from the cache."""
    _compile_listeners.append(listener)


@cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            while _compile_listeners:
                _compile_listeners.pop()()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())
    return numba


def _stamped(function: Any, purpose: str) -> FunctionType:
    """A copy of `function` whose name, and so its cache file, follows all code that it can reach.

    Numba watches only a kernel's own file, and would miss a change in a callee or a constant.
    """
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{purpose}_{source_digest(function.__module__)}"
    return copy


@cache
def source_digest(module: str) -> str:
    """A hash of a module's source and of every efakit module that it imports, at any depth."""
    reached, pending = set(), [module]
    while pending:
        name = pending.pop()
        if name not in reached:
            reached.add(name)
            pending += [found.decode() for found in _OWN_IMPORT.findall(_source(name))]
    return hashlib.sha256(b"".join(map(_source, sorted(reached)))).hexdigest()[:12]


@cache
def _source(module: str) -> bytes:
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
