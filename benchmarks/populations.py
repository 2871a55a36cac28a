"""Questionnaires whose true structure is known, for the study of the defaults."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

KINDS = ("normal", "lognormal", "binary", "floor-heavy", "oppositely skewed")
_SKEWED = ndtri([0.5, 0.75, 0.88, 0.96])
_FLOOR = ndtri([0.65, 0.82, 0.92, 0.97])
_SPREAD = 0.5  # of the logarithm: a skew of 1.75 and an excess kurtosis of 5.9


@dataclass(frozen=True)
class Design:
    """Clusters of items on factors that all correlate at `between`.

    Unless it is given, `loading` runs from .55 to .80 in each cluster. A `minor` factor has that
    loading on four items, from more than one cluster. `clutter` is the share of each item's
    variance that comes from twenty more factors of falling size, drawn anew for each sample.
    """

    kind: str = "normal"
    factors: int = 3
    each: int = 5
    n: int = 300
    gaps: float = 0.0
    between: float = 0.3
    loading: float | None = None
    minor: float = 0.0
    clutter: float = 0.0

    @property
    def items(self):
        return self.factors * self.each

    @property
    def pattern(self):
        sizes = np.linspace(0.8, 0.55, self.each) if self.loading is None else self.loading
        return np.kron(np.eye(self.factors), (np.ones(self.each) * sizes)[:, None])

    @property
    def names(self):
        return [f"x{i + 1}" for i in range(self.items)]

    @property
    def model(self):
        return {
            f"F{j + 1}": self.names[j * self.each : (j + 1) * self.each]
            for j in range(self.factors)
        }

    def latent(self, random):
        def draw(count):
            values = random.standard_normal((self.n, count))
            if self.kind != "lognormal":
                return values
            return np.expm1(_SPREAD * values - _SPREAD**2 / 2) / np.sqrt(np.expm1(_SPREAD**2))

        factors = self.between**0.5 * draw(1) + (1 - self.between) ** 0.5 * draw(self.factors)
        minor = np.zeros(self.items)
        minor[np.linspace(1, self.items - 2, 4).round().astype(int)] = self.minor
        rest = np.sqrt(1 - (self.pattern**2).sum(axis=1) - minor**2 - self.clutter)
        values = factors @ self.pattern.T + draw(1) * minor + draw(self.items) * rest
        if not self.clutter:
            return values
        small = random.standard_normal((20, self.items)) * 0.9 ** np.arange(20)[:, None]
        return values + draw(20) @ (small / np.linalg.norm(small, axis=0)) * self.clutter**0.5

    def answers(self, latent):
        if self.kind == "binary":  # from 20% to 80% say yes
            cuts = ndtri(np.array([0.5, 0.2, 0.7, 0.35, 0.8]))[np.arange(self.items) % 5]
            return (latent > cuts).astype(float)
        if self.kind == "floor-heavy":
            return 1.0 + np.digitize(latent, _FLOOR)
        if self.kind == "oppositely skewed":
            is_even = np.arange(self.items) % 2 == 0
            return 1.0 + np.where(
                is_even, np.digitize(latent, _SKEWED), np.digitize(latent, -_SKEWED[::-1])
            )
        return latent

    def sample(self, seed):
        """With answers missing completely at random."""
        random = np.random.default_rng([seed, self.items, self.n])
        values = self.answers(self.latent(random))
        values[random.random(values.shape) < self.gaps] = np.nan
        return pd.DataFrame(values, columns=self.names)

    def selective(self, seed):
        """Those who score high on a cluster's first two items mostly skip its last two."""
        table, random = self.sample(seed), np.random.default_rng([seed, 1])
        for names in self.model.values():
            total = table[names[:2]].sum(axis=1) + random.normal(0, 0.01, self.n)
            skips = random.random(self.n) < np.where(total > total.quantile(0.6), 0.9, 0.05)
            table.loc[skips, names[-2:]] = np.nan
        return table
