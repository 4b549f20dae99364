"""DBSCAN as a scikit-learn estimator."""

import warnings
import weakref
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from centroidal.density.dbscan import dbscan
from centroidal.density.prediction import CoreIndex
from centroidal.estimators.base import AnyMetricEstimator
from centroidal.estimators.validation import validate_rows
from centroidal.geometry.checking import threads_from_jobs
from centroidal.geometry.metrics.resolver import (
    METRIC_OPTIONS,
    MetricLike,
    MetricParams,
    resolve_metric,
)
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice, check_count
from centroidal.runtime.docstrings import documented
from centroidal.runtime.threads import Team

# Kept beside the models, so that an index is never pickled and `predict` changes no attribute.
_INDEXES: "weakref.WeakKeyDictionary[DBSCAN, CoreIndex]" = weakref.WeakKeyDictionary()


@documented(METRIC_OPTIONS)
class DBSCAN(ClusterMixin, AnyMetricEstimator):
    """Clusters of any shape, as regions where rows are dense. Other rows are noise.

    Parameters
    ----------
    eps : float or "auto", default=0.5
        Rows at most this far apart are neighbours. "auto" estimates it from the rows.
    min_samples : int, default=5
        A core row has at least this many neighbours, or this much weight, itself included.
    metric, metric_params
    algorithm, leaf_size : optional
        Accepted as in scikit-learn, and without effect.
    p, n_jobs, n_threads

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, or -1 for noise.
    core_sample_indices_ : ndarray of shape (n_core_samples,)
    components_ : ndarray of shape (n_core_samples, n_features)
        A copy of the core rows.
    eps_ : float
        The `eps` that was used.

    See Also
    --------
    HDBSCAN : Needs no eps, and finds clusters of unlike density.
    AgglomerativeClustering : With single linkage, clusters of any shape without noise.

    References
    ----------
    Ester, Kriegel, Sander and Xu (1996), "A density-based algorithm for discovering clusters in
    large spatial databases with noise".

    Examples
    --------
    >>> from centroidal import DBSCAN
    >>> DBSCAN(1.5, min_samples=2).fit_predict([[0], [1], [7], [8], [20]]).tolist()
    [0, 0, 1, 1, -1]
    """

    __module__ = "centroidal"

    def __init__(
        self,
        eps: float | str = 0.5,
        *,
        min_samples: int = 5,
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight w counts as w rows."""
        check_choice(self.algorithm, "algorithm", ("auto", "ball_tree", "kd_tree", "brute"))
        check_count(self.leaf_size, "leaf_size")
        if self.p is not None and "p" in (self.metric_params or {}):
            warnings.warn(
                "Parameter p is found in metric_params. The corresponding parameter from __init__ "
                "is ignored.",
                SyntaxWarning,
                stacklevel=2,
            )
        with self._all_or_nothing():
            rows = validate_rows(self, X, reset=True)
            result = dbscan(
                rows,
                self.eps,
                min_samples=self.min_samples,
                metric=self.metric,
                p=self.p,
                metric_params=self.metric_params,
                sample_weight=sample_weight,
                n_threads=threads_from_jobs(self.n_threads, self.n_jobs),
            )
            params = {**(self.metric_params or {}), **result.distance.params}
            self._fitted_metric = (self.metric, params, self.p)
            self.labels_, self.eps_ = result.labels, result.eps
            self.core_sample_indices_ = cores = result.core_sample_indices
            self.components_ = rows[cores] if issparse(rows) else rows.take(cores, axis=0)
        _INDEXES.pop(self, None)
        return self

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Cluster the rows of X and give their labels."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: ArrayLike) -> Array:
        """The cluster of the nearest core row within `eps_`, or else -1.

        The first call builds an index, which later calls use.
        With "precomputed", X holds the distances from each new row to the fitted rows.
        """
        check_is_fitted(self, "labels_")
        rows, (metric, params, p) = validate_rows(self, X, reset=False), self._fitted_metric
        team = Team(threads_from_jobs(self.n_threads, self.n_jobs))
        distance = resolve_metric(metric, p, params)
        cores = self.core_sample_indices_ if distance.is_precomputed else self.components_
        if (index := _INDEXES.get(self)) is None or index.cores is not cores:
            index = _INDEXES[self] = CoreIndex(cores, distance, team)
        found, _ = index.nearest(rows, self.eps_, team)
        labels, near = np.full(len(found), -1, np.intp), found >= 0
        labels[near] = self.labels_[self.core_sample_indices_[found[near]]]
        return labels
