"""Fitting an exploratory model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from efakit.analyses.correlating import analysable
from efakit.analyses.exploratory import ExploratoryRecord
from efakit.core.deferred import Deferred
from efakit.core.errors import ModelError, OptionError, check_choice, check_count
from efakit.core.threads import serial_blas
from efakit.estimators.exploratory import (
    extract_factors,
    rotate_factors,
)
from efakit.inference.assessment import assess_extraction
from efakit.inference.bootstrap import alignment
from efakit.inference.retention.choice import default_count
from efakit.inference.retention.parallel import parallel_analysis
from efakit.model.factors import most_factors
from efakit.moments.correlation import Correlation
from efakit.options import Options


@serial_blas
def explore(data: Any, items: Sequence[str] | None, options: Options) -> ExploratoryRecord:
    sample, options = analysable(data, items, options)
    if options.n_factors is not None:
        return _fitted(sample, options)
    if sample.n_obs is None:
        raise OptionError(
            "Give the number of factors (-k), or the sample size (n_obs, --n-obs) so that "
            "parallel analysis can choose it."
        )
    is_plain = options.is_plain or options.has_components
    parallel = parallel_analysis(sample.estimate, seed=options.seed, factors=not is_plain)
    if parallel.n_factors == 0:
        raise ModelError(
            "Parallel analysis found no factor: these items correlate no more than random data "
            "would. Check the items or, to extract factors anyway, give n_factors (-k)."
        )
    suggested = default_count(sample.estimate, parallel, options.seed)
    chosen = max(1, min(suggested, most_factors(len(sample.items))))
    return replace(_fitted(sample, replace(options, n_factors=chosen)), parallel=parallel)


@serial_blas
def without(
    result: ExploratoryRecord, items: list[str], n_factors: int | None
) -> ExploratoryRecord:
    dropped = {check_choice("item", item, result.items) for item in items}
    kept = [item for item in result.items if item not in dropped]
    k = result.n_factors if n_factors is None else check_count("n_factors", n_factors, 1)
    # From the rows, since dropping an item can bring back rows that listwise deletion lost.
    refitted = explore(
        result.correlation.dataset or result.correlation, kept, replace(result.recipe, n_factors=k)
    )
    if k != result.n_factors:
        return refitted
    earlier = result.loadings.loc[kept].to_numpy()
    matched = refitted.turned(alignment(refitted.model.loadings[None], earlier)[0])
    return replace(matched, factors=result.factors)


def _fitted(sample: Correlation, recipe: Options) -> ExploratoryRecord:
    recipe = replace(recipe, rotation=recipe.rotation.for_items(sample.items))
    extraction = extract_factors(sample.estimate, recipe)
    return ExploratoryRecord(
        correlation=sample,
        factors=recipe.factor_names(),
        assessment=Deferred(assess_extraction, sample.estimate, extraction, recipe),
        recipe=recipe,
        extraction=extraction,
        rotated=rotate_factors(extraction, recipe),
    )
