"""Exploratory factor analysis in one call."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from efakit import pipeline
from efakit.api.correlating import analysable
from efakit.data.matrices.matrix import Correlation
from efakit.errors import ModelError, OptionError, check_choice, check_count, check_number
from efakit.extraction.methods import METHODS
from efakit.extraction.solution import MIN_UNIQUENESS
from efakit.fit.model import most_factors
from efakit.limits import MOST_STARTS
from efakit.pipeline import Recipe
from efakit.presets import Unset, preset_named, unless_unset
from efakit.results.exploratory import ExploratoryResult
from efakit.retention.parallel import parallel_analysis
from efakit.rotation.base import Rotation
from efakit.rotation.search import STARTS
from efakit.threads import serial_blas


@serial_blas
def efa(
    data: Any,
    n_factors: int | None = None,
    *,
    method: str = Unset("minres"),
    rotation: str | Rotation | None = Unset("oblimin"),
    correlation: str = Unset("auto"),
    missing: str = Unset("pairwise"),
    items: Sequence[str] | None = None,
    n_obs: float | None = None,
    preset: str | None = None,
    seed: int = 0,
    starts: int = STARTS,
    min_uniqueness: float = MIN_UNIQUENESS,
) -> ExploratoryResult:
    """Run an exploratory factor analysis.

    Parameters
    ----------
    data : path, table, array or Correlation
        Rows of answers, or a correlation or covariance matrix.
    n_factors : int, optional
        By default, parallel analysis chooses.
    method : {"minres", "minres_columns", "ml", "paf", "gls", "pca"}
    rotation : str, Rotation or None
        A name, or an object such as ``Promax(power=3)``.
    correlation, missing : str
        The kind of correlation and the missing-data rule, as in `correlate`.
    items : sequence of str, optional
        The columns to analyse.
    n_obs : int, optional
        The sample size of a matrix.
    preset : {"spss", "psych", "lavaan"}, optional
        Take that program's conventions for whatever is left unset.
    seed : int
        Seeds every random start.
    starts : int
        The number of random starts for the rotation.
    min_uniqueness : float
        No communality exceeds 1 − `min_uniqueness`.
    """
    conventions = preset_named(preset)
    recipe = Recipe(
        n_factors=1 if n_factors is None else check_count("n_factors", n_factors, 1),
        method=check_choice("method", unless_unset(method, conventions.method), METHODS),
        rotation=conventions.resolve(unless_unset(rotation, conventions.rotation)),
        preset=preset,
        min_uniqueness=check_number("min_uniqueness", min_uniqueness, 0, 0.99),
        starts=check_count("starts", starts, 0, MOST_STARTS),
        seed=check_count("seed", seed, 0),
    )
    correlation = unless_unset(correlation, conventions.correlation)
    missing = unless_unset(missing, conventions.missing)
    sample = analysable(data, correlation, missing, items, n_obs)
    if n_factors is not None:
        return explore(sample, recipe)
    if sample.n_obs is None:
        raise OptionError(
            "Give the number of factors (-k), or the sample size (n_obs, --n-obs) so that "
            "parallel analysis can choose it."
        )
    parallel = parallel_analysis(sample.estimate, seed=seed, factors=False)
    if parallel.n_factors == 0:
        raise ModelError(
            "Parallel analysis found no factor: these items correlate no more than random data "
            "would. Check the items or, to extract factors anyway, give n_factors (-k)."
        )
    chosen = max(1, min(parallel.n_factors, most_factors(len(sample.items))))
    return replace(explore(sample, replace(recipe, n_factors=chosen)), parallel=parallel)


@serial_blas
def without(
    result: ExploratoryResult, items: list[str], n_factors: int | None
) -> ExploratoryResult:
    """See `ExploratoryResult.drop`."""
    earlier = result.correlation
    dropped = {check_choice("item", item, result.items) for item in items}
    kept = [item for item in result.items if item not in dropped]
    # From the rows, since dropping an item can bring back rows that listwise deletion lost.
    method, missing = (
        ("auto", "pairwise")
        if earlier.dataset is None
        else (earlier.method, earlier.estimate.missing or "pairwise")
    )
    sample = analysable(earlier.dataset or earlier, method, missing, kept, None)
    k = result.n_factors if n_factors is None else check_count("n_factors", n_factors, 1)
    return explore(sample, replace(result.recipe, n_factors=k))


def explore(sample: Correlation, recipe: Recipe) -> ExploratoryResult:
    recipe = replace(recipe, rotation=recipe.rotation.for_items(sample.items))
    extraction = pipeline.extract(sample.estimate, recipe)
    return ExploratoryResult(
        correlation=sample,
        factors=recipe.factor_names(),
        statistics=pipeline.assess(sample.estimate, extraction, recipe),
        recipe=recipe,
        extraction=extraction,
        rotated=pipeline.rotate(extraction, recipe),
    )
