"""Time and peak memory of every feature, through each interface, at four sizes.

The data are seeded six-point items with 1% gaps, on which nothing was tuned. A function's memory
is what it allocates; the command's is its whole process.
"""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path
from time import perf_counter

import numpy as np
from inputs import simulated
from timing import milliseconds

import efakit as ek
from efakit.sklearn import FactorAnalysis

SIZES = [(150, 9, 3), (1000, 30, 5), (10_000, 30, 5), (3000, 300, 10)]


def calls(data, k, model, folder):
    result = ek.efa(data, k)
    result.fit.to_dict()
    fitted = FactorAnalysis(k).fit(data)
    return {
        "read a CSV": lambda: ek.read(folder / "data.csv"),
        "screen": lambda: ek.screen(data),
        "retain, all rules": lambda: ek.retain(data).table,
        "efa, loadings only": lambda: ek.efa(data, k),
        "efa with its fit": lambda: ek.efa(data, k).fit,
        "efa, choosing k": lambda: ek.efa(data),
        "efa, ML and geomin": lambda: ek.efa(data, k, method="ml", rotation="geomin"),
        "efa, Pearson, with its fit": lambda: ek.efa(data, k, correlation="pearson").fit,
        "efa, FIML": lambda: ek.efa(data, k, missing="fiml"),
        "cfa with errors": lambda: ek.cfa(data, model).parameters,
        "bootstrap, 200": lambda: result.bootstrap(200).loadings_se,
        "standard errors": result.standard_errors,
        "scores": lambda: result.scores(data),
        "reliability": result.reliability,
        "summary": result.summary,
        "save and load": lambda: (result.save(folder / "r.json"), ek.load(folder / "r.json")),
        "scikit-learn fit": lambda: FactorAnalysis(k).fit(data),
        "scikit-learn transform": lambda: fitted.transform(data),
    }


def commands(k, model, folder):
    data, fit = folder / "data.csv", ["fit", folder / "data.csv", "-k", k]
    return {
        "`efakit fit`": fit,
        "`efakit screen`": ["screen", data],
        "`efakit retain`": ["retain", data],
        "`efakit cfa`": ["cfa", data, model],
        "`efakit score`": ["score", data, "-k", k],
        "`efakit fit --report r.docx`": [*fit, "--report", folder / "r.docx"],
    }


def measure_call(call):
    tracemalloc.start()
    try:
        call()
    except ek.EfakitError:
        return "refused"
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    started = perf_counter()
    call()
    seconds = perf_counter() - started
    return cell(1000 * seconds if seconds > 0.5 else milliseconds(call, 0.1, 1)[0], peak / 2**20)


def measure_command(arguments):
    # A forked child would report this process's peak as its own, so the command reports it.
    script = (
        "import atexit, sys; from efakit.cli import main; atexit.register(lambda: "
        "sys.stderr.write(open('/proc/self/status').read())); main()"
    )
    started = perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)],
        capture_output=True,
        text=True,
        check=True,
    )
    return cell(
        1000 * (perf_counter() - started), int(done.stderr.split("VmHWM:")[1].split()[0]) / 1024
    )


def cell(ms, mebibytes):
    return f"{ms:,.0f} ({mebibytes:,.0f})" if ms >= 10 else f"{ms:.1f} ({mebibytes:,.0f})"


rows = {}
for n, p, k in SIZES:
    data = simulated(n, p, k, categories=6, seed=2027).astype(float)
    data = data.mask(np.random.default_rng(7).random(data.shape) < 0.01)
    model = "; ".join(f"F{j} =~ {' + '.join(data.columns[j::k])}" for j in range(k))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data.to_csv(folder / "data.csv", index=False, float_format="%g")
        for feature, call in calls(data, k, model, folder).items():
            rows.setdefault(feature, []).append(measure_call(call))
        if os.path.exists("/proc/self/status") and "--no-commands" not in sys.argv:
            for feature, arguments in commands(k, model, folder).items():
                rows.setdefault(feature, []).append(measure_command(arguments))

print("| ms (MiB) |", *(f"{n:,} × {p}, {k} factors |" for n, p, k in SIZES))
print("| --- |" + " --: |" * len(SIZES))
for feature, cells in rows.items():
    print(f"| {feature} |", *(f"{each} |" for each in cells))
