"""DBSCAN as a scikit-learn estimator."""

import copy
import functools
import math
import numbers
import warnings
from collections.abc import Callable
from typing import Any, Self

from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import ClusterMixin
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.neighbors import VALID_METRICS
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from centroidal.density.blockwise import Pairwise
from centroidal.density.dbscan import dbscan
from centroidal.density.prediction import nearest_core, nearest_in_table
from centroidal.estimators.base import Estimator
from centroidal.estimators.validation import validate_rows
from centroidal.geometry.checking import METRICS, check_metric
from centroidal.geometry.pairwise.precomputed import check_distances_or_graph
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice, check_count
from centroidal.runtime.threads import Team

_METRICS = sorted({*METRICS, *VALID_METRICS["brute"], *VALID_METRICS["ball_tree"]})


class DBSCAN(ClusterMixin, Estimator):
    """Clusters of any shape, as regions where rows are dense. Other rows are noise.

    Parameters
    ----------
    eps : float or "auto", default=0.5
        Rows at most this far apart are neighbours. "auto" estimates it from the rows.
    min_samples : int, default=5
        A core row has at least this many neighbours, or this much weight, itself included.
    metric : str or callable, default="euclidean"
        "euclidean", "cosine", "manhattan" and "minkowski" are fast. scikit-learn's other names,
        callables and "precomputed" look at every pair of rows.
    metric_params : dict, default=None
        Keyword arguments for the metric.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Has no effect.
    leaf_size : int, default=30
        Has no effect.
    p : float, default=None
        The power of "minkowski". None means 2.
    n_jobs : int, default=None
        If positive, stands in for an `n_threads` of None.
    n_threads : int, default=None
        None uses all cores. The result is the same on any number.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, or -1 for noise.
    core_sample_indices_ : ndarray of shape (n_core_samples,)
    components_ : ndarray of shape (n_core_samples, n_features)
        A copy of the core rows.
    eps_ : float
        The `eps` that was used.
    """

    __module__ = "centroidal"

    def __init__(
        self,
        eps: float | str = 0.5,
        *,
        min_samples: int = 5,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.n_threads = n_threads

    @property
    def _threads(self) -> int | None:
        if self.n_threads is None and self.n_jobs is not None and self.n_jobs > 0:
            return self.n_jobs
        return self.n_threads

    def _metric_for(self, X: Any) -> tuple[str | Pairwise, float | None]:
        """The engine's metric and power where it has them, and scikit-learn's otherwise."""
        metric, given, power = self._fitted_metric
        params = dict(given or {})
        if not callable(metric):
            metric = check_choice(metric, "metric", _METRICS)
            metric, p = {"p": "minkowski", "infinity": "chebyshev"}.get(metric, metric), 2.0
            if metric == "precomputed":
                return metric, None
            if metric == "minkowski":
                p = params.setdefault("p", 2 if power is None else power)
                if not isinstance(p, numbers.Real) or not float(p) > 0:
                    raise ValueError(f"p must be a number above zero; got {p!r}.")
            plain = all(value is None for name, value in params.items() if name != "p")
            if metric in METRICS and plain and 1 <= p < math.inf:
                if check_metric(metric, p).takes_sparse or not issparse(X):
                    return metric, float(p)
                if metric == "minkowski" and p == 1:
                    metric, params = "manhattan", {}
        if metric != "nan_euclidean":
            assert_all_finite(X, input_name="X")
        if metric == "pyfunc" or (metric == "minkowski" and issparse(X)):
            return Pairwise(DistanceMetric.get_metric(metric, **params).pairwise), None
        return Pairwise(functools.partial(pairwise_distances, metric=metric, **params)), None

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
            self._fitted_metric = (self.metric, copy.copy(self.metric_params), self.p)
            metric, p = self._metric_for(rows)
            result = dbscan(
                rows,
                self.eps,
                min_samples=self.min_samples,
                metric=metric,
                p=p,
                sample_weight=sample_weight,
                n_threads=self._threads,
            )
            self.labels_, self.eps_ = result.labels, result.eps
            self.core_sample_indices_ = cores = result.core_sample_indices
            self.components_ = rows[cores] if issparse(rows) else rows.take(cores, axis=0)
        return self

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Cluster the rows of X and give their labels."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: ArrayLike) -> Array:
        """The cluster of the nearest core row within `eps_`, or else -1.

        With "precomputed", X holds the distances from each new row to the fitted rows.
        """
        check_is_fitted(self, "labels_")
        rows, cores = validate_rows(self, X, reset=False), self.core_sample_indices_
        labels = self.labels_[cores]
        metric, p = self._metric_for(self.components_ if issparse(self.components_) else rows)
        if metric == "precomputed":
            table = check_distances_or_graph(rows, Team(self._threads))
            n_rows, width = table.shape
            return nearest_in_table(
                lambda at: table[at][:, cores], n_rows, width, labels, self.eps_
            )
        return nearest_core(
            rows, self.components_, labels, self.eps_, metric=metric, p=p, n_threads=self._threads
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = True
        return tags
