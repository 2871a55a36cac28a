"""MINRES straight from R = ZZ′, for a p × N root Z, with no p × p matrix.

The rows are solved as in the dense case. Only their products differ: R·A = Z(Z′A), and Z′A is
kept current, so a row costs O(Nk).
"""

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.jit import inner_kernel, typed_kernel
from efakit.core.linalg.small import add_multiple, assign_matrix, dot
from efakit.core.threads import spans, thread_map
from efakit.extraction.descent import STEP, cached_product
from efakit.extraction.minres import solve
from efakit.extraction.minres_rows import BLOCK, shrink_rows, track_inverse, update_block
from efakit.extraction.search import DescentProblem
from efakit.extraction.solution import Extraction, ExtractionTask
from efakit.extraction.starts import shrunk_components


def wide_minres(
    root: Floats, eigenvalues: Floats, axes: Floats, request: ExtractionTask
) -> Extraction:
    """`eigenvalues` and `axes` are the eigenpairs of Z′Z."""
    p, k = len(root), request.n_factors
    extra = np.zeros((1, p * BLOCK + (p + root.shape[1]) * k))
    bands = _parts(extra, p, k)[0]

    def fill(span: slice) -> None:
        width = min(BLOCK, span.stop - span.start)
        blocks = root[span].reshape(-1, width, root.shape[1])
        bands[span, :width] = (blocks @ blocks.mT).reshape(-1, width)

    whole = p - p % BLOCK
    thread_map(fill, [*spans(whole, 256 * BLOCK), *[slice(whole, p)] * (whole < p)])
    vectors = root @ (axes[:, :k] / np.sqrt(np.maximum(eigenvalues[:k], 1e-12)))
    problem = DescentProblem(
        sweep_wide,
        measure_wide,
        root,
        request.min_uniqueness,
        extra,
        p - float(eigenvalues @ eigenvalues),
    )
    return solve(problem, request, shrunk_components(eigenvalues[:k], vectors))


@inner_kernel
def _parts(extra: Floats, p: int, k: int) -> tuple[Floats, Floats]:
    """R's diagonal blocks, and the cache of A and Z′A."""
    return extra[0, : p * BLOCK].reshape(p, BLOCK), extra[0, p * BLOCK :].reshape(-1, k)


@typed_kernel(STEP)
def sweep_wide(root: Floats, extra: Floats, loadings: Floats, floor: float) -> float:
    """Replace every row once; return the fall in f."""
    bands, cache = _parts(extra, *loadings.shape)
    gram, summary = np.dot(loadings.T, loadings), cached_product(root, cache, loadings)
    inverse, growth = np.empty(gram.shape), np.empty(summary.shape)
    tracked = track_inverse(gram, inverse)
    fall = 0.0
    for start in range(0, len(loadings), BLOCK):
        items, rows = root[start : start + BLOCK], loadings[start : start + BLOCK]
        before = rows.copy()
        gain, tracked = update_block(
            rows,
            np.dot(items, summary),
            bands[start : start + BLOCK],
            0,
            gram,
            inverse,
            tracked,
            floor,
        )
        fall += gain
        np.dot(items.T, rows - before, growth)
        add_multiple(summary.reshape(summary.size), 1.0, growth.reshape(growth.size))
    assign_matrix(cache[: len(loadings)], loadings)
    return fall


@typed_kernel(STEP)
def measure_wide(root: Floats, extra: Floats, loadings: Floats, floor: float) -> float:
    """Pull rows inside the bound; return f less its constant, ‖R‖² − p."""
    shrink_rows(loadings, floor)
    cache = _parts(extra, *loadings.shape)[1]
    gram, summary = np.dot(loadings.T, loadings), cached_product(root, cache, loadings)
    value = 0.0
    for i in range(len(loadings)):
        communality = dot(loadings[i], loadings[i])
        value += communality * (2.0 - communality)
    for j in range(len(gram)):
        value += dot(gram[j], gram[j])
    for n in range(len(summary)):
        value -= 2.0 * dot(summary[n], summary[n])
    return value
