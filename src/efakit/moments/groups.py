"""What a constrained model is fitted to, in one group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.errors import DataError
from efakit.core.linalg.dense import smoothed
from efakit.core.notes import Note
from efakit.moments.checks import smoothing_note
from efakit.moments.latent import LatentMoments
from efakit.moments.rows import AnswerRows
from efakit.moments.sample import SampleMoments

_UNKNOWN_SIZE = 1000.0  # no estimate depends on it, and no test is given


@dataclass(frozen=True, kw_only=True, eq=False)
class Group:
    """Covariates come before items. Least squares fits `vector`, under `weights`.

    For least squares, the items' part of `covariances` is conditional on the covariates.
    """

    name: str | None = None
    size: float
    means: Floats
    covariances: Floats
    correlations: SampleMoments  # of the items alone
    vector: Floats | None = None
    weights: Floats | None = None
    rows: AnswerRows | None = None
    latent: LatentMoments | None = None
    covariates: Floats | None = None  # their rows, for least squares
    clusters: Ints | None = None  # where each one's rows start, and where the last end
    is_incomplete: bool = False  # whether the likelihood is that of rows with gaps

    @classmethod
    def of(
        cls, whole: SampleMoments, items: SampleMoments, is_of_pairs: bool = True
    ) -> tuple["Group", tuple[Note, ...]]:
        """From the correlations of all variables.

        If N `is_of_pairs`, it is the sample's own; otherwise it counts the rows.
        """
        matrix, p = whole.matrix, whole.n_items
        notes: tuple[Note, ...] = ()
        size, rows = _sized(whole, is_of_pairs)
        if whole.is_latent:
            return cls.of_correlations(whole), ()
        if whole.log_determinant is None:
            if size <= p:
                raise DataError(
                    f"A constrained model needs more rows than items, and there are {size:,.0f} "
                    f"for {p:,}. Use fewer items."
                )
            matrix, notes = smoothed(matrix), (smoothing_note(matrix),)
        scales = np.ones(p) if whole.deviations is None else whole.deviations
        return cls(
            size=size,
            means=np.zeros(p) if whole.means is None else whole.means,
            covariances=matrix * scales * scales[:, None],
            correlations=items,
            rows=rows,
            is_incomplete=whole.missing == "fiml" and rows is not None,
        ), notes

    @classmethod
    def of_correlations(cls, sample: SampleMoments) -> "Group":
        """Latent correlations, to be fitted as they are, with no thresholds or means."""
        rows, scales = sample.rows, np.ones(sample.n_items)
        if rows is not None and sample.deviations is not None:
            scales = np.where(rows.ordinal, 1.0, sample.deviations)
        pairs, units = np.triu_indices(len(scales), 1), scales * scales[:, None]
        cells = np.concatenate([units.diagonal(), units[pairs]])
        return cls(
            size=sample.n_obs or _UNKNOWN_SIZE,
            means=np.zeros(len(scales)),
            covariances=sample.matrix * units,
            correlations=sample,
            vector=cells * np.concatenate([np.ones(len(scales)), sample.matrix[pairs]]),
            weights=cells**-2,
            rows=rows,
        )

    @classmethod
    def of_latent(
        cls, sample: SampleMoments, covariates: Floats, estimator: str, is_of_pairs: bool
    ) -> "Group":
        size, rows = _sized(sample, is_of_pairs)
        assert sample.rows is not None
        m = covariates.shape[1]
        latent = LatentMoments.of(sample.rows, covariates if m else None)
        covariances = np.zeros((m + sample.n_items,) * 2)
        covariances[m:, m:], vector = latent.covariances, latent.vector
        if m:
            covariances[:m, :m] = np.cov(covariates, rowvar=False)
        weights: Floats = np.ones(len(vector))
        if estimator == "wlsmv":
            # A correlation at its limit of ±1 seems not to vary, so it gets a plain weight.
            variances = size * latent.variances()
            weights = 1 / np.where(variances > 0, variances, 1.0)
        elif estimator != "ulsmv":
            weights = latent.units(np.sqrt(covariances.diagonal()[:m])) ** -2
        return cls(
            size=size,
            means=np.concatenate([covariates.mean(axis=0), np.zeros(sample.n_items)]),
            covariances=covariances,
            correlations=sample,
            vector=vector,
            weights=weights,
            rows=rows,
            latent=latent,
            covariates=covariates if m else None,
        )

    def with_moments(self, means: Floats, covariances: Floats) -> "Group":
        return replace(self, means=means, covariances=covariances, is_incomplete=False)

    def vector_influence(self) -> Callable[[slice], Floats]:
        """A function from a span of rows to their part of Z, where Z′Z is Cov(`vector`)."""
        if self.latent is not None:
            return self.latent.influence
        assert self.rows is not None
        assert self.weights is not None
        on_pairs, units = self.rows.influence(self.correlations.matrix), self.weights**-0.5
        return lambda span: np.pad(on_pairs(span), ((0, 0), (len(self.means), 0))) * units

    @cached_property
    def shares(self) -> Floats:
        """Each row's weight, as a share of them all."""
        assert self.rows is not None
        weights = self.rows.weights
        weights = np.ones(len(self.rows.values)) if weights is None else weights
        return np.asarray(weights / weights.sum())

    @cached_property
    def leverages(self) -> Floats:
        """What multiplies a row's score, so that their squares sum to the variance of a mean."""
        assert self.rows is not None
        return np.sqrt(self.shares / self.size) if self.rows.repeats else self.shares


def _sized(sample: SampleMoments, is_of_pairs: bool) -> tuple[float, AnswerRows | None]:
    rows = sample.rows
    if is_of_pairs or rows is None:
        return sample.n_obs or _UNKNOWN_SIZE, rows
    if rows.weights is not None and rows.repeats:
        return float(rows.weights.sum()), rows
    return len(rows.values), rows
