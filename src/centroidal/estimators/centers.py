"""What every estimator with centres does once it has them."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted

from centroidal.estimators.validation import validate_rows
from centroidal.geometry.few_rows import label_few_rows
from centroidal.partition.codebook import Codebook
from centroidal.runtime.arrays import Array
from centroidal.sources.matrices import Data


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    def _codebook(self) -> Codebook:
        return Codebook(self.cluster_centers_, self.n_threads)

    def _labels_plainly(self) -> bool:
        """Whether it is fitted, and every row goes to its nearest centre by Euclidean distance."""
        return hasattr(self, "cluster_centers_")

    def _taken_in(self, X: Data, *, reset: bool) -> Any:
        return validate_rows(self, X, reset=reset)

    def _checked(self, X: Data) -> Any:
        check_is_fitted(self, "cluster_centers_")
        return self._taken_in(X, reset=False)

    def fit_predict(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Cluster the rows of X and give their labels."""
        labels: Array = self.fit(X, sample_weight=sample_weight).labels_
        return labels

    def fit_transform(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Cluster the rows of X and give their distances to every centre."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Data) -> Array:
        """The index of the nearest centre to each row, or -1 for a row that belongs to none."""
        plain = self._labels_plainly() and not hasattr(self, "feature_names_in_")
        if plain and (labels := label_few_rows(X, self.cluster_centers_)) is not None:
            return labels
        rows = self._checked(X)
        return self._codebook().predict(rows)

    def transform(self, X: Data) -> Array:
        """The distance from each row to every centre."""
        rows = self._checked(X)
        return self._codebook().transform(rows)

    def score(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X about the fitted centres."""
        rows = self._checked(X)
        return -self._codebook().cost(rows, sample_weight)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
