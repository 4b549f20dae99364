"""HDBSCAN as a scikit-learn estimator."""

import warnings
import weakref
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from centroidal.density.hdbscan import HDBSCANOptions, checked_space, cut_at, hdbscan
from centroidal.density.prediction import CoreIndex, within_reach
from centroidal.estimators.base import AnyMetricEstimator
from centroidal.estimators.validation import validate_rows
from centroidal.geometry.checking import threads_from_jobs
from centroidal.geometry.metrics.registry import Distance
from centroidal.geometry.metrics.resolver import (
    METRIC_OPTIONS,
    MetricLike,
    MetricParams,
    resolve_metric,
)
from centroidal.geometry.pairwise.distances import blocks
from centroidal.geometry.pairwise.spaces import Space
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice, check_count
from centroidal.runtime.docstrings import documented
from centroidal.runtime.threads import Team

_INFINITE, _MISSING = -2, -3

# Kept beside the models, so that an index is never pickled and `predict` changes no attribute.
_INDEXES: "weakref.WeakKeyDictionary[HDBSCAN, CoreIndex]" = weakref.WeakKeyDictionary()


def _set_aside(rows: Any, distance: Distance) -> tuple[Any, Array]:
    """The rows that can be measured, and for each given row 0 or the label that says why not."""
    faults, values = np.zeros(rows.shape[0], np.intp), rows.data if issparse(rows) else rows
    if distance.is_precomputed or np.isfinite(values).all():
        return rows, faults
    tests = ((np.isinf, _INFINITE), (np.isnan, _MISSING))
    for test, label in tests[: 1 if distance.allows_nan else 2]:
        faults[rows.tocoo().row[test(values)] if issparse(rows) else test(rows).any(axis=1)] = label
    return rows[faults == 0], faults


def _among(values: Array, faults: Array, others: Any) -> Array:
    """Values for the rows without faults, placed among `others`."""
    if len(values) == len(faults):
        return values
    merged = np.full(len(faults), others, values.dtype)
    merged[faults == 0] = values
    return merged


def _medoid(space: Space, members: Array, weights: Array) -> Any:
    targets = space.targets(members)
    parts = blocks(members, max(len(members), space.n_features))
    return members[np.concatenate([space.table(p, targets) @ weights for p in parts]).argmin()]


def _dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if issparse(matrix) else matrix, np.float64)


@documented(METRIC_OPTIONS)
class HDBSCAN(ClusterMixin, AnyMetricEstimator):
    """Clusters of any shape and density: the most stable of those that DBSCAN finds at any eps.

    Parameters
    ----------
    min_cluster_size : int, default=5
        A smaller group is no cluster.
    min_samples : int, optional
        A row's density is 1 / the distance to its `min_samples`-th nearest row, counting itself.
        By default it is `min_cluster_size`. More makes more rows noise.
    cluster_selection_epsilon : float, default=0.0
        Clusters that part at less than this distance stay together.
    max_cluster_size : int, optional
        Under "eom", a larger cluster gives way to its parts.
    metric, metric_params
    alpha : float, default=1.0
        Distances are divided by it, but not those that give the densities.
    algorithm, leaf_size : optional
        Accepted as in scikit-learn, and without effect.
    n_jobs
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        The clusters with the most excess of mass, or the leaves of the condensed tree.
    allow_single_cluster : bool, default=False
        Whether the root of the tree may be selected.
    store_centers : {"centroid", "medoid", "both"}, optional
        Keep `centroids_` or `medoids_`. Medoids take time quadratic in a cluster's size.
    copy : bool, optional
        Accepted as in scikit-learn. X is never changed.
    n_clusters : int, optional
        Make only the tree's `n_clusters - 1` weightiest splits. This replaces the selection
        method, its epsilon, `max_cluster_size` and `allow_single_cluster`.
    assign_noise : bool, default=False
        Give each noise row the cluster that the spanning tree first joins it to.
    n_threads

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster: -1 for noise, -2 for a row with an infinity, -3 for one with a NaN.
    probabilities_ : ndarray of shape (n_samples,)
        A row's density as a share of that at which its cluster ends, up to 1. Noise has 0.
    outlier_scores_ : ndarray of shape (n_samples,)
        GLOSH: from 0 at the peak of the nearest cluster, towards 1 far from it.
    centroids_, medoids_ : ndarray of shape (n_clusters_, n_features)
        Weighted by `probabilities_`. Only with `store_centers`.
    linkage_matrix_ : ndarray of shape (n_finite_samples - 1, 4)
        The whole hierarchy of the finite rows, in SciPy's form.
    n_clusters_, n_features_in_ : int
    feature_names_in_ : ndarray of str

    See Also
    --------
    DBSCAN : One density for all clusters.
    centroidal.plot.condensed_tree

    References
    ----------
    Campello, Moulavi and Sander (2013), "Density-based clustering based on hierarchical density
    estimates".

    Examples
    --------
    >>> from centroidal import HDBSCAN
    >>> model = HDBSCAN(3, 2).fit([[0], [1], [2], [20], [23], [26], [90]])
    >>> model.labels_.tolist(), model.predict([[3], [60]]).tolist()
    ([0, 0, 0, 1, 1, 1, -1], [0, -1])
    """

    __module__ = "centroidal"

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool | str = True,
        *,
        n_clusters: int | None = None,
        assign_noise: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the rows of X."""
        options = HDBSCANOptions(**{f.name: getattr(self, f.name) for f in fields(HDBSCANOptions)})
        check_choice(self.algorithm, "algorithm", ("auto", "ball_tree", "kd_tree", "brute"))
        check_count(self.leaf_size, "leaf_size")
        distance = resolve_metric(self.metric, None, self.metric_params)
        if self.store_centers is not None:
            check_choice(self.store_centers, "store_centers", ("centroid", "medoid", "both"))
            if distance.is_precomputed:
                raise ValueError("Cannot store centers when using a precomputed distance matrix.")
        with self._all_or_nothing():
            rows, faults = _set_aside(validate_rows(self, X, reset=True), distance)
            if not rows.shape[0]:
                raise ValueError("Every row of X has a NaN or an infinity.")
            space = checked_space(rows, distance, self._team())
            result = hdbscan(space, options)
            params = {**(self.metric_params or {}), **space.distance.params}
            self._fitted_metric, self._reaches = (self.metric, None, params), result.reaches
            self._fitted_rows = np.arange(len(faults)) if distance.is_precomputed else rows.copy()
            self.labels_ = _among(result.labels, faults, faults)
            unknown = np.where(faults == _MISSING, np.nan, 0) if faults.any() else 0
            self.probabilities_ = _among(result.probabilities, faults, unknown)
            self.outlier_scores_ = _among(result.outlier_scores, faults, 1 - unknown)
            self.linkage_matrix_, self.n_clusters_ = result.linkage_matrix, len(result.reaches)
            self._store_centers(space, result.labels, result.probabilities)
        _INDEXES.pop(self, None)
        if self.n_clusters_ < (self.n_clusters or 0):
            warnings.warn(
                f"n_clusters={self.n_clusters}, but the tree has only {self.n_clusters_}. "
                "Lower min_cluster_size or min_samples.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _team(self) -> Team:
        return Team(threads_from_jobs(self.n_threads, self.n_jobs))

    def _store_centers(self, space: Space, labels: Array, probabilities: Array) -> None:
        for name in ("centroids_", "medoids_"):
            self.__dict__.pop(name, None)
        if self.store_centers is None:
            return
        members = np.flatnonzero(labels >= 0)
        weights = probabilities[members] if probabilities.any() else np.ones(len(members))
        shares = weights / np.bincount(labels[members], weights)[labels[members]]
        table = csr_array((shares, (labels[members], members)), (self.n_clusters_, len(labels)))
        if self.store_centers != "medoid":
            self.centroids_ = _dense(table @ space.values)
        if self.store_centers != "centroid":
            spans = map(slice, table.indptr[:-1], table.indptr[1:])
            medoids = [_medoid(space, table.indices[span], table.data[span]) for span in spans]
            self.medoids_ = _dense(space.values[np.array(medoids, np.intp)])

    def predict(self, X: ArrayLike) -> Array:
        """The label of the nearest fitted row, or -1 if that is too far off.

        Too far is beyond the distance at which that row's cluster parts from the other rows. The
        first call builds an index, which later calls use.
        With "precomputed", X holds the distances from each new row to the fitted rows.
        """
        check_is_fitted(self, "labels_")
        distance, team = resolve_metric(*self._fitted_metric), self._team()
        rows, faults = _set_aside(validate_rows(self, X, reset=False), distance)
        if not rows.shape[0]:
            return faults
        if (index := _INDEXES.get(self)) is None or index.cores is not self._fitted_rows:
            index = _INDEXES[self] = CoreIndex(self._fitted_rows, distance, team)
        known = self.labels_
        known = known if len(known) == self._fitted_rows.shape[0] else known[known > _INFINITE]
        return _among(within_reach(index, rows, known, self._reaches, team), faults, faults)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """The labels of DBSCAN's core rows at this eps. Other rows and smaller groups are noise."""
        check_is_fitted(self, "labels_")
        faults = np.where(self.labels_ <= _INFINITE, self.labels_, 0)
        return _among(cut_at(self.linkage_matrix_, cut_distance, min_cluster_size), faults, faults)
