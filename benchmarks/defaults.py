"""The simulation study behind docs/defaults.md. Every sample is seeded.

python benchmarks/defaults.py [PART ...]     tests, weak, gaps, indices, factors, peers

The whole study takes under an hour on two cores. `peers` needs Rscript, with psych and lavaan.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from itertools import product
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd
from populations import KINDS, Design

import efakit as ek
from efakit.inference.bootstrap import alignment

SAMPLES = 500
FEWER_SAMPLES = 200  # for power, and for R
REPLICATES = 99
OMITTED = 0.45
SIZES = [(2, 5, 150), (3, 5, 300), (4, 10, 150)]  # factors, items on each, N


def averaged(measure, design, samples=SAMPLES):
    """Each measure's mean over the samples in which it could be taken."""
    rows = POOL.map(partial(attempted, measure, design), range(samples))
    return pd.DataFrame(rows).astype(float).mean()


def attempted(measure, design, seed):
    try:
        return measure(design, seed) | {"failed": False}
    except ek.EfakitError:
        return {"failed": True}


def show(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def percent(means, *names):
    return " / ".join(f"{100 * means[name]:.1f}" for name in names)


def explored(table, design, **options):
    result = ek.efa(table, design.factors, items="all", **options)
    return result.turned(alignment(result.model.loadings[None], design.pattern)[0])


def rejections(design, seed, **options):
    table = design.sample(seed)
    results = explored(table, design, **options), ek.cfa(table, design.model, **options)
    return {name: r.fit.p_value < 0.05 for name, r in zip(("efa", "cfa"), results, strict=True)}


def tests_and_intervals(design, seed):
    table, pairs = design.sample(seed), np.triu_indices(design.factors, 1)
    first, second = explored(table, design), ek.cfa(table, design.model)
    drawn, rows = first.bootstrap(REPLICATES, seed=seed), second.parameters
    loadings, phi = rows[rows.op == "=~"], rows[(rows.op == "~~") & (rows.lhs != rows.rhs)]
    truth = dict(zip(design.names, design.pattern.sum(axis=1), strict=True))

    def covered(lower, upper, value):
        return np.mean((np.asarray(lower) <= value) & (value <= np.asarray(upper)))

    ends = ["standardized_lower", "standardized_upper"]
    return {
        "efa": first.fit.p_value < 0.05,
        "cfa": second.fit.p_value < 0.05,
        "efa loadings": covered(drawn.loadings_lower, drawn.loadings_upper, design.pattern),
        "efa phi": covered(
            drawn.phi_lower.to_numpy()[pairs], drawn.phi_upper.to_numpy()[pairs], design.between
        ),
        "cfa loadings": covered(*loadings[ends].to_numpy().T, loadings.rhs.map(truth).to_numpy()),
        "cfa phi": covered(*phi[ends].to_numpy().T, design.between),
    }


def tests():
    show("items", "p", "N", "gaps", "rejected", "power", "loadings", "Φ", "failed")
    for (factors, each, n), kind, gaps in product(SIZES, KINDS, (0, 0.15)):
        design = Design(kind, factors, each, n, gaps)
        means = averaged(tests_and_intervals, design)
        power = averaged(rejections, replace(design, minor=OMITTED), FEWER_SAMPLES)
        show(
            *(kind, design.items, n, f"{gaps:.0%}"),
            *(percent(each, "efa", "cfa") for each in (means, power)),
            *(percent(means, f"efa {part}", f"cfa {part}") for part in ("loadings", "phi")),
            percent(means, "failed"),
        )


def weak():
    show("Φ", "loadings", "Φ covered", "failed")
    for between in (0, 0.3, 0.5):
        means = averaged(tests_and_intervals, Design("normal", 3, 4, 200, 0, between, 0.4))
        parts = (percent(means, f"efa {part}", f"cfa {part}") for part in ("loadings", "phi"))
        show(between, *parts, percent(means, "failed"))


def bias(design, seed, missing="auto"):
    table, found = design.selective(seed), {}
    first = explored(table, design, missing=missing)
    matrix = first.correlation  # imputed once, for both
    is_skipped = table.isna().any().to_numpy()
    results = {"efa": first, "cfa": ek.cfa(matrix, design.model)}
    for name, result in results.items():
        errors = (result.model.loadings - design.pattern)[design.pattern > 0]
        found |= {f"{name} bias": errors[is_skipped].mean(), name: result.fit.p_value < 0.05}
    return found


def gaps():
    show("items", "bias, pairwise", "bias, default", "rejected")
    for kind in ("normal", "binary", "floor-heavy"):
        design = Design(kind, 2, 5, 500)
        pairwise, default = (
            averaged(partial(bias, missing=m), design) for m in ("pairwise", "auto")
        )
        biases = (f"{m['efa bias']:.3f} / {m['cfa bias']:.3f}" for m in (pairwise, default))
        show(kind, *biases, percent(default, "efa", "cfa"))
    always = partial(rejections, missing="impute")
    means = averaged(always, Design("binary", 3, 5, 300, 0.15), FEWER_SAMPLES)
    print(f"\nImputing unrelated gaps in 15 binary items rejects {percent(means, 'efa', 'cfa')}.")


def indices():
    show("model", "RMSEA, continuous / binary", "CFI, continuous / binary")
    design = Design("binary", 3, 4, 100_000, between=0.6)
    latent = design.latent(np.random.default_rng(0))
    tables = [pd.DataFrame(x, columns=design.names) for x in (latent, design.answers(latent))]
    merged = {"F": design.names[:8], "G": design.names[8:]}
    for name, fit in {
        "efa, one factor": lambda table: ek.efa(table, 1).fit,
        "efa, two factors": lambda table: ek.efa(table, 2).fit,
        "cfa, one factor": lambda table: ek.cfa(table, {"F": design.names}).fit,
        "cfa, two factors": lambda table: ek.cfa(table, merged).fit,
    }.items():
        fits = list(map(fit, tables))
        show(name, *(" / ".join(f"{getattr(f, i):.3f}" for f in fits) for i in ("rmsea", "cfi")))
    show("items", "true reliability", "omega", "on the correlations")
    for kind in KINDS:
        # Two forms of six items: the correlation of their sums is the reliability of each.
        forms = Design(kind, 1, 20, 400_000, loading=0.6).sample(0)
        first, second = forms.iloc[:, :6], forms.iloc[:, 10:16]
        means = averaged(omegas, Design(kind, 1, 6, 500, loading=0.6))
        truth = first.sum(axis=1).corr(second.sum(axis=1))
        show(kind, f"{truth:.3f}", *(f"{means[e]:.3f} / {means[c]:.3f}" for e, c in _OMEGAS))


_OMEGAS = ("efa", "cfa"), ("efa correlations", "cfa correlations")


def omegas(design, seed):
    table = design.sample(seed)
    results = ek.efa(table, 1, items="all"), ek.cfa(table, design.model)
    return {
        name: result.reliability(basis=basis).omega_total
        for names, basis in zip(_OMEGAS, (None, "correlations"), strict=True)
        for name, result in zip(names, results, strict=True)
    }


def counts(design, seed):
    """Sizes take turns, so that each part of the grid has them all."""
    shapes = [(1, 10)] if design.factors == 1 else [(2, 6), (3, 4), (4, 5), (5, 6)]
    (factors, each), n = list(product(shapes, (200, 400, 800)))[seed % (3 * len(shapes))]
    design = replace(design, factors=factors, each=each, n=n)
    found = ek.retain(design.sample(seed).to_numpy(), draws=100, seed=seed)
    truth = factors * (design.loading != 0)
    return {"default": found.n_factors == truth, "plain": found.parallel.n_factors == truth}


def factors():
    kinds = {"strong": {}, "weak": {"loading": 0.4}, "with minor factors": {"clutter": 0.1}}
    kinds["weak, with minor factors"] = kinds["weak"] | kinds["with minor factors"]
    kinds["strong, binary items"] = {"kind": "binary"}
    show("factors", "one factor", *(f"Φ = {between}" for between in (0, 0.3, 0.5, 0.7)))
    for name, options in kinds.items():
        designs = [Design(factors=1, **options)]
        designs += [Design(between=between, **options) for between in (0, 0.3, 0.5, 0.7)]
        show(name, *(percent(averaged(counts, design), "default", "plain") for design in designs))
    print(f"\nOn noise: {percent(averaged(counts, Design(loading=0)), 'default', 'plain')}.")


def peers():
    if not shutil.which("Rscript"):
        print("R is not installed.")
        return
    show("items", "p", "N", "psych / lavaan")
    for (factors, each, n), kind in product(SIZES, KINDS):
        design = Design(kind, factors, each, n)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "samples.bin")
            np.stack([design.sample(seed).to_numpy().T for seed in range(FEWER_SAMPLES)]).tofile(
                path
            )
            script = Path(__file__).with_name("peer_defaults.R")
            command = map(str, ["Rscript", script, path, n, factors, each, FEWER_SAMPLES])
            done = subprocess.run(list(command), capture_output=True, text=True, check=True)
        show(kind, design.items, n, done.stdout.strip())


PARTS = {part.__name__: part for part in (tests, weak, gaps, indices, factors, peers)}

if __name__ == "__main__":
    os.environ["EFAKIT_NUM_THREADS"] = "1"
    with Pool() as POOL:
        for chosen in sys.argv[1:] or PARTS:
            print(f"\n## {chosen} (efa / cfa, or default / plain; in percent)\n")
            PARTS[chosen]()
