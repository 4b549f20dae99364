"""`linkage`: check the input, and take the route that suits the method and the metric."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from centroidal.geometry.checking import (
    EUCLIDEAN,
    METRICS,
    Metric,
    check_cost_range,
    check_metric,
    check_rows,
)
from centroidal.geometry.rows import Rows
from centroidal.geometry.values import as_floats, check_matrix
from centroidal.hierarchy.centroids import merge_points
from centroidal.hierarchy.medians import merge_by_medians
from centroidal.hierarchy.merging import Merges
from centroidal.hierarchy.pairs import (
    check_pairs,
    count_pairs,
    count_rows,
    pairs_of_rows,
    pairs_of_square,
)
from centroidal.hierarchy.spanning import minimum_spanning_tree
from centroidal.hierarchy.tree import as_linkage
from centroidal.hierarchy.updates import merge_by_formula, soonest_first
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team

Distance: TypeAlias = str | Callable[[Array, Array], float]

_EUCLIDEAN_ONLY = ("ward", "centroid", "median")
METHODS = ("single", "complete", "average", "weighted", *_EUCLIDEAN_ONLY, "pairwise-median")

_OWN_METRICS = (*METRICS, "l1", "l2", "cityblock")
_SCIPY_METRICS = (
    *("braycurtis", "canberra", "chebyshev", "correlation", "dice", "hamming", "jaccard"),
    *("jensenshannon", "mahalanobis", "matching", "rogerstanimoto", "russellrao", "seuclidean"),
    *("sokalsneath", "sqeuclidean", "yule"),
)

# Sorted rows merge with fewer cache misses, but their distances are measured twice.
_MIN_SORTED_ROWS, _MAX_SORTED_WORK = 3000, 80


def _admit(n_rows: int, method: str | None = None) -> None:
    """Refuse too few rows, and too many for a `method` that holds all their pairs."""
    if n_rows < 2:
        raise ValueError(f"A hierarchy needs at least 2 rows; got n_samples={n_rows}.")
    if method:
        require_memory(
            count_pairs(n_rows) * (20 if method == "pairwise-median" else 8),
            f"The pair distances of {n_rows:,} rows, for {method} linkage,",
            "These need none, given dense rows: single (with a Euclidean, cosine, Manhattan or "
            "Minkowski metric), and ward, centroid and median (Euclidean).",
        )


def _merge_pairs(distances: Array, method: str, team: Team) -> Merges:
    if method == "pairwise-median":
        return merge_by_medians(distances, team)
    return merge_by_formula(distances, method, team)


def _given_pairs(X: Any, method: str, team: Team) -> Array:
    shape = np.shape(X)
    if len(shape) == 1:
        _admit(count_rows(shape[0]), method)
        return check_pairs(as_floats(X, "X").astype(np.float64), "X", team)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"Precomputed distances must be square or condensed; got shape {shape}.")
    _admit(shape[0], method)
    return check_pairs(pairs_of_square(check_matrix(X, "X", team)[0]), "X", team)


def _scipy_pairs(X: Any, method: str, metric: Distance, team: Team) -> Array:
    from scipy.spatial.distance import pdist

    values, _ = check_matrix(X, "X", team)
    _admit(len(values), method)
    distances = pdist(values.astype(np.float64), metric)
    return check_pairs(distances, "The metric's table of distances", team)


def _checked_rows(X: Any, metric: Metric, team: Team) -> Rows:
    rows = check_rows(X, team, None, metric)
    _admit(rows.n_rows)
    if not rows.scales.all():
        raise ValueError(
            f"Row {rows.scales.argmin()} of X is all zeros, so it has no cosine distance to others."
        )
    check_cost_range(rows)
    return rows


def _merge_pairs_of_rows(rows: Rows, method: str, team: Team) -> Merges:
    _admit(rows.n_rows, method)
    distances = pairs_of_rows(rows, team)
    if rows.n_rows < _MIN_SORTED_ROWS or rows.is_sparse or rows.cost_work > _MAX_SORTED_WORK:
        return _merge_pairs(distances, method, team)
    order = soonest_first(distances, team)
    pairs, costs = _merge_pairs(pairs_of_rows(rows.subset(order), team, distances), method, team)
    return Merges(order[pairs], costs)


def _merge_rows(X: Any, method: str, metric: Metric, team: Team) -> Merges:
    rows = _checked_rows(X, metric, team)
    is_linear = method == "single" or method in _EUCLIDEAN_ONLY
    # Sparse rows become dense, unless their pairs take less room.
    if not is_linear or (rows.is_sparse and rows.n_features > rows.n_rows // 2):
        return _merge_pairs_of_rows(rows, method, team)
    if rows.is_sparse:
        require_memory(8 * rows.n_rows * rows.n_features, "X as dense rows", "Use fewer features.")
        rows = check_rows(rows.as_given().toarray(), team, None, metric)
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
        check_choice(metric, "metric", (*_OWN_METRICS, "precomputed", *_SCIPY_METRICS))
    team, own = Team(n_threads), check_metric(metric, p) if metric in _OWN_METRICS else None
    if metric == "precomputed" or np.ndim(X) == 1:
        merges = _merge_pairs(_given_pairs(X, method, team), method, team)
    elif method in _EUCLIDEAN_ONLY and own != EUCLIDEAN:
        raise ValueError(
            f"{method.capitalize()} linkage is defined for Euclidean distances only; got "
            f"metric={metric!r}. Average linkage takes any metric."
        )
    elif own is None:
        merges = _merge_pairs(_scipy_pairs(X, method, metric, team), method, team)
    else:
        merges = _merge_rows(X, method, own, team)
    if method not in ("centroid", "median"):  # Only rounding could make the others' heights fall.
        np.maximum.accumulate(merges.costs, out=merges.costs)
    return as_linkage(merges)
