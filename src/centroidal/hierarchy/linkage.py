"""`linkage`: check the input, and take the route that suits the method and the metric."""

from typing import Any

import numpy as np

from centroidal.geometry.checking import EUCLIDEAN, as_dense, as_objects, check_cost_range
from centroidal.geometry.metrics.registry import Distance, is_sparse
from centroidal.geometry.metrics.resolver import (
    METRIC_OPTIONS,
    PRECOMPUTED,
    MetricLike,
    MetricParams,
    resolve_metric,
)
from centroidal.geometry.pairwise.dense_pairs import dense_pairs, suits_products
from centroidal.geometry.pairwise.pairs import condensed_table, count_pairs, count_rows
from centroidal.geometry.pairwise.precomputed import (
    check_condensed,
    check_diagonal,
    check_symmetric,
)
from centroidal.geometry.pairwise.spaces import Space, as_space
from centroidal.geometry.pairwise.spanning import choose_spanner, minimum_spanning_tree
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import as_floats
from centroidal.geometry.vector_columns import stack_vectors
from centroidal.hierarchy.centroids import merge_points
from centroidal.hierarchy.connectivity import merge_connected
from centroidal.hierarchy.medians import merge_by_medians
from centroidal.hierarchy.merging import Merges
from centroidal.hierarchy.points import BY_POINTS
from centroidal.hierarchy.tree import as_linkage
from centroidal.hierarchy.updates import merge_by_formula, merge_squares
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.runtime.docstrings import documented
from centroidal.runtime.memory import is_free, require_memory
from centroidal.runtime.threads import Team

METHODS = ("single", "complete", "average", "weighted", *BY_POINTS, "pairwise-median")

_ROWS_PER_FEATURE = 64  # With at most so many, a table takes a fixed multiple of the rows' room.
_SINGLE_FEATURES = 100  # With fewer, a spanning tree is found sooner than the table is read.


def check_linkage(method: str, distance: Distance, name: str = "method") -> None:
    check_choice(method, name, METHODS)
    if method in BY_POINTS and distance.compiled != EUCLIDEAN and not distance.is_precomputed:
        raise ValueError(
            f"{method.capitalize()} linkage is defined for Euclidean distances only, with no "
            "parameters. Average linkage takes any metric."
        )


def _admit(n_rows: int, method: str | None = None) -> None:
    """Refuse too few rows, and too many for a `method` that holds all their pairs."""
    if n_rows < 2:
        raise ValueError(f"A hierarchy needs at least 2 rows; got n_samples={n_rows}.")
    if method:
        require_memory(
            count_pairs(n_rows) * (20 if method == "pairwise-median" else 8),
            f"The pair distances of {n_rows:,} rows, for {method} linkage,",
            "These need none, given dense rows: single (with a Euclidean, cosine, Manhattan, "
            "Minkowski, Chebyshev or haversine metric), and ward, centroid and median (Euclidean).",
        )


def _given_pairs(X: Any, method: str, team: Team) -> Array:
    _admit(count_rows(np.shape(X)[0]), method)
    given = as_floats(X, "X")
    return check_condensed(given.astype(np.float64), "X", team, given.dtype)


def _checked_space(X: Any, distance: Distance, team: Team) -> Space:
    space = as_space(X, distance, team, [check_diagonal, check_symmetric])
    _admit(space.n_rows)
    if space.rows is not None:
        if space.rows.zero_rows.size:
            raise ValueError(
                "Cosine affinity cannot be used when X contains zero vectors. "
                f"Row {space.rows.zero_rows[0]} of X is all zeros, so it has no direction."
            )
        check_cost_range(space.rows)
    return space


def _merge_pairs(distances: Array, method: str, team: Team) -> Merges:
    if method == "pairwise-median":
        return merge_by_medians(distances, team)
    return merge_by_formula(distances, method, team)


def _suits_table(rows: Rows, method: str) -> bool:
    """For a method that needs no table: whether one is quicker, fits, and keeps costs in range."""
    return (
        suits_products(rows)
        and rows.n_rows <= _ROWS_PER_FEATURE * rows.n_features
        and (method != "single" or rows.n_features >= _SINGLE_FEATURES)
        and 1e-100 < rows.magnitude < 1e100
        and is_free(8 * (count_pairs(rows.n_rows) + 2 * rows.values.size))
    )


def _merge_rows(X: Any, method: str, distance: Distance, team: Team) -> Merges:
    is_linear = distance.has_tree and method in ("single", *BY_POINTS)
    if is_linear and is_sparse(X):  # The rows become dense, unless their pairs take less room.
        X = as_dense(X, team, X.shape[0] // 2)
    space = _checked_space(X, distance, team)
    rows = space.tree_rows
    if not is_linear or rows is None:
        _admit(space.n_rows, method)
        return _merge_pairs(space.condensed(), method, team)
    if method != "single":
        if not _suits_table(rows, method):
            return merge_points(space.values, method, team)
        squares = condensed_table(dense_pairs(rows, team), team, of_costs=True)
        return merge_squares(squares, method, team)
    if _suits_table(rows, method):
        return merge_by_formula(space.condensed(), method, team)
    return Merges(*minimum_spanning_tree(choose_spanner(space), np.zeros(space.n_rows)))


@documented(METRIC_OPTIONS)
def linkage(
    X: Any,
    method: str = "single",
    metric: MetricLike = "euclidean",
    *,
    p: float = 2,
    metric_params: MetricParams = None,
    connectivity: Any = None,
    n_threads: int | None = None,
) -> Array:
    """Merge the two closest clusters until one is left, and give SciPy's linkage matrix.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features), or (n_samples * (n_samples - 1) / 2,)
        Rows, dense or sparse, or their condensed distances as from SciPy's `pdist`.
    method : str, default="single"
        "single", "complete", "average", "weighted", "ward", "centroid" or "median", as in SciPy.
        The last three need Euclidean distances. Or "pairwise-median": the median of all the
        distances between two clusters' members, which is not what SciPy calls "median".
    metric, p, metric_params
    connectivity : array-like or sparse matrix of shape (n_samples, n_samples), optional
        Only clusters that an entry other than zero joins may merge.
    n_threads

    Returns
    -------
    Z : ndarray of shape (n_samples - 1, 4)
        Row i merges clusters `Z[i, 0]` and `Z[i, 1]` at height `Z[i, 2]` into cluster
        `n_samples + i`, which has `Z[i, 3]` rows.

    See Also
    --------
    AgglomerativeClustering : The estimator, which also cuts the tree into clusters.

    References
    ----------
    Müllner (2011), "Modern hierarchical, agglomerative clustering algorithms".

    Examples
    --------
    >>> from centroidal import linkage
    >>> linkage([[0], [1], [5]], "complete").tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 5.0, 3.0]]
    """
    distance, team = resolve_metric(metric, p, metric_params), Team(n_threads)
    if not distance.is_callable or as_objects(X) is None:
        X = stack_vectors(X)
    is_condensed = getattr(X, "ndim", 1) == 1 and as_objects(X) is None and np.ndim(X) == 1
    distance = PRECOMPUTED if is_condensed else distance
    check_linkage(method, distance)
    if connectivity is not None:
        if is_condensed:
            from scipy.spatial.distance import squareform

            require_memory(24 * len(X), "X as a square table", "Pass the rows themselves.")
            X = squareform(_given_pairs(X, method, team))
        elif method in BY_POINTS:
            X = as_dense(X, team)
        return as_linkage(merge_connected(_checked_space(X, distance, team), connectivity, method))
    if is_condensed:
        merges = _merge_pairs(_given_pairs(X, method, team), method, team)
    else:
        merges = _merge_rows(X, method, distance, team)
    if method not in ("centroid", "median"):  # Only rounding could make the others' heights fall.
        np.maximum.accumulate(merges.costs, out=merges.costs)
    return as_linkage(merges)
