"""Time and peak memory of three large default analyses, each in a process of its own.

python benchmarks/large.py [ROWS ...]     the sizes of the tall Parquet file

Ten million rows take 4 GB of the temporary folder while this runs.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from inputs import simulated
from pyarrow import parquet

ITEMS, FACTORS, GROUP_ROWS, REPEATS = 50, 5, 1_000_000, 5


def write(path, rows):
    random, names = np.random.default_rng(0), [f"x{j + 1}" for j in range(ITEMS)]
    with parquet.ParquetWriter(path, pa.schema(dict.fromkeys(names, pa.float64()))) as writer:
        for start in range(0, int(rows), GROUP_ROWS):
            size = min(GROUP_ROWS, int(rows) - start)
            factors = random.standard_normal((FACTORS, size))
            columns = [factors[j % FACTORS] + random.standard_normal(size) for j in range(ITEMS)]
            writer.write_table(pa.table(columns, names=names))


def scan(path):
    started = time.perf_counter()
    for _ in parquet.ParquetFile(path, pre_buffer=False).iter_batches():
        pass
    report(started)


def tall(path):
    fit(path, FACTORS, warm_up=simulated(100, 9, 3))


def wide():
    fit(simulated(500, 50_000, 10), 10, warm_up=simulated(20, 1100, 2))


def ordinal():
    fit(simulated(4000, 135, 27, categories=4), 27, warm_up=simulated(200, 9, 3, categories=4))


def fit(data, k, warm_up):
    import efakit as ek

    ek.efa(warm_up, 2).fit.to_dict()  # imports and kernels are not what is timed here
    started = time.perf_counter()
    ek.efa(data, k).fit.to_dict()
    report(started)


def report(started):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(time.perf_counter() - started, peak / 2 ** (20 if sys.platform == "darwin" else 10))


def in_subprocess(job, *arguments):
    command = [sys.executable, __file__, job.__name__, *map(str, arguments)]
    return [float(word) for word in subprocess.check_output(command).split()]


def main(sizes):
    def row(name, runs, remark=""):
        seconds, peak = np.median(runs[:, 0]), runs[:, 1].max()
        print(f"| {name} | {seconds:.2f} | {peak:,.0f} | {remark} |", flush=True)

    def repeated(*jobs):
        """Each job's seconds and peak, taken in turn so that a busy spell slows them alike."""
        return np.swapaxes([[in_subprocess(*job) for job in jobs] for _ in range(REPEATS)], 0, 1)

    print("| default analysis | seconds | peak MiB | against a bare scan |")
    print("| --- | --: | --: | --- |")
    row("4,000 × 135 four-point items, 27 factors, adjusted test", *repeated([ordinal]))
    row("500 × 50,000, 10 factors", *repeated([wide]))
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            if shutil.disk_usage(folder).free < 10 * ITEMS * rows:
                sys.exit(f"{folder} has no room for {rows:,} rows. Set TMPDIR to another disk.")
            path = Path(folder) / "tall.parquet"
            in_subprocess(write, path, rows)
            scans, fits = repeated([scan, path], [tall, path])
        bare = np.median(scans[:, 0])
        remark = f"{np.median(fits[:, 0]) / bare:.1f}× its {bare:.2f} s"
        row(f"{rows:,} × {ITEMS} in Parquet, {FACTORS} factors", fits, remark)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (write, scan, tall, wide, ordinal)}
    if sys.argv[1:] and sys.argv[1] in jobs:
        jobs[sys.argv[1]](*sys.argv[2:])
    else:
        main([int(rows) for rows in sys.argv[1:]] or [1_000_000, 10_000_000])
