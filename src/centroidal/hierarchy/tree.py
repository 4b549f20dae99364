"""From merges, each named by a row of either cluster, to SciPy's linkage matrix."""

import numpy as np

from centroidal.hierarchy.merging import Merges
from centroidal.runtime.arrays import Array
from centroidal.runtime.disjoint import find_root
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import prefetch
from centroidal.runtime.threads import Team

_NUMBER, _SIZE = range(2)  # of the cluster at each root
_AHEAD = 16


@kernel
def _number_clusters(
    pairs: Array, first: int, last: int, parents: Array, clusters: Array, matrix: Array
) -> None:
    for row in range(0 if first else parents.size):
        parents[row], clusters[row, _NUMBER], clusters[row, _SIZE] = row, row, 1
    for step in range(first, last):
        for side in range(2):
            prefetch(parents, pairs[min(step + _AHEAD, last - 1), side])
            prefetch(clusters, 2 * parents[pairs[min(step + _AHEAD // 2, last - 1), side]])
        a, b = find_root(parents, pairs[step, 0]), find_root(parents, pairs[step, 1])
        if clusters[a, _SIZE] < clusters[b, _SIZE]:
            a, b = b, a
        matrix[step, 0] = min(clusters[a, _NUMBER], clusters[b, _NUMBER])
        matrix[step, 1] = max(clusters[a, _NUMBER], clusters[b, _NUMBER])
        parents[b], clusters[a, _NUMBER] = a, parents.size + step
        clusters[a, _SIZE] += clusters[b, _SIZE]
        matrix[step, 3] = clusters[a, _SIZE]


def as_linkage(merges: Merges) -> Array:
    n_rows, pairs = len(merges.costs) + 1, np.ascontiguousarray(merges.pairs, np.int64)
    parents, clusters = np.empty(n_rows, np.int32), np.empty((n_rows, 2), np.uint32)
    matrix = np.empty((n_rows - 1, 4))
    matrix[:, 2] = merges.costs
    for first, last in Team.rounds(n_rows - 1, 100):
        _number_clusters(pairs, first, last, parents, clusters, matrix)
    return matrix
