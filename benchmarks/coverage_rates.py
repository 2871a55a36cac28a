"""How often 95% intervals cover the population's rotated solution.

12 items on 3 factors that correlate at .3, N = 400. Each rate is the mean over all loadings, or
all factor correlations. Usage: python coverage_rates.py [SAMPLES [REPLICATES]]
"""

import sys

import numpy as np

import efakit as ek
from efakit.inference.bootstrap import alignment

SAMPLES, REPLICATES = [*map(int, sys.argv[1:]), *[400, 199][len(sys.argv) - 1 :]]
pattern = np.repeat(np.eye(3), 4, axis=0) * np.tile([0.8, 0.7, 0.6, 0.5], 3)[:, None]
pattern[[3, 7, 11], [1, 2, 0]] = 0.2
population = pattern @ (0.3 + 0.7 * np.eye(3)) @ pattern.T
np.fill_diagonal(population, 1)
pairs = np.triu_indices(3, 1)


def covered(result, truth, seed):
    arrangement = alignment(truth.loadings.to_numpy()[None], result.model.loadings)[0]
    loadings = truth.loadings.to_numpy() @ arrangement
    phi = arrangement.T @ truth.phi.to_numpy() @ arrangement
    bootstrap, errors = result.bootstrap(REPLICATES, seed=seed), result.standard_errors()
    hits = [
        (bootstrap.loadings_lower <= loadings) & (loadings <= bootstrap.loadings_upper),
        ((bootstrap.phi_lower <= phi) & (phi <= bootstrap.phi_upper)).to_numpy()[pairs],
        abs(result.loadings - loadings) <= 1.96 * errors.loadings,
        (abs(result.phi - phi) <= 1.96 * errors.phi).to_numpy()[pairs],
    ]
    return [np.mean(np.asarray(hit)) for hit in hits]


print("| items | rotation | bootstrap: loadings | Φ | delta method: loadings | Φ |")
print("| --- | --- | --- | --- | --- | --- |")
for kind in ("continuous", "skewed four-point"):
    for rotation in ("oblimin", "promax"):
        truth, rates = ek.efa(population, 3, rotation=rotation), []
        for seed in range(SAMPLES):
            data = np.random.default_rng([seed, 1]).multivariate_normal(
                np.zeros(12), population, 400
            )
            data = data if kind == "continuous" else np.digitize(data, [0, 0.7, 1.3])
            rates.append(covered(ek.efa(data, 3, rotation=rotation), truth, seed))
        print(
            f"| {kind} | {rotation} |",
            *(f"{rate:.1%} |" for rate in np.mean(rates, axis=0)),
            flush=True,
        )
