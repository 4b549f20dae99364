"""`linkage`: check the input, and take the route that suits the method and the metric."""

from typing import Any

import numpy as np

from centroidal.geometry.checking import (
    EUCLIDEAN,
    METRICS,
    Metric,
    check_metric,
)
from centroidal.geometry.pairwise.pairs import condensed_table
from centroidal.geometry.trees.boruvka import minimum_spanning_tree
from centroidal.geometry.vector_columns import stack_vectors
from centroidal.hierarchy.centroids import merge_points
from centroidal.hierarchy.checking import Distance, admit, checked_rows, foreign_pairs, made_dense
from centroidal.hierarchy.connectivity import merge_connected
from centroidal.hierarchy.medians import merge_by_medians
from centroidal.hierarchy.merging import Merges
from centroidal.hierarchy.points import BY_POINTS
from centroidal.hierarchy.tree import as_linkage
from centroidal.hierarchy.updates import merge_by_formula
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.runtime.threads import Team

METHODS = ("single", "complete", "average", "weighted", *BY_POINTS, "pairwise-median")

_SCIPY_METRICS = (
    *("braycurtis", "canberra", "chebyshev", "correlation", "dice", "hamming", "jaccard"),
    *("jensenshannon", "mahalanobis", "matching", "rogerstanimoto", "russellrao", "seuclidean"),
    *("sokalsneath", "sqeuclidean", "yule"),
)


def _merge_pairs(distances: Array, method: str, team: Team) -> Merges:
    if method == "pairwise-median":
        return merge_by_medians(distances, team)
    return merge_by_formula(distances, method, team)


def _merge_rows(X: Any, method: str, metric: Metric, team: Team) -> Merges:
    rows = checked_rows(X, metric, team)
    is_linear = method == "single" or method in BY_POINTS
    # Sparse rows become dense, unless their pairs take less room.
    if not is_linear or (rows.is_sparse and rows.n_features > rows.n_rows // 2):
        admit(rows.n_rows, method)
        return _merge_pairs(condensed_table(rows, team), method, team)
    rows = made_dense(rows, metric, team)
    if method != "single":
        return merge_points(rows.values, method, team)
    edges, lengths = minimum_spanning_tree(rows, team)  # Gower and Ross, 1969
    order = np.argsort(lengths)
    return Merges(edges.take(order, axis=0), lengths[order])


def linkage(
    X: Any,
    method: str = "single",
    metric: Distance = "euclidean",
    *,
    p: float = 2,
    connectivity: Any = None,
    n_threads: int | None = None,
) -> Array:
    """Merge the two closest clusters until one is left, and give SciPy's linkage matrix.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features), or (n_samples * (n_samples - 1) / 2,)
        Rows, dense or sparse, or their condensed distances as from SciPy's `pdist`.
    method : str
        "single", "complete", "average", "weighted", "ward", "centroid" or "median", as in SciPy.
        The last three need Euclidean distances. Or "pairwise-median": the median of all the
        distances between two clusters' members, which is not what SciPy calls "median".
    metric : str or callable
        "euclidean", "cosine", "manhattan", "minkowski", another name that `pdist` knows, or a
        function of two rows. With "precomputed", X may be the square table of distances.
    p : float
        The power of "minkowski".
    connectivity : array-like or sparse matrix of shape (n_samples, n_samples), optional
        Only clusters that an entry other than zero joins may merge.
    n_threads : int, optional

    Returns
    -------
    Z : ndarray of shape (n_samples - 1, 4)
        Row i merges clusters `Z[i, 0]` and `Z[i, 1]` at height `Z[i, 2]` into cluster
        `n_samples + i`, which has `Z[i, 3]` rows.

    Examples
    --------
    >>> linkage([[0], [1], [5]], "complete").tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 5.0, 3.0]]
    """
    check_choice(method, "method", METHODS)
    if not callable(metric):
        check_choice(metric, "metric", sorted({*METRICS, "precomputed", *_SCIPY_METRICS}))
    X = stack_vectors(X)
    team, is_given = Team(n_threads), metric == "precomputed" or np.ndim(X) == 1
    is_own = isinstance(metric, str) and metric in METRICS and not is_given
    own = check_metric(metric, p) if is_own else None
    if method in BY_POINTS and own != EUCLIDEAN and not is_given:
        raise ValueError(
            f"{method.capitalize()} linkage is defined for Euclidean distances only; got "
            f"metric={metric!r}. Average linkage takes any metric."
        )
    if connectivity is not None:
        return as_linkage(merge_connected(X, connectivity, method, own or metric, team))
    if own is None:
        merges = _merge_pairs(foreign_pairs(X, method, metric, team), method, team)
    else:
        merges = _merge_rows(X, method, own, team)
    if method not in ("centroid", "median"):  # Only rounding could make the others' heights fall.
        np.maximum.accumulate(merges.costs, out=merges.costs)
    return as_linkage(merges)
