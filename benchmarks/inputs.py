"""The data that the benchmarks run on."""

import io
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

BFI = Path(__file__).parent.parent / "tests" / "fixtures" / "bfi.csv"


class Unavailable(Exception):
    """An input that cannot be had on this machine."""


@cache
def bfi():
    return pd.read_csv(BFI).dropna().astype(int)


@cache
def spi():
    """4,000 people's answers to the 135 SAPA Personality Inventory items, from R's psychTools."""
    script = "write.csv(psychTools::spi[11:145], row.names = FALSE)"
    if shutil.which("Rscript"):
        done = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True)
        if done.returncode == 0:
            return pd.read_csv(io.StringIO(done.stdout))
    raise Unavailable("needs R's psychTools")


def simulated(rows, items, factors, categories=None, seed=1):
    """Clusters of items on factors that correlate at .3, cut into categories if asked."""
    random = np.random.default_rng(seed)
    loadings = random.uniform(0.4, 0.8, items)
    scores = random.normal(0, 0.7**0.5, (rows, factors)) + random.normal(0, 0.3**0.5, (rows, 1))
    values = random.standard_normal((rows, items))
    values *= np.sqrt(1 - loadings**2)
    values += scores[:, np.arange(items) % factors] * loadings
    if categories:
        values = 1 + np.digitize(values, np.linspace(-0.8, 1.4, categories - 1))
    return pd.DataFrame(values, columns=[f"x{i + 1}" for i in range(items)], copy=False)
