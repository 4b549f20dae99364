"""A whole k-medoids fit (Kaufman and Rousseeuw, 1990): tabulate distances, search, and label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.geometry.checking import as_dense, check_cost_range
from centroidal.geometry.metrics.registry import Distance
from centroidal.geometry.metrics.resolver import MetricLike, MetricParams, resolve_metric
from centroidal.geometry.pairwise.dense_pairs import error_bound
from centroidal.geometry.pairwise.precomputed import check_both_triangles, check_not_similarities
from centroidal.geometry.pairwise.spaces import Space, as_space, space_and_targets
from centroidal.geometry.rows import Rows, row_cost
from centroidal.geometry.values import check_weights
from centroidal.partition.codebook import Codebook
from centroidal.partition.counts import check_enough_rows, warn_of_empty_clusters
from centroidal.partition.medoids.search import find_medoids, pool_size
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.checks import Seed, as_random_state, check_count, check_seed
from centroidal.runtime.jit import kernel
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team, claimed

_UNDERFLOW = 1e-18  # A smaller distance may have lost its digits in float32.


@dataclass(frozen=True, eq=False)
class KMedoidsResult:
    """`KMedoids` describes these, as its attributes."""

    medoid_indices: Array
    labels: Array
    inertia: float
    cluster_inertia: Array
    n_iter: int
    cluster_centers: Array | None
    distance: Distance  # with the parameters that were estimated


def to_medoids(X: Any, medoids: Array, distance: Distance, n_threads: int | None) -> Array:
    """The table of distances. `medoids` are rows, or the columns of a precomputed X."""
    if metric := distance.kernels_for(X):
        return Codebook(medoids, n_threads, metric).transform(X)
    space, targets = space_and_targets(X, medoids, distance, Team(n_threads))
    return space.checked_table(targets, len(medoids))


def nearest_medoids(
    X: Any, medoids: Array, distance: Distance, n_threads: int | None
) -> tuple[Array, Array]:
    """Each row's label and its plain distance."""
    if metric := distance.kernels_for(X):
        labels, costs = Codebook(medoids, n_threads, metric).measure(X)
        return labels, costs if metric.by_direction else costs ** (1 / metric.power)
    return _nearest_in_table(to_medoids(X, medoids, distance, n_threads))


def _nearest_in_table(table: Array) -> tuple[Array, Array]:
    labels = table.argmin(axis=1).astype(np.int32)
    return labels, table[np.arange(len(labels)), labels].astype(np.float64)


@kernel
def _label(
    queue: Array,
    rows: Rows,
    table: Array,
    chosen: Array,
    centers: Array,
    error: float,
    labels: Array,
    costs: Array,
) -> None:
    """The table is rounded, so every medoid that may be the nearest is measured from the rows."""
    for row in claimed(queue):
        least = cost = np.inf
        for column in chosen:
            least = min(least, table[row, np.uintp(column)])
        limit = least * (1 + 2 * error) + rows.noise + _UNDERFLOW
        for label in range(len(chosen)):
            if table[row, np.uintp(chosen[label])] <= limit:
                measured = row_cost(rows, row, centers, label)
                if measured < cost:
                    cost, labels[row] = measured, label
        costs[row] = cost


def _nearest_rows(
    rows: Rows, table: Array, chosen: Array, medoids: Array, team: Team
) -> tuple[Array, Array]:
    """What `nearest_medoids` would give for the rows of a square table."""
    centers = read_only(rows.placed(medoids.astype(np.float64, copy=False), team))
    labels, costs = np.empty(rows.n_rows, np.int32), np.empty(rows.n_rows)
    error = error_bound(1 if rows.is_sparse else rows.n_features)
    team.run(
        lambda queue, _: _label(queue, rows, table, chosen, centers, error, labels, costs),
        rows.n_rows,
        rows.cost_work + 4 * len(chosen),
    )
    blank = rows.zero_rows
    labels[blank], costs[blank] = -1, 0
    return labels, rows.distances(costs)


def weights_for(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    return np.ones(n_rows) if sample_weight is None else check_weights(sample_weight, n_rows)


def _checked_weights(space: Space, sample_weight: ArrayLike | None, n_clusters: int) -> Array:
    weights = weights_for(sample_weight, space.n_rows).copy()
    if space.rows is not None:
        weights[space.rows.zero_rows] = 0
        check_cost_range(space.rows._replace(weights=weights))
    check_enough_rows(len(weights), n_clusters)
    if (eligible := np.count_nonzero(weights)) < n_clusters:
        raise ValueError(
            f"n_clusters={n_clusters}, but only {eligible} rows can be medoids: the others have "
            "zero weight or, under cosine, are all zeros."
        )
    return read_only(weights)


def _require_room(space: Space, n_clusters: int) -> None:
    """For a new table, the search, and the copies of the rows that the kernels make."""
    n_rows, rows = space.n_rows, space.rows
    search = 16 * n_rows * n_clusters + 8 * (n_rows + 2 * n_clusters) * pool_size(
        n_rows, n_clusters
    )
    copies = 0 if rows is None else 4 * n_rows * rows.row_bytes + 32 * n_clusters * rows.n_features
    require_memory(
        n_rows * n_rows * space.pair_bytes + search + copies,
        f"k-medoids on the distances between all pairs of {n_rows:,} rows",
        "Fit a sample of the rows and predict the rest"
        + ("." if rows is None else ", or use KMeans with the same metric."),
    )


def kmedoids(
    X: Any,
    n_clusters: int,
    *,
    metric: MetricLike = "euclidean",
    p: float = 2,
    metric_params: MetricParams = None,
    sample_weight: ArrayLike | None = None,
    max_iter: int = 300,
    random_state: Seed = None,
    n_threads: int | None = None,
    _warning: type[Warning] = RuntimeWarning,
) -> KMedoidsResult:
    """Choose medoids among the rows of X. `KMedoids` describes the options."""
    n_clusters, max_iter = check_count(n_clusters, "n_clusters"), check_count(max_iter, "max_iter")
    check_seed(random_state)
    distance, team = resolve_metric(metric, p, metric_params), Team(n_threads)
    space = as_space(X, distance, team, [check_not_similarities, check_both_triangles])
    weights = _checked_weights(space, sample_weight, n_clusters)
    _require_room(space, n_clusters)
    table, random = read_only(space.square()), as_random_state(random_state)
    chosen, n_iter = find_medoids(
        table, weights, n_clusters, max_iter, random, team, space.rows is not None
    )

    centers = None if distance.is_precomputed else as_dense(space.among(chosen), team)
    if centers is None or space.rows is None:
        labels, distances = _nearest_in_table(table.take(chosen, axis=1))
    else:
        labels, distances = _nearest_rows(space.rows, table, chosen, centers, team)
    n_empty = n_clusters - int(np.count_nonzero(np.bincount(labels + 1)[1:]))
    warn_of_empty_clusters(n_empty, n_clusters, False, _warning)
    costs = weights * distances
    by_cluster = np.bincount(labels + 1, costs, n_clusters + 1)[1:]
    return KMedoidsResult(
        chosen, labels, float(costs.sum()), by_cluster, n_iter, centers, space.distance
    )
