"""The analyses."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from efakit.analyses.comparing import compared
from efakit.analyses.constraining import constrain
from efakit.analyses.exploring import explore
from efakit.analyses.retaining import suggest
from efakit.analyses.screening import screened
from efakit.api.findings import Comparison, Retention, Screening
from efakit.api.results import ConstrainedResult, ExploratoryResult, Result
from efakit.core.output import Location
from efakit.extraction.solution import MIN_UNIQUENESS
from efakit.options import Options
from efakit.presets import Unset
from efakit.rotation.base import Rotation
from efakit.rotation.search import STARTS
from efakit.storage.document import read_record


def efa(
    data: Any,
    n_factors: int | None = None,
    *,
    method: str = Unset("minres"),
    rotation: str | Rotation | None = Unset("oblimin"),
    correlation: str = Unset("auto"),
    missing: str = Unset("auto"),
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
        By default, the number that `retain` suggests.
    method : {"minres", "minres_columns", "ml", "paf", "gls", "pca"}
        How the factors are extracted.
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
        Seeds every random start, parallel analysis and any imputation.
    starts : int
        The number of random starts for the rotation.
    min_uniqueness : float
        No communality exceeds 1 − `min_uniqueness`.

    Returns
    -------
    ExploratoryResult
        The loadings, factor correlations and fit. Print it, or call its `report`.

    Examples
    --------
    >>> import efakit as ek
    >>> result = ek.efa(ek.example("holzinger"), 3)
    >>> print(result.loadings.loc["x4"].round(2).tolist())
    [0.85, 0.02, 0.01]
    """
    return ExploratoryResult.of(explore(data, items, Options.of(**locals())))


def cfa(
    data: Any,
    model: str | Mapping[str, Any],
    orthogonal: bool = False,
    *,
    estimator: str = "auto",
    group: str | None = None,
    equal: str | Iterable[str] | None = None,
    partial: str | Iterable[str] | None = None,
    cluster: str | None = None,
    ordered: bool | str | Iterable[str] | None = None,
    parameterization: str = "delta",
    correlation: str = "auto",
    missing: str = Unset("auto"),
    n_obs: float | None = None,
    preset: str | None = None,
) -> ConstrainedResult:
    """Fit a constrained (confirmatory) factor model, in one group or several.

    Parameters
    ----------
    data : path, table, array or Correlation
        Rows of answers, or a correlation or covariance matrix, as `read` takes them.
    model : dict or str
        ``{"F": ["x1", "x2", "x3"]}``, in which ``{"x1": 0.8, "x2": None}`` can stand for a list
        to fix a value; or lavaan's syntax. Items are matched by name.
    orthogonal : bool
        Whether factor covariances are zero unless the model mentions them.
    estimator : {"auto", "ml", "mlm", "mlmv", "mlr", "wlsmv", "ulsmv"}
        As in lavaan. "auto" is unweighted least squares on polychoric correlations, and otherwise
        maximum likelihood, with a test and standard errors that assume no distribution.
    group : str, optional
        The column whose values are the groups. The first in sorted order is the reference.
    equal : sequence of str, optional
        What is equal across groups, as lavaan's ``group.equal``: "loadings", "intercepts",
        "thresholds", "residuals", "means" and so on.
    partial : sequence of str, optional
        Exceptions to `equal`, such as ``"x3 ~ 1"`` or ``"F =~ x2"``.
    cluster : str, optional
        The column that says which rows belong together, as pupils do in a class.
    ordered : sequence of str or True, optional
        The ordinal items, or True for all. By default "wlsmv" and "ulsmv" take as ordinal those
        with up to 11 values.
    parameterization : {"delta", "theta"}
        Whether an ordinal item's total variance or its residual variance is fixed at 1.
    correlation, n_obs
        As in `efa`.
    missing : {"auto", "pairwise", "listwise", "fiml", "impute"}
        "auto" is as in `correlate` or, for a named estimator, FIML under "ml" and "mlr", listwise
        under "mlm" and "mlmv", and pairwise under least squares.
    preset : {"lavaan"}, optional
        Follow lavaan's defaults: marker loadings, listwise deletion and its estimators.

    Returns
    -------
    ConstrainedResult
        The estimates with their standard errors, and the fit.

    Examples
    --------
    >>> import efakit as ek
    >>> model = {"visual": ["x1", "x2", "x3"], "verbal": ["x4", "x5", "x6"]}
    >>> fit = ek.cfa(ek.example("holzinger"), model).fit
    >>> print(f"{fit.chi_square:.2f} on {fit.df} df")
    21.32 on 8 df
    """
    options = Options.of(**locals())
    return ConstrainedResult.of(constrain(data, model, options))


def compare(
    *results: Result | Mapping[str, Result], names: Sequence[str] = (), **named: Result
) -> Comparison:
    """Compare the fit of two or more results on the same data.

    Fit depends on the implied matrix alone, so rotations of one solution have the same fit, and
    no test is offered between them. Each model is tested against the one before it if one is
    nested in the other: by the likelihood ratio or, for scaled statistics, by Satorra's (2000)
    test. Otherwise compare AIC and BIC.

    Parameters
    ----------
    *results : ExploratoryResult or ConstrainedResult
        Fitted to the same rows and items. One dict from names to results will do as well.
    names : sequence of str, optional
        What to call them.
    **named : ExploratoryResult or ConstrainedResult
        Results by name, as in ``compare(configural=a, metric=b)``.

    Returns
    -------
    Comparison
        A table of each result's fit and, for nested neighbours, the test between them.

    Examples
    --------
    >>> import efakit as ek
    >>> two, three = (ek.efa(ek.example("holzinger"), k, method="ml") for k in (2, 3))
    >>> ek.compare(two, three).df_difference
    7
    """
    listed: list[Any] = list(results)
    if len(listed) == 1 and isinstance(listed[0], Mapping):
        named = {**listed.pop(), **named}
    return Comparison.of(compared(*listed, *named.values(), names=[*names, *named]))


def retain(
    data: Any,
    *,
    correlation: str = "auto",
    missing: str = "auto",
    items: Sequence[str] | None = None,
    n_obs: float | None = None,
    method: str = "minres",
    max_factors: int | None = None,
    draws: int = 1000,
    seed: int = 0,
) -> Retention:
    """Suggest the number of factors, and show what eight common rules say.

    Parameters
    ----------
    data : path, table, array or Correlation
        Rows of answers, or a correlation or covariance matrix, as `read` takes them.
    correlation, missing : str
        As in `correlate`.
    items : sequence of str, optional
        The columns to analyse, as in `read`. By default they are found.
    n_obs : int, optional
        The sample size of a matrix, which is required for one.
    method : str
        The extraction behind the fit at each number of factors, as in `efa`.
    max_factors : int, optional
        The most factors to fit, if the degrees of freedom allow. By default, two more than
        parallel analysis, MAP or the empirical Kaiser criterion suggests.
    draws : int
        The number of null matrices in parallel analysis.
    seed : int
        Seeds those matrices.

    Returns
    -------
    Retention
        The number that each rule suggests, with the evidence.

    Examples
    --------
    >>> import efakit as ek
    >>> ek.retain(ek.example("holzinger")).n_factors
    3
    """
    return Retention.of(suggest(data, items, Options.of(**locals())))


def screen(
    data: Any,
    *,
    correlation: str = "auto",
    missing: str = "auto",
    items: Sequence[str] | None = None,
    n_obs: float | None = None,
) -> Screening:
    """Describe the items, their correlations and unusual respondents. Nothing is removed.

    Parameters
    ----------
    data : path, table, array or Correlation
        Rows of answers, or a correlation or covariance matrix, as `read` takes them.
    correlation, missing : str
        As in `correlate`. KMO and Bartlett's test always use Pearson correlations.
    items : sequence of str, optional
        The columns to analyse, as in `read`. By default they are found.
    n_obs : int, optional
        The sample size of a matrix.

    Returns
    -------
    Screening
        Each item's distribution, KMO, Bartlett's and Mardia's tests, and unusual rows.

    Examples
    --------
    >>> import efakit as ek
    >>> print(round(ek.screen(ek.example("holzinger")).kmo, 2))
    0.75
    """
    return Screening.of(screened(data, items, Options.of(**locals())))


def load(path: Location) -> Result:
    """Open a result that `save` wrote, in this version of efakit or any earlier one.

    Parameters
    ----------
    path : str or path
        The JSON file.

    Returns
    -------
    ExploratoryResult or ConstrainedResult
        It holds no rows, so it can print, report, rotate and score, but not resample respondents.

    Examples
    --------
    >>> import efakit as ek
    >>> ek.efa(ek.example("holzinger"), 3).save("result.json")
    >>> ek.load("result.json").n_factors
    3
    """
    record = read_record(path)
    return ConstrainedResult.of(record) if record.is_constrained else ExploratoryResult.of(record)
