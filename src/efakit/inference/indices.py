"""The fit indices: what they are computed from, each one's formula, and the table of them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import log, sqrt
from typing import Literal, NamedTuple

LIKELIHOOD_RATIO, SHIFTED = "likelihood ratio", "scaled and shifted"
BARTLETT, YUAN = "Bartlett", "Yuan-Tian-Yanagihara"


class Test(NamedTuple):
    """A chi-square statistic and its degrees of freedom."""

    chi_square: float
    df: int

    @property
    def p_value(self) -> float | None:
        from scipy.special import chdtrc

        return float(chdtrc(self.df, self.chi_square)) if self.df > 0 else None


class Form(NamedTuple):
    """What one form of RMSEA, CFI and TLI is computed from.

    A true model's `statistic` averages `factor` times `df`. `size` is N over the number of groups.
    RMSEA has `rmsea_df`, and its interval is that of `interval`, a test, in units of `unit`.
    """

    statistic: float
    df: int
    baseline: float
    baseline_df: int
    size: float
    factor: float = 1.0
    baseline_factor: float = 1.0
    rmsea_df: int | None = None
    interval: float | None = None
    interval_df: float | None = None
    unit: float | None = None

    @property
    def excesses(self) -> tuple[float, float]:
        """The model's and the baseline's."""
        return (
            self.statistic - self.factor * self.df,
            self.baseline - self.baseline_factor * self.baseline_df,
        )

    def rmsea(self) -> float:
        return sqrt(max(self.statistic / (self.rmsea_df or self.df) - self.factor, 0) / self.size)

    def rmsea_bound(self, probability: float) -> float:
        from scipy.special import chdtr, chndtrinc

        df = self.rmsea_df or self.df
        statistic = self.statistic / self.factor if self.interval is None else self.interval
        if chdtr(self.interval_df or df, statistic) <= probability:
            return 0.0
        noncentrality = chndtrinc(statistic, self.interval_df or df, probability)
        return sqrt((self.unit or self.factor) * noncentrality / (self.size * df))

    def cfi(self) -> float:
        return 1 - max(self.excesses[0], 0) / max(*self.excesses, 1e-300)

    def tli(self) -> float:
        own, baseline = self.excesses
        return 1 - own / self.df * self.baseline_df / baseline if baseline else 1.0


FROM_FORM: dict[str, Callable[[Form], float]] = {
    "rmsea": Form.rmsea,
    "rmsea_lower": lambda form: form.rmsea_bound(0.95),
    "rmsea_upper": lambda form: form.rmsea_bound(0.05),
    "cfi": Form.cfi,
    "tli": Form.tli,
}


@dataclass(frozen=True, kw_only=True)
class Misfit:
    """`size` is the N behind the test, and `bartlett_size` what Bartlett puts in its place.

    `forms` are by name: standard, scaled or robust. The indices take the last.
    """

    df: int
    n_parameters: int
    n_obs: float | None
    srmr: float
    adjusted: bool = False
    discrepancy: float | None = None
    log_likelihood: float | None = None
    n_means: int = 0
    chi_square: float | None = None
    test: str | None = None
    likelihood_ratio: float | None = None  # the plain N·F, if there is a likelihood
    forms: Mapping[str, Form] = field(default_factory=dict)
    size: float = 0.0
    bartlett_size: float = 0.0


def _from_form(name: str) -> Callable[[Misfit], float | None]:
    return lambda fit: (
        FROM_FORM[name]([*fit.forms.values()][-1]) if fit.forms and fit.df > 0 else None
    )


def _p_value(fit: Misfit) -> float | None:
    return None if fit.chi_square is None else Test(fit.chi_square, fit.df).p_value


def _bartlett(fit: Misfit) -> float | None:
    return (
        fit.bartlett_size * fit.discrepancy
        if fit.bartlett_size > 0 and fit.discrepancy is not None
        else None
    )


def _penalised(fit: Misfit, cost: float) -> float | None:
    return fit.log_likelihood and -2 * fit.log_likelihood + cost * (fit.n_parameters + fit.n_means)


@dataclass(frozen=True)
class Index:
    """With no formula, it is a field of Misfit. The lower end of an interval names its `upper`."""

    label: str
    digits: int
    style: Literal["decimal", "bounded", "probability"]
    formula: Callable[[Misfit], float | None] | None = None
    is_compared: bool = True
    upper: str | None = None


INDICES = {
    "chi_square_bartlett": Index("χ², Bartlett-corrected", 2, "decimal", _bartlett, False),
    "p_value_bartlett": Index(
        "p, Bartlett-corrected",
        3,
        "probability",
        lambda fit: None if (t := _bartlett(fit)) is None else Test(t, fit.df).p_value,
        False,
    ),
    "chi_square": Index("χ²", 2, "decimal"),
    "df": Index("df", 0, "decimal"),
    "p_value": Index("p", 3, "probability", _p_value),
    "rmsea": Index("RMSEA", 3, "bounded", _from_form("rmsea")),
    "rmsea_lower": Index(
        "RMSEA, 90% interval", 3, "bounded", _from_form("rmsea_lower"), False, "rmsea_upper"
    ),
    "rmsea_upper": Index("", 3, "bounded", _from_form("rmsea_upper"), False),
    "cfi": Index("CFI", 3, "bounded", _from_form("cfi")),
    "tli": Index("TLI", 3, "bounded", _from_form("tli")),
    "srmr": Index("SRMR", 3, "bounded"),
    "discrepancy": Index("ML discrepancy", 3, "decimal", is_compared=False),
    "log_likelihood": Index("Log-likelihood", 2, "decimal", is_compared=False),
    "aic": Index("AIC", 2, "decimal", lambda fit: _penalised(fit, 2)),
    "bic": Index("BIC", 2, "decimal", lambda fit: _penalised(fit, log(fit.size or 1))),
}
COMPARED = [name for name, index in INDICES.items() if index.is_compared]
