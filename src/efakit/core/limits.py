"""Limits, set well above real use. Past one, a refusal is quicker than a crash."""

import os
from functools import cache

from efakit.core.errors import DataError

MOST_ITEMS = 1_000_000
MOST_DENSE_ITEMS = 20_000
MOST_FACTORS = 300
MOST_CATEGORIES = 50
MOST_STARTS = 10_000
MOST_DRAWS = 1_000_000
MOST_CELLS_IN_MEMORY = 30_000_000  # a larger file is streamed
CHUNK_CELLS = 500_000
MOST_UNPACKED_BYTES = 2**31  # an archive is unpacked in memory
FIRST_ROWS = 10_000  # enough to judge how columns correlate, and how their cells are spelled


def check_dense(size: int, copies: int, step: str, remedy: str) -> None:
    """Refuse a step that holds `copies` square matrices of `size` if they would not fit."""
    needed = 8 * copies * size**2
    if size > MOST_DENSE_ITEMS or needed > _memory():
        raise DataError(
            f"{step} would need {size:,} × {size:,} matrices, about {needed / 2**30:,.1f} GiB. The "
            f"limit is {MOST_DENSE_ITEMS:,} a side, or this machine's memory. {remedy}"
        )


@cache
def _memory() -> float:
    if not hasattr(os, "sysconf"):
        return float("inf")
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
