"""The methods paragraph, and the call that reproduces an analysis."""

from typing import Any

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.exploratory import ExploratoryRecord
from efakit.analyses.full import FullAnalysis
from efakit.core.notes import counted, listing
from efakit.core.version import VERSION
from efakit.data.dataset import WITHHELD
from efakit.extraction.methods import METHODS
from efakit.inference.constrained.assessment import INFERENCES
from efakit.inference.indices import SHIFTED, YUAN
from efakit.inference.retention.choice import FEWEST_ITEMS, HIGHEST_CORRELATION, least_main_share
from efakit.model.factors import SALIENT
from efakit.moments.correlation import Correlation
from efakit.presets import preset_named
from efakit.report.context import correlations_phrase
from efakit.report.model import Block, Code, Paragraph
from efakit.report.numbers import bounded


def methods_blocks(analysis: FullAnalysis) -> list[Block]:
    result = analysis.result
    sentences = _data_sentences(result.correlation)
    if isinstance(result, ExploratoryRecord):
        sentences += _exploratory_sentences(result)
    elif isinstance(result, ConstrainedRecord):
        sentences += _constrained_sentences(result)
    if result.statistics.adjusted:
        test = result.statistics.test
        name = "mean-and-variance adjusted" if test == SHIFTED else f"{test} scaled"
        sentences.append(f"Fit was tested with the {name} chi-square.")
    elif result.statistics.chi_square_bartlett is not None or result.statistics.test == YUAN:
        name = "Yuan, Tian and Yanagihara" if result.statistics.test == YUAN else "Bartlett"
        sentences.append(
            f"Fit was tested with the chi-square under {name}'s correction; fit indices derive "
            "from the uncorrected statistic."
        )
    if result.statistics.index_form == "robust":
        sentences.append("RMSEA, CFI and TLI are reported in their robust forms.")
    if (bootstrap := analysis.bootstrap) is not None:
        kind = "parametric" if bootstrap.is_parametric else "nonparametric"
        sentences.append(
            f"Intervals ({100 * bootstrap.level:g}%) come from "
            f"{bootstrap.n - bootstrap.n_failed:,} {kind} bootstrap "
            "replicates aligned with the estimate: "
            f"{'bias-corrected ' * bootstrap.is_bias_corrected}percentile intervals for loadings, "
            "and normal intervals corrected for attenuation for any factor correlations."
        )
    if analysis.confirmation is not None:
        sentences.append(
            "The salient pattern was then fitted to the other half as a confirmatory model."
        )
    sentences.append(f"Analyses used efakit {VERSION}.")
    return [Paragraph(" ".join(sentences)), Code(reproduction(analysis))]


def _data_sentences(correlation: Correlation) -> list[str]:
    estimate = correlation.estimate
    source = correlation.source
    items = counted(len(correlation.items), "item")
    if estimate.rows_used is None:
        size = "" if estimate.n_obs is None else f" (N = {estimate.n_obs:,.0f})"
        return [f"We analysed the correlation matrix of {items}{size}."]
    half = ", a random half of the sample," * (source.half is not None)
    sentences = [
        f"We analysed the answers of {counted(estimate.rows_used, 'respondent')}{half} to "
        f"{items}, using {correlations_phrase(correlation)}."
    ]
    if reversed_items := source.options.get("reverse"):
        sentences.append(f"The scoring of {listing(reversed_items, 60)} was reversed.")
    if codes := source.options.get("missing_codes"):
        sentences.append(
            "Answers coded "
            f"{listing(f'{code:g}' if isinstance(code, float) else code for code in codes)} were "
            "treated as missing."
        )
    if estimate.total_weight or any(note.code == "weights" for note in estimate.notes):
        sentences.append(
            f"Cases were weighted with {'sampling' if estimate.sampling_weights else 'frequency'} "
            "weights."
        )
    return sentences


def _constrained_sentences(result: ConstrainedRecord) -> list[str]:
    recipe, table = result.recipe, result.problem.table
    factors = f" with {counted(result.n_factors, f'{result.geometry} factor')}" * bool(
        result.factors
    )
    label = INFERENCES[result.estimator].label
    if result.covariance is None:
        label = label.split(" with ")[0]
    sentences = [f"A confirmatory model{factors} was estimated by {label}."]
    if table.thresholds:
        ordinal = (
            "The items"
            if len(table.thresholds) == len(table.items)
            else listing(table.thresholds, 60)
        )
        sentences.append(
            f"{ordinal} were taken as ordinal, under the {recipe.parameterization} "
            "parameterisation."
        )
    if table.covariates:
        sentences.append(f"The model was conditioned on {listing(table.covariates, 60)}.")
    if recipe.group:
        names = list(result.groups)
        equal = f" with equal {listing(recipe.equal)}" if recipe.equal else ""
        equal += f", except for {listing(recipe.partial, 60)}" if recipe.partial else ""
        sentences.append(
            f"It was fitted to {len(names)} groups by {recipe.group}{equal}; the reference "
            f"was {names[0]}."
        )
    if recipe.cluster:
        sentences.append(f"The errors and the test allow for clustering by {recipe.cluster}.")
    return sentences


def _exploratory_sentences(result: ExploratoryRecord) -> list[str]:
    recipe, count = result.recipe, counted(result.n_factors, result.noun)
    sentences = []
    if result.parallel is not None:
        sentences.append(
            f"The number of {result.noun}s was chosen by parallel analysis (95th percentile of "
            f"the eigenvalues of {result.parallel.draws:,} random data sets)."
        )
        if result.parallel.n_common_factors is not None:
            sentences.append(
                "Between the numbers that component and factor eigenvalues gave, we kept the "
                f"largest at which every factor was the main one of {FEWEST_ITEMS} items loading "
                f"{bounded(SALIENT).text} or more, no two factors correlated at "
                f"{bounded(HIGHEST_CORRELATION).text}, and the main loadings made up "
                f"{least_main_share(3):.0%} of all squared loadings ({least_main_share(2):.0%} "
                "for two factors)."
            )
    tolerance = preset_named(recipe.preset).paf_tolerance if recipe.method == "paf" else None
    details = f", stopping when no communality changed by {tolerance:g}" if tolerance else ""
    if result.extraction.starts > 1:
        details += f", keeping the best of {result.extraction.starts} starts"
    if result.extraction.at_bound.any():
        details += f", with uniquenesses bounded below at {recipe.min_uniqueness:g}"
    sentences.append(f"We extracted {count} by {METHODS[recipe.method].label}{details}.")
    if result.n_factors == 1 or recipe.rotation.name == "none":
        return [*sentences, "The solution was not rotated."]
    starts = f", taking the lowest minimum from {counted(recipe.starts + 1, 'start')}" * (
        recipe.rotation.criterion is not None
    )
    return [*sentences, f"The rotation was {recipe.rotation.describe()}{starts}."]


def reproduction(analysis: FullAnalysis) -> str:
    """Python that gives this result again."""
    result = analysis.result
    source, recipe = result.correlation.source, result.recipe
    origin = repr(source.name) if source.name else "your_data"
    reading = {
        name: _Verbatim(f"your_{name}") if value is WITHHELD else value
        for name, value in source.shareable_options.items()
    }
    lines = ["import efakit as ek", "", _call("data = ek.read", [origin], reading)]
    if source.half is not None:
        lines.append(f"data = ek.split(data, seed={source.half[0]})[{source.half[1]}]")
    if isinstance(result, ConstrainedRecord):
        lines += [
            "model = (",
            *(f"    {line + chr(10)!r}" for line in result.syntax.split("\n")),
            ")",
        ]
        lines.append(_call("result = ek.cfa", ["data", "model"], recipe.arguments("cfa")))
        lines += [f"result = result.flip({factor!r})" for factor in result.flipped]
    else:
        assert isinstance(result, ExploratoryRecord)
        options = recipe.arguments("efa") | {"rotation": _Verbatim(f"ek.{recipe.rotation!r}")}
        count = [str(options.pop("n_factors"))] * (result.parallel is None)
        lines.append(_call("result = ek.efa", ["data", *count], options))
        names = recipe.factor_names()
        if (numbers := result.arrangement) is not None:
            lines += [f"result = result.flip({names[-n - 1]!r})" for n in numbers if n < 0]
            if (names := tuple(names[abs(n) - 1] for n in numbers)) != recipe.factor_names():
                lines.append(f"result = result.reorder({list(names)!r})")
        if result.factors != names:
            lines.append(f"result = result.rename({list(result.factors)!r})")
    if (bootstrap := analysis.bootstrap) is not None:
        lines.append(
            f"intervals = result.bootstrap({bootstrap.n}, seed={bootstrap.seed}, "
            f"level={bootstrap.level})"
        )
    return "\n".join(lines)


class _Verbatim(str):
    def __repr__(self) -> str:
        return str(self)


def _call(head: str, arguments: list[str], options: dict[str, Any]) -> str:
    parts = arguments + [
        f"{name}={value!r}" for name, value in options.items() if value is not None
    ]
    line = f"{head}({', '.join(parts)})"
    return (
        line
        if len(line) <= 76
        else "\n".join([f"{head}(", *(f"    {part}," for part in parts), ")"])
    )
