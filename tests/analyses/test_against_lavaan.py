"""Each feature with each estimator, against lavaan's stored results."""

import numpy as np
import pandas as pd
import pytest
from support import close, reference, study

import efakit as ek

CASES, PAIRS = (reference("models")[key] for key in ("cases", "pairs"))
OPTIONS = {"group.equal": "equal", "group.partial": "partial"}
INDICES = {"rmsea": "rmsea", "rmsea_lower": "rmsea.ci.lower", "rmsea_upper": "rmsea.ci.upper"}


def fitted(name, preset="lavaan"):
    case = CASES[name]
    options = {OPTIONS.get(key, key): value for key, value in case["options"].items()}
    options.pop("group.label", None)
    options["estimator"] = options["estimator"].lower()
    options["missing"] = options.get("missing", "listwise").replace("ml", "fiml")
    data = study(case["data"])
    if weights := options.pop("sampling.weights", None):
        data = ek.read(
            data,
            items=list(
                data.select_dtypes("number")
                .drop(columns=[weights, "cluster"])
                .columns.drop(options.get("group", []), errors="ignore")
            ),
            weights=weights,
        )
    return ek.cfa(data, case["model"], preset=preset, **options)


def by_name(table, groups=None):
    table = pd.DataFrame(table).replace({"NA": np.nan, "NaN": np.nan})
    numbers = (
        table.group
        if groups is None
        else [groups.index(g) + 1 if g in groups else 1 for g in table.group]
    )
    table.index = [
        f"{lhs} :="
        if op == ":="
        else " ".join([*(sorted([lhs, rhs]) if op == "~~" else [lhs, rhs]), op, str(group)])
        for lhs, op, rhs, group in zip(table.lhs, table.op, table.rhs, numbers, strict=True)
    ]
    return table


def check_fit(fit, theirs):
    theirs = {key: value for key, value in theirs.items() if not isinstance(value, str)}
    assert (fit.df, fit.n_parameters) == (theirs["df"], theirs["npar"])
    assert fit.chi_square == pytest.approx(theirs.get("chisq.scaled", theirs["chisq"]), rel=1e-4)
    close(fit.srmr, theirs["srmr"], 1e-4)
    for name in {"logl", "aic", "bic"} & theirs.keys():
        assert getattr(fit, name.replace("logl", "log_likelihood")) == pytest.approx(
            theirs[name], rel=5e-7
        )  # seven digits are stored
    for form, suffix in (("standard", ""), ("scaled", ".scaled"), ("robust", ".robust")):
        for ours, name in (INDICES | {"cfi": "cfi", "tli": "tli"}).items():
            if name + suffix in theirs:
                assert fit.indices.loc[form, ours] == pytest.approx(
                    theirs[name + suffix], abs=2e-4
                ), name + suffix
    if "cfi.robust" in theirs:
        assert (fit.index_form, fit.cfi) == ("robust", fit.indices.cfi["robust"])


@pytest.mark.parametrize("name", CASES)
def test_the_preset_gives_lavaans_numbers(name):
    case, result = CASES[name], fitted(name)
    check_fit(result.fit, case["fit"])
    ours, theirs = by_name(result.parameters, list(result.groups)), by_name(case["parameters"])
    given = theirs.lhs.isin(result.covariates)
    theirs = theirs[((theirs.est != 0) | (theirs.free > 0)) & ~given]
    assert set(ours.index) == set(theirs.index)
    ours = ours.loc[theirs.index]
    close(ours[["estimate", "standardized"]], theirs[["est", "std.all"]].astype(float), 5e-4)
    has_error = theirs.se > 0
    close(ours.se[has_error], theirs.se[has_error], 2e-4)
    close(ours.standardized_se.fillna(0), theirs["std.se"].astype(float).fillna(0), 2e-4)
    for group, shares in zip(result.groups.values() or [result], case["r2"], strict=True):
        close(
            group.r_squared[list(shares)], pd.to_numeric(pd.Series(shares), errors="coerce"), 2e-4
        )
    theirs = by_name(case["modindices"])
    if case["options"].get("parameterization") == "theta":
        theirs = theirs[
            theirs.op != "~*~"
        ]  # a scale then follows from the rest, and cannot be freed
    ours = by_name(result.modification_indices(), list(result.groups)).loc[theirs.index]
    np.testing.assert_allclose(ours.mi, theirs.mi, rtol=1e-3)
    np.testing.assert_allclose(ours.epc, theirs.epc, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_unit_variances_give_the_same_fit_and_standardised_loadings(name):
    result, theirs = fitted(name, None), by_name(CASES[name]["parameters"])
    check_fit(result.fit, CASES[name]["fit"])
    ours = by_name(result.parameters.query("op == '=~'"), list(result.groups))
    close(ours.standardized.abs(), theirs["std.all"][ours.index].astype(float).abs(), 5e-4)


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair["nested"])
def test_difference_tests(pair):
    test = ek.compare(fitted(pair["free"]), fitted(pair["nested"]))
    assert test.df_difference == pair["df"], test.notes
    assert test.chi_square_difference == pytest.approx(pair["chisq"], rel=1e-3)
