"""The one way in: any input becomes a Dataset, a Stream or a Correlation."""

from dataclasses import replace
from os import PathLike
from typing import Any

from efakit.core.errors import OptionError
from efakit.data.dataset import Dataset
from efakit.data.formats.files import load_labels
from efakit.data.matrices.given import GivenMatrix
from efakit.data.naming import select
from efakit.data.options import ALL, NO_OPTIONS, ReadOptions
from efakit.data.reading import read_source
from efakit.data.streaming.stream import Stream
from efakit.moments.correlation import Correlation
from efakit.moments.streamed import DEFAULT_SUMMARY

_FOR_ROWS = ("where", "weights", "frequencies", "reverse", "missing_codes", "answer_order")


def read_as(data: Any, request: ReadOptions = NO_OPTIONS) -> Dataset | Correlation | Stream:
    if request.sheet is not None and not isinstance(data, str | PathLike):
        raise OptionError(
            "A sheet was chosen, but these data are not a workbook. Omit that option."
        )
    if isinstance(request.labels, str):
        request = replace(request, labels=load_labels(request.labels, request.encoding))
    if isinstance(data, Dataset | Correlation | Stream) and request.record() in (
        {},
        {"items": list(data.items)},
    ):
        return data
    if not isinstance(data, Correlation):
        found = read_source(data, request, None if request.repeated else DEFAULT_SUMMARY)
        if not isinstance(found, GivenMatrix):
            return found
        data = Correlation(found.values, found.n_obs, items=found.items)
        data.source = found.source
    return _with_options(data, request)


def _with_options(matrix: Correlation, request: ReadOptions) -> Correlation:
    for name in (name for name in _FOR_ROWS if getattr(request, name)):
        raise OptionError(f"{name} is for rows of answers, but these data are a matrix. Omit it.")
    if not request.record():
        return matrix
    names, source = matrix.items, matrix.source
    every = list(range(len(names)))
    named = every if request.items in (None, [ALL]) else select(request.items or (), names, "item")
    excluded = set(select(request.exclude or (), names))
    chosen = [j for j in named if j not in excluded]
    others = {
        names[j]: "excluded on request" if j in excluded else "not chosen"
        for j in sorted(set(every).difference(chosen))
    }
    labels = {**source.labels, **(request.labels if isinstance(request.labels, dict) else {})}
    source = replace(
        source,
        left_out={**source.left_out, **others},
        labels={names[j]: labels[names[j]] for j in chosen if names[j] in labels},
        options={**source.options, **request.record()},
    )
    kept = matrix if chosen == every else matrix.subset(chosen)
    return Correlation.assemble(kept.estimate, kept.items, source, kept.dataset)
