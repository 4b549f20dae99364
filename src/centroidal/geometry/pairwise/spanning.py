"""The minimum spanning tree of any space, for single linkage and for HDBSCAN.

An edge is as long as the distance between its rows, or as the core distance of either if that is
more: the mutual reachability of Campello, Moulavi and Sander (2013).
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from centroidal.geometry.metrics.registry import is_sparse
from centroidal.geometry.pairwise.dense_pairs import suits_products
from centroidal.geometry.pairwise.spaces import Space
from centroidal.geometry.pairwise.table_spanning import ProductSpanner, TableSpanner
from centroidal.geometry.trees.kdspanning import KdSpanner
from centroidal.runtime.arrays import Array

# On so many features a kd-tree's boxes exclude little, unless the rows are very many.
_WIDE_FEATURES, _ROWS_PER_FEATURE = 64, 1024


class Spanner(Protocol):
    """The rows of one space, prepared for one tree."""

    def core_distances(self, k: int) -> Array:
        """From each row to its k-th nearest, counting itself."""

    def span(self, cores: Array) -> tuple[Array, Array]:
        """n - 1 pairs of rows, and a length for each that is right once raised to their cores."""


class SpanningTree(NamedTuple):
    edges: Array  # n - 1 pairs of rows
    lengths: Array  # rising; infinite between the parts of a graph that is not connected


class GraphSpanner:
    """For a sparse table, in which what is not stored is out of reach."""

    def __init__(self, graph: Any) -> None:
        self._graph, self._starts = graph.tocoo(), graph.indptr

    def core_distances(self, k: int) -> Array:
        """As in scikit-learn, a row counts itself only if the diagonal is stored."""
        ordered = self._graph.data[np.lexsort((self._graph.data, self._graph.row))]
        places = self._starts[:-1] + k - 1
        return np.append(ordered, np.inf)[np.where(places < self._starts[1:], places, -1)]

    def span(self, cores: Array) -> tuple[Array, Array]:
        from scipy.sparse import coo_matrix, csgraph

        graph = self._graph
        lengths = np.maximum(graph.data, np.maximum(cores[graph.row], cores[graph.col]))
        levels, ranks = np.unique(lengths, return_inverse=True)  # SciPy would drop a length of 0.
        ranked = coo_matrix((ranks + 1.0, (graph.row, graph.col)), graph.shape)
        forest = csgraph.minimum_spanning_tree(ranked).tocoo()
        parts = csgraph.connected_components(forest, directed=False)[1]
        firsts = np.unique(parts, return_index=True)[1]
        edges = np.column_stack((np.r_[forest.row, firsts[:-1]], np.r_[forest.col, firsts[1:]]))
        return edges, np.r_[levels[forest.data.astype(np.intp) - 1], np.full(parts.max(), np.inf)]


def choose_spanner(space: Space) -> Spanner:
    if space.distance.is_precomputed and is_sparse(space.values):
        return GraphSpanner(space.values)
    rows = space.tree_rows
    if rows is None or rows.zero_rows.size:
        return TableSpanner(space)
    is_wide = suits_products(rows) and rows.n_features >= _WIDE_FEATURES
    is_middling = rows.n_rows <= _ROWS_PER_FEATURE * rows.n_features
    if is_wide and is_middling and not KdSpanner.has_few_pairs(rows):
        return ProductSpanner(space, rows)
    return KdSpanner(rows, space.team)


def minimum_spanning_tree(spanner: Spanner, cores: Array) -> SpanningTree:
    """With `cores` of zero, it is the tree of single linkage (Gower and Ross, 1969)."""
    edges, lengths = spanner.span(cores)
    for ends in edges.T if cores.any() else ():
        np.maximum(lengths, cores.take(ends), out=lengths)
    order = np.argsort(lengths)
    return SpanningTree(edges.take(order, axis=0), lengths.take(order))
