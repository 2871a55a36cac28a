"""Data, stored references and helpers that the tests share."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import efakit as ek

HERE = Path(__file__).parent
DATA = HERE / "fixtures"
FACTORS = {"bfi": 5, "holzinger": 3}
LAVAAN_NAMES = {
    "chisq": "chi_square",
    "pvalue": "p_value",
    "rmsea.ci.lower": "rmsea_lower",
    "rmsea.ci.upper": "rmsea_upper",
    "logl": "log_likelihood",
}


@cache
def reference(name):
    return json.loads((HERE / "reference" / f"{name}.json").read_text())


def real(name):
    if name == "holzinger":
        return ek.example("holzinger")
    answers = pd.read_csv(DATA / "bfi.csv")
    return answers if name == "bfi_gaps" else answers.dropna()


def pearson(name):
    """For comparisons with programs that take ratings as measurements."""
    return ek.correlate(real(name), "pearson")


def published(name):
    return np.loadtxt(DATA / "minima" / f"{name}.csv", delimiter=",")


def close(actual, expected, tolerance):
    assert actual is not None
    assert expected is not None
    np.testing.assert_allclose(np.asarray(actual, float), expected, rtol=0, atol=tolerance)


def matching(theirs, ours):
    """The signed permutation that puts the columns of `theirs` in the order and sign of `ours`."""
    theirs, ours = np.asarray(theirs), np.asarray(ours)
    products = theirs.T @ ours
    rows, columns = linear_sum_assignment(-np.abs(products))
    arrangement = np.zeros_like(products)
    arrangement[rows, columns] = np.sign(products[rows, columns])
    return arrangement


def same_solution(ours, theirs, tolerance):
    arrangement = matching(theirs["loadings"], ours.loadings)
    close(ours.loadings, theirs["loadings"] @ arrangement, tolerance)
    close(ours.phi, arrangement.T @ theirs["phi"] @ arrangement, tolerance)


def same_fit(fit, measures, tolerance):
    """The plain test and indices, which stand beside the default ones."""
    plain = {**fit.tests.loc["likelihood ratio"], **fit.indices.loc["standard"]}
    for theirs, expected in measures.items():
        name = LAVAAN_NAMES.get(theirs, theirs)
        close(plain.get(name, getattr(fit, name)), expected, tolerance)


def minres_objective(correlations, loadings):
    residuals = correlations - loadings @ loadings.T
    return (residuals**2).sum() - (residuals.diagonal() ** 2).sum()


def simulate(seed, k=3, per_factor=4, n=300, between=0.3):
    """Normal answers from k correlated clusters of items."""
    random = np.random.default_rng(seed)
    p = k * per_factor
    loadings = np.repeat(np.eye(k), per_factor, axis=0) * random.uniform(0.55, 0.8, (p, 1))
    factors = random.multivariate_normal(np.zeros(k), between + (1 - between) * np.eye(k), n)
    noise = random.standard_normal((n, p)) * np.sqrt(1 - (loadings**2).sum(axis=1))
    return pd.DataFrame(factors @ loadings.T + noise, columns=[f"q{i + 1}" for i in range(p)])


def clusters(n, factors=3, each=4, loading=0.7, r=0.3, seed=0):
    """Normal answers x1, x2, …: `each` items on each factor, and all factors correlated at `r`."""
    pattern = np.kron(np.eye(factors), np.ones((each, 1))) * np.reshape(loading, (-1, 1))
    sigma = pattern @ (r + (1 - r) * np.eye(factors)) @ pattern.T
    np.fill_diagonal(sigma, 1)
    draws = np.random.default_rng(seed).standard_normal((n, len(sigma)))
    return pd.DataFrame(draws @ np.linalg.cholesky(sigma).T).rename(columns=lambda i: f"x{i + 1}")


def with_gaps(data, share, seed=0):
    return data.mask(np.random.default_rng([seed, 1]).random(data.shape) < share)


seeds = st.integers(0, 10**6)
surveys = st.builds(simulate, seeds, k=st.just(3), per_factor=st.integers(4, 6))


@st.composite
def awkward_problems(draw):
    """Small samples with no simple structure, and any k: Heywood cases are the rule."""
    p = draw(st.integers(3, 20))
    random = np.random.default_rng(draw(seeds))
    rows = random.standard_normal((draw(st.integers(p + 2, 60)), p))
    rows += random.standard_normal((len(rows), 2)) @ random.standard_normal((2, p))
    return np.corrcoef(rows.T), draw(st.integers(1, min(p - 1, 6)))


def survey(categories=None, gaps=0.0, rows=3000):
    """Answers to q1 … q8 on two factors: continuous, or rated from 1 to `categories`."""
    random = np.random.default_rng(0)
    values = np.repeat(random.normal(size=(rows, 2)), 4, axis=1) + random.normal(size=(rows, 8))
    if categories:
        values = np.digitize(values, np.linspace(-2, 2, categories + 1)[1:-1]) + 1.0
    values[random.random(values.shape) < gaps] = np.nan
    return pd.DataFrame(values, columns=[f"q{j}" for j in range(1, 9)])


@cache
def _studies():
    """The data sets of reference/models.R, by the same recipes."""

    def designed(table, is_heavy, cluster_size):
        i = np.arange(1, len(table) + 1)
        return table.assign(
            weight=0.5 + i % 7 / 4 + is_heavy / 2, cluster=(i - 1) // cluster_size + 1
        )

    def patterned(table, columns, first=1):
        i, table = np.arange(1, len(table) + 1), table.copy()
        for j, column in enumerate(columns, first):
            table[column] = table[column].mask((i + 3 * j) % (j + 7) == 0)
        return table

    pupils = real("holzinger").join(pd.read_csv(DATA / "holzinger-background.csv"))
    pupils = designed(pupils, pupils.school == "Pasteur", 6)
    gaps = patterned(pupils, [f"x{j}" for j in range(2, 10)], 2)
    gaps["x5"] = gaps.x5.mask((pupils.x1 < 4.4) & (pupils.index % 2 == 1))
    items = [f"{s}{j + (s == 'A')}" for s in "ACN" for j in range(1, 5)]
    people = real("bfi_gaps")[items].join(pd.read_csv(DATA / "bfi-background.csv"))[:1200]
    cut = people[items].replace({2: 1, 3: 2, 4: 2, 5: 3, 6: 4})
    binary = (cut > 2).astype(float).where(cut.notna()).add_prefix("b")
    base = cut.join(binary).assign(gender=people.gender, decades=people.age / 10)
    base = designed(base, base.gender == 1, 10)
    return {
        "holzinger": pupils,
        "holzinger_gaps": gaps,
        "bfi": people,
        "bfi_cut": base.dropna(),
        "bfi_pairwise": patterned(patterned(base, items), binary.columns),
        "democracy": pd.read_csv(DATA / "democracy.csv"),
    }


def study(name):
    return _studies()[name].copy()
