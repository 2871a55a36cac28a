"""How often each category of each item meets each other: the product of their indicators.

`codes` rank each answer within its item, with −1 for a gap. `starts` give each item's first
category, and last the number of categories.
"""

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.jit import kernel, leaf_kernel
from efakit.core.threads import spans, thread_map

_CHUNK_CELLS = 200_000
_WORDS_PER_TASK = 1_000_000
_PAIRS, _NIBBLES, _BYTES, _ONES = (
    np.uint64(byte * 0x0101010101010101) for byte in (0x55, 0x33, 0x0F, 0x01)
)


def count_rows(codes: Ints, starts: Ints) -> Floats:
    """Without weights an indicator is one bit, so one instruction counts 64 rows."""
    size = starts[-1]
    bits, counts = np.zeros((size, -(-len(codes) // 64)), np.uint64), np.empty((size, size))
    _set_bits(codes, starts, bits)
    tasks = spans(size, max(1, _WORDS_PER_TASK // max(1, bits.size)))
    thread_map(lambda span: _count_shared(bits, span.start, span.stop, counts), tasks[::-1])
    return counts


def sum_weights(codes: Ints, starts: Ints, weights: Floats) -> Floats:
    size, roots = starts[-1], np.sqrt(weights)

    def product(span: slice) -> Floats:
        indicators = np.zeros((span.stop - span.start, size))
        _indicate(codes[span], starts, roots[span], indicators)
        return indicators.T @ indicators

    counts = np.zeros((size, size))
    chunks = spans(len(codes), max(1024, _CHUNK_CELLS // max(1, size)))
    for batch in spans(len(chunks), 4):
        for part in thread_map(product, chunks[batch]):
            counts += part
    return counts


@kernel
def _set_bits(codes: Ints, starts: Ints, bits: Ints) -> None:
    for row in range(len(codes)):
        word, bit = row >> 6, np.uint64(1) << np.uint64(row & 63)
        for j in range(codes.shape[1]):
            if codes[row, j] >= 0:
                bits[starts[j] + codes[row, j], word] |= bit


@kernel
def _count_shared(bits: Ints, first: int, last: int, counts: Floats) -> None:
    for a in range(first, last):
        for b in range(a + 1):
            total = np.uint64(0)
            for word in range(bits.shape[1]):
                total += _ones_in(bits[a, word] & bits[b, word])
            counts[a, b] = counts[b, a] = total


@leaf_kernel
def _ones_in(word: np.uint64) -> np.uint64:
    """The compiler knows this sequence, and puts the processor's own instruction in its place."""
    word -= (word >> np.uint64(1)) & _PAIRS
    word = (word & _NIBBLES) + ((word >> np.uint64(2)) & _NIBBLES)
    return (((word + (word >> np.uint64(4))) & _BYTES) * _ONES) >> np.uint64(56)


@kernel
def _indicate(codes: Ints, starts: Ints, roots: Floats, indicators: Floats) -> None:
    for row in range(len(codes)):
        for j in range(codes.shape[1]):
            if codes[row, j] >= 0:
                indicators[row, starts[j] + codes[row, j]] = roots[row]
