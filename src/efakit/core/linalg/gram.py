"""The sums and cross-products of many rows."""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.jit import kernel, leaf_kernel

_MOST_COLUMNS = 128
_TILE_ROWS = 264  # in the cache, and no power of two, at which its columns would evict each other
_LANES = 8


def sums_and_products(
    values: Floats, shift: Floats, weights: Floats | None
) -> tuple[Floats, Floats]:
    """X′W1 and X′WX, for X = `values` − `shift`."""
    if weights is None and np.isfortran(values) and len(shift) <= _MOST_COLUMNS:
        return _by_tiles(values, shift)
    centred, roots = values - shift, np.ones(len(values))
    if weights is not None:
        roots = np.sqrt(weights)
        centred *= roots[:, None]
    return roots @ centred, centred.T @ centred


def _by_tiles(values: Floats, shift: Floats) -> tuple[Floats, Floats]:
    """Twice as fast as BLAS on a few long columns, as Parquet holds them."""
    p = len(shift)
    side = (p + 4) // 4 * 4
    memory, lower = np.zeros(side * _TILE_ROWS + _LANES), np.zeros((side, side))
    aligned = memory[-(memory.ctypes.data // memory.itemsize) % _LANES :]
    tile = aligned[: side * _TILE_ROWS].reshape(side, _TILE_ROWS)
    tile[p] = 1.0  # its products are the sums
    _add_tiles(values.T, shift, tile, lower)
    return lower[p, :p], np.where(np.tri(side, dtype=bool), lower, lower.T)[:p, :p]


@kernel
def _add_tiles(columns: Floats, shift: Floats, tile: Floats, lower: Floats) -> None:
    for start in range(0, columns.shape[1], _TILE_ROWS):
        count = min(_TILE_ROWS, columns.shape[1] - start)
        for j in range(len(columns)):
            column, centred, offset = columns[j, start:], tile[j], shift[j]
            for i in range(count):
                centred[i] = column[i] - offset
        for a in range(0, len(tile), 4):
            for b in range(0, a + 1, 4):
                _add_block(tile, a, b, count, lower)


@leaf_kernel
def _add_block(tile: Floats, a: int, b: int, count: int, lower: Floats) -> None:
    """Four columns against four, spelled out so that the sixteen sums stay in registers."""
    s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = 0.0
    s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = 0.0
    for i in range(count):
        x0, x1, x2, x3 = tile[a, i], tile[a + 1, i], tile[a + 2, i], tile[a + 3, i]
        y0, y1, y2, y3 = tile[b, i], tile[b + 1, i], tile[b + 2, i], tile[b + 3, i]
        s00, s01, s02, s03 = s00 + x0 * y0, s01 + x0 * y1, s02 + x0 * y2, s03 + x0 * y3
        s10, s11, s12, s13 = s10 + x1 * y0, s11 + x1 * y1, s12 + x1 * y2, s13 + x1 * y3
        s20, s21, s22, s23 = s20 + x2 * y0, s21 + x2 * y1, s22 + x2 * y2, s23 + x2 * y3
        s30, s31, s32, s33 = s30 + x3 * y0, s31 + x3 * y1, s32 + x3 * y2, s33 + x3 * y3
    sums = (s00, s01, s02, s03, s10, s11, s12, s13, s20, s21, s22, s23, s30, s31, s32, s33)
    for place in range(16):
        lower[a + place // 4, b + place % 4] += sums[place]
