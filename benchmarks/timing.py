"""The clock that every benchmark uses."""

from statistics import median
from time import perf_counter


def milliseconds(run, seconds=2.0, least=3):
    """The median time of warm calls that fill about `seconds`, and what the call returns."""
    answer, times = run(), []
    while len(times) < least or (sum(times) < seconds and len(times) < 3000):
        started = perf_counter()
        run()
        times.append(perf_counter() - started)
    return 1000 * median(times), answer
