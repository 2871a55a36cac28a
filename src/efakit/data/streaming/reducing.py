"""From a stream to the summary of all its rows, on threads or on a cluster's workers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from efakit.cluster import active_client
from efakit.correlation.summary import Summary, merge_in_tree
from efakit.data.cleaning.coding import Coding
from efakit.data.dataset import Dataset
from efakit.data.streaming.pieces import Piece
from efakit.data.streaming.stream import Stream, coded_chunks
from efakit.threads import alone, serial_blas, spans, thread_map

_PIECES_AT_ONCE = 4  # each holds a page of every column, so this bounds the memory


def summarise(stream: Stream, method: str, missing: str) -> Summary:
    task = partial(_of_piece, replace(stream.coding, identifiers=()), method, missing)
    client = active_client()
    if client is None and not stream.is_lazy:
        return merge_in_tree(_on_threads(task, stream.pieces), Summary.merged)
    from dask.delayed import delayed

    # Dask holds the whole recipe, so it recomputes whatever a lost worker took with it.
    if stream.is_lazy:
        parts = list(map(delayed(task), stream.pieces))
    else:
        parts = [delayed(partial(task, piece))() for piece in stream.pieces]
    summary: Summary = merge_in_tree(parts, delayed(Summary.merged)).compute(scheduler=client)
    return summary


def _on_threads(task: Callable[[Piece], Summary], pieces: Sequence[Piece]) -> Iterator[Summary]:
    for batch in spans(len(pieces), _PIECES_AT_ONCE):
        yield from thread_map(task, pieces[batch])


def _of_piece(coding: Coding, method: str, missing: str, piece: Piece) -> Summary:
    def of_chunk(chunk: Dataset) -> Summary:
        return Summary.of(chunk.values, chunk.weights, method, missing)

    nothing = Summary.of(np.empty((0, len(coding.items))), None, method, missing)
    with serial_blas, alone():
        return reduce(Summary.merged, map(of_chunk, coded_chunks(piece, coding)), nothing)
