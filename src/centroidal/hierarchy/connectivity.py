"""From a user's connectivity matrix to edges that connect all the rows, and their lengths."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from centroidal.geometry.checking import Metric
from centroidal.geometry.pairwise.distances import blocks, distances_between, paired_distances
from centroidal.geometry.pairwise.pairs import count_pairs, count_rows
from centroidal.geometry.pairwise.precomputed import check_called
from centroidal.geometry.values import as_floats, check_matrix
from centroidal.hierarchy.checking import Distance, admit, checked_rows, foreign_pairs, made_dense
from centroidal.hierarchy.graph import merge_along_edges, merge_neighboring_points
from centroidal.hierarchy.merging import Merges
from centroidal.hierarchy.points import BY_POINTS
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team

_EDGE_BYTES = 100


def _upper_triangle(connectivity: Any, n_rows: int) -> Any:
    from scipy import sparse

    if not sparse.issparse(connectivity):
        connectivity = as_floats(connectivity, "connectivity")
    if connectivity.shape != (n_rows, n_rows):
        raise ValueError(
            f"connectivity has shape {connectivity.shape}, but X has {n_rows} rows. It needs a row "
            "and a column for each."
        )
    matrix = sparse.csr_array(connectivity, copy=True)
    if not np.isfinite(matrix.data).all():
        raise ValueError("connectivity contains NaN or infinity. Use 0 for rows that do not touch.")
    require_memory(_EDGE_BYTES * matrix.nnz, "The edges of connectivity", "Use fewer neighbours.")
    touching = matrix != 0
    return sparse.triu(touching + touching.T, 1, "coo")


def _bridges(parts: Array, width: int, table: Callable[[Array, Array], Array]) -> Array:
    """The closest pair of rows for each two parts."""
    order, ends = np.argsort(parts, kind="stable"), np.bincount(parts).cumsum()
    require_memory(
        _EDGE_BYTES * count_pairs(len(ends)),
        f"Joining each two of connectivity's {len(ends):,} separate parts",
        "Give each row more neighbours.",
    )
    starts, bridges = np.append(0, ends), []
    for part in range(1, len(ends)):
        earlier = order[: starts[part]]
        least, nearest = np.full(len(earlier), np.inf), np.zeros(len(earlier), np.intp)
        for block in blocks(order[starts[part] : ends[part]], max(len(earlier), width)):
            distances = table(earlier, block)
            best = distances.argmin(axis=1)
            lowest = distances[np.arange(len(earlier)), best]
            nearest, least = np.where(lowest < least, block[best], nearest), np.fmin(least, lowest)
        each_least = np.minimum.reduceat(least, starts[:part])
        winners = np.flatnonzero(least == each_least[parts[earlier]])
        winners = winners[winners.searchsorted(starts[:part])]
        bridges.append(np.column_stack((earlier[winners], nearest[winners])))
    return np.concatenate(bridges)


def _connecting_edges(
    connectivity: Any, shape: tuple[int, ...], table: Callable[[Array, Array], Array]
) -> Array:
    """Each pair of rows with an entry other than zero, on either side of the diagonal.

    `table(some, others)` gives the distances between rows, of which there are `shape`.
    """
    from scipy.sparse.csgraph import connected_components

    upper = _upper_triangle(connectivity, shape[0])
    edges = np.column_stack((upper.row, upper.col)).astype(np.int64)
    n_parts, parts = connected_components(upper, directed=False)
    if n_parts == 1:
        return edges
    warnings.warn(
        f"connectivity falls into {n_parts:,} separate parts. Completing it to avoid stopping the "
        "tree early: each two parts are joined at their closest rows.",
        stacklevel=4,
    )
    return np.concatenate((edges, _bridges(parts, shape[1], table)))


def count_parts(connectivity: Any, n_rows: int) -> int:
    from scipy.sparse.csgraph import connected_components

    return int(connected_components(_upper_triangle(connectivity, n_rows), directed=False)[0])


def _look_up(table: Array, firsts: Array, seconds: Array) -> Array:
    """From a condensed table, the distances of pairs of different rows whose indices broadcast."""
    low, high = np.minimum(firsts, seconds), np.maximum(firsts, seconds)
    from_end = count_pairs(count_rows(table.size) - low) - (high - low - 1)
    return np.asarray(table[table.size - from_end])


def _call(
    distance: Callable[[Array, Array], float], values: Array, firsts: Array, seconds: Array
) -> Array:
    """The same from a function of two rows."""
    pairs = np.broadcast(firsts, seconds)
    found = np.fromiter((distance(values[a], values[b]) for a, b in pairs), np.float64, pairs.size)
    return check_called(found).reshape(pairs.shape)


def merge_connected(
    X: Any, connectivity: Any, method: str, metric: Metric | Distance, team: Team
) -> Merges:
    if method == "pairwise-median" or (method in BY_POINTS and not isinstance(metric, Metric)):
        raise ValueError(
            f"With connectivity, {method} linkage cannot work from the lengths of the edges alone. "
            'Use "average", or give rows to "ward".'
        )
    if isinstance(metric, Metric):
        rows = checked_rows(X, metric, team)
        edges = _connecting_edges(
            connectivity,
            rows.values.shape,
            lambda some, others: distances_between(rows, others, rows.subset(some), team).T,
        )
        if method not in BY_POINTS:
            lengths = paired_distances(rows, edges, team)
            return merge_along_edges(rows.n_rows, edges, lengths, method)
        return merge_neighboring_points(made_dense(rows, metric, team).values, edges, method, team)
    if callable(metric) and np.ndim(X) != 1:
        values, _ = check_matrix(X, "X", team)
        admit(n_rows := len(values))
        measure = functools.partial(_call, metric, values)
    else:
        table = foreign_pairs(X, method, metric, team)
        n_rows, measure = count_rows(table.size), functools.partial(_look_up, table)
    edges = _connecting_edges(
        connectivity, (n_rows, 1), lambda some, others: measure(some[:, None], others)
    )
    return merge_along_edges(n_rows, edges, measure(*edges.T), method)
