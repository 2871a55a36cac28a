"""Whole-process times of the command: a warm run, --help, and the first run after installing."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from inputs import BFI
from timing import milliseconds

FLOOR = "import pandas, numba\nnumba.njit(cache=True)(lambda x: x + 1)(1)\n"
FIT = ["-m", "efakit", "fit", str(BFI), "-k", "5"]


def r_has_psych():
    return shutil.which("Rscript") and psych(check=False).returncode == 0


def psych(check=True):
    script = "print(psych::fa(read.csv(commandArgs(TRUE)), 5))"
    return subprocess.run(["Rscript", "-e", script, BFI], check=check, capture_output=True)


def report():
    """Print the rows; return whether all hold."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "floor.py")
        script.write_text(FLOOR)

        def python(*arguments):
            settings = os.environ | {"NUMBA_CACHE_DIR": folder}
            subprocess.run(
                [sys.executable, *arguments], env=settings, check=True, stdout=subprocess.DEVNULL
            )

        started = perf_counter()
        python(*FIT)
        first = perf_counter() - started
        floor, fit, usage = (
            milliseconds(lambda a=a: python(*a), 4)[0] / 1000
            for a in ([script], FIT, ["-m", "efakit", "--help"])
        )
    rows = {
        f"`efakit fit` on bfi; pandas, Numba and one cached kernel take {floor:.2f}": (
            fit,
            1.5 * floor,
        ),
        "`efakit --help`": (usage, 0.3),
        "the first run after installing": (first, 15),
    }
    print("\n| whole process | seconds | target |\n| --- | --- | --- |")
    for name, (seconds, target) in rows.items():
        print(f"| {name} | {seconds:.2f} | {target:.2f}{' MISSED' * (seconds > target)} |")
    if r_has_psych():
        print(
            f"| Rscript with psych, on the same file | {milliseconds(psych, 4)[0] / 1000:.2f} | |"
        )
    return all(seconds <= target for seconds, target in rows.values())
