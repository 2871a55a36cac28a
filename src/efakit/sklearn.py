"""Factor analysis as a scikit-learn transformer."""

from dataclasses import replace
from typing import Any, Self
from warnings import warn

import numpy as np

import efakit as ek
from efakit.analyses.correlating import correlations
from efakit.api.results import ExploratoryResult
from efakit.core.arrays import Floats, contiguous, numbered, selected
from efakit.core.errors import check_count
from efakit.core.linalg.dense import smoothed
from efakit.core.notes import counted, listing
from efakit.data.dataset import Dataset
from efakit.model.factors import most_factors
from efakit.model.scores import log_densities, score_method
from efakit.options import Options
from efakit.presets import preset_named
from efakit.rotation.base import Rotation

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import _check_feature_names_in, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "efakit.sklearn needs scikit-learn 1.6 or newer: pip install -U scikit-learn."
    ) from error

_DEFAULTS = {
    "method": "minres",
    "rotation": "oblimin",
    "correlation": "auto",
    "missing": "auto",
}


class FactorAnalysis(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Exploratory factor analysis, with factor scores as its transform. NaN is a missing answer.

    Every column is an item. Where `efakit.efa` would stop, this warns and goes on, so that one
    fold cannot end a search: a constant column gets zero loadings, dependent columns have their
    correlations smoothed, and too few columns for `n_factors` give as many principal components.

    Parameters
    ----------
    n_factors : int, optional
        By default parallel analysis chooses; if it finds none, one is used, with a warning.
    method, rotation, correlation, missing, preset, seed
        As in `efakit.efa`, except that "auto" correlations are Pearson's from five values up. A
        preset decides those that are at their defaults.
    scores : {"regression", "bartlett", "ten_berge", "anderson_rubin"}

    Attributes
    ----------
    result_ : ExploratoryResult
    loadings_ : ndarray of shape (n_features, n_factors)
        The standardised pattern.
    phi_ : ndarray of shape (n_factors, n_factors)
    components_ : ndarray of shape (n_factors, n_features)
        The pattern in the features' own units.
    noise_variance_ : ndarray of shape (n_features,)
        The uniquenesses in the features' own units.
    """

    def __init__(
        self,
        n_factors: int | None = None,
        *,
        method: str = "minres",
        rotation: str | Rotation | None = "oblimin",
        correlation: str = "auto",
        missing: str = "auto",
        scores: str = "regression",
        preset: str | None = None,
        seed: int = 0,
    ) -> None:
        self.n_factors = n_factors
        self.method = method
        self.rotation = rotation
        self.correlation = correlation
        self.missing = missing
        self.scores = scores
        self.preset = preset
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the model to X, of shape (n_samples, n_features)."""
        score_method(self.scores)
        values = self._checked(X, ensure_min_samples=3, ensure_min_features=2)
        names = tuple(getattr(self, "feature_names_in_", numbered("x", values.shape[1])))
        self._varies = np.fmax.reduce(values) > np.fmin.reduce(values)
        if constant := selected(names, ~self._varies):
            warn(f"No variation in {listing(constant)}: the loadings are zero.", stacklevel=2)
        self.result_ = self._analysed(self._dataset(values, selected(names, self._varies)))
        model, scales = self.result_.model, np.zeros(len(names))
        scales[self._varies] = self.result_.correlation.estimate.deviations
        self.loadings_ = np.zeros((len(names), self.result_.n_factors))
        self.loadings_[self._varies] = model.loadings
        self.phi_ = model.phi.copy()
        self.components_ = self.loadings_.T * scales
        self.noise_variance_ = scales**2
        self.noise_variance_[self._varies] *= model.uniquenesses
        return self

    def transform(self, X: Any) -> Floats:
        """The factor scores, of shape (n_samples, n_factors)."""
        check_is_fitted(self)
        rows = self._dataset(self._checked(X, reset=False), self.result_.items)
        return self.result_.scores(rows, self.scores).to_numpy(copy=True)

    def score_samples(self, X: Any) -> Floats:
        """Each row's Gaussian log-likelihood, over the features that it has."""
        check_is_fitted(self)
        values = self._checked(X, reset=False)[:, self._varies]
        estimate = self.result_.correlation.estimate
        assert estimate.means is not None
        assert estimate.deviations is not None
        unit = log_densities(self.result_.model, (values - estimate.means) / estimate.deviations)
        densities: Floats = unit - ~np.isnan(values) @ np.log(estimate.deviations)
        return densities

    def score(self, X: Any, y: Any = None) -> float:
        """The mean Gaussian log-likelihood, for cross-validation."""
        return float(self.score_samples(X).mean())

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The factors' names."""
        check_is_fitted(self)
        _check_feature_names_in(self, input_features)
        return np.array(self.result_.factors, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, **rules: Any) -> Floats:
        return contiguous(
            validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", **rules)
        )

    def _dataset(self, values: Floats, items: tuple[str, ...]) -> Dataset:
        return Dataset.bare(contiguous(values[:, self._varies]), items)

    def _analysed(self, rows: Dataset) -> ExploratoryResult:
        conventions = preset_named(self.preset)
        options = {
            name: getattr(conventions if getattr(self, name) == default else self, name)
            for name, default in _DEFAULTS.items()
        }
        chosen = Options.of(correlation=options["correlation"], missing=options["missing"])
        rules = replace(chosen.rules, seed=self.seed, prefers_pearson=True, steadied=False)
        sample = correlations(rows, None, rules)
        options |= {"correlation": "auto", "missing": "auto"}
        try:
            return self._explored(sample, self.n_factors, options)
        except ek.DataError as error:
            if sample.estimate.log_determinant is not None:
                raise
            warn(f"{error} The correlations were smoothed to go on.", stacklevel=3)
        estimate = replace(sample.estimate, stored=smoothed(sample.estimate.matrix), rows=None)
        sample = ek.Correlation.assemble(estimate, sample.items, sample.source)
        return self._explored(sample, self.n_factors, options)

    def _explored(
        self, sample: ek.Correlation, k: int | None, options: dict[str, Any]
    ) -> ExploratoryResult:
        p = len(sample.items)
        too_many = k is not None and check_count("n_factors", k, 1, p) > most_factors(p)
        if k and too_many and options["method"] != "pca":
            message = f"{p} features cannot determine {counted(k, 'factor')}"
            warn(f"{message}, so principal components are used.", stacklevel=4)
            options = options | {"method": "pca"}
        try:
            return ek.efa(sample, k, preset=self.preset, seed=self.seed, **options)
        except ek.ModelError as error:
            if k is not None:
                raise
            warn(f"{error} One factor is used.", stacklevel=4)
        return self._explored(sample, 1, options)
