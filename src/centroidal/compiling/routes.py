"""Public calls that between them reach every kernel, with every type that it can be given.

A route is a function, run once for each combination of its options. When a test says that the
routes miss a kernel, add here the call that reaches it, on the smallest input that does.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import centroidal
from centroidal.hierarchy.linkage import METHODS
from centroidal.runtime.arrays import Array, read_only
from centroidal.sources.matrices import LEAST_NARROW_VALUES

_Route = Callable[..., None]
ROUTES: list[Callable[[], None]] = []

_FLOATS = (np.float64, np.float32)
_INDICES = (np.int32, np.int64)
_WITH_CENTERS = ("euclidean", "cosine", "manhattan", "minkowski")
_WITHOUT_CENTERS = ("chebyshev", "haversine", "nan_euclidean", "canberra", "precomputed")
# Rows, features and clusters: few rows, few features, many clusters, 8-bit rows, more features
# than rows.
_SHAPES = ((30, 3, 2), (5000, 2, 8), (400, 8, 5), (6000, 16, 100), (1500, 48, 20), (60, 600, 3))


def route(**options: Iterable[Any]) -> Callable[[_Route], _Route]:
    def register(function: _Route) -> _Route:
        for values in itertools.product(*options.values()):
            ROUTES.append(functools.partial(function, **dict(zip(options, values, strict=True))))
        return function

    return register


def _blobs(n_rows: int, n_features: int, n_clusters: int, dtype: Any) -> Array:
    random = np.random.default_rng(0)
    centers = random.uniform(-1, 1, (n_clusters, n_features))
    noise = random.normal(0, 0.1, (n_rows, n_features))
    return (centers[np.arange(n_rows) % n_clusters] + noise).astype(dtype)


def _compressed(X: Array, index: Any) -> Any:
    matrix = sparse.csr_array(np.where(X > 0.5, X, 0) + np.eye(1, X.shape[1], dtype=X.dtype))
    matrix.indices, matrix.indptr = matrix.indices.astype(index), matrix.indptr.astype(index)
    return matrix


def _new_rows(X: Any) -> Iterator[Any]:
    """What a model may be asked about: few rows or many, of either precision."""
    for n_rows, dtype in itertools.product({1, min(100, X.shape[0]), X.shape[0]}, _FLOATS):
        rows = X[:n_rows].astype(dtype)
        if sparse.issparse(rows):
            yield from (_compressed(rows.toarray(), index) for index in _INDICES)
            rows = rows.toarray()
        yield from (rows, read_only(rows))


def _use(model: Any, X: Any) -> None:
    for rows in _new_rows(X):
        model.predict(rows)
        model.transform(rows)
        model.score(rows)
        model.nearest_centers(rows)


def _fit_centers(X: Any, k: int, metric: str) -> None:
    options: dict[str, Any] = {"metric": metric, "p": 3 if metric == "minkowski" else 2}
    options |= {"random_state": 0, "n_threads": 2}
    # A few iterations reach every kernel, and Minkowski centres are slow to find.
    _use(centroidal.KMeans(k, max_iter=3 if metric == "minkowski" else 50, **options).fit(X), X)
    weights = np.arange(X.shape[0]) % 3
    centroidal.kmeans(X, k, sample_weight=weights, trim=0.1, max_iter=3, **options)
    if k <= 5:
        centroidal.kmeans(X, k, search="thorough", max_iter=3, **options)
        for init in ("random", "farthest", "hierarchical"):
            centroidal.kmeans(X, k, init=init, n_init=1, max_iter=3, **options)
    if k == 5:
        centroidal.choose_k(X[:100], 3, **options)


def _fit_in_batches(X: Any, k: int, metric: str) -> None:
    options: dict[str, Any] = {"metric": metric, "random_state": 0}
    for batch_size in (8, 256):
        model = centroidal.MiniBatchKMeans(k, batch_size=batch_size, max_iter=1, **options)
        model.fit(X)
    for rows in _new_rows(X[:500]):
        model.partial_fit(rows)
    centroidal.MiniBatchKMeans(k, **options).partial_fit(X)
    centroidal.kmeans_plusplus(X, k, random_state=0)


def _use_distances(X: Any, metric: str) -> None:
    options: dict[str, Any] = {"metric": metric, "p": 3 if metric == "minkowski" else 2}
    n_rows = X.shape[0]
    labels, chain = np.arange(n_rows) % 3, sparse.eye_array(n_rows, k=1)
    centroidal.silhouette_score(X, labels, metric=metric, **{"p": 3} if options["p"] == 3 else {})
    medoids = centroidal.KMedoids(3, random_state=0, **options).fit(X)
    # The radius decides whether 8 bits are enough to screen with.
    radii: tuple[Any, ...] = (0.05, 0.1 * X.shape[1], "auto")
    models = [centroidal.DBSCAN(eps, min_samples=2, **options).fit(X) for eps in radii]
    models.append(centroidal.DBSCAN(0.5, **options).fit(X, sample_weight=labels))
    params = {"p": 3} if metric == "minkowski" else None
    centers = None if metric == "precomputed" else "both"
    models.append(
        centroidal.HDBSCAN(metric=metric, metric_params=params, store_centers=centers).fit(X)
    )
    for rows in (X, X[:1]) if metric == "precomputed" else _new_rows(X[:50]):
        medoids.transform(rows)
        for model in (medoids, *models):
            model.predict(rows)
    for method in METHODS:
        if metric == "euclidean" or method not in ("ward", "centroid", "median"):
            centroidal.linkage(X, method, **options)
    for method in ("single", "average", "complete", *["ward"] * (metric == "euclidean")):
        centroidal.AgglomerativeClustering(linkage=method, connectivity=chain, **options).fit(X)


@route(metric=_WITH_CENTERS, dtype=_FLOATS)
def _dense_centers(metric: str, dtype: Any) -> None:
    for n_rows, n_features, k in _SHAPES:
        X = _blobs(n_rows, n_features, k, dtype)
        _fit_centers(X, k, metric)
        if metric in ("euclidean", "cosine"):
            _fit_in_batches(X, k, metric)


@route(metric=("euclidean", "cosine"), dtype=_FLOATS)
def _stages(metric: str, dtype: Any) -> None:
    for n_features in (8, 40):
        X = _blobs(3000, n_features, 3000, dtype)
        centroidal.kmeans(X, 300, metric=metric, search="fast", random_state=0)


@route(metric=("euclidean", "cosine"))
def _narrow_rows(metric: str) -> None:
    """One dtype stands for float16 and both 8-bit ones."""
    options: dict[str, Any] = {"metric": metric, "max_iter": 3, "random_state": 0}
    for n_features, k in ((4, 3), (24, 12), (512, 100)):
        X = _blobs(LEAST_NARROW_VALUES // n_features + 1, n_features, k, np.float16)
        centroidal.kmeans(X, k, **options)
        model = centroidal.KMeans(k, search="fast", **options).fit(X)
        model.score(X)
        model.nearest_centers(X)
        centroidal.kmeans(X, 2, init="hierarchical", search="none", **options)
        centroidal.kmeans(X, "auto", max_clusters=3, **options)


@route(index=_INDICES, dtype=_FLOATS)
def _sparse_rows(index: Any, dtype: Any) -> None:
    for n_rows, n_features, k in ((400, 40, 5), (60, 600, 8)):
        X = _compressed(_blobs(n_rows, n_features, k, dtype), index)
        for metric in ("euclidean", "cosine"):
            _fit_in_batches(X, k, metric)
            _fit_centers(X, k, metric)
    for metric in _WITH_CENTERS:
        _use_distances(X[:20], metric)
    for metric in ("euclidean", "cosine"):  # So few features are made dense.
        _use_distances(_compressed(_blobs(20, 3, 2, dtype), index), metric)


@route(metric=_WITH_CENTERS + _WITHOUT_CENTERS)
def _distances(metric: str) -> None:
    for (n_rows, n_features), dtype in itertools.product(((300, 2), (100, 10), (70, 64)), _FLOATS):
        X = _blobs(n_rows, 2 if metric == "haversine" else n_features, 3, dtype)
        _use_distances(cdist(X, X).astype(dtype) if metric == "precomputed" else X, metric)


@route(metric=(*_WITH_CENTERS, "chebyshev", "haversine"))
def _trees(metric: str) -> None:
    """Fewer rows are compared pair by pair."""
    options: dict[str, Any] = {"metric": metric, "p": 3 if metric == "minkowski" else 2}
    shapes = ((4000, 2), (2600, 12), (2600, 40))[: 1 if metric == "haversine" else 3]
    for (n_rows, n_features), dtype in itertools.product(shapes, _FLOATS):
        X = _blobs(n_rows, n_features, 40, dtype)
        centroidal.linkage(X, "single", **options)
        for eps in (0.02, 0.03 * n_features):
            centroidal.DBSCAN(eps, **options).fit(X).predict(X[:50])
        centroidal.DBSCAN("auto", **options).fit(X)
        centroidal.DBSCAN("auto", **options).fit(X, sample_weight=np.arange(n_rows) % 3)


@route()
def _mixtures() -> None:
    X = _blobs(60, 3, 2, np.float64)
    centroidal.GaussianMixture(2, random_state=0).fit(X).predict(X)


@route()
def _peaks() -> None:
    """Of many rows, on the kd-tree."""
    centroidal.segment(_blobs(4000, 2, 2, np.float64))


@route(dtype=_FLOATS)
def _the_rest(dtype: Any) -> None:
    X, labels = _blobs(300, 3, 3, dtype), np.arange(300) % 3
    centroidal.calinski_harabasz_score(X, labels)
    centroidal.davies_bouldin_score(X, labels)
    centroidal.linkage(pdist(X).astype(dtype), "average")
    centroidal.HDBSCAN(cluster_selection_epsilon=0.1).fit(X).dbscan_clustering(0.1)
    centroidal.HDBSCAN(n_clusters=2, assign_noise=True).fit(X)
    for scale in (1, 1e-10):  # Wide rows are screened in float32 if they fit it.
        centroidal.HDBSCAN().fit(scale * _blobs(500, 256, 3, dtype))
    centroidal.kmeans(X[:, :1], 3)
    centroidal.KMeansConstrained(4, 75, 75, n_init=2, random_state=0).fit(X).predict(X)
    centroidal.segment(X, 4, max_size=75).model.predict(X)
    centroidal.quantize(X, 4)
    centroidal.quantize(np.abs(100 * X).astype(np.uint8).reshape(15, 20, 3), 4)
    for method in ("auto", "kmeans", "kmedoids", "hierarchical", "dbscan", "hdbscan"):
        centroidal.segment(X, method=method).model.predict(X)
    centroidal.KMeans(2).fit(np.asfortranarray(_blobs(2**14, 8, 2, dtype)))
    for n_features in (3, 40):
        centroidal.kmeans(_blobs(40_000, n_features, 4, dtype), 4, memory_limit="4MB")
