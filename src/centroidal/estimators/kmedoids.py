"""The scikit-learn estimator over `kmedoids`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from centroidal.estimators.base import AnyMetricEstimator
from centroidal.estimators.centers import CenterModel, check_directions
from centroidal.estimators.validation import validate_rows
from centroidal.geometry.checking import METRICS, as_objects
from centroidal.geometry.metrics.registry import Distance
from centroidal.geometry.metrics.resolver import (
    METRIC_OPTIONS,
    MetricLike,
    MetricParams,
    resolve_metric,
)
from centroidal.partition.codebook import Codebook, check_n_nearest
from centroidal.partition.medoids.fit import kmedoids, nearest_medoids, to_medoids, weights_for
from centroidal.partition.pickling import to_plain
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed
from centroidal.runtime.docstrings import documented


@documented(METRIC_OPTIONS)
class KMedoids(CenterModel, AnyMetricEstimator):
    """k-medoids by FasterPAM: every centre is a row, so it works with any distance.

    A function is called as `metric(row, medoid)`, and its rows may be strings or other objects. A
    precomputed `X[i, j]` is the distance from row i to the fitted row j. Neither need be symmetric.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of medoids.
    metric, p, metric_params
    max_iter : int, default=300
        The most passes over the candidates.
    random_state, n_threads

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The rows that are medoids, in rising order.
    cluster_centers_ : ndarray or None
        Those rows. None for precomputed distances.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest medoid. Under cosine, -1 marks a row of zeros.
    inertia_ : float
        The weighted sum of the rows' distances to their medoids.
    cluster_inertia_ : ndarray of shape (n_clusters,)
    n_iter_, n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only when X has column names.

    See Also
    --------
    KMeans : Faster and in linear memory, where a centre need not be a row.

    References
    ----------
    Schubert and Rousseeuw (2021), "Fast and eager k-medoids clustering".

    Examples
    --------
    >>> from centroidal import KMedoids
    >>> KMedoids(2, random_state=0).fit([[0], [1], [2], [10], [11], [15]]).inertia_
    7.0
    """

    __module__ = "centroidal"
    metric_params: MetricParams = None  # Pickles of 0.1.0 have none.
    _fitted_metric: tuple[MetricLike, MetricParams, float]

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: MetricLike = "euclidean",
        p: float = 2,
        metric_params: MetricParams = None,
        max_iter: int = 300,
        random_state: Seed = None,
        n_threads: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_function" in vars(self):  # 0.1.0 kept a metric, or a function, or neither.
            named = to_plain({"_metric": self.__dict__.pop("_metric")})["_metric"]
            other = self.__dict__.pop("_function") or "precomputed"
            self._fitted_metric = (named["name"], {}, named["p"]) if named else (other, {}, 2)

    def _distance(self) -> Distance:
        """That of the fit. Medoids that were set without one follow the parameters."""
        asked = (self.metric, self.metric_params, self.p)
        metric, params, p = getattr(self, "_fitted_metric", asked)
        return resolve_metric(metric, p, params)

    def _as_centers(self, given: Any) -> Array | None:
        if given is None:
            return None
        objects = as_objects(given) if self._distance().is_callable else None
        return super()._as_centers(given) if objects is None else objects

    def _validated(self, X: Any, takes_objects: bool, *, reset: bool) -> Any:
        objects = as_objects(X) if takes_objects else None
        if objects is None:
            return validate_rows(self, X, reset=reset)
        if objects.ndim == 2:
            validate_data(
                self, X if hasattr(X, "columns") else objects, reset=reset, skip_check_array=True
            )
        elif reset:
            for stale in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(stale, None)
        return objects

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Choose medoids among the rows of X. A row of weight zero is never one."""
        with self._all_or_nothing():
            result = kmedoids(
                self._validated(X, callable(self.metric), reset=True),
                self.n_clusters,
                metric=self.metric,
                p=self.p,
                metric_params=self.metric_params,
                sample_weight=sample_weight,
                max_iter=self.max_iter,
                random_state=self.random_state,
                n_threads=self.n_threads,
                _warning=ConvergenceWarning,
            )
            params = {**(self.metric_params or {}), **result.distance.params}
            self._fitted_metric = (self.metric, params, self.p)
            self.cluster_centers_ = result.cluster_centers
            self.medoid_indices_, self.labels_ = result.medoid_indices, result.labels
            self.inertia_, self.cluster_inertia_ = result.inertia, result.cluster_inertia
            self.n_iter_ = result.n_iter
        return self

    def _query(self, X: Any) -> tuple[Any, Array, Distance, int | None]:
        distance = self._distance()
        name = "medoid_indices_" if distance.is_precomputed else "cluster_centers_"
        check_is_fitted(self, name)
        if distance.compiled:
            check_directions(self.cluster_centers_, distance.compiled)
        rows = self._validated(X, distance.is_callable, reset=False)
        return rows, getattr(self, name), distance, self.n_threads

    def predict(self, X: Any) -> Array:
        """The index of the nearest medoid to each row; under cosine, -1 for a row of zeros."""
        return nearest_medoids(*self._query(X))[0]

    def transform(self, X: Any) -> Array:
        """The distance from each row to every medoid."""
        return to_medoids(*self._query(X))

    def nearest_centers(self, X: Any, n: int = 1) -> tuple[Array, Array]:
        """The distances and indices of each row's n nearest medoids, as on `KMeans`."""
        rows, medoids, distance, n_threads = query = self._query(X)
        if metric := distance.kernels_for(rows):
            return Codebook(medoids, n_threads, metric).nearest(rows, n)
        n, table = check_n_nearest(n, len(medoids)), to_medoids(*query)
        indices = table.argsort(axis=1, kind="stable")[:, :n].astype(np.int32)
        return np.take_along_axis(table, indices, 1), indices

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the weighted sum of the rows' distances to their nearest medoids."""
        distances = nearest_medoids(*self._query(X))[1]
        return -float((weights_for(sample_weight, len(distances)) * distances).sum())

    @property
    def _n_features_out(self) -> int:
        centers = getattr(self, "cluster_centers_", None)
        return len(self.medoid_indices_ if centers is None else centers)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if callable(self.metric) or self.metric not in (*METRICS, "precomputed"):
            tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
