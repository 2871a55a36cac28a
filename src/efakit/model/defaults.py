"""The parameters that a model has in each group, and those that lavaan's cfa() fixes unasked."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations

from efakit.core.errors import ModelError
from efakit.model.syntax import Model
from efakit.model.terms import Key, Term


def default_values(
    model: Model, has_means: bool, thresholds: Mapping[str, int], orthogonal: bool
) -> dict[Key, float | None]:
    """Each parameter in the table's order, with its value if the model is silent; None is free."""
    mentioned: dict[str, list[Key]] = {"=~": [], "~": [], "~~": []}
    for lhs, op, rhs, _, _ in model.terms:
        if op in mentioned and rhs and lhs != rhs:
            mentioned[op].append((lhs, op, rhs))
    loadings, regressions, covariances = mentioned.values()
    values: dict[Key, float | None] = dict.fromkeys(loadings + regressions + covariances)
    for first, second in _covarying(model, regressions, orthogonal):
        if (second, "~~", first) not in values:
            values[first, "~~", second] = None
    for item, count in thresholds.items():
        values.update(((item, "|", f"t{number + 1}"), None) for number in range(count))
    for name in model.items + model.factors:
        values[name, "~~", name] = None
    for name in _single_indicators(loadings):
        values[name, "~~", name] = 0.0
    for item in thresholds:
        values[item, "~~", item] = values[item, "~*~", item] = 1.0
    if has_means:
        for item in model.items:
            if thresholds.get(item) != 0:
                values[item, "~1", ""] = 0.0 if item in thresholds else None
        values.update(((factor, "~1", ""), 0.0) for factor in model.factors)
    return values


def _covarying(model: Model, regressions: list[Key], orthogonal: bool) -> list[tuple[str, str]]:
    """The pairs of exogenous factors, and of outcomes that explain nothing else."""
    # lavaan makes a phantom factor its own indicator, so that it covaries with nothing.
    indicators = {rhs or lhs for lhs, op, rhs, _, _ in model.terms if op == "=~"}
    outcomes = dict.fromkeys(lhs for lhs, _, _ in regressions)
    exogenous = [name for name in model.factors if name not in indicators and name not in outcomes]
    pairs = list(combinations(exogenous, 2))
    if outcomes:
        inner = indicators.union(rhs for _, _, rhs in regressions)
        last = [name for name in model.factors + model.items if name in outcomes]
        pairs += combinations([name for name in last if name not in inner], 2)
    if orthogonal:
        factors = set(model.factors)
        return [pair for pair in pairs if not factors.issuperset(pair)]
    return pairs


def _single_indicators(loadings: list[Key]) -> list[str]:
    """Those that are alone on their factor, and load on no other."""
    sizes = Counter([lhs for lhs, _, _ in loadings])
    if 1 not in sizes.values():
        return []
    uses = Counter(rhs for _, _, rhs in loadings)
    return [rhs for lhs, _, rhs in loadings if sizes[lhs] == 1 and uses[rhs] == 1]


def freed_in_later_groups(
    model: Model, thresholds: Mapping[str, int], theta: bool, equal: frozenset[str]
) -> list[Key]:
    """What equal intercepts or thresholds identify (Wu and Estabrook, 2016)."""
    keys: list[Key] = []
    if "intercepts" in equal and "means" not in equal:
        keys += [(factor, "~1", "") for factor in model.factors]
    if "thresholds" in equal:
        for item, count in thresholds.items():
            if count:
                keys.append((item, "~1", ""))
            if count > 1:
                keys.append((item, "~~" if theta else "~*~", item))
    return keys


def check_ordinal_term(term: Term, thresholds: Mapping[str, int], theta: bool) -> None:
    lhs, op, rhs = term[:3]
    count = thresholds.get(lhs)
    if count is None:
        if op in ("|", "~*~"):
            raise ModelError(f"'{term}' is for an ordinal item, and {lhs} is not treated as one.")
    elif op == "|" and (len(rhs) > 9 or int(rhs[1:]) > count):
        raise ModelError(f"'{term}' does not exist: the last threshold of {lhs} is number {count}.")
    elif op == "~1" and not count:
        raise ModelError(f"'{term}' needs the thresholds of {lhs}, which these data do not give.")
    elif lhs == rhs and op == ("~*~" if theta else "~~"):
        this, other = ("theta", "delta") if theta else ("delta", "theta")
        raise ModelError(
            f"'{term}' follows from the other parameters under the {this} parameterization. To "
            f"fix or free it, use the {other} parameterization."
        )
