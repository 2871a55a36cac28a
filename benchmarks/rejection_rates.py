"""How often the default test rejects a true model at the 5% level.

12 items, 3 factors, N = 400, 1,000 samples; answers go missing completely at random.
"""

import numpy as np
from inputs import simulated

import efakit as ek

SAMPLES = 1000
CASES = [
    ("skewed four-point", "pairwise", 0),
    ("skewed four-point", "pairwise", 0.15),
    ("normal", "pairwise", 0),
    ("normal", "pairwise", 0.02),
    ("normal", "pairwise", 0.15),
    ("normal", "fiml", 0.15),
]

print("| items | rule | missing | rejected |\n| --- | --- | --- | --- |")
for kind, rule, gaps in CASES:
    rejected = 0
    for seed in range(SAMPLES):
        data = simulated(400, 12, 3, seed=seed).to_numpy(copy=True)
        if kind != "normal":
            data = np.digitize(data, [0, 0.7, 1.3]) + 1.0
        data[np.random.default_rng([seed, 1]).random(data.shape) < gaps] = np.nan
        fit = ek.efa(data, 3, missing=rule, rotation=None).fit
        rejected += (fit.p_value if fit.adjusted else fit.p_value_bartlett) < 0.05
    print(f"| {kind} | {rule} | {gaps:.0%} | {rejected / SAMPLES:.1%} |", flush=True)
