"""What every estimator with centres does once it has them."""

import math
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from centroidal.estimators.base import Estimator
from centroidal.estimators.validation import check_columns, validate_rows
from centroidal.geometry.assign.few_rows import label_few_rows
from centroidal.geometry.checking import EUCLIDEAN, Metric
from centroidal.geometry.values import as_floats, check_matrix
from centroidal.partition.codebook import Codebook
from centroidal.runtime.arrays import Array
from centroidal.runtime.threads import Team
from centroidal.sources.matrices import Data


def check_directions(centers: Array, metric: Metric) -> None:
    """A fit gives no such centre, but a user may set one."""
    if metric.by_direction and not centers.any(axis=1).all():
        raise ValueError("cluster_centers_ has a centre that is all zeros, which has no direction.")


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """An estimator that labels rows by their nearest centre.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only when X has column names.
    """

    @property
    def cluster_centers_(self) -> Any:
        """The centres. Set them, with or without a fit, to predict from centres of your own."""
        try:
            return self.__dict__["cluster_centers_"]
        except KeyError:
            message = f"{type(self).__name__!r} object has no attribute 'cluster_centers_'"
            raise AttributeError(message) from None

    @cluster_centers_.setter
    def cluster_centers_(self, given: Any) -> None:
        centers, columns = self._as_centers(given), getattr(given, "columns", None)
        if centers is not None and centers.ndim == 2:
            width = centers.shape[1]
            if columns is not None or width != getattr(self, "n_features_in_", None):
                check_columns(self, columns, width, reset=True)
        self.__dict__["cluster_centers_"] = centers

    @cluster_centers_.deleter
    def cluster_centers_(self) -> None:
        del self.__dict__["cluster_centers_"]

    def _as_centers(self, given: Any) -> Array | None:
        centers = as_floats(
            given.toarray() if hasattr(given, "toarray") else given, "cluster_centers_"
        )
        if centers.ndim != 2:
            check_matrix(centers, "cluster_centers_", Team(1))  # It names the fault.
        return centers

    def _metric_and_cutoff(self) -> tuple[Metric, float]:
        return EUCLIDEAN, math.inf

    def _codebook(self) -> Codebook:
        (metric, cutoff), limit = self._metric_and_cutoff(), getattr(self, "memory_limit", None)
        check_directions(self.cluster_centers_, metric)
        return Codebook(self.cluster_centers_, self.n_threads, metric, cutoff, limit)

    def _taken_in(self, X: Data, *, reset: bool) -> Any:
        return validate_rows(self, X, reset=reset, by_column=not reset)

    def _checked(self, X: Data) -> Any:
        if "cluster_centers_" not in vars(self):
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
        with self._all_or_nothing():
            return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Data) -> Array:
        """The index of the nearest centre to each row, or -1 for a row that belongs to none."""
        if "cluster_centers_" in vars(self) and not hasattr(self, "feature_names_in_"):
            labels = label_few_rows(X, self.cluster_centers_, *self._metric_and_cutoff())
            if labels is not None:
                return labels
        rows = self._checked(X)
        return self._codebook().predict(rows)

    def transform(self, X: Data) -> Array:
        """The distance from each row to every centre."""
        rows = self._checked(X)
        return self._codebook().transform(rows)

    def nearest_centers(self, X: Data, n: int = 1) -> tuple[Array, Array]:
        """The n nearest centres to each row, nearest first, without the table of all distances.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Anything that `predict` takes.
        n : int
            From 1 to the number of centres.

        Returns
        -------
        distances : ndarray of shape (n_samples, n)
            Plain distances, not squared: float32 for float32 rows, else float64.
        indices : ndarray of shape (n_samples, n)
            Exact, with ties going to the lowest index. Column 0 is `predict(X)`, and a row that
            belongs to no centre has -1 throughout.

        Examples
        --------
        >>> from centroidal import KMeans
        >>> distances, indices = KMeans.from_centers([[0], [4], [9]]).nearest_centers([[5]], 2)
        >>> distances.tolist(), indices.tolist()
        ([[1.0, 4.0]], [[1, 2]])
        """
        rows = self._checked(X)
        return self._codebook().nearest(rows, n)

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
