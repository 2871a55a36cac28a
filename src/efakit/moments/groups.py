"""What a constrained model is fitted to, in one group."""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from efakit.core.arrays import Floats, Ints
from efakit.core.errors import DataError
from efakit.core.linalg.dense import smoothed, standardised
from efakit.core.notes import Note
from efakit.moments.checks import smoothing_note
from efakit.moments.latent import LatentMoments
from efakit.moments.rows import AnswerRows
from efakit.moments.sample import SampleMoments
from efakit.moments.sampling import Sampling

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
    variables: SampleMoments | None = None  # of the covariates too, for the likelihood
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
            variables=whole,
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
        m, stacked = covariates.shape[1], np.tile(covariates, (sample.rows.copies, 1))
        latent = LatentMoments.of(
            sample.rows, stacked if m else None, estimator in ("wlsmv", "ulsmv")
        )
        if sample.steadying is not None:
            scales = np.sqrt(latent.covariances.diagonal())
            steadied = sample.steadying.applied(standardised(latent.covariances))
            latent = replace(latent, covariances=steadied * scales * scales[:, None])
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

    def vector_sampling(self) -> Sampling:
        """How `vector` varies. Without thresholds, it counts as correlations in fixed units."""
        if self.latent is not None:
            assert self.rows is not None
            latent, count = self.latent, comb(len(self.latent.levels), 2)
            scales = np.sqrt(latent.covariances.diagonal())
            units = np.outer(scales, scales)[np.triu_indices(len(scales), 1)].astype(np.float32)
            adjusted = self.correlations.adjustment(standardised(latent.covariances))

            def influence(span: slice) -> Floats:
                part = latent.influence(span)
                if count and not self.correlations.is_plain:
                    part[:, -count:] = adjusted(part[:, -count:] / units) * units
                return part

            return self.rows.sampling(influence, self.size)
        assert self.weights is not None
        p, units = len(self.means), self.weights**-0.5
        pairs = self.correlations.sampling_of(margins=False)
        return pairs.mapped(lambda part: np.pad(part, ((0, 0), (p, 0))) * units)

    @property
    def shares(self) -> Floats:
        assert self.rows is not None
        return self.rows.shares

    @property
    def leverages(self) -> Floats:
        assert self.rows is not None
        return self.rows.leverages


def _sized(sample: SampleMoments, is_of_pairs: bool) -> tuple[float, AnswerRows | None]:
    rows = sample.rows
    if is_of_pairs or rows is None:
        return sample.n_obs or _UNKNOWN_SIZE, rows
    if rows.weights is not None and rows.repeats:
        return float(rows.weights.sum()), rows
    return len(rows.values) // rows.copies, rows
