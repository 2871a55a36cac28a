"""The sample moments that WLSMV and ULSMV fit, and each row's influence on them.

Each item is estimated by itself, and then each pair with its two items held. The bread of the
influence is made of outer products of scores, as in lavaan. That is wrong for continuous items
that are not normal, so outside lavaan's estimators theirs is the expected Hessian.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from efakit.core.arrays import Bools, Floats, Ints
from efakit.core.threads import spans, thread_map
from efakit.moments.margins import (
    EVERY_ROW,
    Margin,
    MomentError,
    Probit,
    Regression,
    dependent_columns,
)
from efakit.moments.pairs import Pair, pair_of
from efakit.moments.polychoric import LEAST_INFORMATION, LIMIT, influence_tables
from efakit.moments.rows import AnswerRows, pair_places


@dataclass(frozen=True)
class LatentMoments:
    """The moments of the normal variables behind the answers, given the covariates.

    `levels` are each item's categories, and empty for a continuous one. `locations` holds, item by
    item, the thresholds or minus the intercept. An ordinal item's residual variance is 1. `sparse`
    marks the pairs whose table says little about ρ, or whose ρ is at its limit.
    """

    levels: tuple[Floats, ...]
    locations: Floats
    slopes: Floats
    covariances: Floats
    sparse: Bools
    _influence: "_Influence" = field(repr=False, compare=False)

    @classmethod
    def of(
        cls, rows: AnswerRows, covariates: Floats | None = None, as_lavaan: bool = True
    ) -> "LatentMoments":
        """Raises a `MomentError` if these rows do not determine them."""
        if as_lavaan and rows.weights is not None and not rows.repeats:
            # What lavaan adds to an empty cell is half a row, whatever the weights' scale.
            rows = replace(rows, weights=rows.weights / rows.weights.mean())
        _check_answers(rows)
        weights = np.ones(len(rows.values)) if rows.weights is None else rows.weights
        design = _Design.of(covariates, weights)
        margins = _margins(rows, design.scores, weights)
        if not as_lavaan:
            margins = [
                replace(m, is_exact=True) if isinstance(m, Regression) else m for m in margins
            ]
        pairs = _untabled_pairs(rows, margins)
        correlations, sparse = _correlations(rows, pairs)
        deviations = np.array([m.deviation if isinstance(m, Regression) else 1.0 for m in margins])
        slopes = np.array([margin.slopes for margin in margins]) / design.spreads
        shifts = slopes @ design.means
        levels = iter(rows.categories.levels if rows.ordinal.any() else ())
        return cls(
            tuple(next(levels) if ordinal else np.empty(0) for ordinal in rows.ordinal),
            np.concatenate([m.locations + shift for m, shift in zip(margins, shifts, strict=True)]),
            slopes,
            correlations * np.outer(deviations, deviations),
            sparse,
            _Influence(rows, design, margins, pairs, correlations, deviations),
        )

    @property
    def vector(self) -> Floats:
        """Locations, slopes item by item, continuous variances, then pairs as `triu_indices`."""
        variances = self.covariances.diagonal()[[not len(levels) for levels in self.levels]]
        pairs = self.covariances[np.triu_indices(len(self.levels), 1)]
        return np.concatenate([self.locations, self.slopes.ravel(), variances, pairs])

    def variances(self) -> Floats:
        """Those of `vector`'s entries."""

        def squares(span: slice) -> Floats:
            part = self.influence(span)
            return np.asarray(np.einsum("nq,nq->q", part, part), float)

        if self._kept is not None:
            return squares(slice(None))
        chunks = spans(len(self._influence.rows.values), max(8, 500_000 // len(self.vector)))
        return np.asarray(np.sum(thread_map(squares, chunks), axis=0))

    def units(self, covariates: Floats) -> Floats:
        """What `vector` is divided by to have no units, given the covariates' deviations."""
        scales, sizes = np.sqrt(self.covariances.diagonal()), np.array([*map(len, self.levels)])
        return replace(
            self,
            locations=np.repeat(scales, np.maximum(sizes - 1, 1)),
            slopes=scales[:, None] / covariates,
            covariances=scales * scales[:, None],
        ).vector

    def influence(self, span: slice) -> Floats:
        """These rows' part of Z, in float32, where Z′Z estimates Cov(`vector`)."""
        return self._influence.of_span(span) if self._kept is None else self._kept[span].copy()

    @cached_property
    def _kept(self) -> Floats | None:
        """All of Z if it is small, since the weights and then the errors need it."""
        count = len(self._influence.rows.values)
        if count * len(self.vector) > 2_000_000:
            return None
        return np.vstack(thread_map(self._influence.of_span, spans(count, -(-count // 2))))


@dataclass(frozen=True)
class _Design:
    """The covariates as standard scores, so that no tolerance depends on their units."""

    scores: Floats
    means: Floats
    spreads: Floats

    @classmethod
    def of(cls, covariates: Floats | None, weights: Floats) -> "_Design":
        if covariates is None or not covariates.size:
            return cls(np.empty((len(weights), 0)), np.empty(0), np.empty(0))
        means = covariates.mean(axis=0, dtype=float)
        spreads = np.where(np.ptp(covariates, axis=0) > 0, (covariates - means).std(axis=0), 1.0)
        scores = (covariates - means) / spreads
        if len(dependent := dependent_columns(scores, weights)):
            raise MomentError(
                "The covariates are collinear, or one is constant. Leave one out.",
                covariates=dependent,
            )
        return cls(scores, means, spreads)


def _check_answers(rows: AnswerRows) -> None:
    if rows.ordinal.all():
        varies = rows.sizes > 1
    else:
        varies = np.fmax.reduce(rows.values) > np.fmin.reduce(rows.values)
    if not varies.all():
        raise MomentError(
            "An item has fewer than two different answers. Leave it out.",
            items=np.flatnonzero(~varies),
        )
    shared = rows.tables.pair_counts() if rows.ordinal.all() else rows.moments.counts
    if not shared.all():
        raise MomentError(
            "Two items were never answered in the same row. Leave one out.",
            items=np.argwhere(shared == 0)[0],
        )


def _margins(rows: AnswerRows, covariates: Floats, weights: Floats) -> list[Margin]:
    margins: list[Margin] = []
    for item, rank in enumerate(rows.ordinal.cumsum() - 1):
        own = weights * ~np.isnan(rows.values[:, item])
        if covariates.size and len(dependent := dependent_columns(covariates, own)):
            raise MomentError(
                "Among those who answered an item, the covariates are collinear or one is "
                "constant. Leave out the item or a covariate.",
                items=[item],
                covariates=dependent,
            )
        if rows.ordinal[item]:
            starts, codes = rows.tables.starts, rows.categories.codes[:, rank]
            thresholds = rows.tables.edges[starts[rank] : starts[rank + 1] - 1, 1]
            probit = Probit(item, thresholds, np.zeros(covariates.shape[1]), covariates, own, codes)
            margins.append(probit.fitted() if covariates.size else probit)
        else:
            margins.append(Regression.of(item, rows.values[:, item], covariates, own))
    return margins


def _untabled_pairs(rows: AnswerRows, margins: list[Margin]) -> list[Pair]:
    """Without covariates, a table holds all that there is to know about two ordinal items."""
    tabled = (rows.ordinal & (not len(margins[0].slopes))).tolist()
    return [
        pair_of(first, second)
        for first, second in combinations(margins, 2)
        if not (tabled[first.item] and tabled[second.item])
    ]


def _correlations(rows: AnswerRows, pairs: list[Pair]) -> tuple[Floats, Bools]:
    matrix = np.eye(len(rows.ordinal))
    sparse = np.zeros(matrix.shape, bool)
    if rows.ordinal.any():
        block = np.ix_(rows.ordinal, rows.ordinal)
        matrix[block], sparse[block] = rows.polychorics
    for pair, rho in zip(pairs, thread_map(Pair.correlation, pairs), strict=True):
        i, j = pair.first.item, pair.second.item
        matrix[i, j] = matrix[j, i] = rho
        sparse[i, j] = sparse[j, i] = sparse[i, j] or abs(rho) > LIMIT - 1e-8
    if np.isnan(matrix).any():
        raise MomentError(
            "The correlation of two items did not converge. Leave one out.",
            items=np.argwhere(np.isnan(matrix))[0],
        )
    return matrix, sparse


@dataclass(frozen=True)
class _Bread:
    """What turns scores into influence on the covariances.

    `effects` serves the pairs with a table. Each other pair has a factor for its own score, and
    each item a matrix from its parameters to its covariance with every item.
    """

    effects: Floats | None
    factors: Floats
    carried: list[Floats]


@dataclass(frozen=True)
class _Influence:
    rows: AnswerRows
    design: _Design
    margins: list[Margin]
    pairs: list[Pair]
    correlations: Floats
    deviations: Floats

    def of_span(self, span: slice) -> Floats:
        rows, bread, places, q = self.rows, self._bread, self._places, len(self.design.means)
        p, count = len(places), len(rows.values[span])
        part = np.zeros((count, self._pairs_start + p * (p - 1) // 2), np.float32)
        if bread.effects is not None:
            tabled = places[np.ix_(rows.ordinal, rows.ordinal)]
            rows.look_up(bread.effects, span, tabled[np.triu_indices(len(tabled), 1)], part)
        for pair, factor in zip(self.pairs, bread.factors, strict=True):
            i, j = pair.first.item, pair.second.item
            part[:, places[i, j]] = factor * pair.scores(self.correlations[i, j], span)
        location, slope = 0, sum(len(margin.locations) for margin in self.margins)
        variance = slope + p * q
        for i, margin in enumerate(self.margins):
            own, cuts = margin.influence(span), len(margin.locations)
            if self.pairs:
                partners = np.flatnonzero(bread.carried[i].any(axis=0))
                part[:, places[i, partners]] += own @ bread.carried[i][:, partners]
            if isinstance(margin, Regression):
                own = own * margin.deviation
                part[:, variance] = 2 * margin.deviation * own[:, -1]
                variance += 1
            if q:
                slopes = own[:, cuts : cuts + q] / self.design.spreads
                part[:, slope : slope + q] = slopes
                own = own + (slopes @ self.design.means)[:, None]
            part[:, location : location + cuts] = own[:, :cuts]
            location, slope = location + cuts, slope + q
        return rows.weighted(part, span)

    @cached_property
    def _pairs_start(self) -> int:
        return sum(map(_size, self.margins))

    @cached_property
    def _places(self) -> Ints:
        return self._pairs_start + pair_places(len(self.margins))

    @cached_property
    def _bread(self) -> _Bread:
        rows, effects = self.rows, None
        if rows.ordinal.any() and not self.design.scores.size:
            effects = influence_tables(rows.tables, rows.polychorics.matrix, as_observed=True)
        carried: list[Floats] = [
            np.zeros((_size(margin), len(self.margins))) for margin in self.margins
        ]
        factors = thread_map(lambda pair: self._carry(pair, carried), self.pairs)
        return _Bread(effects, np.array(factors), carried)

    def _carry(self, pair: Pair, carried: list[Floats]) -> float:
        """Fill in how this pair's covariance follows its items, and return its own factor."""
        i, j = pair.first.item, pair.second.item
        rho, scale = self.correlations[i, j], self.deviations[i] * self.deviations[j]
        if isinstance(pair.second, Regression) and pair.second.is_exact:
            count = pair.first.weights @ (pair.second.weights > 0)
            for item, other in ((i, j), (j, i)):
                carried[item][-1, other] = 2 * rho * scale / (1 + rho**2)
            return float(scale * (1 - rho**2) ** 2 / (1 + rho**2) / count)
        scores = pair.scores(rho, EVERY_ROW)
        weighted = pair.first.weights * scores
        factor = scale / max(weighted @ scores, LEAST_INFORMATION)
        for margin, other, gradients in zip(
            (pair.first, pair.second), (j, i), pair.gradients(rho), strict=True
        ):
            pull = np.tensordot(gradients * weighted, margin.jacobians(EVERY_ROW))
            carried[margin.item][:, other] = -factor * pull
            if isinstance(margin, Regression):
                carried[margin.item][-1, other] += rho * scale
        return float(factor)


def _size(margin: Margin) -> int:
    return len(margin.locations) + len(margin.slopes) + isinstance(margin, Regression)
