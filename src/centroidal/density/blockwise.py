"""DBSCAN's questions answered from the table of distances, a block of it at a time.

This serves what a kd-tree cannot: sparse rows, precomputed distances and other metrics. For the
last two, clusters grow as in Ester, Kriegel, Sander and Xu (1996), so a table that is not symmetric
has a meaning too.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from centroidal.density.pairwise import cluster_pairs
from centroidal.geometry.pairwise.distances import blocks
from centroidal.geometry.pairwise.spaces import Space, SparseSpace
from centroidal.runtime.arrays import Array


def filled(table: Any) -> Array:
    """A dense table. What a sparse one does not store is out of reach."""
    if isinstance(table, np.ndarray):
        return table
    stored, dense = table.tocoo(), np.full(table.shape, np.inf)
    dense[stored.row, stored.col] = stored.data
    return dense


class Blockwise:
    def __init__(self, space: Space) -> None:
        self.n_rows, self.width, self.table = space.n_rows, space.width, space.table
        self._space = space

    def _pairs(self, chosen: Array, eps: float) -> Iterator[tuple[Array, Array, Array]]:
        """Each block of rows, with its pairs within eps: a place in the block, and another row."""
        for block in blocks(chosen, self.width):
            table = self.table(block)
            if isinstance(table, np.ndarray):
                places, others = np.divmod(np.flatnonzero(table <= np.float64(eps)), self.n_rows)
            else:
                within = table.data <= np.float64(eps)
                places = np.repeat(np.arange(len(block)), np.diff(table.indptr))[within]
                others = table.indices[within]
            apart = others != block[places]
            yield block, places[apart], others[apart]

    def cluster(self, eps: float, min_samples: int, weights: Array | None) -> tuple[Array, Array]:
        """Each row's label, and whether it is a core row."""
        if isinstance(space := self._space, SparseSpace):
            limit = space.rows.cost_limit(eps)
            return cluster_pairs(space.pairs(), limit, min_samples, weights, space.team)
        weights = np.ones(self.n_rows) if weights is None else weights
        masses, labels, count = weights.copy(), np.full(self.n_rows, -1, np.intp), 0
        for block, places, others in self._pairs(np.arange(self.n_rows), eps):
            masses[block] += np.bincount(places, weights[others], len(block))
        is_core = masses >= min_samples
        for seed in np.flatnonzero(is_core):
            if labels[seed] >= 0:
                continue
            labels[seed], frontier = count, np.array([seed])
            while frontier.size:
                reached = []
                for _, _, others in self._pairs(frontier, eps):
                    fresh = np.unique(others[labels[others] < 0])
                    labels[fresh] = count
                    reached.append(fresh[is_core[fresh]])
                frontier = np.concatenate(reached)
            count += 1
        return labels, is_core

    def neighbors(self, chosen: Array, k: int) -> tuple[Array, Array]:
        """The distances and indices of the k rows nearest to each chosen row, itself included."""
        distances, found = [], []
        for block in blocks(chosen, max(self.width, self.n_rows)):
            table = filled(self.table(block))
            table[np.arange(len(block)), block] = 0
            found.append(np.argsort(table, axis=1, kind="stable")[:, :k].copy())
            distances.append(np.take_along_axis(table, found[-1], 1))
        return np.concatenate(distances, dtype=np.float64), np.concatenate(found)
