"""From a user's connectivity matrix to edges that connect all the rows, and their lengths."""

import warnings
from typing import Any

import numpy as np

from centroidal.geometry.pairwise.distances import blocks
from centroidal.geometry.pairwise.pairs import count_pairs
from centroidal.geometry.pairwise.precomputed import check_measured
from centroidal.geometry.pairwise.spaces import Space
from centroidal.geometry.values import as_floats
from centroidal.hierarchy.graph import merge_along_edges, merge_neighboring_points
from centroidal.hierarchy.merging import Merges
from centroidal.hierarchy.points import BY_POINTS
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import require_memory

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


def _bridges(parts: Array, space: Space) -> Array:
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
        for block in blocks(order[starts[part] : ends[part]], max(len(earlier), space.n_features)):
            distances = check_measured(space.table(block, space.targets(earlier)), block).T
            best = distances.argmin(axis=1)
            lowest = distances[np.arange(len(earlier)), best]
            nearest, least = np.where(lowest < least, block[best], nearest), np.fmin(least, lowest)
        each_least = np.minimum.reduceat(least, starts[:part])
        winners = np.flatnonzero(least == each_least[parts[earlier]])
        winners = winners[winners.searchsorted(starts[:part])]
        bridges.append(np.column_stack((earlier[winners], nearest[winners])))
    return np.concatenate(bridges)


def _connecting_edges(connectivity: Any, space: Space) -> Array:
    """Each pair of rows with an entry other than zero, on either side of the diagonal."""
    from scipy.sparse.csgraph import connected_components

    upper = _upper_triangle(connectivity, space.n_rows)
    edges = np.column_stack((upper.row, upper.col)).astype(np.int64)
    n_parts, parts = connected_components(upper, directed=False)
    if n_parts == 1:
        return edges
    warnings.warn(
        f"connectivity has {n_parts:,} separate parts. Completing it to avoid stopping the "
        "tree early: each two parts are joined at their closest rows.",
        stacklevel=4,
    )
    return np.concatenate((edges, _bridges(parts, space)))


def count_parts(connectivity: Any, n_rows: int) -> int:
    from scipy.sparse.csgraph import connected_components

    return int(connected_components(_upper_triangle(connectivity, n_rows), directed=False)[0])


def merge_connected(space: Space, connectivity: Any, method: str) -> Merges:
    if method == "pairwise-median" or (method in BY_POINTS and space.rows is None):
        raise ValueError(
            f"With connectivity, {method} linkage cannot work from the lengths of the edges alone. "
            'Use "average", or give rows to "ward".'
        )
    edges = _connecting_edges(connectivity, space)
    if method in BY_POINTS:
        return merge_neighboring_points(space.values, edges, method, space.team)
    return merge_along_edges(space.n_rows, edges, space.paired(edges), method)
