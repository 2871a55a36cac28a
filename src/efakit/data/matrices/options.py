"""The options of `read` that a matrix can take."""

from dataclasses import replace

from efakit.data.matrices.matrix import Correlation
from efakit.data.naming import select
from efakit.data.request import ALL, Request
from efakit.errors import OptionError

_FOR_ROWS = ("where", "weights", "frequencies", "reverse", "missing_codes", "answer_order")


def with_options(matrix: Correlation, request: Request) -> Correlation:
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
