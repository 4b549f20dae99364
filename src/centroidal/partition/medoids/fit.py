"""A whole k-medoids fit: check the input, tabulate distances, search, and label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.checking import METRICS, Metric, check_cost_range, check_metric, check_rows
from centroidal.geometry.values import check_weights
from centroidal.partition.codebook import Codebook
from centroidal.partition.counts import check_enough_rows, warn_of_empty_clusters
from centroidal.partition.medoids import pairs
from centroidal.partition.medoids.search import find_medoids
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.checks import Seed, as_random_state, check_count, check_seed
from centroidal.runtime.threads import Team


@dataclass(frozen=True, eq=False)
class KMedoidsResult:
    """What `kmedoids` returns. Its arrays are read-only.

    Attributes
    ----------
    medoid_indices : ndarray of shape (n_clusters,)
        The rows that are medoids, in rising order.
    labels : ndarray of shape (n_samples,)
        Each row's nearest medoid; a tie goes to the lowest index. Under cosine, -1 marks a row
        of zeros.
    inertia : float
        The weighted sum of the rows' distances to their medoids.
    cluster_inertia : ndarray of shape (n_clusters,)
        That sum for each cluster.
    n_iter : int
        Passes over the candidates.
    cluster_centers : ndarray or None
        The medoids' rows, dense. None for precomputed distances.
    """

    medoid_indices: Array
    labels: Array
    inertia: float
    cluster_inertia: Array
    n_iter: int
    cluster_centers: Array | None


def named_metric(metric: object, p: object) -> Metric | None:
    """None for a function and for "precomputed"."""
    if callable(metric) or (isinstance(metric, str) and metric == "precomputed"):
        return None
    if not isinstance(metric, str) or metric not in METRICS:
        raise ValueError(
            f"metric must be one of {', '.join(map(repr, METRICS))}, 'precomputed' or a function "
            f"of two rows; got {metric!r}."
        )
    return check_metric(metric, p)


def nearest_by_metric(
    X: Any, centers: Array, metric: Metric, n_threads: int | None
) -> tuple[Array, Array]:
    """Each row's label and its plain distance."""
    labels, costs = Codebook(centers, n_threads, metric).measure(X)
    return labels, costs if metric.by_direction else costs ** (1 / metric.power)


def nearest_in_table(to_medoids: Array) -> tuple[Array, Array]:
    labels = to_medoids.argmin(axis=1).astype(np.int32)
    return labels, to_medoids[np.arange(len(labels)), labels].astype(np.float64)


def weights_for(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    return check_weights(1.0 if sample_weight is None else sample_weight, n_rows)


def _check_enough(weights: Array, n_clusters: int) -> Array:
    check_enough_rows(len(weights), n_clusters)
    if (eligible := np.count_nonzero(weights)) < n_clusters:
        raise ValueError(
            f"n_clusters={n_clusters}, but only {eligible} rows can be medoids: the others have "
            "zero weight or, under cosine, are all zeros."
        )
    return read_only(weights)


def kmedoids(
    X: Any,
    n_clusters: int,
    *,
    metric: str | pairs.Distance = "euclidean",
    p: float = 2,
    sample_weight: ArrayLike | None = None,
    max_iter: int = 300,
    random_state: Seed = None,
    n_threads: int | None = None,
    _warning: type[Warning] = RuntimeWarning,
) -> KMedoidsResult:
    """Choose the rows that minimise the weighted sum of distances to the nearest of them.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        With "precomputed", `X[i, j]` is the distance from row i to row j as a medoid. With a
        function, X may also be a sequence of strings or other objects.
    n_clusters : int
    metric : {"euclidean", "cosine", "manhattan", "minkowski", "precomputed"} or callable
        A function is called as `metric(row, medoid)`. Distances need not be symmetric.
    p : float
        The power of "minkowski".
    sample_weight : array-like of shape (n_samples,), optional
        A row of weight zero is labelled, but is never a medoid.
    max_iter : int
        The most passes over the candidates.
    random_state, n_threads
        As in `centroidal.kmeans`.

    Examples
    --------
    >>> kmedoids([[0], [1], [2], [10], [11], [15]], 2, random_state=0).medoid_indices.tolist()
    [1, 4]
    """
    n_clusters, max_iter = check_count(n_clusters, "n_clusters"), check_count(max_iter, "max_iter")
    check_seed(random_state)
    team, named, centers = Team(n_threads), named_metric(metric, p), None
    if named is not None:
        rows = check_rows(X, team, sample_weight, named)
        check_cost_range(rows)
        weights = _check_enough(rows.all_weights(), n_clusters)
        table = pairs.pair_table(rows, n_clusters, team)
    elif callable(metric):
        items = pairs.check_items(X, team)
        weights = _check_enough(weights_for(sample_weight, len(items)), n_clusters)
        pairs.require_room(len(items), n_clusters, 8)
        table = pairs.called_table(metric, items, items)
    else:
        table = pairs.given_table(X, n_clusters, team)
        weights = _check_enough(weights_for(sample_weight, len(table)), n_clusters)

    random = as_random_state(random_state)
    chosen, n_iter = find_medoids(table, weights, n_clusters, max_iter, random, team)

    if named is not None:  # The table may be rounded, so labels come from the rows.
        del table
        given = rows.as_given()
        centers = read_only(given[chosen].toarray() if rows.is_sparse else given[chosen])
        labels, distances = nearest_by_metric(given, centers, named, n_threads)
    else:
        centers = read_only(items[chosen]) if callable(metric) else None
        labels, distances = nearest_in_table(table.take(chosen, axis=1))
    n_empty = n_clusters - int(np.count_nonzero(np.bincount(labels + 1)[1:]))
    warn_of_empty_clusters(n_empty, n_clusters, False, _warning)
    costs = weights * distances
    by_cluster = read_only(np.bincount(labels + 1, costs, n_clusters + 1)[1:])
    return KMedoidsResult(
        read_only(chosen), read_only(labels), float(costs.sum()), by_cluster, n_iter, centers
    )
