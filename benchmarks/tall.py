"""Time a streamed analysis of a tall Parquet file against a bare scan of it.

python benchmarks/tall.py [ROWS ...]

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
from pyarrow import parquet

ITEMS, FACTORS, GROUP_ROWS, REPEATS = 50, 5, 1_000_000, 3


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


def fit(path):
    import efakit as ek

    ek.efa(ek.example("holzinger"), 3)  # imports and kernels are not what is timed here
    started = time.perf_counter()
    ek.efa(path, FACTORS)
    report(started)


def report(started):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(time.perf_counter() - started, peak / 2 ** (20 if sys.platform == "darwin" else 10))


def in_subprocess(job, *arguments):
    command = [sys.executable, __file__, job.__name__, *map(str, arguments)]
    return [float(word) for word in subprocess.check_output(command).split()]


def main(sizes):
    print(f"{'rows':>12} {'scan s':>8} {'efakit s':>9} {'ratio':>6} {'peak MiB':>9}")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            if shutil.disk_usage(folder).free < 10 * ITEMS * rows:
                sys.exit(f"{folder} has no room for {rows:,} rows. Set TMPDIR to another disk.")
            path = Path(folder) / "tall.parquet"
            in_subprocess(write, path, rows)
            runs = np.array(
                [in_subprocess(scan, path) + in_subprocess(fit, path) for _ in range(REPEATS)]
            )
        bare, ours, peak = runs[:, 0].min(), runs[:, 2].min(), runs[:, 3].max()
        print(f"{rows:>12,} {bare:>8.2f} {ours:>9.2f} {ours / bare:>6.2f} {peak:>9.0f}", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (write, scan, fit)}
    if sys.argv[1:] and sys.argv[1] in jobs:
        jobs[sys.argv[1]](*sys.argv[2:])
    else:
        main([int(rows) for rows in sys.argv[1:]] or [1_000_000, 10_000_000])
