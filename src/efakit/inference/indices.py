"""The fit indices: what they are computed from, each one's formula, and the table of them all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import log, sqrt
from typing import Literal, NamedTuple


class Test(NamedTuple):
    """A chi-square statistic and its degrees of freedom."""

    chi_square: float
    df: int

    @property
    def p_value(self) -> float | None:
        from scipy.special import chdtrc

        return float(chdtrc(self.df, self.chi_square)) if self.df > 0 else None

    @property
    def excess(self) -> float:
        return max(self.chi_square - self.df, 0.0)


@dataclass(frozen=True, kw_only=True)
class Misfit:
    """`size` is the N behind the test, and `bartlett_size` what Bartlett puts in its place."""

    df: int
    n_parameters: int
    n_obs: float | None
    srmr: float
    adjusted: bool = False
    discrepancy: float | None = None
    log_likelihood: float | None = None
    n_means: int = 0
    chi_square: float | None = None
    baseline: Test | None = None
    size: float = 0.0
    bartlett_size: float = 0.0


def _tested(
    formula: Callable[[Test, Test, float], float | None],
) -> Callable[[Misfit], float | None]:
    """An index of the model's test, the baseline's and N."""

    def value(fit: Misfit) -> float | None:
        if fit.chi_square is None or fit.baseline is None or fit.df <= 0:
            return None
        return formula(Test(fit.chi_square, fit.df), fit.baseline, fit.size)

    return value


def _rmsea_bound(probability: float, test: Test, _: Test, size: float) -> float:
    from scipy.special import chdtr, chndtrinc

    if chdtr(test.df, test.chi_square) <= probability:
        return 0.0
    return sqrt(chndtrinc(test.chi_square, test.df, probability) / (size * test.df))


def _tli(test: Test, baseline: Test, _: float) -> float:
    ratio = baseline.chi_square / baseline.df
    return (ratio - test.chi_square / test.df) / (ratio - 1) if ratio != 1 else 1.0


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
    "p_value": Index("p", 3, "probability", _tested(lambda test, *_: test.p_value)),
    "rmsea": Index("RMSEA", 3, "bounded", _tested(lambda t, _, n: sqrt(t.excess / (n * t.df)))),
    "rmsea_lower": Index(
        "RMSEA, 90% interval",
        3,
        "bounded",
        _tested(partial(_rmsea_bound, 0.95)),
        False,
        "rmsea_upper",
    ),
    "rmsea_upper": Index("", 3, "bounded", _tested(partial(_rmsea_bound, 0.05)), False),
    "cfi": Index(
        "CFI", 3, "bounded", _tested(lambda t, b, _: 1 - t.excess / max(b.excess, t.excess, 1e-300))
    ),
    "tli": Index("TLI", 3, "bounded", _tested(_tli)),
    "srmr": Index("SRMR", 3, "bounded"),
    "discrepancy": Index("ML discrepancy", 3, "decimal", is_compared=False),
    "log_likelihood": Index("Log-likelihood", 2, "decimal", is_compared=False),
    "aic": Index("AIC", 2, "decimal", lambda fit: _penalised(fit, 2)),
    "bic": Index("BIC", 2, "decimal", lambda fit: _penalised(fit, log(fit.size or 1))),
}
COMPARED = [name for name, index in INDICES.items() if index.is_compared]
