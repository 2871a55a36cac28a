"""Multiple imputation from the normal variables behind the answers, by data augmentation.

Each sweep draws every latent value given the others, within the bounds that its answer sets, and
then the thresholds and the correlations under Bayesian bootstrap weights. A few cases for each
item pull the correlations towards their own factor structure, which keeps small samples stable.
"""

from functools import partial

import numpy as np

from efakit.core.arrays import Bools, Floats, Names
from efakit.core.linalg.dense import leading_eigenpairs, standardised
from efakit.core.threads import spans, thread_map
from efakit.moments.rows import AnswerRows, each_case
from efakit.moments.tables import Categories

_PRIOR_CASES_PER_ITEM = 4
# Up to so many cells: the copies, and the sweeps between them. Small samples mix more slowly.
_PLANS = [(20_000, (20, 6)), (400_000, (20, 4)), (np.inf, (10, 3))]
_CHUNK_CELLS = 60_000


def imputed(rows: AnswerRows, items: Names, covariates: Floats | None, seed: int) -> AnswerRows:
    """Completed copies of the rows. They do not depend on the order of the rows or the items."""
    if covariates is not None and rows.weights is not None and rows.repeats:
        covariates = covariates[each_case(rows.weights, len(items))]
    rows, columns = rows.one_row_a_case(), np.argsort(items)
    values, ordinal = rows.values[:, columns], rows.ordinal[columns]
    if covariates is not None:
        values = np.hstack([values, covariates])
        ordinal = np.pad(ordinal, (0, covariates.shape[1]))
    order = np.lexsort([rows.shares, *values.T])
    chain = _Chain(values[order], ordinal, rows.shares[order], np.random.default_rng(seed))
    copies, spacing = next(plan for cells, plan in _PLANS if values.size < cells)
    stack = np.empty((copies, *rows.values.shape))
    chain.advance(10 * spacing)
    for copy in stack:
        chain.advance(spacing)
        copy[np.ix_(order, columns)] = chain.completed()[:, : len(columns)]
    weights = np.ones(len(values)) if rows.weights is None else rows.weights
    stacked = stack.reshape(-1, len(columns))
    return AnswerRows(
        stacked, rows.ordinal, np.tile(weights / copies, copies), False, copies, rows, rows.blur
    )


class _Chain:
    """Arrays have a row for each item. `latent` is kept in standard scores."""

    def __init__(
        self, values: Floats, ordinal: Bools, shares: Floats, random: np.random.Generator
    ) -> None:
        self.values, self.gaps, self.ordinal = values, np.isnan(values).T.copy(), ordinal
        self.shares, self.random = shares, random
        categories = Categories.of(values[:, ordinal])
        self.levels = dict(zip(np.flatnonzero(ordinal).tolist(), categories.levels, strict=True))
        self.codes = dict(zip(self.levels, categories.codes.T.copy(), strict=True))
        self.centres, self.scales = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        self.latent = np.nan_to_num((values - self.centres) / self.scales).T.copy()
        self.cuts: dict[int, Floats] = {}
        self._draw_thresholds(shares)
        p, self.size = len(ordinal), 1 / (shares @ shares)
        start = standardised((self.latent * shares) @ self.latent.T)
        clear = np.count_nonzero(np.linalg.eigvalsh(start) > (1 + np.sqrt(p / self.size)) ** 2)
        self.n_factors = max(1, min(int(clear) + 1, p // 3))
        self.uniquenesses = np.full(p, 0.5)
        self._settle(start)

    def advance(self, sweeps: int) -> None:
        p, n = self.latent.shape
        for _ in range(sweeps):
            chances = self.random.random((p, n))
            thread_map(partial(self._draw_latent, chances), spans(n, max(1000, _CHUNK_CELLS // p)))
            weights = self.shares * self.random.standard_exponential(n)
            weights /= weights.sum()
            self._draw_thresholds(weights)
            self._draw_correlations(weights)

    def completed(self) -> Floats:
        drawn = self.centres + self.scales * self.latent.T
        for item, levels in self.levels.items():
            drawn[:, item] = levels[self.codes[item]]
        return np.where(self.gaps.T, drawn, self.values)

    def _draw_latent(self, chances: Floats, span: slice) -> None:
        from scipy.special import ndtr, ndtri

        latent = self.latent[:, span].copy()
        for item, (own, line) in enumerate(zip(latent, self.precision, strict=True)):
            gaps, chance = self.gaps[item, span], chances[item, span]
            means, spread = own - line @ latent / line[item], line[item] ** -0.5
            if not self.ordinal[item]:
                own[gaps] = means[gaps] + spread * ndtri(chance[gaps].clip(1e-12))
                continue
            cuts, codes = self.cuts[item], self.codes[item][span]
            low = (np.where(gaps, -np.inf, cuts[codes]) - means) / spread
            high = (np.where(gaps, np.inf, cuts[codes + 1]) - means) / spread
            side = np.where(low > 0, -1.0, 1.0)  # the nearer tail keeps its digits
            first, last = ndtr(side * low), ndtr(side * high)
            drawn = side * ndtri((first + chance * (last - first)).clip(1e-300, 1 - 1e-16))
            own[:] = means + spread * drawn.clip(low, high)
            codes[gaps] = cuts.searchsorted(own[gaps]) - 1
        self.latent[:, span] = latent

    def _draw_thresholds(self, weights: Floats) -> None:
        from scipy.special import ndtri

        for item, codes in self.codes.items():
            below = np.bincount(codes + 1, weights)[1:].cumsum()
            inner = ndtri((below[:-1] / below[-1]).clip(1e-9, 1 - 1e-9))
            self.cuts[item] = np.concatenate([[-np.inf], inner, [np.inf]])

    def _draw_correlations(self, weights: Floats) -> None:
        means = self.latent @ weights
        self.latent -= means[:, None]
        weighted = self.latent * np.sqrt(weights)
        covariances = weighted @ weighted.T
        deviations = np.sqrt(covariances.diagonal())
        self.latent /= deviations[:, None]
        self.centres += self.scales * means
        self.scales *= deviations
        self._settle(standardised(covariances))

    def _settle(self, matrix: Floats) -> None:
        """Take the precision of `matrix`, once it is pulled towards its factor structure."""
        roots = np.sqrt(self.uniquenesses)[:, None]
        values, vectors = leading_eigenpairs(matrix / roots / roots.T, self.n_factors)
        loadings = roots * vectors * np.sqrt(np.maximum(values - 1, 0))
        self.uniquenesses = np.maximum(1 - (loadings**2).sum(axis=1), 0.05)
        structured = standardised(loadings @ loadings.T + np.diag(self.uniquenesses))
        pull = 1 / (1 + self.size / (_PRIOR_CASES_PER_ITEM * len(matrix)))
        self.precision = np.linalg.inv(matrix + pull * (structured - matrix))
