"""How often each named estimator rejects a true model, and how often its intervals cover.

python benchmarks/estimators.py [SAMPLES]

Nine items load .7 on three factors that correlate at .3. Continuous items have skewed factors and
residuals (χ² on 4 df); ordinal ones are normal variables cut so that 55%, 25%, 13% and 7% give
each answer. Gaps are 10%, at random.
"""

import sys

import numpy as np
from scipy.special import ndtri

import efakit as ek

MODEL = {f"F{j}": [f"x{3 * j + i}" for i in (1, 2, 3)] for j in range(3)}
LOADING = 0.7
DESIGNS = [
    ("ml", False),
    ("mlm", False),
    ("mlmv", False),
    ("mlr", False),
    ("mlr", True),
    ("wlsmv", False),
    ("wlsmv", True),
    ("ulsmv", True),
]


def sample(random, n, is_ordinal, has_gaps):
    shape = (n, 13)
    draws = (
        random.standard_normal(shape) if is_ordinal else (random.chisquare(4, shape) - 4) / 8**0.5
    )
    factors = 0.3**0.5 * draws[:, :1] + 0.7**0.5 * draws[:, 1:4]
    answers = LOADING * np.repeat(factors, 3, axis=1) + (1 - LOADING**2) ** 0.5 * draws[:, 4:]
    if is_ordinal:
        answers = 1.0 + np.searchsorted(ndtri([0.55, 0.8, 0.93]), answers)
    return np.where(random.random(answers.shape) < 0.1 * has_gaps, np.nan, answers)


def rates(estimator, has_gaps, n, count):
    random, rejected, covered = np.random.default_rng(n), [], []
    for _ in range(count):
        rows = sample(random, n, estimator.endswith("lsmv"), has_gaps)
        result = ek.cfa(rows, MODEL, estimator=estimator)
        loadings = result.parameters.query("op == '=~'")
        rejected.append(result.fit.p_value < 0.05)
        covered.append(
            (loadings.standardized_lower < LOADING) & (loadings.standardized_upper > LOADING)
        )
    return f"{np.mean(rejected):.1%} | {np.mean(covered):.1%}"


def main(count):
    print("| estimator | gaps | rejected, N = 150 | covered | rejected, N = 500 | covered |")
    print("| --- | --- | --: | --: | --: | --: |")
    for estimator, has_gaps in DESIGNS:
        cells = " | ".join(rates(estimator, has_gaps, n, count) for n in (150, 500))
        print(f"| `{estimator}` | {'10%' if has_gaps else 'none'} | {cells} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
