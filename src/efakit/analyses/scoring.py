"""Factor scores for any rows, read and standardised as the original sample was."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.grouping import categories_of
from efakit.analyses.solution import SolutionRecord
from efakit.core.arrays import Bools, Floats, numbered, selected
from efakit.core.errors import DataError, ModelError, OptionError
from efakit.core.notes import counted, listing
from efakit.core.threads import serial_blas
from efakit.data.cleaning.keying import net_reversals
from efakit.data.dataset import Dataset
from efakit.data.options import NO_OPTIONS, NO_WEIGHTS, ReadOptions
from efakit.data.streaming.stream import Stream
from efakit.model.factors import FactorModel
from efakit.model.scores import MOST_INVERTED_ITEMS, Scorer, score_method
from efakit.moments.answers import Answers
from efakit.moments.reading import read_as
from efakit.moments.streamed import summarise


@serial_blas
def factor_scores(result: SolutionRecord, data: Any, method: str) -> pd.DataFrame:
    method, answers = score_method(method), answers_for(result, data)
    tables = [table for _, table in scored_chunks(result, answers, method)]
    return tables[0] if len(tables) == 1 else pd.concat(tables)


def scored_chunks(
    result: SolutionRecord, answers: Dataset | Stream, method: str
) -> Iterator[tuple[Dataset, pd.DataFrame]]:
    """Each chunk of answers with its scores. Rows in memory are one chunk."""
    if not result.factors:
        raise ModelError("The model has no factor to score.")
    with serial_blas:
        if isinstance(result, ConstrainedRecord) and result.one_group is not result:
            score: Callable[[Dataset], Floats] = partial(_by_group, result, method)
        else:
            score = _scoring(result, answers, method)
    for chunk in answers.chunks() if isinstance(answers, Stream) else [answers]:
        with serial_blas:
            values = score(chunk)
        yield (
            chunk,
            pd.DataFrame(
                values, chunk.index, list(selected(result.factors, _scorable(result, method)))
            ),
        )


def _scoring(
    result: SolutionRecord, answers: Dataset | Stream, method: str
) -> Callable[[Dataset], Floats]:
    scorer, (means, deviations) = scorer_of(result, method), _standard(result, answers)
    return lambda rows: scorer.scores(
        np.ascontiguousarray((rows.values - means) / deviations), method
    )


def _by_group(result: ConstrainedRecord, method: str, rows: Dataset) -> Floats:
    """Each row by its own group's model, on the scale of the reference group's factors."""
    members, names = categories_of(rows, result.recipe.group or "", "group")
    groups, kept = result.groups, _scorable(result, method)
    if unknown := [name for name in names if name not in groups]:
        raise DataError(f"The model has no group {listing(unknown)}, only {listing(groups)}.")
    scores = np.full((len(members), kept.sum()), np.nan)
    origin, unit = (each[kept] for each in result.one_group.factor_moments)
    for number, group in enumerate(map(groups.__getitem__, names)):
        own = np.flatnonzero(members == number)
        part, (means, deviations) = rows.rows(own), (each[kept] for each in group.factor_moments)
        scores[own] = (means + deviations * _scoring(group, part, method)(part) - origin) / unit
    return scores


def _scorable(result: SolutionRecord, method: str) -> Bools:
    """Only regression can score a factor that has no items of its own, as a higher-order one."""
    is_any = method == "regression" or not result.is_constrained
    return np.asarray(result.one_group.model.loadings.any(axis=0) | is_any)


def scorer_of(result: SolutionRecord, method: str = "regression") -> Scorer:
    model, kept = result.scoring_model, _scorable(result, method)
    model = replace(model, loadings=model.loadings[:, kept], phi=model.phi[np.ix_(kept, kept)])
    sample, is_components = result.correlation.estimate, result.noun == "component"
    if (answers := ordinal_answers(result)) is not None:
        return Scorer(_of_answers(model, answers), None)
    is_dense = len(result.items) <= MOST_INVERTED_ITEMS and not sample.wide
    observed = sample.matrix if is_dense and not _is_by_model(result) else None
    return Scorer(model, observed, is_components)


def ordinal_answers(result: SolutionRecord) -> Answers | None:
    """The answers, if they are wanted and the model is that of normal variables behind them."""
    sample = result.correlation.estimate
    is_wanted = result.recipe.basis == "answers" and result.noun == "factor"
    return sample.answers if is_wanted and sample.is_latent else None


def _of_answers(latent: FactorModel, answers: Answers) -> FactorModel:
    """The regression of the standardised answers on the factors, as the model implies it."""
    loadings = latent.loadings * answers.slopes[:, None]
    psi = answers.matrix_from(latent.implied()) - loadings @ latent.phi @ loadings.T
    return FactorModel(loadings, latent.phi, psi.diagonal(), psi - np.diag(psi.diagonal()))


def _is_by_model(result: SolutionRecord) -> bool:
    """A constrained model scores by the means and covariances that it implies."""
    return result.is_constrained and result.recipe.basis == "answers"


def answers_for(
    result: SolutionRecord, data: Any, more: ReadOptions = NO_OPTIONS
) -> Dataset | Stream:
    """The result's items in `data`, coded as they were in the original sample."""
    request = result.correlation.source.repeated(result.items)
    request = replace(request, weights=NO_WEIGHTS, frequencies=None)
    if isinstance(data, Dataset | Stream):
        # These rows are decoded already, so only what differs from the original is left to do.
        done = data.source.options
        keying = net_reversals(done.get("reverse", {}), result.correlation.source.reversed)
        request = ReadOptions(
            items=request.items,
            missing_codes=None if "missing_codes" in done else request.missing_codes,
            reverse={item: ends for item, ends in keying.items() if item in result.items} or None,
            repeated=True,
        )
    if more.where:
        request = replace(request, where=None)
    try:
        answers = read_as(_labelled(data, result.items), request.then(more))
    except OptionError as error:
        if not str(error).startswith("Unknown item"):
            raise
        raise DataError(f"Scores need a column for every item of the model. {error}") from None
    if not isinstance(answers, Dataset | Stream):
        raise DataError("Scores need rows of answers, and these data are a matrix.")
    return answers


def _labelled(data: Any, items: tuple[str, ...]) -> Any:
    """Make a table of a single row, and name an array's columns by position."""
    if isinstance(data, pd.Series):
        return data.to_frame().T.infer_objects()
    if isinstance(data, dict) and all(np.ndim(answer) == 0 for answer in data.values()):
        return pd.DataFrame([data])
    if not isinstance(data, np.ndarray | list | tuple) or not len(data):
        return data
    if isinstance(data[0], dict | np.void):
        return data
    table = pd.DataFrame(np.atleast_2d(data) if np.ndim(data[0]) == 0 else data).infer_objects()
    width = table.shape[1]
    if width == len(items):
        return table.set_axis(list(items), axis=1)
    if set(items) <= set(numbered("x", width)):  # the model used only some columns of an array
        return data
    raise DataError(
        f"The array has {counted(width, 'column')}, and the model has {len(items):,} items. Give "
        f"them in this order, or in a table with names: {listing(items)}."
    )


def _standard(result: SolutionRecord, answers: Dataset | Stream) -> tuple[Floats, Floats]:
    """The means and deviations to standardise by. Scores, by convention, divide by N − 1."""
    estimate = result.correlation.estimate
    if estimate.means is not None and estimate.deviations is not None:
        if _is_by_model(result) and not estimate.is_latent:
            assert isinstance(result, ConstrainedRecord)
            implied, items = result.implied, result.implied.layout.items
            means = implied.means[items] if result.problem.table.has_means else estimate.means
            return means, np.sqrt(implied.total.diagonal()[items])
        correction = np.sqrt(estimate.n_obs / (estimate.n_obs - 1)) if estimate.n_obs else 1.0
        return estimate.means, estimate.deviations * correction
    if isinstance(answers, Stream):
        moments = summarise(answers, "pearson", "pairwise").moments
        _check_own_variation(result, moments.deviations() > 0)
        return moments.means(), moments.deviations() * np.sqrt(
            moments.answers / (moments.answers - 1)
        )
    values = answers.values
    _check_own_variation(result, np.fmax.reduce(values) > np.fmin.reduce(values))
    return np.nanmean(values, axis=0), np.nanstd(values, axis=0, ddof=1)


def _check_own_variation(result: SolutionRecord, varies: Bools) -> None:
    if constant := selected(result.items, ~varies):
        raise DataError(
            "A result from a matrix has no means, so these rows are standardised by their own, "
            f"but there is no variation in {listing(constant)}. Score more rows at once."
        )
