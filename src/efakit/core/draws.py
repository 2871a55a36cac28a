"""Long runs of seeded draws, through joblib: on threads, or on a cluster if the user set one."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np

from efakit.core.errors import check_count
from efakit.core.limits import MOST_DRAWS
from efakit.core.threads import alone, serial_blas, spans, thread_count

R = TypeVar("R")

_PATIENCE = 1.0  # seconds before a progress bar appears
_WORTH_THREADS = 0.04  # seconds of work; joblib collects results only every 0.01


def run_draws(
    task: Callable[[np.random.Generator, int], R], count: int, batch: int, seed: int, label: str
) -> list[R]:
    """`task(generator, size)` for batches of `batch` that add up to `count` draws, in order.

    Each batch has its own stream of the seed, so the numbers do not depend on who runs it. Keep
    a batch well under a second: Ctrl-C waits for those under way. `task` must pickle.
    """
    sizes = [
        span.stop - span.start
        for span in spans(check_count("The number of draws", count, 1, MOST_DRAWS), batch)
    ]
    streams = np.random.SeedSequence(check_count("seed", seed, 0)).spawn(len(sizes))
    results = []
    with _progress(label, len(sizes)) as advance:
        for result in _in_order(partial(_run, task), list(zip(streams, sizes, strict=True))):
            results.append(result)
            advance()
    return results


def _in_order(run: Callable[..., R], batches: list[tuple[Any, ...]]) -> Iterator[R]:
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    # Asked for threads, joblib reports one job, so the user's own setting is read without that.
    backend, jobs = get_active_backend(prefer="threads")[0], get_active_backend()[1]
    if getattr(backend, "supports_sharedmem", False):
        started = time.monotonic()
        yield run(*batches[0])
        batches = batches[1:]
        is_short = (time.monotonic() - started) * len(batches) < _WORTH_THREADS
        jobs = 1 if is_short else jobs or thread_count()
    runner = Parallel(
        jobs or -1,
        prefer="threads",
        return_as="generator" if backend.supports_return_generator else "list",
        batch_size=1,
    )
    yield from runner(delayed(run)(*batch) for batch in batches)


def _run(
    task: Callable[[np.random.Generator, int], R], stream: np.random.SeedSequence, size: int
) -> R:
    with serial_blas, alone():
        return task(np.random.default_rng(stream), size)


@contextmanager
def _progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar on standard error, on a terminal only, once the run has shown itself to be long."""
    started, done, bar = time.monotonic(), 0, None

    def advance() -> None:
        nonlocal done, bar
        done += 1
        if (
            bar is None
            and time.monotonic() - started > _PATIENCE
            and sys.stderr
            and sys.stderr.isatty()
        ):
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.add_task(label, total=total)
            bar.start()
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()
