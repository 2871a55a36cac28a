"""Work that waits until its result is read."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from efakit.core.threads import serial_blas

T = TypeVar("T")


class Deferred(Generic[T]):
    """`function(*arguments)`, computed once. Copies of a record share it."""

    def __init__(self, function: Callable[..., T], *arguments: Any) -> None:
        self._work, self._done = partial(function, *arguments), list[T]()

    @classmethod
    def known(cls, value: T) -> "Deferred[T]":
        return cls(_same, value)

    @property
    def value(self) -> T:
        if not self._done:
            with serial_blas:
                self._done.append(self._work())
        return self._done[0]

    def __reduce__(self) -> tuple[Any, ...]:
        """The work may hold functions, which cannot be pickled."""
        return Deferred.known, (self.value,)


def _same(value: T) -> T:
    return value
