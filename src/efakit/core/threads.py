"""Threads for short jobs, and control of BLAS's own.

Work is cut into pieces that do not depend on the number of threads, and BLAS runs each piece on
one thread, so the same call gives the same numbers on any number of cores.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, contextmanager
from functools import cache
from threading import Lock, local
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_this_thread = local()


def thread_count() -> int:
    """The usable cores, unless EFAKIT_NUM_THREADS says otherwise."""
    setting = os.environ.get("EFAKIT_NUM_THREADS", "")
    if setting.isdecimal():
        return max(1, int(setting))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(function: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    """`function` of each task, in order, on a standing pool that this thread joins.

    joblib needs about 10 ms to start and collect, which is longer than most of these jobs.
    """
    helpers = min(thread_count(), len(tasks)) - 1
    if helpers < 1 or getattr(_this_thread, "busy", False):
        return [function(task) for task in tasks]
    pending = list(enumerate(tasks))[::-1]
    results: dict[int, R] = {}
    errors: dict[int, Exception] = {}

    def drain() -> None:
        try:
            with alone():
                while True:
                    try:
                        index, task = pending.pop()
                    except IndexError:
                        return
                    try:
                        results[index] = function(task)
                    except Exception as error:
                        errors[index] = error
                        return
        finally:
            pending.clear()  # after an error or Ctrl-C, the others stop too

    futures = [_pool().submit(drain) for _ in range(helpers)]
    drain()
    for future in futures:
        if not future.cancel():
            future.result()
    if errors:
        raise errors[min(errors)]  # the one that a single thread would have met
    return [results[index] for index in range(len(tasks))]


@contextmanager
def alone() -> Iterator[None]:
    """Mark this thread as one of several at work, so that it starts no more."""
    before, _this_thread.busy = getattr(_this_thread, "busy", False), True
    try:
        yield
    finally:
        _this_thread.busy = before


def spans(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover range(count)."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="efakit")


class _SerialBlas(ContextDecorator):
    """Holds BLAS to one thread while any efakit call is running.

    NumPy and SciPy each bring a BLAS whose idle threads spin, and would take our threads' cores.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._depth = 0
        self._settings: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._depth == 0:
                self._settings = [library.num_threads for library in _blas_libraries()]
                for library in _blas_libraries():
                    library.set_num_threads(1)
            self._depth += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                for library, threads in zip(_blas_libraries(), self._settings, strict=True):
                    library.set_num_threads(threads)


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


serial_blas = _SerialBlas()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
