"""One group's normal deviance, ln|Σ| + tr(SΣ⁻¹), and its derivatives.

Σ is that of a constant and the observed variables about their implied means, so one formula
covers means too. Each derivative of Σ is s(uv′ + vu′) for two columns of a small basis, which
makes gradients and information matrices look-ups in one product.
"""

from functools import cached_property
from math import isfinite

import numpy as np

from efakit.core.arrays import Bools, Floats, Ints
from efakit.core.jit import kernel
from efakit.core.linalg.small import assign_matrix
from efakit.core.threads import spans, thread_map
from efakit.model.structure import Implied
from efakit.moments.groups import Group
from efakit.moments.incomplete import IncompleteRows, lose_gaps, with_constant


class Normal:
    """The deviance of a group under these means and covariances: infinite if they are invalid."""

    def __init__(self, group: Group, means: Floats, covariances: Floats) -> None:
        from scipy.linalg.lapack import dpotrf, dtrtri

        self.group, self.means, self.covariances = group, means, covariances
        root, failed = dpotrf(with_constant(covariances), lower=1)
        self.value = np.inf
        if failed or not isfinite(log_determinant := 2 * float(np.log(root.diagonal()).sum())):
            return
        self.whitener: Floats = dtrtri(root, lower=1)[0]
        self.precision = self.whitener.T @ self.whitener
        if group.is_incomplete:
            self.products = self.rows.expected_products
            self.value = self.rows.deviance(log_determinant)
            return
        shift = np.concatenate([[1.0], group.means - means])
        self.products = shift[:, None] * shift
        self.products[1:, 1:] += group.covariances
        self.value = float(log_determinant + np.vdot(self.products, self.precision) - 1)

    @cached_property
    def rows(self) -> IncompleteRows:
        assert self.group.rows is not None
        values = self.group.rows.values
        return IncompleteRows(values, self.group.shares, self.means, self.precision)


class NormalLoss(Normal):
    """The same under a model, with derivatives on the group's own parameters."""

    def __init__(self, group: Group, implied: Implied) -> None:
        self.implied, layout = implied, implied.layout
        observed = slice(1, layout.items.stop)
        means = implied.means[observed] if layout.table.has_means else group.means
        super().__init__(group, means, implied.total[observed, observed])
        self.size, self._directions = group.size, layout.directions

    def gradient(self) -> Floats:
        u, v, s = self._directions
        return np.asarray(2 * s * self._metric_and_slopes[1][u, v])

    def information(self) -> Floats:
        """The Hessian where the model holds and no answer is missing."""
        metric = self._metric_and_slopes[0]
        return _information(*self._directions, metric, metric)

    def expected_information(self) -> Floats:
        return self._incomplete(False) if self.group.is_incomplete else self.information()

    def hessian(self) -> Floats:
        metric, slopes = self._metric_and_slopes
        if self.group.is_incomplete:
            straight = self._incomplete(True)
        else:
            straight = _information(*self._directions, metric, metric - 2 * slopes)
        implied, layout = self.implied, self.implied.layout
        _add_bending(
            straight,
            *self._directions,
            layout.source[layout.own],
            slopes,
            implied.effects,
            implied.total,
        )
        return straight

    def jacobian(self, transform: Floats | None = None) -> Floats:
        """∂Σ, or T ∂Σ T′ for a `transform` T, with a row for each cell of `np.triu_indices`."""
        basis = self._basis if transform is None else transform @ self._basis
        (first, second), (u, v, s) = np.triu_indices(len(basis)), self._directions
        left, right = basis[:, u] * s, basis[:, v]
        return np.asarray(left[first] * right[second] + right[first] * left[second])

    def _incomplete(self, is_observed: bool) -> Floats:
        """The sum over the rows, each under its own precision."""
        rows, metric = self.rows, self._metric_and_slopes[0]
        pulled = self.precision @ self._basis
        pulls, has_gaps = rows.filled @ pulled, rows.gaps.any(axis=1)
        shares = rows.shares * ~has_gaps
        whole = shares.sum() * metric
        if is_observed:
            whole = 2 * (pulls.T * shares) @ pulls - whole
        total, chosen = _information(*self._directions, metric, whole), np.flatnonzero(has_gaps)

        def part(span: slice) -> Floats:
            own = chosen[span]
            (u, v, s), shared = self._directions, (metric, pulled, rows.precision, is_observed)
            return _of_rows(u, v, s, *shared, rows.gaps[own], pulls[own], rows.shares[own])

        return sum(thread_map(part, spans(len(chosen), max(50, -(-len(chosen) // 4)))), total)

    @cached_property
    def _basis(self) -> Floats:
        implied, layout = self.implied, self.implied.layout
        return _basis(implied.effects, implied.total, layout.sources, layout.items.stop)

    @cached_property
    def _metric_and_slopes(self) -> tuple[Floats, Floats]:
        """The precision and the gradient on Σ, both in the basis."""
        pulled = self.precision @ self._basis
        metric = self._basis.T @ pulled
        return metric, metric - pulled.T @ (self.products @ pulled)


@kernel
def _basis(effects: Floats, total: Floats, sources: Ints, observed: int) -> Floats:
    """The effects on the observed variables, and their moments with those that paths start from."""
    size = len(effects)
    basis = np.zeros((observed, size + len(sources)))
    for row in range(observed):
        for column in range(1 if row else 0, size):
            basis[row, column] = effects[row, column]
        for column, source in enumerate(sources):
            basis[row, size + column] = total[row, source] if row else effects[source, 0]
    return basis


def _information(u: Ints, v: Ints, s: Floats, left: Floats, right: Floats) -> Floats:
    """tr(L ∂Σₐ R ∂Σᵦ), from L and R in the basis."""
    result = np.zeros((len(u), len(u)))
    _add_information(result, u, v, s, left, right)
    return result


@kernel
def _add_information(
    result: Floats, u: Ints, v: Ints, s: Floats, left: Floats, right: Floats
) -> None:
    for a in range(len(u)):
        left_u, left_v, right_u, right_v = left[u[a]], left[v[a]], right[u[a]], right[v[a]]
        for b in range(a + 1):
            x, y = u[b], v[b]
            total = left_u[x] * right_v[y] + left_u[y] * right_v[x]
            total += left_v[x] * right_u[y] + left_v[y] * right_u[x]
            result[b, a] = result[a, b] = result[a, b] + s[a] * s[b] * total


@kernel
def _of_rows(
    u: Ints,
    v: Ints,
    s: Floats,
    metric: Floats,
    pulled: Floats,
    precision: Floats,
    is_observed: bool,
    gaps: Bools,
    pulls: Floats,
    shares: Floats,
) -> Floats:
    """The information of rows with gaps. `pulls` holds each one's Kᵢd in the basis."""
    result, own, other = np.zeros((len(u), len(u))), metric.copy(), metric.copy()
    for row in range(len(gaps)):
        assign_matrix(own, metric)
        lose_gaps(own, pulled, precision, gaps[row])
        for i in range(len(own)):
            for j in range(len(own)):
                seen = 2 * pulls[row, i] * pulls[row, j] - own[i, j]
                other[i, j] = shares[row] * (seen if is_observed else own[i, j])
        _add_information(result, u, v, s, own, other)
    return result


@kernel
def _add_bending(
    result: Floats,
    u: Ints,
    v: Ints,
    s: Floats,
    source: Ints,
    slopes: Floats,
    effects: Floats,
    moments: Floats,
) -> None:
    """Add tr(W ∂²Σ), from the gradient W in the basis. Σ is linear in the covariances."""
    is_path = v >= len(effects)
    for a in range(len(u)):
        if not is_path[a]:
            continue
        i, j = u[a], source[a]
        for b in range(len(u)):
            k, m = u[b], source[b]
            if is_path[b]:
                total = effects[m, i] * slopes[k, v[a]] + effects[j, k] * slopes[i, v[b]]
                product = moments[m, j] + effects[m, 0] * effects[j, 0]
                result[a, b] += 2 * (total + product * slopes[i, k])
            else:
                total = 2 * s[b] * (slopes[i, k] * effects[j, m] + slopes[i, m] * effects[j, k])
                result[a, b] += total
                result[b, a] += total
