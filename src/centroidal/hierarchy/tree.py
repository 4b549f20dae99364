"""From merges, each named by a row of either cluster, to SciPy's linkage matrix."""

import numpy as np

from centroidal.hierarchy.merging import Merges
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.simd import prefetch
from centroidal.runtime.threads import Team

_PARENT, _CLUSTER = range(2)  # A root's parent is minus its size.
_AHEAD = 16


@inline
def _root(forest: Array, row: int) -> int:
    while (parent := forest[row, _PARENT]) >= 0:
        if forest[parent, _PARENT] >= 0:
            forest[row, _PARENT] = forest[parent, _PARENT]
        row = parent
    return row


@kernel
def _number_clusters(pairs: Array, first: int, last: int, forest: Array, matrix: Array) -> None:
    for step in range(first, last):
        for side in range(2):
            prefetch(forest, 2 * pairs[min(step + _AHEAD, last - 1), side])
        a, b = _root(forest, pairs[step, 0]), _root(forest, pairs[step, 1])
        if forest[a, _PARENT] > forest[b, _PARENT]:
            a, b = b, a
        matrix[step, 0] = min(forest[a, _CLUSTER], forest[b, _CLUSTER])
        matrix[step, 1] = max(forest[a, _CLUSTER], forest[b, _CLUSTER])
        forest[a, _PARENT] += forest[b, _PARENT]
        forest[b, _PARENT], forest[a, _CLUSTER] = a, len(forest) + step
        matrix[step, 3] = -forest[a, _PARENT]


def as_linkage(merges: Merges) -> Array:
    n_rows, pairs = len(merges.costs) + 1, np.ascontiguousarray(merges.pairs, np.int64)
    forest = np.empty((n_rows, 2), np.int32 if n_rows < 2**30 else np.int64)
    forest[:, _PARENT], forest[:, _CLUSTER] = -1, np.arange(n_rows)
    matrix = np.empty((n_rows - 1, 4))
    matrix[:, 2] = merges.costs
    for first, last in Team.rounds(n_rows - 1, 100):
        _number_clusters(pairs, first, last, forest, matrix)
    return matrix
