"""The fit at each number of factors, and the rules that choose by it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.notes import Note, counted, listing
from efakit.core.threads import serial_blas
from efakit.estimators.exploratory import extract_factors
from efakit.inference.assessment import assess_extraction, assess_model
from efakit.inference.retention.criteria import hull_elbow
from efakit.inference.statistics import FitStatistics
from efakit.model.factors import FactorModel
from efakit.moments.sample import SampleMoments
from efakit.options import Options

LEVEL = 0.05


@dataclass(frozen=True)
class FitSeries:
    """`fits[k]` is that of k factors, from none upwards."""

    fits: tuple[FitStatistics, ...]
    bic: tuple[float | None, ...]  # on Pearson correlations
    suggestions: dict[str, int | None]
    notes: tuple[Note, ...]


@serial_blas
def fit_series(estimate: SampleMoments, options: Options, most: int) -> FitSeries:
    if estimate.wide:
        message = (
            "With more items than rows there is no likelihood, so the rules that rest on fit "
            "give no answer."
        )
        return FitSeries(
            (), (), dict.fromkeys(("hull", "sequential", "bic")), (Note("no_fit_rules", message),)
        )
    fits, improper = _fits(estimate, options, most)
    pearson = estimate.as_pearson()
    likelihoods = fits if pearson is estimate else _fits(pearson, options, most)[0]
    notes = [note for fit in fits[1:] if fit.df > 0 for note in fit.notes]
    if improper:
        message = (
            f"The solution has a Heywood case or did not converge at k = {listing(improper)}, "
            "which is often a sign of too many factors."
        )
        notes.append(Note("improper_solutions", message))
    suggestions = {
        "hull": _hull(fits, notes),
        "sequential": _sequential(fits, notes),
        "bic": _lowest_bic(likelihoods, notes),
    }
    return FitSeries(
        tuple(fits), tuple(fit.bic for fit in likelihoods), suggestions, tuple(dict.fromkeys(notes))
    )


def _fits(
    estimate: SampleMoments, options: Options, most: int
) -> tuple[list[FitStatistics], list[int]]:
    """The fit of each number of factors, and those whose solution is improper."""
    p = estimate.n_items
    unrelated = FactorModel(np.zeros((p, 0)), np.eye(0), np.ones(p))
    fits, improper = [assess_model(estimate, unrelated, options)], []
    for k in range(1, most + 1):
        recipe = replace(options, n_factors=k)
        extraction = extract_factors(estimate, recipe)
        fits.append(assess_extraction(estimate, extraction, recipe))
        if extraction.at_bound.any() or not extraction.converged:
            improper.append(k)
    return fits, improper


def _statistic(fits: Sequence[FitStatistics], name: str) -> Floats | None:
    """NaN where it is withheld, and None if that is so for every model with a factor."""
    values = np.array([getattr(fit, name) for fit in fits], float)
    return None if np.isnan(values[1:]).all() else values


def _hull(fits: Sequence[FitStatistics], notes: list[Note]) -> int | None:
    reason = "CFI is not available"
    if (cfi := _statistic(fits, "cfi")) is not None:
        cfi[0] = 0.0  # the baseline itself
        if (
            elbow := hull_elbow(np.array([fit.n_parameters for fit in fits], float), cfi)
        ) is not None:
            return elbow
        reason = "the fitted models show no elbow"
    notes.append(Note("no_hull", f"The Hull method gives no answer: {reason}."))
    return None


def _sequential(fits: Sequence[FitStatistics], notes: list[Note]) -> int | None:
    reason = "no test of fit is available"
    if (p_values := _statistic(fits, "p_value")) is not None:
        if (p_values >= LEVEL).any():
            return int((p_values >= LEVEL).argmax())
        reason = (
            f"every model that can be tested, up to {counted(len(fits) - 1, 'factor')}, is "
            "rejected, as is usual in large samples"
        )
    notes.append(Note("no_sequential", f"Sequential tests give no answer: {reason}."))
    return None


def _lowest_bic(fits: Sequence[FitStatistics], notes: list[Note]) -> int | None:
    if (bic := _statistic(fits, "bic")) is None:
        notes.append(Note("no_bic", "BIC gives no answer: these models have no valid likelihood."))
        return None
    best = int(np.nanargmin(bic))
    if best == len(fits) - 1 and fits[best].df >= _next_factor_cost(fits):
        message = (
            f"BIC is lowest at {counted(best, 'factor')}, the most that were fitted, and may fall "
            "further. Raise max_factors (--max-factors)."
        )
        notes.append(Note("bic_at_limit", message))
    return best


def _next_factor_cost(fits: Sequence[FitStatistics]) -> int:
    """Each factor takes one degree of freedom fewer than the one before."""
    return fits[-2].df - fits[-1].df - 1
