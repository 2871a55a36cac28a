"""Seeded questionnaires of the kinds that people run, with and without background columns."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

SIZES = (50, 50, 75, 100, 150, 200, 400, 1000, 3000)
NAMINGS = ("one family", "subscales", "words", "sentences")
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def _words(random, count):
    picks = random.choice(len(_SYLLABLES) ** 2, count, replace=False)
    return [_SYLLABLES[n // len(_SYLLABLES)] + _SYLLABLES[n % len(_SYLLABLES)] + "x" for n in picks]


def questionnaire(seed):
    """Items alone: 2 to 11 points, often skewed, with unused ends, gaps and mixed formats."""
    random = np.random.default_rng(seed)
    n, k, size = random.choice(SIZES), random.integers(1, 6), random.integers(3, 9)
    size = max(size, 5) if k == 1 else size
    p, factor = k * size, np.repeat(np.arange(k), size)
    between = random.uniform(0, 0.6)
    scores = random.normal(0, (1 - between) ** 0.5, (n, k)) + random.normal(0, between**0.5, (n, 1))
    loadings = random.uniform(0.4, 0.85, p)
    latent = (
        scores[:, factor] * loadings + random.standard_normal((n, p)) * (1 - loadings**2) ** 0.5
    )
    is_reversed = random.random(p) < random.choice([0, 0.3])

    points, lowest = np.full(p, random.integers(2, 12)), random.integers(0, 2)
    if is_mixed := random.random() < 0.3:
        points = random.choice(random.choice(np.arange(2, 12), random.integers(2, 4), False), p)
    skew = random.choice([0, 0.6, 1.2]) * random.choice([-1, 1])
    shifts = skew + random.normal(0, 0.3, k)[factor] + random.normal(0, 0.25, p)
    values = np.empty((n, p))
    for j in range(p):
        cuts = ndtri(np.arange(1, points[j]) / points[j]) * random.uniform(1, 1.7)
        codes = np.digitize(latent[:, j] + shifts[j], cuts)
        if points[j] > 3 and random.random() < 0.1:  # an end that nobody used
            codes = codes.clip(*((1, None) if random.random() < 0.5 else (None, points[j] - 2)))
        values[:, j] = (points[j] - 1 - codes if is_reversed[j] else codes) + (
            lowest if points[j] < 11 else 0
        )
    values[random.random((n, p)) < random.choice([0, 0, 0.02, 0.1])] = np.nan

    naming = random.choice(NAMINGS)
    names = {
        "one family": [f"q{j + 1}" for j in range(p)],
        "subscales": [f"{'ABCDE'[f]}{j % size + 1}" for j, f in enumerate(factor)],
        "words": _words(random, p),
        "sentences": [f"I often feel that {word} matters" for word in _words(random, p)],
    }[naming]
    items = pd.DataFrame(values, columns=names)
    items.attrs = {"naming": naming, "mixed": bool(is_mixed)}
    return items.loc[:, items.nunique() > 1]


def with_background(items, seed):
    """Beside age, sex and schooling, under names that no word list holds."""
    random, n = np.random.default_rng([seed, 1]), len(items)
    background = pd.DataFrame(
        {
            "aldur": random.integers(18, 70, n),
            "kyn": random.integers(1, 3, n),
            "menntun": random.integers(1, random.integers(4, 8), n),
        }
    ).iloc[:, random.permutation(3)]
    return pd.concat([background, items][:: random.choice([-1, 1])], axis=1)


def with_skips(items, seed, share=0.015):
    """A 1-based scale on which some skipped answers are saved as 0."""
    return items.mask(np.random.default_rng([seed, 2]).random(items.shape) < share, 0)
