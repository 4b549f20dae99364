"""The scikit-learn estimator over `kmedoids`."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from centroidal.estimators.centers import CenterModel
from centroidal.estimators.validation import validate_rows
from centroidal.geometry.precomputed import check_distances
from centroidal.partition.codebook import Codebook
from centroidal.partition.medoids import fit, pairs
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed
from centroidal.runtime.threads import Team


class KMedoids(CenterModel):
    """k-medoids by FasterPAM: every centre is a row, so any distance will do.

    Parameters
    ----------
    n_clusters : int
    metric : {"euclidean", "cosine", "manhattan", "minkowski", "precomputed"} or callable
        A function is called as `metric(row, medoid)`. With "precomputed", `X[i, j]` is the
        distance from row i to the fitted row j. Neither need be symmetric.
    p : float
        The power of "minkowski".
    max_iter : int
        The most passes over the candidates.
    random_state, n_threads
        As in `centroidal.kmeans`.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The rows that are medoids, in rising order.
    cluster_centers_ : ndarray or None
        Those rows. None for precomputed distances.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted sum of the rows' distances to their medoids.
    cluster_inertia_ : ndarray of shape (n_clusters,)
    n_iter_, n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only when X has column names.

    Examples
    --------
    >>> KMedoids(2, random_state=0).fit([[0], [1], [2], [10], [11], [15]]).inertia_
    7.0
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str | pairs.Distance = "euclidean",
        p: float = 2,
        max_iter: int = 300,
        random_state: Seed = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.p = p
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_threads = n_threads

    def _validated(self, X: Any, metric: object, *, reset: bool) -> Any:
        objects = pairs.as_objects(X) if callable(metric) else None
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
        """Choose medoids among the rows of X. `y` is ignored."""
        result = fit.kmedoids(
            self._validated(X, self.metric, reset=True),
            self.n_clusters,
            metric=self.metric,
            p=self.p,
            sample_weight=sample_weight,
            max_iter=self.max_iter,
            random_state=self.random_state,
            n_threads=self.n_threads,
            _warning=ConvergenceWarning,
        )
        centers = result.cluster_centers
        self.cluster_centers_: Any = None if centers is None else centers.copy()
        self.medoid_indices_ = result.medoid_indices.copy()
        self.labels_ = result.labels.copy()
        self.inertia_ = result.inertia
        self.cluster_inertia_ = result.cluster_inertia.copy()
        self.n_iter_ = result.n_iter
        self._metric = fit.named_metric(self.metric, self.p)
        self._function = self.metric if callable(self.metric) else None
        return self

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self, "medoid_indices_")
        return self._validated(X, self._function, reset=False)

    def _to_medoids(self, rows: Any) -> Array:
        team = Team(self.n_threads)
        if self._metric is not None:
            return Codebook(self.cluster_centers_, self.n_threads, self._metric).transform(rows)
        if self._function is None:
            return check_distances(rows, team).take(self.medoid_indices_, axis=1)
        items = pairs.check_items(rows, team)
        return pairs.called_table(self._function, items, self.cluster_centers_).copy()

    def _nearest(self, X: Any) -> tuple[Array, Array]:
        rows = self._checked(X)
        if self._metric is None:
            return fit.nearest_in_table(self._to_medoids(rows))
        return fit.nearest_by_metric(rows, self.cluster_centers_, self._metric, self.n_threads)

    def predict(self, X: Any) -> Array:
        """The index of the nearest medoid to each row; under cosine, -1 for a row of zeros."""
        return self._nearest(X)[0]

    def transform(self, X: Any) -> Array:
        """The distance from each row to every medoid."""
        return self._to_medoids(self._checked(X))

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the weighted sum of the rows' distances to their nearest medoids."""
        distances = self._nearest(X)[1]
        return -float((fit.weights_for(sample_weight, len(distances)) * distances).sum())

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric in ("euclidean", "l2", "cosine") or (
            self.metric == "minkowski" and self.p == 2
        )
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        if callable(self.metric):
            tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
