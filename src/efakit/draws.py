"""Long runs of seeded draws, through joblib: on threads, or on a cluster if the user set one."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from efakit.errors import check_count
from efakit.limits import MOST_DRAWS
from efakit.threads import alone, serial_blas, spans, thread_count

R = TypeVar("R")

_PATIENCE = 1.0  # seconds before a progress bar appears


def run_draws(
    task: Callable[[np.random.Generator, int], R], count: int, batch: int, seed: int, label: str
) -> list[R]:
    """`task(generator, size)` for batches of `batch` that add up to `count` draws, in order.

    Each batch has its own stream of the seed, so the numbers do not depend on who runs it. Keep
    a batch well under a second: Ctrl-C waits for those under way. `task` must pickle.
    """
    from joblib import Parallel, delayed, parallel_config
    from joblib.parallel import get_active_backend

    sizes = [
        span.stop - span.start
        for span in spans(check_count("The number of draws", count, 1, MOST_DRAWS), batch)
    ]
    streams = np.random.SeedSequence(check_count("seed", seed, 0)).spawn(len(sizes))
    results = []
    with parallel_config(prefer="threads"), _progress(label, len(sizes)) as advance:
        backend, jobs = get_active_backend(prefer="threads")
        jobs = jobs or (thread_count() if getattr(backend, "supports_sharedmem", False) else -1)
        runner = Parallel(
            jobs,
            return_as="generator" if backend.supports_return_generator else "list",
            batch_size=1,
        )
        for result in runner(
            delayed(_run)(task, *each) for each in zip(streams, sizes, strict=True)
        ):
            results.append(result)
            advance()
    return results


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
