"""From the options of `cfa` and the data to an estimator, and the moments that it needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from efakit.analyses.correlating import analysable
from efakit.analyses.grouping import Grouping, grouped, is_of_pairs
from efakit.core.errors import DataError, OptionError
from efakit.core.notes import Note, listing
from efakit.data.dataset import Dataset
from efakit.data.options import ReadOptions
from efakit.inference.approaches import approach_to
from efakit.model.syntax import Model
from efakit.moments.correlation import Correlation
from efakit.moments.groups import Group
from efakit.moments.incomplete import MOST_SATURATED
from efakit.moments.reading import read_as
from efakit.moments.sample import SampleMoments
from efakit.options import Options
from efakit.presets import preset_named

LEAST_SQUARES = ("wlsmv", "ulsmv")
_MOST_RESIDUAL_ITEMS = 300
_MOST_THRESHOLDED_ITEMS = 100


@dataclass(frozen=True)
class Plan:
    """`estimator` is a key of INFERENCES, and `correlation` is that of all groups together."""

    options: Options
    estimator: str
    correlation: Correlation
    groups: tuple[Group, ...]
    thresholds: dict[str, int]
    notes: tuple[Note, ...]

    @property
    def is_smoothed(self) -> bool:
        return any(note.code == "smoothed" for note in self.notes)


def plan(data: Any, model: Model, options: Options) -> Plan:
    if options.preset not in (None, "lavaan"):
        raise OptionError(f"cfa has no conventions for preset={options.preset!r}. Use 'lavaan'.")
    names = [*model.covariates, *model.items]
    request = ReadOptions.of(items=names, reverse=list(model.reversed) or None)
    found = read_as(data, request)
    if isinstance(found, Correlation) and (own := found.estimate.rows) is not None:
        # A Correlation that kept its rows is analysed as they would be, by its own rules.
        sample = found.estimate
        is_kept = options.missing in ("auto", preset_named(options.preset).missing)
        options = replace(
            options,
            correlation=sample.method if options.correlation == "auto" else options.correlation,
            missing=(sample.missing or "auto") if is_kept else options.missing,
        )
        if (dataset := getattr(data, "dataset", None)) is not None:
            found = read_as(dataset, request)
        else:
            own = own.answered
            bare = Dataset.bare(own.values, found.items, own.weights, own.repeats)
            found = replace(bare, source=found.source)
    if not isinstance(found, Dataset):
        return _without_rows(found, model, options)

    rows = grouped(found, len(model.covariates), options.group, options.cluster)
    ordered = _ordered(model, options)
    options = _for_estimator(options, rows, bool(ordered))
    rows = rows.usable(options.missing)
    if len(model.items) > 1:
        correlation, options = analysable(rows.of_items(ordered), None, options)
    else:  # a regression, whose one item has nothing else to correlate with
        whole, options = analysable(replace(rows.dataset, ordinal=ordered or None), None, options)
        correlation = whole.subset([len(names) - 1])
    estimator = _estimator(options, correlation)
    if options.missing == "impute":
        rows = rows.one_row_a_case()
    is_bare = not (
        model.covariates
        or model.mentions_means
        or model.thresholded
        or options.group
        or options.cluster
    )
    # Free thresholds change nothing else, and in a large model they would be most of the work.
    has_few_items = len(model.items) <= _MOST_THRESHOLDED_ITEMS and correlation.method != "mixed"
    if is_bare and estimator == "ulsmv_standardised" and not has_few_items:
        return Plan(
            options, estimator, correlation, (Group.of_correlations(correlation.estimate),), {}, ()
        )
    groups, notes = rows.groups(correlation, estimator, options)
    if not is_of_pairs(estimator, options.missing) and options.missing != "listwise":
        correlation = _counting_rows(correlation, sum(group.size for group in groups))
    latent = groups[0].latent
    levels = zip(model.items, latent.levels, strict=True) if latent else ()
    thresholds = {item: len(each) - 1 for item, each in levels if len(each)}
    notes = (*rows.notes, *notes, *_changes(options, estimator))
    return Plan(options, estimator, correlation, groups, thresholds, notes)


def _ordered(model: Model, options: Options) -> tuple[str, ...]:
    given = model.items if options.ordered is True else options.ordered or ()
    if unknown := [name for name in given if name not in (*model.items, *model.covariates)]:
        raise OptionError(f"`ordered` names {listing(unknown)}, which the model does not have.")
    return tuple(item for item in model.items if item in given)


def _for_estimator(options: Options, rows: Grouping, is_ordered: bool) -> Options:
    """The correlations and the rule for gaps that go with the estimator."""
    name, correlation, missing = options.estimator, options.correlation, options.missing
    is_lavaan = options.preset == "lavaan"
    if is_lavaan and name == "auto":
        is_latent = is_ordered or bool(rows.dataset.ordered) or correlation in _LATENT
        name = "wlsmv" if is_latent else "ml"
    if name in LEAST_SQUARES or (name == "auto" and is_ordered):
        if correlation not in ("auto", *_LATENT):
            raise OptionError(
                f"Ordinal items and least squares need polychoric correlations, not {correlation}. "
                "Omit `correlation`."
            )
        correlation = "mixed" if is_ordered or correlation == "auto" else correlation
    elif name != "auto":
        if is_ordered or correlation not in ("auto", "pearson"):
            raise OptionError(
                f"estimator={name!r} treats the items as continuous. For ordinal ones use 'wlsmv'."
            )
        correlation = "pearson"
    has_gaps = bool(np.isnan(rows.dataset.values).any())
    if missing == "auto" and name != "auto":
        missing = _RULES[name][0] if has_gaps else "pairwise"
    if has_gaps and missing not in _RULES.get(name, (missing,)):
        raise OptionError(
            f"estimator={name!r} takes missing={' or '.join(map(repr, _RULES[name]))}, not "
            f"{missing!r}."
        )
    if name == "mlr" and missing == "fiml" and (count := len(rows.dataset.items)) > MOST_SATURATED:
        if not has_gaps:
            return replace(options, estimator=name, correlation=correlation, missing="listwise")
        raise DataError(
            f"With gaps, MLR takes up to {MOST_SATURATED} variables, and the model has {count:,}. "
            "Use estimator='ml' or 'auto'."
        )
    return replace(options, estimator=name, correlation=correlation, missing=missing)


_LATENT = ("polychoric", "tetrachoric", "mixed")
# The first is the estimator's default.
_RULES = {
    "ml": ("fiml", "pairwise", "listwise"),
    "mlm": ("listwise",),
    "mlmv": ("listwise",),
    "mlr": ("fiml", "listwise"),
    "wlsmv": ("pairwise", "listwise"),
    "ulsmv": ("pairwise", "listwise"),
}


def _estimator(options: Options, correlation: Correlation) -> str:
    sample, name = correlation.estimate, options.estimator
    if name in LEAST_SQUARES and not sample.is_latent:
        raise OptionError(
            f"estimator={name!r} is for ordinal items, and none of these has few enough values. "
            "Name them in `ordered`, or use 'mlr'."
        )
    if name not in ("auto", "ml"):
        return name
    if options.cluster is not None and sample.method == "kendall":
        raise OptionError("`cluster` cannot be used with kendall correlations.")
    chosen = _default_estimator(sample, options)
    if chosen == "ml" and options.cluster is not None:
        chosen = "ml_residual"
    is_pairwise = options.missing == "pairwise" and sample.coverage < 1
    return "mlr" if chosen == "ml_residual" and name == "ml" and not is_pairwise else chosen


def _default_estimator(sample: SampleMoments, options: Options) -> str:
    """Plain likelihood where it was asked for, or is all that the data allow."""
    if sample.is_latent:
        return "ulsmv_standardised"
    approach = approach_to(sample, options.is_plain or sample.n_items > _MOST_RESIDUAL_ITEMS)
    has_no_likelihood = approach.likelihood is None and sample.method != "kendall"
    return "ml_residual" if approach.test == "adjusted" or has_no_likelihood else "ml"


def _changes(options: Options, estimator: str) -> Iterator[Note]:
    if options.estimator == "ml" and estimator != "ml":
        yield Note(
            "robust_errors",
            "Plain maximum likelihood is not valid with sampling weights, clusters or pairwise "
            "deletion, so the standard errors are of the sandwich form and the test is scaled.",
        )


def _counting_rows(correlation: Correlation, size: float) -> Correlation:
    """For an estimator whose N is that of the rows, and no mean over pairs of items."""
    sample = correlation.estimate
    if size == sample.n_obs:
        return correlation
    sample = replace(sample, n_obs=size, pair_counts=None)
    return Correlation.assemble(sample, correlation.items, correlation.source, correlation.dataset)


def _without_rows(found: Any, model: Model, options: Options) -> Plan:
    """A matrix, or the sums of a stream."""
    wanted = [name for name in ("group", "cluster", "ordered") if getattr(options, name)]
    wanted += [f"estimator={options.estimator!r}"] * (options.estimator not in ("auto", "ml"))
    if wanted:
        raise OptionError(
            f"{wanted[0]} needs rows of answers in memory, and these data are a matrix or are read "
            "in chunks."
        )
    if isinstance(found, Correlation) and options.preset:
        options = replace(options, correlation="auto")
    elif options.is_plain:
        options = replace(options, correlation="pearson")
    whole, options = analysable(found, None, options)
    sample, m = whole.estimate, len(model.covariates)
    if sample.is_latent and (m or model.mentions_means):
        raise OptionError("Covariates and means of ordinal items need rows of answers in memory.")
    if sample.means is None and model.mentions_means:
        raise DataError("The model has means or intercepts, which a matrix lacks. Give the rows.")
    correlation = whole.subset(list(range(m, len(whole.items)))) if m else whole
    group, notes = Group.of(sample, correlation.estimate)
    return Plan(options, _default_estimator(sample, options), correlation, (group,), {}, notes)
