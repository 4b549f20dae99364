"""The scikit-learn estimator over `kmedoids`."""

from typing import Any, Self, TypeAlias

from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from centroidal.estimators.centers import CenterModel, check_directions
from centroidal.estimators.validation import validate_rows
from centroidal.geometry.checking import Metric
from centroidal.geometry.pairwise.precomputed import check_distances
from centroidal.partition.codebook import Codebook
from centroidal.partition.medoids import fit, pairs
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed
from centroidal.runtime.threads import Team

# A metric, or else a function, or else neither: the distances are precomputed.
_Distance: TypeAlias = tuple[Metric | None, pairs.Distance | None]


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

    __module__ = "centroidal"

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

    def _asked_distance(self) -> _Distance:
        function = self.metric if callable(self.metric) else None
        return fit.named_metric(self.metric, self.p), function

    def _distance(self) -> _Distance:
        """That of the fit. Medoids that were set without one follow the parameters."""
        return (self._metric, self._function) if "_metric" in vars(self) else self._asked_distance()

    def _as_centers(self, given: Any) -> Array | None:
        if given is None:
            return None
        objects = pairs.as_objects(given) if self._distance()[1] is not None else None
        return super()._as_centers(given) if objects is None else objects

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
        with self._all_or_nothing():
            self._metric, self._function = self._asked_distance()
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
            self.cluster_centers_ = None if centers is None else centers.copy()
            self.medoid_indices_ = result.medoid_indices.copy()
            self.labels_ = result.labels.copy()
            self.inertia_ = result.inertia
            self.cluster_inertia_ = result.cluster_inertia.copy()
            self.n_iter_ = result.n_iter
        return self

    def _checked(self, X: Any) -> Any:
        metric, function = self._distance()
        is_table = metric is None and function is None
        check_is_fitted(self, "medoid_indices_" if is_table else "cluster_centers_")
        if metric is not None:
            check_directions(self.cluster_centers_, metric)
        return self._validated(X, function, reset=False)

    def _to_medoids(self, rows: Any) -> Array:
        team, (metric, function) = Team(self.n_threads), self._distance()
        if metric is not None:
            return Codebook(self.cluster_centers_, self.n_threads, metric).transform(rows)
        if function is None:
            return check_distances(rows, team).take(self.medoid_indices_, axis=1)
        items = pairs.check_items(rows, team)
        return pairs.called_table(function, items, self.cluster_centers_).copy()

    def _nearest(self, X: Any) -> tuple[Array, Array]:
        rows, (metric, _) = self._checked(X), self._distance()
        if metric is None:
            return fit.nearest_in_table(self._to_medoids(rows))
        return fit.nearest_by_metric(rows, self.cluster_centers_, metric, self.n_threads)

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
        centers = getattr(self, "cluster_centers_", None)
        return len(self.medoid_indices_ if centers is None else centers)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric in ("euclidean", "l2", "cosine") or (
            self.metric == "minkowski" and self.p == 2
        )
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        if callable(self.metric):
            tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
