"""The scikit-learn estimator over `linkage`."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_memory

from centroidal.estimators.base import AnyMetricEstimator
from centroidal.estimators.validation import validate_rows
from centroidal.geometry.metrics.resolver import MetricLike, MetricParams
from centroidal.hierarchy.connectivity import count_parts
from centroidal.hierarchy.cutting import check_stop, cut
from centroidal.hierarchy.linkage import METHODS, linkage
from centroidal.hierarchy.points import BY_POINTS
from centroidal.runtime.checks import check_choice
from centroidal.runtime.docstrings import documented


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):  # Compiled functions may have no signature.
        return False
    return True


def _gives_table(metric: Callable[..., Any], connectivity: object) -> bool:
    """scikit-learn calls a metric on all of X, but under connectivity on two rows."""
    return _takes(metric, 1) and (connectivity is None or not _takes(metric, 2))


@documented(linkage)
class AgglomerativeClustering(ClusterMixin, AnyMetricEstimator):
    """Exact hierarchical clustering, in place of `sklearn.cluster.AgglomerativeClustering`.

    A callable `metric` may also take all of X, and give the square table of distances.

    Parameters
    ----------
    n_clusters : int or None
        Exactly this many clusters. It must be None if `distance_threshold` is given.
    metric
    memory : str or joblib.Memory, optional
        Where to cache the tree, so that another cut of the same rows is quick.
    connectivity : array-like, sparse matrix or callable, optional
        As in `centroidal.linkage`, or a function from X to that, such as `kneighbors_graph`.
    linkage : str, default="ward"
        The `method` of `centroidal.linkage`.
    distance_threshold : float, optional
        Merging stops before the first merge at this height or more.
    compute_full_tree, compute_distances : optional
        Without effect: the tree is always whole, and `distances_` is always set.
    p, metric_params, n_threads

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters are numbered in the order of their first rows.
    children_ : ndarray of shape (n_samples - 1, 2)
    distances_ : ndarray of shape (n_samples - 1,)
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The tree, for SciPy's `dendrogram` and `fcluster`.
    n_clusters_, n_leaves_, n_connected_components_, n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only when X has column names.

    See Also
    --------
    centroidal.linkage : The tree alone, with the references.

    Examples
    --------
    >>> from centroidal import AgglomerativeClustering
    >>> AgglomerativeClustering(2).fit_predict([[1, 1], [2, 1], [4, 3], [5, 4]]).tolist()
    [0, 0, 1, 1]
    """

    __module__ = "centroidal"
    metric_params: MetricParams = None  # Pickles of 0.1.0 have none.

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: MetricLike = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: bool | Literal["auto"] = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        p: float = 2,
        metric_params: MetricParams = None,
        n_threads: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the rows of X, or with `metric="precomputed"` their square table of distances."""
        check_choice(self.linkage, "linkage", METHODS)
        with self._all_or_nothing():
            rows = validate_rows(self, X, reset=True)
            check_stop(self.n_clusters, self.distance_threshold, rows.shape[0])
            build = check_memory(self.memory).cache(linkage, ignore=["n_threads"])
            graph = self.connectivity(rows) if callable(self.connectivity) else self.connectivity
            metric, params = self.metric, self.metric_params
            if callable(metric) and self.linkage not in BY_POINTS:
                bound = partial(metric, **(params or {}))
                if _gives_table(bound, graph):
                    rows, metric = bound(rows), "precomputed"
            options = {"p": self.p, "metric_params": params, "n_threads": self.n_threads}
            tree = build(rows, self.linkage, metric, connectivity=graph, **options)
            self.linkage_matrix_ = tree
            self.children_, self.distances_ = tree[:, :2].astype(np.intp), tree[:, 2].copy()
            self.labels_ = cut(tree, self.n_clusters, self.distance_threshold)
            self.n_clusters_ = int(self.labels_.max()) + 1
            self.n_leaves_ = len(self.labels_)
            self.n_connected_components_ = (
                1 if graph is None else count_parts(graph, self.n_leaves_)
            )
        return self
