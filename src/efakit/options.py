"""The options of the analyses. Flags, refits and the printed call all come from here."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from efakit.core.errors import OptionError, check_choice, check_count, check_number
from efakit.core.limits import MOST_DRAWS, MOST_STARTS
from efakit.core.option import option, options_of
from efakit.extraction.methods import METHODS
from efakit.extraction.solution import MIN_UNIQUENESS
from efakit.moments.kinds import CORRELATIONS, MISSING_RULES, Rules
from efakit.presets import PRESETS, Unset, preset_named
from efakit.rotation.base import Rotation
from efakit.rotation.search import STARTS
from efakit.rotation.table import ROTATIONS

ESTIMATORS = ("auto", "ml", "mlm", "mlmv", "mlr", "wlsmv", "ulsmv")
BASES = ("answers", "correlations")
_ALL = "efa cfa retain screen"
_efa, _cfa, _retain = (partial(option, analyses=name) for name in ("efa", "cfa", "retain"))
_stated = partial(option, analyses=_ALL, is_stated=True)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The choices behind a result. Each is described where `efa`, `cfa` or `retain` takes it."""

    n_factors: int | None = _efa(None, "How many factors.", int, bounds=(1, None), alias="-k")
    orthogonal: bool = _stated(False, "Fix the factor correlations at zero.", bool, analyses="cfa")
    correlation: str = _stated("auto", "Correlations", choices=CORRELATIONS)
    missing: str = _stated("auto", "Missing answers", choices=MISSING_RULES)
    estimator: str = _cfa("auto", "Estimator", choices=ESTIMATORS)
    group: str | None = _cfa(None, "The column whose values are the groups.")
    equal: tuple[str, ...] | None = _cfa(
        None, "What is equal across groups, such as loadings,intercepts.", list[str]
    )
    partial: tuple[str, ...] | None = _cfa(
        None, "An exception to that, such as 'x3~1'. Repeatable.", list[str]
    )
    cluster: str | None = _cfa(None, "The column that says which rows belong together.")
    ordered: tuple[str, ...] | bool | None = _cfa(None, "An ordinal item. Repeatable.", list[str])
    parameterization: str = _cfa("delta", "For ordinal items", choices=("delta", "theta"))
    n_obs: float | None = option(None, "The sample size of a matrix.", int, analyses=_ALL)
    method: str = _stated("minres", "Extraction", analyses="efa retain", choices=METHODS)
    rotation: Rotation = _efa(ROTATIONS["oblimin"], "Rotation", choices=ROTATIONS)
    preset: str | None = option(
        None, "Follow another program (cfa: only lavaan)", analyses="efa cfa", choices=PRESETS
    )
    seed: int = _stated(
        0, "Seeds all that is random.", int, analyses="efa retain", bounds=(0, None)
    )
    starts: int = _efa(STARTS, "Random starts for the rotation.", int, bounds=(0, MOST_STARTS))
    min_uniqueness: float = _efa(MIN_UNIQUENESS, "The least uniqueness.", float, bounds=(0, 0.99))
    max_factors: int | None = _retain(None, "The most factors to fit.", int, bounds=(1, None))
    basis: str = "answers"  # what scores and reliability describe, unless the caller says
    draws: int = _retain(1000, "Null matrices in parallel analysis.", int, bounds=(1, MOST_DRAWS))

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """The options among a function's arguments, checked. A preset decides those `Unset`."""
        given = {name: value for name, value in given.items() if name in _ABOUT}
        conventions = preset_named(given.get("preset"))
        if isinstance(given.get("rotation"), Unset) and given.get("method") == "pca":
            given["rotation"] = conventions.component_rotation or given["rotation"]
        if given.get("preset") == "psych" and given.get("method") == "gls":
            raise OptionError(
                "psych's 'gls' is not generalised least squares, and efakit cannot give its "
                "numbers. Omit the preset for generalised least squares, or use method='minres'."
            )
        for name, value in given.items():
            about = _ABOUT[name]
            if isinstance(value, Unset):
                value = getattr(conventions, name)
            if name == "rotation":
                value = conventions.resolve(value)
            elif value is None and getattr(cls, name) is None:
                pass
            elif about.kind == list[str] and not isinstance(value, bool):
                value = (value,) if isinstance(value, str) else tuple(value) or None
                if name == "equal" and value:
                    value = tuple(",".join(map(str, value)).replace(",", " ").split())
            elif about.choices:
                check_choice(name, value, about.choices)
            elif about.bounds:
                check: Any = check_count if about.kind is int else check_number
                value = check(name, value, *about.bounds)
            given[name] = value
        is_preset = given.get("preset") is not None and "method" in given
        return cls(**given, basis="correlations" if is_preset else "answers")

    def arguments(self, analysis: str) -> dict[str, Any]:
        """Those that a call of this analysis must give, to repeat it."""
        return {
            name: value
            for name, about in options_of(self, analysis).items()
            if (value := getattr(self, name)) is not None
            and (about.is_stated or value != getattr(Options, name))
        }

    @property
    def is_plain(self) -> bool:
        """Whether the numbers follow another program, or the first saved format."""
        return self.preset is not None or self.estimator != "auto" or self.basis != "answers"

    @property
    def rules(self) -> Rules:
        needs_pearson = self.method in ("ml", "pca") or self.preset is not None
        return Rules(
            self.correlation,
            self.missing,
            self.seed,
            needs_pearson,
            not self.is_plain,
            self.is_plain,
        )

    @property
    def has_components(self) -> bool:
        return self.method == "pca"

    @property
    def noun(self) -> str:
        return "component" if self.has_components else "factor"

    def factor_names(self) -> tuple[str, ...]:
        return self.rotation.factor_names(self.n_factors or 1, self.noun[0].upper())


_ABOUT = options_of(Options)
